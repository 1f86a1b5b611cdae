#pragma once

#include <map>
#include <string>

#include "expr/mapped/multi_hot.h"
#include "importer/bind/bindings.h"
#include "importer/bind/lowered_inputs.h"
#include "importer/bind/open_axes.h"
#include "importer/bind/rank_inputs.h"

namespace onnx2expr::importer {

/// Lowers a model's inputs: each to the rank features that it is bound to, or to a constant.
class Inputs {
 public:
  Inputs(Context& context, const Options& options, const Bindings& bindings);

  /// Throws Error.
  Item make(const model::InputDef& input);

  const Host& host() const { return host_; }
  RankInputs& features() { return features_; }
  OpenAxes& open_axes() { return open_axes_; }
  /// The roots, with the multi-hot inputs as their entries.
  expr::Ids with_entries(const expr::Ids& roots);

  /// What has been made so far.
  LoweredInputs result() const;

 private:
  /// An input that is being bound.
  struct Target {
    const model::InputDef& input;
    Wanted wanted;
    expr::Wiring& wiring;
    NamedInput::By by;
    std::optional<model::IdInput> ids;

    std::optional<std::string> implied_default() const {
      return ids ? std::optional(ids->when_unset) : std::nullopt;
    }
    bool is_unbound() const { return by == NamedInput::By::query; }
  };

  Item bind(Target target);
  Item bind_tensor(const Target& target, const Bound& bound);
  Value as_input(const Value& delivered, const ResolvedFeature& resolved, DType wanted);
  Value row_of(const std::vector<Bound>& cells, const Wanted& wanted);
  Error mismatch(const Target& target, const expr::Feature& feature) const;
  void note_misfits(const std::string& condition);

  // In inputs_collections.cpp.
  Item bind_array(const Target& target, const Collection& array);
  Item bind_multi_hot(const Target& target, const Bound& source);
  Item bind_rows(const Target& target, const Bound& source);
  /// Nothing unless the input can take any number of the rows of `type`.
  std::optional<std::int64_t> open_axis_of(const Target& target, const expr::Type& type) const;
  /// The loader has already applied the vocabularies of ids and of a booster's columns.
  bool has_vocabulary(const Target& target) const;
  /// Entries that XGBoost is not to take for missing, whatever their value.
  expr::Term as_sparse_matrix(const Target& target, expr::Term entries) const;
  bool reads_labels_of(const Target& target, const Collection& collection) const;

  std::shared_ptr<const expr::Names> vocabulary_of(const Target& target) const;

  Context& context_;
  const Options& options_;
  const InputSizes& sizes_;
  const std::map<std::string, InputBinding>& bindings_;
  const Host& host_;
  RankInputs features_;
  OpenAxes open_axes_;
  std::map<expr::Id, expr::MultiHot> multi_hots_;
  std::map<std::string, LoweredInputs::Input> made_;
  /// Positive if a number that is not set stands for a bool of the input that is being bound.
  std::optional<Value> unset_;
};

}  // namespace onnx2expr::importer
