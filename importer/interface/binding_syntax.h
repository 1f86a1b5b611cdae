#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnx2expr::importer {

/// What `--bind INPUT=...` says.
struct Binding {
  enum class Form : std::uint8_t {
    feature,   ///< `attribute(f)`, `query(q)`, or any other rank feature or function.
    row,       ///< `[a, b, ...]`, or `@FILE` with one on each line.
    unpacked,  ///< `unpack_bits(feature)`
    present,   ///< `present(feature)`
  };

  Form form = Form::feature;
  std::vector<std::string> features;

  std::string to_string() const;
};

/// These throw Failure. No feature that they return can break out of its place in a profile.
Binding parse_binding(std::string_view text);
std::string parse_feature(std::string_view text);
/// One feature a line. Blank lines, comments and trailing commas are ignored.
std::vector<std::string> parse_feature_lines(std::string_view text);

}  // namespace onnx2expr::importer
