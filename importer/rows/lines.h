#pragma once

#include <cstdint>
#include <deque>
#include <istream>
#include <string>

namespace onnx2expr::importer {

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
  std::int64_t number_ = 1;
};

}  // namespace onnx2expr::importer
