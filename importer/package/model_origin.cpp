#include "importer/package/model_origin.h"

#include <charconv>

#include "importer/compile/provenance.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view elsewhere = " outside the repository, in the folder with the hash ";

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

std::string claim_origin(const expr::Program& program, const expr::Surroundings& surroundings,
                         const expr::Profile* earlier) {
  if (program.origin.empty()) return {};
  const fs::path origin =
      fs::weakly_canonical(fs::absolute(program.origin).parent_path()) / program.origin.filename();
  const std::string path = escaped(origin.lexically_relative(surroundings.package));
  // The folders outside the repository are private, but a hash of them still tells files apart.
  const std::string mark = *origin.lexically_relative(surroundings.home).begin() != ".."
                               ? path
                               : fmt::format("{}{}{}", escaped(origin.filename()), elsewhere,
                                             sha256_of(path).substr(0, 8));
  if (earlier == nullptr || earlier->origin.empty() || earlier->origin == mark) return mark;
  const std::size_t hash = earlier->origin.find(elsewhere);
  const fs::path old =
      (surroundings.package / unescaped(earlier->origin.substr(0, hash))).lexically_normal();
  const std::string digest = program.provenance ? program.provenance->digest : "";
  std::error_code error;
  // If it is gone, it may have moved. For a file elsewhere, only its content can show that.
  const bool is_same =
      hash != std::string::npos
          ? !digest.empty() && earlier->header.find(digest) != std::string_view::npos
      : fs::exists(old, error) ? fs::equivalent(old, origin, error)
                               : old.stem() == origin.stem();
  if (is_same) return mark;
  throw expr::Problem(
      earlier->place(),
      fmt::format("the profile '{}' was made from {}, and {} would get the same name", program.name,
                  hash == std::string::npos
                      ? fs::proximate(old, error).string()
                      : fmt::format("a {} in another folder", old.filename().string()),
                  program.origin.string()),
      fmt::format("add --name {} to replace it, or another --name to keep both", program.name));
}

}  // namespace onnx2expr::importer
