#pragma once

#include <cstdint>
#include <deque>
#include <istream>
#include <string>

#include "expr/base/error.h"

namespace onnx2expr::importer {

/// Of one line, of one record of CSV, and of one value of JSON.
inline constexpr std::size_t max_row_bytes = std::size_t{128} << 20U;
inline constexpr std::size_t max_row_values = 10'000'000;
Error past_row_limit();

/// The lines of UTF-8 text of any length, whichever way they end. Its members throw Error.
class Lines {
 public:
  explicit Lines(std::istream& in) : in_(in) {}

  /// The line that many after the next one; null past the end.
  const std::string* peek(std::size_t ahead = 0);
  /// Drops lines that have been looked at.
  void advance(std::size_t count = 1);
  void skip_blank();
  /// Of the next line, from 1.
  std::int64_t number() const { return number_; }

 private:
  void read_block();

  std::istream& in_;
  std::deque<std::string> ready_;
  std::string unfinished_;
  std::size_t held_bytes_ = 0;  ///< Of the lines that are ready.
  std::int64_t number_ = 1;
};

}  // namespace onnx2expr::importer
