#pragma once

#include "importer/rows/csv.h"
#include "importer/rows/csv_header.h"

namespace onnx2expr::importer {

/// Tells the total and the footer that a spreadsheet has under its rows from those rows.
class CsvFooters {
 public:
  explicit CsvFooters(const CsvLayout& layout);

  /// Throws Error if the record looks like one of those. It is given each record that is not blank,
  /// with `lines` just past it.
  void check(const CsvRecord& record, Lines& lines);

 private:
  /// Whether nothing but a first cell has text.
  bool is_bare(const CsvRecord& record) const { return record.is_blank(1); }
  bool is_last_with_values(Lines& lines) const;
  /// Adds its numbers to the sums, and returns whether they were those sums.
  bool add_up(const CsvRecord& record);

  char separator_;
  std::map<std::size_t, double> sums_;  ///< By the position of each cell that the model reads.
  std::int64_t rows_ = 0;
  bool are_labels_numbered_ = true;  ///< Whether each first cell so far has had a digit.
};

}  // namespace onnx2expr::importer
