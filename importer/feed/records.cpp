#include "importer/feed/records.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>

#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

// Vespa's own limits on a document.
constexpr std::size_t max_record_size = std::size_t{128} << 20U;
constexpr std::size_t max_record_depth = 1000;
constexpr std::streamsize block_size = 1 << 16;
constexpr std::string_view blanks = " \t\r\n";

/// It is lenient, since it has only to find where an operation ends.
boost::json::parse_options splitting_options() {
  boost::json::parse_options options;
  options.max_depth = max_record_depth;
  options.numbers = boost::json::number_precision::none;
  options.allow_trailing_commas = options.allow_invalid_utf8 = options.allow_invalid_utf16 =
      options.allow_infinity_and_nan = true;
  return options;
}

/// Whether the brace at `at`, in text that is not JSON, looks like the start of an operation.
/// Nothing if more text must tell.
std::optional<bool> starts_operation(std::string_view text, std::size_t at) {
  constexpr std::size_t enough = 64;
  constexpr std::array<std::string_view, 7> keys = {R"("put")",      R"("update")", R"("remove")",
                                                    R"("id")",       R"("fields")", R"("create")",
                                                    R"("condition")"};
  const std::string_view inside = text.substr(at + 1, enough);
  const std::string_view key =
      inside.substr(std::min(inside.find_first_not_of(blanks), inside.size()));
  const std::size_t before = text.find_last_not_of(" \t", at - 1);
  const bool starts_line =
      before == std::string_view::npos || text[before] == '\n' || text[before] == '\r';
  for (const std::string_view each : std::span(keys).first(starts_line ? keys.size() : 3)) {
    // A struct may have an id too.
    if (key.starts_with(each))
      return each != R"("id")" || key.find("\"id:") != std::string_view::npos;
    if (each.starts_with(key) && inside.size() < enough) return std::nullopt;
  }
  return false;
}

}  // namespace

/// A handler for Boost's parser that keeps nothing.
struct NoHandler {
  using Text = boost::json::string_view;
  static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_object_size = no_limit, max_array_size = no_limit,
                               max_key_size = no_limit, max_string_size = no_limit;
  static constexpr auto accept = [](const auto&...) { return true; };
  static constexpr auto on_document_begin = accept, on_document_end = accept,
                        on_object_begin = accept, on_object_end = accept, on_array_begin = accept,
                        on_array_end = accept, on_bool = accept, on_null = accept;
  static constexpr auto accept_text = [](Text, const auto&...) { return true; };
  static constexpr auto on_key_part = accept_text, on_key = accept_text,
                        on_string_part = accept_text, on_string = accept_text,
                        on_number_part = accept_text, on_comment_part = accept_text,
                        on_comment = accept_text;
  static constexpr auto accept_number = [](auto, Text, const auto&) { return true; };
  static constexpr auto on_int64 = accept_number, on_uint64 = accept_number,
                        on_double = accept_number;
};

class RecordReader::Parser : public boost::json::basic_parser<NoHandler> {
 public:
  Parser() : basic_parser(splitting_options()) {}
};

RecordReader::RecordReader(std::streambuf& in) : in_(in), parser_(std::make_unique<Parser>()) {}

RecordReader::~RecordReader() = default;

std::optional<Record> RecordReader::next(bool may_wait) {
  while (!is_done_) {
    if (std::optional<Record> record = step()) return record;
    if (rest().size() > max_record_size)
      return fail(fmt::format("an operation is past the limit of {} MiB", max_record_size >> 20U));
    if (has_all_input_ && is_in_array_) return fail("the feed is cut off: its array never ends");
    is_done_ = has_all_input_;
    if (!is_done_ && !fill(may_wait)) break;
  }
  return std::nullopt;
}

bool RecordReader::fill(bool may_wait) {
  if (!may_wait && in_.in_avail() == 0) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  has_all_input_ = in_.sgetc() == std::streambuf::traits_type::eof();
  if (has_all_input_) return true;
  const std::size_t size = buffer_.size();
  const std::streamsize wanted = std::clamp<std::streamsize>(in_.in_avail(), 1, block_size);
  buffer_.resize(size + wanted);
  buffer_.resize(size + in_.sgetn(&buffer_[size], wanted));
  return true;
}

std::optional<Record> RecordReader::step() {
  if (state_ == State::between && !skip_separators()) return std::nullopt;
  return state_ == State::in_json ? read_json() : read_other();
}

bool RecordReader::skip_separators() {
  // The last three are a byte order mark.
  constexpr std::string_view separators = " \t\r\n,]\xEF\xBB\xBF";
  for (; !rest().empty(); take(1)) {
    const char next = rest()[0];
    if (next == '[') {
      // A line of a log may start with a bracket too.
      const std::size_t inside = rest().find_first_not_of(blanks, 1);
      if (inside == std::string_view::npos && !has_all_input_) return false;
      if (inside != std::string_view::npos && rest()[inside] != '{' && rest()[inside] != ']') break;
    } else if (separators.find(next) == std::string_view::npos) {
      break;
    }
    if (next == '[' || next == ']') is_in_array_ = next == '[';
  }
  if (rest().empty()) return false;
  state_ = rest()[0] == '{' ? State::in_json : State::in_other;
  parser_->reset();
  return true;
}

std::optional<Record> RecordReader::read_json() {
  boost::system::error_code error;
  const std::string_view unread = rest().substr(scanned_);
  if (!unread.empty()) scanned_ += parser_->write_some(true, unread.data(), unread.size(), error);
  if (!error && parser_->done()) return take(scanned_);
  if (!error && !has_all_input_) return std::nullopt;
  // What seemed to belong to it may be the operations that follow one that is cut short.
  state_ = State::in_other;
  scanned_ = 0;
  return read_other();
}

std::optional<Record> RecordReader::read_other() {
  const std::string_view text = rest();
  if (text[0] != '{') {
    const std::size_t end = text.find('\n', scanned_);
    if (end != std::string_view::npos) return take(end);
  }
  for (std::size_t at = std::max<std::size_t>(scanned_, 1);
       text[0] == '{' && (at = text.find('{', at)) != std::string_view::npos; ++at) {
    const std::optional<bool> is_next = starts_operation(text, at);
    if (is_next.value_or(false)) return take(text.find_last_not_of(" \t\r\n", at - 1) + 1);
    if (is_next || has_all_input_) continue;
    scanned_ = at;
    return std::nullopt;
  }
  scanned_ = text.size();
  if (!has_all_input_) return std::nullopt;
  is_in_array_ = false;  // One error is enough.
  return take(text.size());
}

Record RecordReader::take(std::size_t size) {
  Record record{std::string(rest().substr(0, size)), line_};
  line_ += std::ranges::count(record.text, '\n');
  start_ += size;
  scanned_ = 0;
  state_ = State::between;
  return record;
}

Record RecordReader::fail(std::string fault) {
  is_done_ = true;
  return {{}, line_, std::move(fault)};
}

}  // namespace onnx2expr::importer
