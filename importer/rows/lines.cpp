#include "importer/rows/lines.h"

#include <array>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {

Error past_row_limit() {
  return invalid("one row or response is past the limit of {} MiB or {} values",
                 max_row_bytes >> 20U, max_row_values)
      .with_hint("give each row or response a line of its own, and not all in one array");
}

const std::string* Lines::peek(std::size_t ahead) {
  while (ready_.size() <= ahead && in_) read_block();
  return ahead < ready_.size() ? &ready_[ahead] : nullptr;
}

void Lines::advance(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) held_bytes_ -= ready_[i].size();
  ready_.erase(ready_.begin(), ready_.begin() + static_cast<std::ptrdiff_t>(count));
  number_ += static_cast<std::int64_t>(count);
}

void Lines::skip_blank() {
  while (peek() != nullptr && expr::trimmed(*peek()).empty()) advance();
}

void Lines::read_block() {
  std::array<char, 1U << 16U> block{};
  in_.read(block.data(), block.size());
  if (in_.bad()) throw invalid("the file cannot be read");
  std::string_view text(block.data(), static_cast<std::size_t>(in_.gcount()));
  check_is_text(text);
  if (text.ends_with('\r') && in_.peek() == '\n') in_.ignore();
  // Files that were joined have a byte-order mark at the start of each part.
  const auto finish = [&] {
    ready_.emplace_back(without_byte_order_mark(std::exchange(unfinished_, {})));
    held_bytes_ += ready_.back().size();
  };
  while (!text.empty()) {
    const std::size_t size = text.size();
    const std::string_view part = take_line(text);
    unfinished_ += part;
    if (held_bytes_ + unfinished_.size() > max_row_bytes) throw past_row_limit().at_line(number_);
    if (part.size() < size) finish();
  }
  if (!in_ && !unfinished_.empty()) finish();
}

}  // namespace onnx2expr::importer
