#pragma once

#include <set>

#include "expr/application/application.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

using Features = std::vector<expr::FeatureRef>;

/// What the name of an input or a column stands for in an application; see docs/bindings.md.
/// With no application, only the names of rank features stand for anything.
class ApplicationNames {
 public:
  /// `own_profile` is the model's, whose earlier version does not count.
  ApplicationNames(const std::optional<Schema>& schema, const std::string& own_profile);

  /// Everything that the name may stand for. Nearly all rank features are one number, so they count
  /// only for an input that `is_number`.
  Features meanings(const std::string& name, bool is_number = true) const;
  /// The attribute, function or query input that a name with no meaning is probably a typo of.
  std::optional<expr::FeatureRef> near_miss(const std::string& name) const;

 private:
  /// What the user's profiles read and list, by the spellings that training tools give it.
  struct Usage {
    std::multimap<std::string, expr::FeatureRef> by_spelling;
    std::set<std::string> listed;
  };

  Features as_written(const std::string& name, bool is_number) const;
  Features as_spelled_out(const expr::FeatureRef& feature) const;
  Features as_collected(const std::string& name, bool is_number) const;
  Features as_mangled(const std::string& name, bool is_number) const;
  std::optional<expr::FeatureRef> unmangled_rank_feature(std::string_view name) const;
  bool is_field(const std::string& name) const;
  /// Whether every profile defines the function as just that feature.
  bool only_forwards(const std::string& function, const expr::FeatureRef& feature) const;
  /// Reading all expressions takes time, so this waits until a name needs it.
  const Usage& usage() const;

  const expr::Application* application_ = nullptr;
  const expr::SchemaModel* schema_ = nullptr;
  std::vector<const expr::Profile*> users_profiles_;
  std::multimap<std::string, const expr::Definition*> functions_;
  std::set<std::string> query_inputs_;
  mutable std::optional<Usage> usage_;
};

/// The name without the `match_`, `rank_` or `summary_` that pyvespa's feature collector adds.
std::string_view without_collectors_prefix(std::string_view name);

/// Whether it is a rank feature whose name, such as `random`, a column may have by accident.
bool is_feature_by_accident(const expr::FeatureRef& feature);

}  // namespace onnx2expr::importer
