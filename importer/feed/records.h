#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <streambuf>
#include <string>

namespace onnx2expr::importer {

/// The text of one operation, or of something that is none.
struct Record {
  std::string text;
  std::int64_t line = 0;  ///< On which it starts.
  /// Why the feed cannot be read any further. There is no text then.
  std::string fault = {};
};

/// Splits a feed, whether it is JSON Lines or one array, with any line breaks. After text that is
/// not JSON, it finds the next operation again.
class RecordReader {
 public:
  explicit RecordReader(std::streambuf& in);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  /// Nothing at the end, or if it would have to wait for input and may not.
  std::optional<Record> next(bool may_wait);
  bool is_at_end() const { return is_done_; }

 private:
  class Parser;
  enum class State : std::uint8_t { between, in_json, in_other };

  /// These three give nothing if they need more input.
  std::optional<Record> step();
  std::optional<Record> read_json();
  std::optional<Record> read_other();
  /// Returns whether a record starts next.
  bool skip_separators();
  /// Returns whether there is more input, or none will come.
  bool fill(bool may_wait);
  Record take(std::size_t size);
  Record fail(std::string fault);
  std::string_view rest() const { return std::string_view(buffer_).substr(start_); }

  std::streambuf& in_;
  std::unique_ptr<Parser> parser_;
  std::string buffer_;
  std::size_t start_ = 0;    ///< Of the present record in the buffer.
  std::size_t scanned_ = 0;  ///< How much of that record has been looked at.
  std::int64_t line_ = 1;
  State state_ = State::between;
  bool is_in_array_ = false;
  bool has_all_input_ = false;
  bool is_done_ = false;
};

}  // namespace onnx2expr::importer
