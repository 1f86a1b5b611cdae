#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "apps/cli/commands.h"
#include "apps/cli/project.h"
#include "expr/base/files.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;

/// The values that undo a key which the project has for all its models.
const std::map<std::string, std::string> neutral_values = {
    {"constants", "\"json\""}, {"data", "\"\""},      {"expose", "[]"},
    {"format", "\"profile\""}, {"inherits", "[]"},    {"no-optimize", "false"},
    {"phase", "\"none\""},     {"reference", "\"\""}, {"score", "\"\""}};

toml::table parsed(const std::string& text, const fs::path& file, const std::string& hint = {}) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(Fault::invalid, file.string(),
                fmt::format("line {}: {}", error.source().begin.line, error.description()), hint);
  }
}

class Entries {
 public:
  Entries(const fs::path& file, const std::optional<std::string>& text, fs::path root)
      : file_(file), root_(std::move(root)), shared_(parsed(text.value_or(""), file)) {
    if (shared_.contains("model")) jobs_ = read_project(file);
    if (!shared_.contains("rerank-count")) return;
    throw Error(Fault::usage, file.string(),
                "'rerank-count' would hold for the migrated models too",
                "move it into each [[model]] that needs it, or name another file with --project");
  }

  /// Empty if the project has it already, as after a migration that was taken back.
  std::string text_of(const fs::path& model, const Migration::Copy& copy,
                      Reporter& reporter) const {
    Job job{model.string(),
            copy.options,
            Format::profile,
            {root_, copy.schema},
            false,
            shared_["max-cost"].value<double>(),
            shared_["max-size"].value<std::int64_t>(),
            {}};
    check_costs(job, copy.program, reporter);
    if (is_recorded(job)) return "";
    const Options& options = copy.options;
    std::vector<std::string> outputs;
    std::ranges::transform(options.outputs, std::back_inserter(outputs), toml_string);
    std::string text = fmt::format(
        "\n[[model]]\nfile = {}\npackage = {}\nschema = {}\nname = {}\ninto = {}\noutput = [{}]\n",
        relative(model), relative(root_), toml_string(copy.schema), toml_string(options.name),
        toml_string(options.into), fmt::join(outputs, ", "));
    for (const auto& [input, source] : options.bindings)
      text += fmt::format("bind.{} = {}\n", toml_string(input), toml_string(source));
    for (const auto& [input, shape] : options.shapes)
      text += fmt::format("shape.{} = [{}]\n", toml_string(input), fmt::join(shape, ", "));
    const bool has_score = !options.score.empty();
    if (has_score)
      text += fmt::format("score = {}\nphase = \"none\"\n", toml_string(options.score));
    for (const auto& [key, value] : neutral_values) {
      const bool is_written =
          has_score && (std::string_view(key) == "score" || std::string_view(key) == "phase");
      if (shared_.contains(key) && !is_written) text += fmt::format("{} = {}\n", key, value);
    }
    return text;
  }

 private:
  std::string relative(const fs::path& path) const {
    const fs::path place = fs::is_directory(path) ? path : path.parent_path();
    // The model's file may be a link, which is to be followed again after retraining.
    const fs::path folder =
        fs::proximate(fs::absolute(place / "."), fs::absolute(file_).parent_path());
    return toml_string(
        (place == path ? folder : (folder / path.filename()).lexically_normal()).generic_string());
  }

  bool is_recorded(const Job& wanted) const {
    const auto same = std::ranges::find_if(jobs_, [&](const Job& job) {
      std::error_code ignored;
      return profile_name(Source(job.model), job.options) == wanted.options.name &&
             job.destination.schema == wanted.destination.schema &&
             fs::equivalent(package_root(job.destination.root), root_, ignored);
    });
    if (same == jobs_.end()) return false;
    const auto essence = [](const Options& options) {
      return std::tie(options.into, options.outputs, options.bindings, options.shapes);
    };
    if (std::error_code ignored; essence(same->options) == essence(wanted.options) &&
                                 fs::equivalent(same->model, wanted.model, ignored))
      return true;
    throw Error(Fault::usage, file_.string(),
                fmt::format("the project has another model called '{}'", wanted.options.name),
                "build or remove that one first, or name another file with --project");
  }

  const fs::path& file_;
  fs::path root_;
  toml::table shared_;
  std::vector<Job> jobs_;
};

}  // namespace

Migration::File project_after(const fs::path& file, const Migration& migration,
                              Reporter& reporter) {
  const std::optional<std::string> before =
      fs::exists(file) ? std::optional(contents(file)) : std::nullopt;
  const Entries entries(file, before, migration.root);
  std::string added;
  for (const Migration::Model& model : migration.models) {
    for (const Migration::Copy& copy : model.copies)
      added += entries.text_of(model.file, copy, reporter);
  }
  std::string text = before.value_or(fmt::format("format-version = {}\n", project_format_version));
  if (!added.empty() && !text.empty() && !text.ends_with('\n')) added.insert(0, "\n");
  const std::string_view line_end = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  for (std::string_view rest = added; !rest.empty();) text.append(take_line(rest)).append(line_end);
  parsed(text, file, "start each model with [[model]], or name another file with --project");
  return {fs::absolute(file), before, text};
}

}  // namespace onnx2expr::cli
