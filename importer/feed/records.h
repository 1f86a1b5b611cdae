#pragma once

#include <cstdint>
#include <optional>
#include <streambuf>
#include <string>

namespace onnx2expr::importer {

/// The text of one operation, or of a line that is none.
struct Record {
  std::string text;
  std::int64_t line = 0;  ///< On which it starts.
};

/// Splits a feed, whether it is JSON Lines or one array, with any line breaks. It does not parse,
/// and finds the next operation again after one that is cut short.
class RecordReader {
 public:
  explicit RecordReader(std::streambuf& in) : in_(in) {}

  std::optional<Record> next();
  /// Whether next() may have to wait for input.
  bool is_idle();

 private:
  /// Returns whether the next character stood between operations.
  bool skip_separator();
  void read_object(Record& record, int depth);
  /// Moves the last line to `begun_` if it looks like the start of an operation.
  bool starts_anew(Record& record, std::size_t line_start);

  std::streambuf& in_;
  std::int64_t line_ = 1;
  /// What was skipped on this line, and how far the present operation is indented.
  std::string skipped_;
  std::size_t indentation_ = 0;
  std::optional<Record> begun_;
};

}  // namespace onnx2expr::importer
