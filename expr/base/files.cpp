#include "expr/base/files.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "expr/base/error.h"

namespace onnx2expr {

namespace fs = std::filesystem;

void check_file_size(std::uintmax_t size, std::int64_t limit) {
  if (std::cmp_greater(size, limit)) {
    throw past_limit("file-size", "the file is past the limit of {} bytes", limit);
  }
}

std::ifstream open_file(const fs::path& file, std::int64_t limit) {
  std::error_code error;
  if (fs::is_directory(file, error)) {
    throw invalid("this is a folder").with_hint("name the file inside it");
  }
  std::ifstream in(file, std::ios::binary);
  if (!in) {
    throw invalid("cannot open the file: {}", std::generic_category().message(errno))
        .with_hint("check the path");
  }
  if (fs::is_regular_file(file, error)) check_file_size(fs::file_size(file), limit);
  return in;
}

std::string read_rest(std::istream& in, std::int64_t limit, std::string bytes) {
  std::array<char, 1U << 16U> block{};
  while (in.read(block.data(), block.size()) || in.gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(in.gcount()));
    check_file_size(bytes.size(), limit);
  }
  if (in.bad()) throw invalid("the file cannot be read");
  return bytes;
}

std::string read_file(const fs::path& file, std::int64_t limit) {
  std::ifstream in = open_file(file, limit);
  return read_rest(in, limit);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(
      text.begin(), std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

void check_is_text(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos) {
    throw invalid("the file is not UTF-8 text; it may be UTF-16").with_hint("save it as UTF-8");
  }
}

std::string read_text(const fs::path& file, std::int64_t limit) {
  const std::string bytes = read_file(file, limit);
  check_is_text(bytes);
  return std::string(without_byte_order_mark(bytes));
}

std::vector<fs::path> sorted_entries(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> paths(fs::directory_iterator(folder, error), {});
  std::ranges::sort(paths);
  return paths;
}

std::string contents(const fs::path& file) {
  std::string text;
  report_for(file, [&] { text = read_file(file); });
  return text;
}

}  // namespace onnx2expr
