#include "importer/package/model_origin.h"

#include <charconv>

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

/// A path as it can stand in a comment.
std::string escaped(const fs::path& path) {
  std::string text;
  for (const char c : path.generic_string()) {
    const bool is_plain = c > ' ' && c <= '~' && c != '%';
    text += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return text;
}

fs::path unescaped(std::string_view text) {
  std::string path;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned code = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, code, 16).ec == std::errc();
    path += is_escape ? static_cast<char>(code) : text[i];
    i += is_escape ? 2 : 0;
  }
  return path;
}

}  // namespace

std::string claim_origin(const expr::Program& program, const fs::path& package,
                         const expr::Profile* earlier) {
  if (program.origin.empty()) return {};
  const fs::path origin =
      fs::weakly_canonical(fs::absolute(program.origin).parent_path()) / program.origin.filename();
  const fs::path root = fs::weakly_canonical(fs::absolute(package));
  if (earlier != nullptr && !earlier->origin.empty()) {
    const fs::path old = (root / unescaped(earlier->origin)).lexically_normal();
    std::error_code error;
    // If it is gone, it may have moved.
    if (fs::exists(old, error) ? !fs::equivalent(old, origin, error)
                               : old.stem() != origin.stem()) {
      throw expr::Problem(
          earlier->place(),
          fmt::format("the profile '{}' was made from {}, and {} would get the same name",
                      program.name, fs::proximate(old, error).string(), program.origin.string()),
          fmt::format("add --name {} to replace it, or another --name to keep both", program.name));
    }
  }
  return escaped(origin.lexically_relative(root));
}

}  // namespace onnx2expr::importer
