#pragma once

#include "expr/application/edit.h"
#include "expr/application/migration_edits.h"
#include "expr/application/onnx_uses.h"
#include "importer/compile/compile.h"
#include "importer/migrate/migrate.h"
#include "importer/migrate/migration_names.h"

namespace onnx2expr::importer {

/// A model of an application, converted with the bindings that `onnx()` gives it.
class Migrant {
 public:
  /// Throws Error with what is in the way.
  Migrant(const std::shared_ptr<const expr::Application>& application, const expr::UsedModel& used,
          const std::filesystem::path& file, MigrationNames& names);

  struct Copy {
    const expr::Profile* profile;
    Options options;
    Compilation compilation;
  };

  const expr::UsedModel& used() const { return used_; }
  /// How many content nodes would compute it for a global phase.
  int nodes_per_query() const;
  /// How many hits share the work for a query, in the phase that has the most.
  double hits_per_query(const Copy& copy) const;
  /// Whether it has an input that the backend cannot compute.
  bool needs_container() const;
  bool is_booster() const { return !used_.model.booster_feature.empty(); }
  const model::Model& model() const { return model_; }
  const Source& source() const { return source_; }
  const std::vector<Copy>& copies() const { return copies_; }

  /// Removes the block, and lets each use read the functions instead.
  expr::MigrationEdits edit(expr::Edits& edits) const;
  /// For each entry in a list of features, where it is and how its name changes.
  Strings renames() const;

 private:
  /// Those that are used, in the order of the graph.
  Strings used_outputs() const;
  const expr::ModelSignature::Value& output_of(const expr::OnnxUse& use) const;
  Options reading_options() const;
  Options options_for(const expr::Profile& profile, const std::string& name) const;
  void bind(const model::InputDef& input, const expr::Profile& profile, Options& options) const;
  void bind_booster(Options& options) const;
  /// The function that stands for an output in every profile.
  std::string replacement(const std::string& output) const;
  void add_forwarders(expr::MigrationEdits& edits) const;

  std::shared_ptr<const expr::Application> application_;
  const expr::UsedModel& used_;
  Source source_;
  model::Model model_;
  std::shared_ptr<const expr::ModelSignature> signature_;
  std::string name_;
  /// Whether the user's profiles get a function for each output. That gives it one name in all
  /// copies, and the narrow cells that `onnx()` keeps.
  bool forwards_ = false;
  std::vector<Copy> copies_;
};

}  // namespace onnx2expr::importer
