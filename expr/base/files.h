#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "expr/base/limits.h"

/// Reading what the user names. Each function throws an Error that does not name the file.
namespace onnx2expr {

void check_file_size(std::uintmax_t size, std::int64_t limit);
std::ifstream open_file(const std::filesystem::path& file, std::int64_t limit);
/// `bytes` are those that have been read already.
std::string read_rest(std::istream& in, std::int64_t limit, std::string bytes = {});
std::string read_file(const std::filesystem::path& file, std::int64_t limit = Limits().file_size);

std::string_view without_byte_order_mark(std::string_view text);
/// Removes the first line from `text`, whichever way it ends, and returns it without its end.
std::string_view take_line(std::string_view& text);
void check_is_text(std::string_view bytes);
/// A UTF-8 text file, without its byte-order mark.
std::string read_text(const std::filesystem::path& file, std::int64_t limit = Limits().file_size);

/// The same as read_file(), but it throws an Error that names the file.
std::string contents(const std::filesystem::path& file);
/// Empty if there is no such folder.
std::vector<std::filesystem::path> sorted_entries(const std::filesystem::path& folder);

}  // namespace onnx2expr
