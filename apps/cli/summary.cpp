#include "apps/cli/summary.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "expr/base/text.h"
#include "expr/emit/header.h"
#include "expr/emit/package_files.h"
#include "expr/syntax/precomputation.h"
#include "importer/project/requests.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;

const std::string& profile_to_query(const Program& program) {
  return program.into.empty() ? program.name : program.into;
}

std::string use_of(const Request& request, const Program& program) {
  if (request.format == Format::model) return "a stateless model";
  if (program.phase != Phase::none) {
    return fmt::format("the profile '{}' ranks by {} in its {} phase", profile_to_query(program),
                       program.score_function, to_string(program.phase));
  }
  expr::Names functions = {program.score_function};
  if (program.score_function.empty()) {
    functions.resize(program.outputs.size());
    std::ranges::transform(program.outputs, functions.begin(), &expr::Output::function);
  }
  return fmt::format("the profile '{}' has {}; add --phase to rank with the model",
                     profile_to_query(program), fmt::join(functions, ", "));
}

std::string size_text(std::uintmax_t bytes) {
  return bytes < 1'000'000 ? fmt::format("{} kB", (bytes + 999) / 1000)
                           : fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

constexpr std::int64_t notable_bytes = 100'000;

class Summary {
 public:
  /// Estimating costs takes time, so those of a check are made only for `lists_checked_models`.
  Summary(const Build& build, bool lists_checked_models) {
    for (const Build::Package& package : build.packages) add(package);
    for (const Build::Model& model : build.models) {
      if (model.status() == 0 && (lists_checked_models || !model.request.check)) add(model);
    }
  }

  std::string text() const;
  Json json() const;

 private:
  void add(const Build::Model& model);
  void add(const Build::Package& package);

  std::string file_lines_;
  std::string model_lines_;
  std::vector<std::string> packages_;  ///< Those that have changed.
  Json models_ = Json::array();
  Json files_ = Json::array();
  std::uintmax_t package_bytes_ = 0;
  std::set<std::string> profiles_;  ///< Those that rank with a model.
};

void Summary::add(const Build::Model& model) {
  const Request& request = model.request;
  const Program& program = model.conversion->program;
  expr::Estimate cost = expr::estimate(program);
  const double own_microseconds = cost.nanoseconds_per_document / 1000;
  cost.nanoseconds_per_document += model.beyond.nanoseconds_per_document;
  cost.nanoseconds_per_query += model.beyond.nanoseconds_per_query;
  models_.push_back({{"name", program.name},
                     {"file", label_of(request)},
                     {"profile", profile_to_query(program)},
                     {"phase", to_string(program.phase)},
                     {"score_function", program.score_function},
                     {"microseconds_per_document", cost.nanoseconds_per_document / 1000},
                     {"microseconds_per_query", cost.nanoseconds_per_query / 1000},
                     {"unestimated", model.beyond.unestimated}});

  const std::int64_t memory = expr::memory_of_constants(program, request.destination.constants);

  models_.back()["memory_bytes"] = memory;
  std::string input_lines;
  Json& inputs = models_.back()["inputs"] = Json::object();
  const auto add_input = [&](const std::string& name, const std::string& source) {
    inputs[name] = source;
    input_lines += expr::on_one_line(fmt::format("  {} reads {}", name, source)) + '\n';
  };
  for (const expr::Input& input : program.inputs) {
    if (input.columns.empty()) add_input(input.name, input.source);
    for (std::size_t i = 0; i < input.columns.size(); ++i)
      add_input(input.columns[i], input.wiring.sources[i].text);
  }
  if (model.verification) models_.back()["verification"] = verification_json(*model.verification);
  if (request.check) return;
  if (program.phase != Phase::none) profiles_.insert(profile_to_query(program));
  model_lines_ += fmt::format("{}: {}\n{}  estimated cost: {}\n", program.name,
                              use_of(request, program), input_lines, cost_text(program, cost));
  if (!model.beyond.models.empty()) {
    model_lines_ +=
        expr::on_one_line(fmt::format("    that includes {}; the model itself takes {:.2f} us",
                                      fmt::join(model.beyond.models, ", "), own_microseconds)) +
        '\n';
  }
  for (const std::string& other : model.beyond.models) {
    if (std::ranges::count(model.beyond.unestimated, other) > 0)
      model_lines_ += expr::on_one_line(fmt::format(
                          "    {} could not be estimated, and counts as nothing", other)) +
                      '\n';
  }
  if (memory >= notable_bytes && !request.options.stateless)
    model_lines_ +=
        fmt::format("  constants: about {} of memory on each content node\n", size_text(memory));
  if (program.precomputation && program.precomputation->needs_visit())
    model_lines_ += fmt::format(
        "  stored field: {}; it needs fields that indexing computes, so fill it after feeding:\n   "
        " {}\n",
        program.precomputation->field, expr::Precomputation::visiting_command);
  else if (program.precomputation)
    model_lines_ += fmt::format("  stored field: {}, which 'onnx2expr feed' fills\n",
                                program.precomputation->field);
}

void Summary::add(const Build::Package& package) {
  const PackageUpdate& update = package.update;
  const fs::path root = package_root(package.folder);
  int constants = 0;
  std::uintmax_t bytes = 0;
  int removed = 0;
  for (const StaleFile& file : update.stale) {
    const fs::path path = root / file.path;
    files_.push_back(
        {{"path", path.string()}, {"state", file.state}, {"changed", !package.is_check}});
    if (package.is_check) continue;
    if (!fs::exists(path)) {
      ++removed;
    } else if (path.extension() == ".json" || path.extension() == ".tbf") {
      ++constants;
      bytes += fs::file_size(path);
    } else {
      const auto is_ours = [&](const auto& paths) { return paths.back() == file.path; };
      file_lines_ +=
          fmt::format("{} {}\n", std::ranges::any_of(update.paths, is_ours) ? "wrote" : "edited",
                      expr::on_one_line(path.string()));
    }
  }
  const auto counted = [](int count) {
    return fmt::format("{} file{} of constants", count, count == 1 ? "" : "s");
  };
  if (constants > 0)
    file_lines_ += fmt::format("wrote {}, {}\n", counted(constants), size_text(bytes));
  if (removed > 0) file_lines_ += fmt::format("removed {} that nothing reads\n", counted(removed));
  std::uintmax_t all_bytes = 0;
  for (const std::string& path : update.paths | std::views::join) {
    std::error_code is_missing;
    const std::uintmax_t size = fs::file_size(root / path, is_missing);
    all_bytes += is_missing ? 0 : size;
  }
  package_bytes_ += all_bytes;
  if (all_bytes >= notable_bytes && !package.is_check)
    file_lines_ +=
        fmt::format("the converted files take {} of the package\n", size_text(all_bytes));
  if (update.stale.empty())
    file_lines_ += fmt::format("{} is up to date\n", expr::on_one_line(package.folder.string()));
  else if (!package.is_check)
    packages_.push_back(expr::shell_word(package.folder.string()));
}

std::string Summary::text() const {
  std::string text = file_lines_ + model_lines_;
  if (packages_.empty()) return text;
  text += fmt::format("next: vespa deploy {}", fmt::join(packages_, "; vespa deploy "));
  return text + (profiles_.size() == 1 ? ", and query with ranking=" + *profiles_.begin() : "") +
         '\n';
}

Json Summary::json() const {
  return {{"format_version", 1},
          {"text", text()},
          {"models", models_},
          {"files", files_},
          {"package_bytes", package_bytes_}};
}

}  // namespace

std::string cost_text(const Program& program, const expr::Estimate& cost) {
  const double in_container = cost.nanoseconds_in_container / 1000;
  std::string text =
      fmt::format("{:.2f} us per document, {:.2f} us per query",
                  cost.nanoseconds_per_document / 1000, cost.nanoseconds_per_query / 1000);
  if (in_container > 0)
    return text + fmt::format("; {:.2f} us of each document's are in the container", in_container);
  return program.phase == Phase::global
             ? text + ", on each content node for each hit that it returns"
             : text;
}

std::string summary_text(const Build& build) { return Summary(build, false).text(); }

Json summary_json(const Build& build) { return Summary(build, true).json(); }

}  // namespace onnx2expr::cli
