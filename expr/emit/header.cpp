#include "expr/emit/header.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "expr/emit/marks.h"

namespace onnx2expr::expr {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t max_cells_in_query = 32;

/// From `home`, or only its name if it is elsewhere.
std::string shown(const fs::path& path, const fs::path& home) {
  const fs::path inside = path.lexically_relative(home);
  const bool is_outside = home.empty() || inside.empty() || *inside.begin() == "..";
  const std::string text = (is_outside ? path.filename() : inside).generic_string();
  return text.starts_with('-') ? "./" + text : text;
}

std::string command_for(const Provenance& provenance, const Placement& placement) {
  const auto& [home, package, project] = placement.surroundings;
  if (!project.empty()) {
    const std::string file = shown(project, home);
    return "onnx2expr build" + (file == "onnx2expr.toml" ? "" : ' ' + shell_word(file));
  }
  Names words;
  for (const auto& [text, path] : provenance.arguments)
    words.push_back(shell_word(text + shown(path, home)));
  if (!package.empty()) words.push_back("-o " + shell_word(shown(package, home)));
  if (!placement.schema.empty()) words.push_back("--schema " + placement.schema);
  if (placement.constants == ConstantFormat::binary) words.emplace_back("--constants binary");
  if (placement.constants == ConstantFormat::json) words.emplace_back("--constants json");
  return fmt::format("onnx2expr {}", fmt::join(words, " "));
}

std::string zeros_of(const Type& type) {
  if (!type.is_dense()) return "{}";
  std::string text = "0";
  for (const Dimension& dimension : std::views::reverse(type.dimensions()))
    text = fmt::format("[{}]", fmt::join(Names(dimension.size, text), ","));
  return text;
}

std::string parameter_for(const Feature& feature) {
  const std::string key = "input." + feature.name + '=';
  if (feature.is_string) return shell_word(key + "text");
  if (feature.type.is_dense() && feature.type.size() > max_cells_in_query) {
    return fmt::format("{}\"$(cat {})\"", shell_word(key),
                       shell_word(feature.ref.subject() + ".json"));
  }
  const bool has_default = feature.type.is_scalar() && !feature.default_value.empty();
  return shell_word(key + (has_default ? feature.default_value : zeros_of(feature.type)));
}

bool needs_words(const Feature& feature) {
  const auto starts_so = [&](const char* name) { return feature.ref.name.starts_with(name); };
  return std::ranges::any_of(std::array{"bm25", "native", "field", "element", "term", "text"},
                             starts_so);
}

std::string sample_query(const Program& program, const std::string& schema) {
  const bool has_words = std::ranges::any_of(program.features, needs_words);
  std::string query = fmt::format("vespa query 'select * from {} where {}' ranking={}",
                                  schema.empty() ? "sources *" : schema,
                                  has_words ? "userQuery()' 'query=some words" : "true",
                                  program.into.empty() ? program.name : program.into);
  for (const Feature& feature : program.features) {
    if (feature.is_query_input()) query += ' ' + parameter_for(feature);
  }
  return query;
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '+' && c <= ':') || c == '_' ||
           c == '=' || c == '@';
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  if (printable(text, "'") == text) return fmt::format("'{}'", text);
  return fmt::format("$'{}'", printable(text, "'\\"));
}

Names header_of(const Program& program, const Placement& placement) {
  if (!program.provenance) return {};
  const Provenance& provenance = *program.provenance;
  Names lines = {fmt::format("{}{}{}{}", model_mark, printable(provenance.file_name),
                             provenance.digest.empty() ? "" : ", SHA-256 ", provenance.digest),
                 std::string(command_mark) + command_for(provenance, placement)};
  if (!program.inputs.empty()) lines.emplace_back(inputs_mark);
  const auto add = [&](const std::string& name, const std::string& source) {
    lines.push_back(printable(fmt::format("{}{}{}{}", input_mark, name, source_sign, source)));
  };
  for (const Input& input : program.inputs) {
    add(input.name, input.source);
    for (std::size_t i = 0; i < input.columns.size(); ++i)
      add("  " + input.columns[i], input.wiring.sources[i].text);
  }
  for (const std::string& name : program.gone)
    lines.push_back(std::string(gone_mark) + printable(name));
  return lines;
}

Names profile_header(const Program& program, const Placement& placement) {
  Names lines = header_of(program, placement);
  if (!lines.empty()) lines.push_back("# To try: " + sample_query(program, placement.schema));
  return lines;
}

}  // namespace onnx2expr::expr
