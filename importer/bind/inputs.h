#pragma once

#include <map>
#include <string>

#include "expr/mapped/multi_hot.h"
#include "importer/bind/open_axes.h"
#include "importer/bind/rank_inputs.h"
#include "importer/bind/sizes.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {

struct Declarations {
  std::vector<expr::Input> inputs;
  std::vector<expr::Feature> features;
};

/// Connects a model's inputs to rank features, or to constants.
class Inputs {
 public:
  /// `in_score` are the features that the score reads. Throws Error for an option that does not
  /// fit the model.
  Inputs(Context& context, const Options& options, const std::vector<expr::FeatureRef>& in_score);

  /// Throws Error.
  Item make(const model::InputDef& input);

  Host& host() { return host_; }
  RankInputs& features() { return features_; }
  OpenAxes& open_axes() { return open_axes_; }
  /// The roots, with the multi-hot inputs as their entries.
  expr::Ids with_entries(const expr::Ids& roots);

  /// The features under `roots` that the backend must read for the container, with a label for
  /// each.
  std::vector<expr::Root> read_for_container(std::span<const expr::Id> roots) const;
  /// The bound features that follow from fed fields.
  std::vector<expr::FedInput> fed_inputs(expr::FedFeatures& fed) const;
  /// Of what `nodes` read, which are in ascending order.
  Declarations declarations(const expr::Ids& nodes) const;
  /// The scalar features that hold only integers or bools.
  std::map<std::string, DType> whole_features() const;

 private:
  struct Made {
    expr::Input input;
    expr::Ids references;
    DType dtype;
  };
  /// An input that is being bound.
  struct Target {
    const model::InputDef& input;
    Wanted wanted;
    expr::Wiring& wiring;
    bool is_unbound;
  };

  Item bind(Target target);
  Item bind_tensor(const Target& target, const Bound& bound);
  Value row_of(const std::vector<Bound>& cells, const Wanted& wanted) const;
  Error mismatch(const Target& target, const expr::Feature& feature) const;
  void note_misfits(const std::string& condition);

  // In inputs_collections.cpp.
  Item bind_array(const Target& target, const Collection& array);
  Item bind_multi_hot(const Target& target, const Bound& source);
  Item bind_rows(const Target& target, const Bound& source);
  /// Nothing unless the input can take any number of the rows of `type`.
  std::optional<std::int64_t> open_axis_of(const Target& target, const expr::Type& type) const;
  bool reads_labels_of(const Target& target, const Collection& collection) const;
  void cut_lengths();
  std::shared_ptr<const expr::Names> vocabulary_of(const Target& target) const;

  Context& context_;
  const Options& options_;
  InputSizes sizes_;
  std::map<std::string, Binding> bindings_;
  Host host_;
  RankInputs features_;
  OpenAxes open_axes_;
  std::map<expr::Id, expr::MultiHot> multi_hots_;
  std::map<std::string, Made> made_;
};

/// The type in which a feature's values come. For a bool or an integer input it is not the input's
/// own, so that a cast follows.
DType delivered_as(const ResolvedFeature& resolved, DType wanted);

}  // namespace onnx2expr::importer
