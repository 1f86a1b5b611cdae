#include <algorithm>

#include "expr/application/migration_edits.h"
#include "expr/application/removal.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"
#include "expr/syntax/names.h"
#include "importer/compile/provenance.h"
#include "importer/package/journal.h"
#include "importer/package/leftovers.h"
#include "importer/package/package_writer.h"
#include "importer/package/read_application.h"
#include "importer/project/build.h"
#include "importer/project/project_file.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;
using importer::FileChange;

/// What it takes to bring a package and its project back to how they were without a model.
class RemovalPlan {
 public:
  RemovalPlan(const fs::path& root, const std::string& name, const Destination& destination)
      : root_(root),
        application_(importer::read_application(root)),
        sources_(application_->sources()) {
    const std::string stateless = "models/" + name + ".model";
    const bool has_profile = std::ranges::any_of(
        application_->profiles(),
        [&](const expr::Profile& each) { return each.is_generated && each.name == name; });
    if (destination.schema.empty() && !has_profile && is_ours(stateless))
      remove_stateless(name, stateless);
    else
      report_for(root, [&] {
        remove_profiles(name, destination.schema.empty() ? schema_of(name) : destination.schema);
      });
    for (const fs::path& file : importer::files_under_models(root)) {
      if (file.extension() == ".model" && !leftovers_.stateless.contains(file.stem().string()))
        leftovers_.kept_models.push_back(file.generic_string());
    }
    for (const std::string& path : leftovers_.find(root, sources_)) changes.push_back({path});
    remove_from_project(destination.project);
  }

  std::vector<FileChange> changes;
  std::vector<Diagnostic> remarks;

 private:
  bool is_ours(const std::string& path) const {
    return fs::is_regular_file(root_ / path) &&
           contents(root_ / path).find(expr::authorship) != std::string::npos;
  }

  /// The only schema that has the model.
  std::string schema_of(const std::string& name) const {
    std::set<std::string> schemas;
    for (const expr::Profile& profile : application_->profiles()) {
      if (profile.is_generated && (profile.name == name || expr::migration_of(profile) == name))
        schemas.insert(profile.schema->name);
    }
    return schemas.size() == 1 ? *schemas.begin() : read_schema(root_).name;
  }

  void remove_stateless(const std::string& name, const std::string& path) {
    const std::string text = contents(root_ / path);
    changes.push_back({path, {}, importer::state_of_text(text)});
    leftovers_.stateless = {name};
    gone_.emplace("", name);
    note_project(text);
  }

  /// The user's files go first, since they may need the model's.
  void remove_profiles(const std::string& name, const std::string& schema) {
    expr::WithoutModel after(application_, schema, name);
    for (const auto& [path, file] : after.sources.files) {
      const std::string& before = application_->sources().find(path)->text;
      if (file->text != before) changes.push_back(FileChange::of_text(path, &before, file->text));
    }
    leftovers_.profiles = {name};
    for (const expr::Profile* ours : after.profiles) {
      changes.push_back({ours->file->path, {}, importer::state_of_text(ours->file->text)});
      leftovers_.profiles.insert(ours->name);
      gone_.emplace(ours->schema->name, ours->name);
      note_project(ours->header);
    }
    sources_ = std::move(after.sources);
    remarks = std::move(after.remarks);
  }

  void note_project(std::string_view header) {
    const std::string mark = std::string(expr::command_mark) + "onnx2expr build";
    const std::size_t start = header.find(mark);
    if (start == std::string_view::npos) return;
    header.remove_prefix(start + mark.size());
    std::string file(expr::trimmed(take_line(header)));
    std::erase(file, '\'');
    named_project_ = importer::surroundings_of(root_, {}).home /
                     (file.empty() ? default_project : fs::path(file));
  }

  bool is_gone(const Request& request) const {
    if (std::error_code ignored;
        !fs::equivalent(package_root(request.destination.root), root_, ignored))
      return false;
    const std::string name = profile_name(request.model, request.options);
    return std::ranges::any_of(gone_, [&](const auto& model) {
      const std::string& schema = request.destination.schema;
      return model.second == name && model.first.empty() == (request.format == Format::model) &&
             (schema.empty() || schema == model.first);
    });
  }

  void remove_from_project(const fs::path& given) {
    if (!given.empty() && !fs::is_regular_file(given))
      throw wrong_usage("--project: there is no such file").in_file(given);
    for (const fs::path& file :
         given.empty() ? std::vector{named_project_, default_project} : std::vector{given}) {
      if (!fs::is_regular_file(file)) continue;
      const std::string before = contents(file);
      const std::string after =
          importer::text_without(file, before, [&](const Request& each) { return is_gone(each); });
      if (after == before) continue;
      changes.push_back(FileChange::of_text(fs::absolute(file), &before, after));
      // `migrate` has started it, and it has nothing of the user's.
      if (after == importer::project_opening()) changes.back().write = {};
      return;
    }
    if (named_project_.empty()) return;
    remarks.push_back(
        {Severity::warning, "a project wrote the model, but no entry for it was found",
         "if a project still has it, delete that [[model]], or 'build' will write it again"});
  }

  const fs::path& root_;
  std::shared_ptr<const expr::Application> application_;
  expr::Sources sources_;
  importer::Leftovers leftovers_;
  /// The schema and the name of each profile. A stateless model has no schema.
  std::set<std::pair<std::string, std::string>> gone_;
  fs::path named_project_;
};

}  // namespace

Removal remove_model(const std::string& name, const Destination& destination) {
  const fs::path root = package_root(destination.root);
  if (!fs::is_directory(root))
    throw wrong_usage("there is no such folder")
        .with_hint("name the application package with -o")
        .in_file(root);
  if (!expr::is_identifier(name)) {
    throw wrong_usage("'{}' is not the name of a model", name)
        .with_hint("give the name of its profile, which 'onnx2expr list' shows");
  }
  const importer::PackageWriter writer(root);
  Removal removal{{}, {}, writer.remarks()};
  const auto is_its_profile = [&](const fs::path& file) { return file.stem() == name; };
  if (std::ranges::any_of(writer.deleted_before(), is_its_profile)) {
    for (const fs::path& file : writer.deleted_before()) removal.deleted.push_back(root / file);
    return removal;
  }
  RemovalPlan plan(root, name, destination);
  writer.write(plan.changes);
  for (const FileChange& change : plan.changes) {
    (change.write ? removal.edited : removal.deleted)
        .push_back(change.path.is_absolute()
                       ? change.path.lexically_normal().lexically_proximate(fs::current_path())
                       : root / change.path);
  }
  std::ranges::move(plan.remarks, std::back_inserter(removal.remarks));
  return removal;
}

}  // namespace onnx2expr
