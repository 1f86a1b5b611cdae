#include "importer/migrate/migrated_project.h"

#include "expr/base/files.h"
#include "importer/project/build.h"
#include "importer/project/project_file.h"
#include "importer/project/requests.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

/// The values that undo a key which the project has for all its models.
const std::map<std::string, std::string> neutral_values = {
    {"constants", "\"auto\""}, {"data", "\"\""},      {"expose", "[]"},
    {"format", "\"profile\""}, {"inherits", "[]"},    {"no-optimize", "false"},
    {"phase", "\"none\""},     {"reference", "\"\""}, {"score", "\"\""}};

/// Whether the project has the model already, as after a migration that was taken back.
bool is_recorded(const Request& wanted, const std::vector<Request>& recorded) {
  const auto same = std::ranges::find_if(recorded, [&](const Request& request) {
    std::error_code ignored;
    const Destination& own = request.destination;
    return profile_name(request.model, request.options) == wanted.options.name &&
           (own.schema.empty() || own.schema == wanted.destination.schema) &&
           fs::equivalent(package_root(own.root), wanted.destination.root, ignored);
  });
  if (same == recorded.end()) return false;
  const auto essence = [](const Options& options) {
    return std::tie(options.into, options.outputs, options.bindings, options.shapes);
  };
  if (std::error_code ignored; essence(same->options) == essence(wanted.options) &&
                               fs::equivalent(same->model.file, wanted.model.file, ignored))
    return true;
  throw wrong_usage("the project has another model called '{}'", wanted.options.name)
      .with_hint("build or remove that one first, or name another file with --project");
}

std::string new_entries(const fs::path& file, bool exists, Migration& migration) {
  const ProjectEntry shared = exists ? read_shared_keys(file) : ProjectEntry();
  if (shared.request.options.rerank_count) {
    throw wrong_usage("'rerank-count' would hold for the migrated models too")
        .with_hint("move it into each [[model]] that needs it, or name another file with --project")
        .at_line(shared.lines.at("rerank-count"));
  }
  std::vector<Request> recorded;
  if (exists && has_models(file)) recorded = read_project(file);

  std::string text;
  for (Migration::Model& model : migration.models) {
    for (const Migration::Copy& copy : model.copies) {
      const Request request{model.file, copy.options, {migration.root, copy.schema}};
      Request budgeted = request;
      budgeted.max_cost = shared.request.max_cost;
      budgeted.max_size = shared.request.max_size;
      check_budgets(budgeted, copy.program, copy.beyond, model.details);
      if (is_recorded(request, recorded)) continue;
      text += entry_text(request, file);
      for (const auto& [key, value] : neutral_values) {
        const bool is_set = std::ranges::any_of(option_table(), [&](const Option& option) {
          return option.key == key && !option.spell(request).empty();
        });
        if (shared.lines.contains(key) && !is_set) text += fmt::format("{} = {}\n", key, value);
      }
    }
  }
  return text;
}

}  // namespace

Migration::File project_after(const fs::path& file, Migration& migration) {
  const std::optional<std::string> before =
      fs::exists(file) ? std::optional(contents(file)) : std::nullopt;
  std::string added;
  report_for(file, [&] { added = new_entries(file, before.has_value(), migration); });
  std::string text = before.value_or(project_opening());
  const bool ends_open = !added.empty() && !text.empty() && !text.ends_with('\n');
  if (ends_open) added.insert(0, "\n");
  const std::string_view line_end = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  for (std::string_view rest = added; !rest.empty();) text.append(take_line(rest)).append(line_end);
  if (ends_open) text.resize(text.size() - line_end.size());
  if (!is_toml(text)) {
    throw invalid("no model can be added at the end of this file")
        .with_hint("start each model with [[model]], or name another file with --project")
        .in_file(file);
  }
  return {fs::absolute(file), before, text};
}

}  // namespace onnx2expr::importer
