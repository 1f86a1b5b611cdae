#include "importer/package/package.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include "expr/application/change.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"
#include "expr/syntax/names.h"
#include "importer/compile/provenance.h"
#include "importer/package/heavy_constants.h"
#include "importer/package/leftovers.h"
#include "importer/package/model_origin.h"
#include "importer/package/package_draft.h"
#include "importer/package/package_writer.h"
#include "importer/package/read_application.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;
using expr::PackageFile;

constexpr std::size_t max_warnings = 5;

std::string text_of(const PackageFile& file) {
  std::ostringstream text;
  file.write(text);
  return std::move(text).str();
}

/// Git may have changed the line ends, also those of the model's file, which may be elsewhere on
/// another machine. A check is about what is served.
std::string without_what_may_vary(std::string text, bool is_check) {
  std::erase(text, '\r');
  for (const std::string_view mark : {expr::origin_mark, expr::model_mark, expr::command_mark}) {
    const std::size_t line =
        is_check ? text.find(fmt::format("\n    {}", mark)) : std::string::npos;
    if (line != std::string::npos) text.erase(line, text.find('\n', line + 1) - line);
  }
  return text;
}

bool is_current(const fs::path& root, const PackageFile& file, bool is_check) {
  if (!fs::is_regular_file(root / file.path)) return false;
  if (file.path.ends_with(".tbf")) return text_of(file) == contents(root / file.path);
  return without_what_may_vary(text_of(file), is_check) ==
         without_what_may_vary(contents(root / file.path), is_check);
}

expr::Surroundings surroundings_of(const Destination& destination) {
  return importer::surroundings_of(destination.root, destination.project);
}

void check_schema_name(const Destination& destination) {
  if (!destination.schema.empty() && !expr::is_identifier(destination.schema))
    throw Error(Fault::usage, "", "'" + destination.schema + "' is not a schema's name");
}

/// What it takes to bring a package in line with some models.
class PackagePlan {
 public:
  PackagePlan(const fs::path& root, std::span<const PackagedModel> models, bool is_check)
      : root_(root),
        models_(models),
        is_check_(is_check),
        before_(importer::read_application(root)),
        change_(before_) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(root / "models", error), end;
         !error && entry != end; entry.increment(error))
      imported_.push_back(entry->path().lexically_relative(root));
    report_for(root, [&] { add_models(); });
    check();
    if (!is_check) warn_of_heavy_constants();
    std::ranges::copy(change_.files(), std::back_inserter(files_));
    std::set<std::string> seen;
    for (const PackageFile& file : files_) {
      const bool is_next_step = file.path.ends_with(".sd");
      if ((seen.insert(file.path).second || is_next_step) && !is_current(root_, file, is_check))
        outdated.push_back(file);
    }
    std::vector<std::string> kept_models;
    for (const fs::path& file : imported_) {
      if (file.extension() == ".model" && !seen.contains(file.generic_string()))
        kept_models.push_back(file.generic_string());
    }
    leftovers =
        importer::leftovers(root_, models_, change_.application()->sources(), kept_models, seen);
    find_others(seen, kept_models);
  }

  PackageUpdate update;
  std::vector<PackageFile> outdated;
  std::vector<std::string> leftovers;

 private:
  void add_models() {
    for (const auto& [program, destination] : models_) {
      if (!destination.schema.empty()) change_.forget(destination.schema, program->name);
    }
    std::size_t profiles = 0;
    for (const auto& [program, destination] : models_) {
      const bool force = destination.force || is_check_;
      if (destination.schema.empty()) {
        add_stateless(*program, destination, force);
        continue;
      }
      change_.add(*program, destination.schema, destination.constants, force,
                  importer::claim_origin(*program, surroundings_of(destination),
                                         earlier_origin(*program, destination)),
                  surroundings_of(destination));
      update.paths.push_back(change_.paths_of(profiles++));
    }
  }

  /// The profile whose file must be the same, or null.
  const expr::Profile* earlier_origin(const expr::Program& program,
                                      const Destination& destination) const {
    const auto schema = before_->schemas().find(destination.schema);
    if (schema == before_->schemas().end() || destination.force || is_check_) return nullptr;
    const auto old = schema->second.profiles.find(program.name);
    return old == schema->second.profiles.end() ? nullptr : old->second;
  }

  void add_stateless(const expr::Program& program, const Destination& destination, bool force) {
    const std::vector<PackageFile> files = expr::model_files(program, surroundings_of(destination));
    const std::string& path = files.back().path;
    if (!force && fs::exists(root_ / path) &&
        contents(root_ / path).find(expr::authorship) == std::string::npos) {
      throw Error(Fault::output, "", path + ": onnx2expr did not write this file")
          .with_hint("choose another --name, or replace it with --force");
    }
    for (const fs::path& other : imported_) {
      std::string name =
          fs::path(other).replace_extension().lexically_relative("models").generic_string();
      std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.'; }, '_');
      if (name == program.name && other != path && is_imported(other)) {
        throw wrong_usage("Vespa would import both {} and {} as '{}'", other.generic_string(), path,
                          name)
            .with_hint("move the first out of models/, or choose another --name");
      }
    }
    std::ranges::transform(files, std::back_inserter(update.paths.emplace_back()),
                           &PackageFile::path);
    files_.insert(files_.end(), files.begin(), files.end());
  }

  bool is_imported(const fs::path& file) const {
    if (file.extension() != ".json")
      return file.extension() == ".onnx" || file.extension() == ".model" ||
             file.extension() == ".ubj";
    const std::string text = contents(root_ / file);
    return text.find("tree_info") != std::string::npos || expr::trimmed(text).starts_with('[');
  }

  void check() {
    const expr::Findings findings = change_.check();
    std::vector<Diagnostic> errors;
    for (const expr::Problem& problem : findings.errors) errors.push_back(problem.diagnostic());
    if (!errors.empty()) throw Error(Fault::usage, root_.string(), std::move(errors));
    if (!is_check_) update.remarks = change_.remarks();
    for (const expr::Problem& problem : findings.warnings | std::views::take(max_warnings)) {
      Diagnostic& warning = update.remarks.emplace_back(problem.diagnostic(Severity::warning));
      warning.message = "the package may not deploy: " + warning.message;
    }
  }

  void warn_of_heavy_constants() {
    for (const auto& [program, destination] : models_) {
      if (destination.schema.empty() || destination.constants != ConstantFormat::json) continue;
      const std::size_t loads =
          importer::loads_in_container(*change_.application(), destination.schema, program->name);
      if (auto warning = importer::warning_of_text(*program, loads))
        update.remarks.push_back(std::move(*warning));
    }
  }

  void find_others(const std::set<std::string>& wanted,
                   const std::vector<std::string>& kept_models) {
    for (const expr::Profile& profile : before_->profiles()) {
      if (profile.is_generated && !wanted.contains(profile.file->path))
        update.others.push_back(profile.file->path);
    }
    for (const std::string& file : kept_models) {
      if (contents(root_ / file).find(expr::authorship) != std::string::npos)
        update.others.push_back(file);
    }
  }

  fs::path root_;
  std::span<const PackagedModel> models_;
  bool is_check_;
  std::shared_ptr<const expr::Application> before_;
  expr::Change change_;
  std::vector<fs::path> imported_;  ///< All under models/.
  std::vector<PackageFile> files_;
};

}  // namespace

