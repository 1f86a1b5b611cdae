#include "importer/package/package.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include <fmt/ranges.h>

#include "expr/application/change.h"
#include "expr/application/migration_edits.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"
#include "expr/syntax/names.h"
#include "importer/compile/provenance.h"
#include "importer/package/heavy_constants.h"
#include "importer/package/journal.h"
#include "importer/package/leftovers.h"
#include "importer/package/model_origin.h"
#include "importer/package/package_draft.h"
#include "importer/package/package_writer.h"
#include "importer/package/read_application.h"
#include "importer/package/staleness.h"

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

bool is_current(const fs::path& root, const PackageFile& file, bool is_check) {
  if (!fs::is_regular_file(root / file.path)) return false;
  if (file.path.ends_with(".tbf")) return text_of(file) == contents(root / file.path);
  return importer::without_what_may_vary(text_of(file), is_check) ==
         importer::without_what_may_vary(contents(root / file.path), is_check);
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
        change_(before_),
        imported_(importer::files_under_models(root)) {
    report_for(root, [&] { add_models(); });
    check();
    if (!is_check) warn_of_heavy_constants();
    std::ranges::copy(change_.files(), std::back_inserter(files_));
    std::set<std::string> seen;
    for (const PackageFile& file : files_) {
      if (seen.insert(file.path).second && !is_current(root_, file, is_check))
        outdated_.push_back(file);
    }
    importer::Leftovers search{.wanted = seen};
    for (const fs::path& file : imported_) {
      if (file.extension() == ".model" && !seen.contains(file.generic_string()))
        search.kept_models.push_back(file.generic_string());
    }
    for (const auto& [program, destination] : models_) {
      (destination.schema.empty() ? search.stateless : search.profiles).insert(program->name);
      if (const expr::Profile* old = earlier(*program, destination))
        search.profiles.insert(expr::migration_of(*old));
    }
    leftovers_ = search.find(root_, change_.application()->sources());
    find_others(seen, search.kept_models);
    list_stale_files();
    if (is_check) explain_staleness();
  }

  std::vector<importer::FileChange> changes() const {
    std::vector<importer::FileChange> all;
    for (const PackageFile& file : outdated_) {
      importer::check_is_own(root_, file.path);
      importer::FileChange& change = all.emplace_back(file.path, file.write);
      if (!file.path.ends_with(".sd") && !file.path.ends_with(".profile")) continue;
      const expr::SourceFile* read = before_->sources().find(file.path);
      if (read == nullptr || !read->text.empty())
        change.state_when_read = read == nullptr ? "" : importer::state_of_text(read->text);
    }
    for (const std::string& path : leftovers_) all.push_back({path});
    return all;
  }

  PackageUpdate update;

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
                                         force ? nullptr : earlier(*program, destination)),
                  surroundings_of(destination));
      update.paths.push_back(change_.paths_of(profiles++));
    }
  }

  void list_stale_files() {
    for (const PackageFile& file : outdated_)
      update.stale.push_back({file.path, fs::exists(root_ / file.path) ? "differs" : "is missing"});
    for (const std::string& path : leftovers_) update.stale.push_back({path, "is left over"});
    if (is_check_ && fs::exists(importer::Journal::file_in(root_)))
      update.stale.push_back({importer::scratch_name, "is left over"});
  }

  void explain_staleness() {
    const auto report = [&](const std::string& path, std::string message, expr::Names files = {}) {
      update.staleness.emplace_back(path, Diagnostic{.message = std::move(message),
                                                     .hint = "run the same command without --check",
                                                     .details = std::move(files)});
    };
    std::map<std::string, std::string> unexplained;
    for (const auto& [path, state] : update.stale) unexplained.emplace(path, state);
    std::set<std::string> explained;
    for (std::size_t i = 0, profiles = 0; i < models_.size(); ++i) {
      const auto& [program, destination] = models_[i];
      const std::string& path = update.paths[i].back();
      expr::Names causes;
      if (unexplained.contains(path)) {
        causes = importer::changes_between(
            fs::exists(root_ / path) ? std::optional(contents(root_ / path)) : std::nullopt,
            text_of(*std::ranges::find(outdated_, path, &PackageFile::path)));
      }
      const expr::Names lacks =
          destination.schema.empty() ? expr::Names() : change_.lacks_of(profiles++);
      // The header records the edits, so it differs whenever those do.
      if (!lacks.empty() && !causes.empty() && causes[0].starts_with(importer::same_file))
        causes.clear();
      std::ranges::copy(lacks, std::back_inserter(causes));
      expr::Names files;
      for (const auto& [file, state] : unexplained) {
        const bool is_own =
            std::ranges::count(update.paths[i], file) > 0 ||
            expr::is_constant_file(fs::path(file).filename().string(), program->name);
        const bool is_edited = !lacks.empty() && is_of_user(file);
        if (!is_own && !is_edited) continue;
        explained.insert(file);
        // Retraining replaces every file of constants, and one of each state tells enough.
        const bool is_like_last =
            !files.empty() && files.back().ends_with(state) && !is_edited && file != path;
        if (!is_like_last) files.push_back(fmt::format("{}: the file {}", file, state));
      }
      if (causes.empty() && !files.empty()) causes = {"the files of its constants have changed"};
      if (!causes.empty())
        report(path,
               fmt::format("the model '{}' is stale: {}", program->name, fmt::join(causes, "; ")),
               std::move(files));
    }
    for (const auto& [path, state] : unexplained) {
      if (!explained.contains(path))
        report(path, path == importer::scratch_name ? "an earlier run was interrupted"
                                                    : "the file " + state);
    }
  }

  bool is_of_user(const std::string& path) const {
    return (path.ends_with(".sd") || path.ends_with(".profile")) &&
           std::ranges::none_of(update.paths,
                                [&](const auto& paths) { return paths.back() == path; });
  }

  /// The profile of that name, or null.
  const expr::Profile* earlier(const expr::Program& program, const Destination& destination) const {
    const auto schema = before_->schemas().find(destination.schema);
    if (schema == before_->schemas().end()) return nullptr;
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
  std::vector<PackageFile> outdated_;
  std::vector<std::string> leftovers_;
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
  if (mode == UpdateMode::check) return std::move(plan.update);
  const std::vector<importer::FileChange> changes = plan.changes();
  if (writer) writer->write(changes);
  return std::move(plan.update);
}

std::vector<Diagnostic> recover_package(const fs::path& root) {
  if (std::error_code ignored; !fs::exists(importer::Journal::file_in(package_root(root)), ignored))
    return {};
  return importer::PackageWriter(package_root(root)).remarks();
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
