#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace onnx2expr::importer {

struct TextLine {
  std::int64_t number;  ///< Counted from 1.
  std::string text;     ///< Without white space at either end.
};

/// The lines of a UTF-8 file that are not blank. Throws an Error that does not name the file.
std::vector<TextLine> read_lines(const std::filesystem::path& file);

}  // namespace onnx2expr::importer