fs::path package_root(const fs::path& folder) { return expr::package_root(folder); }

Schema read_schema(const fs::path& root, const std::string& name) {
  return PackageDraft(root).schema(name);
}

PackageUpdate update_package(std::span<const PackagedModel> models, UpdateMode mode) {
  if (models.empty()) return {};
  for (const PackagedModel& model : models) check_schema_name(model.destination);
  const fs::path root = package_root(models[0].destination.root);
  std::optional<importer::PackageWriter> writer;
  if (mode == UpdateMode::write) writer.emplace(root);
  PackagePlan plan(root, models, mode == UpdateMode::check);
  for (const PackageFile& file : plan.outdated) {
    if (std::ranges::count(plan.update.stale, file.path, &StaleFile::path) > 0) continue;
    plan.update.stale.push_back(
        {file.path, fs::exists(root / file.path) ? "differs" : "is missing"});
  }
  for (const std::string& path : plan.leftovers)
    plan.update.stale.push_back({path, "is left over"});
  if (!writer) return std::move(plan.update);
  writer->write(plan.outdated);
  std::error_code ignored;
  for (const std::string& path : plan.leftovers) fs::remove(root / path, ignored);
  return std::move(plan.update);
}

std::vector<std::string> write_package(const expr::Program& program,
                                       const Destination& destination) {
  const PackagedModel model{&program, destination};
  return update_package({&model, 1}, UpdateMode::write).paths[0];
}

std::vector<StaleFile> check_package(const expr::Program& program, const Destination& destination) {
  const PackagedModel model{&program, destination};
  return update_package({&model, 1}, UpdateMode::check).stale;
}

std::int64_t package_size(const expr::Program& program, const Destination& destination) {
  check_schema_name(destination);
  std::int64_t size = 0;
  for (const PackageFile& file :
       destination.schema.empty()
           ? expr::model_files(program, surroundings_of(destination))
           : expr::profile_files(program, destination.schema, destination.constants,
                                 surroundings_of(destination))) {
    size += std::ssize(text_of(file));
  }
  return size;
}

}  // namespace onnx2expr
