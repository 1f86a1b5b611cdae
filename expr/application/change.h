#pragma once

#include <deque>

#include "expr/application/check.h"
#include "expr/application/edit.h"
#include "expr/emit/package_files.h"

namespace onnx2expr::expr {

/// A package with models added to it, in memory.
class Change {
 public:
  explicit Change(std::shared_ptr<const Application> before);

  /// Edits the user's files, before any model is added.
  void edit(Edits edits);

  /// Empties what we wrote earlier under that name, so that it is not taken for the user's.
  /// Profiles that inherit it still find it. `records` are of edits that were made for that model.
  void forget(const std::string& schema, const std::string& name, const Names& records = {});

  /// Throws Error if its name is taken, or if it has no profile to go into. `program` must
  /// outlive the change. `origin` is the path by which later runs know the model's file, or empty.
  void add(const Program& program, const std::string& schema, ConstantFormat format, bool force,
           const std::string& origin = {}, const Surroundings& surroundings = {});

  const std::shared_ptr<const Application>& before() const { return before_; }
  /// The package as it would be now.
  const std::shared_ptr<const Application>& application();
  Findings check();

  /// The files that hold the models and those of the user's that are edited. The user's come last.
  std::vector<PackageFile> files();
  /// The files of one model: its large constants, and last its profile.
  const std::vector<std::string>& paths_of(std::size_t model) const { return paths_.at(model); }
  /// What the user's files lacked for one model, each as a clause for a message.
  const Names& lacks_of(std::size_t model) const { return lacks_.at(model); }
  const std::vector<Diagnostic>& remarks() const { return remarks_; }

 private:
  struct NewPhase {
    AddedModel model;
    std::vector<Key> settings;
  };

  /// Our earlier profile of that name, or null.
  const Profile* earlier(const std::string& schema, const std::string& name) const;
  std::string path_for(const std::string& schema, const std::string& name) const;
  void claim_name(const Program& program, const std::string& schema, bool force) const;
  Program place(const Program& program, const std::string& schema);
  /// Nothing if the phases that change reach no profile but the one that was named.
  std::optional<Problem> unasked_change(const NewPhase& phase);
  void put(const std::string& path, std::string text);
  /// Whether a model must see some of the changes since the last view was made.
  bool needs_new_view(const Program& program, const std::string& schema) const;

  std::shared_ptr<const Application> before_;
  Sources sources_;
  /// Reading the package again for each model would take quadratic time, so edits wait for as long
  /// as they concern different profiles.
  std::shared_ptr<const Application> view_;
  Edits edits_;
  std::set<std::string> unseen_files_;
  std::set<std::string> unseen_models_;
  std::set<const Profile*> unseen_hosts_;
  std::map<std::tuple<std::string, std::string, Phase>, std::string> rankers_;
  std::deque<Program> spliced_;
  std::vector<AddedModel> models_;
  std::vector<std::vector<std::string>> paths_;
  std::vector<Names> lacks_;
  std::vector<NewPhase> new_phases_;  ///< Those that children may not get.
  std::vector<PackageFile> constants_;
  std::set<std::string> forgotten_;
  std::vector<Diagnostic> remarks_;
};

/// For a model that has the name of a profile of the user's.
Problem name_is_taken(const Profile& other);

}  // namespace onnx2expr::expr
