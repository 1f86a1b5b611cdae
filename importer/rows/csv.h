#pragma once

#include <nlohmann/json_fwd.hpp>

#include "importer/data/array.h"
#include "importer/rows/lines.h"

/// CSV as programs and spreadsheets save it. Both functions throw Error.
namespace onnx2expr::importer {

struct CsvRecord {
  Strings cells;
  std::size_t lines = 1;
  bool is_closed = true;  ///< False if a quote never ends.

  bool is_blank(std::size_t from = 0) const;
};

/// The record that starts `ahead` lines after the next, by RFC 4180. Space around a cell is
/// dropped, unless it is in quotes.
CsvRecord peek_record(Lines& lines, std::size_t ahead, char separator);

/// A number, a bool, or null for a cell that has no value.
nlohmann::json csv_number(const std::string& written, char separator);

}  // namespace onnx2expr::importer
