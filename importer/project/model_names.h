#pragma once

#include "importer/bind/binding_rule.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {

/// The schemas that have been read, by package and name.
using SchemaCache = std::map<std::pair<std::filesystem::path, std::string>, std::optional<Schema>>;

/// The names of a model that the entries at the top of a project may refer to.
class ModelNames {
 public:
  ModelNames(Request request, SchemaCache& schemas);
  ModelNames(const ModelNames&) = delete;
  ModelNames& operator=(const ModelNames&) = delete;
  ~ModelNames() = default;

  /// Every name is taken to fit a model that cannot be read, since converting it will say why not.
  bool has(Option::Entry kind, const std::string& name) const;
  /// Whether the profile that is already written for the model knew the name.
  bool had(const std::string& name) const { return rule_ && rule_->earlier.knew(name); }
  /// Whether retraining may have removed an input or a feature of that name.
  bool may_have_had(const std::string& name) const { return rule_ && rule_->is_gone(name); }

 private:
  Request request_;
  std::optional<model::Model> model_;
  std::optional<BindingRule> rule_;  ///< Nothing if the model's bindings are wrong.
};

}  // namespace onnx2expr::importer
