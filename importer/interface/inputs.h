#pragma once

#include <map>

#include "importer/graph/context.h"
#include "importer/interface/adapt.h"
#include "importer/interface/binding_syntax.h"
#include "importer/interface/host.h"
#include "importer/interface/sizes.h"

namespace onnx2expr::importer {

struct Declarations {
  std::vector<expr::Input> inputs;
  std::vector<expr::Feature> features;
};

/// Connects a model's inputs to rank features, or to constants.
class Inputs {
 public:
  /// Throws Failure for an option that does not fit the model.
  Inputs(Context& context, const Options& options);

  /// Throws Failure.
  Item make(const model::InputDef& input);

  Host& host() { return host_; }

  /// The features under `roots` that the backend must read for the container, with a label for
  /// each.
  std::vector<expr::Root> text_inputs(std::span<const expr::Id> roots) const;

  /// The bound features that follow from fed fields.
  std::vector<expr::FedInput> fed_inputs(expr::FedFeatures& fed) const;

  /// Of what `nodes` read, which are in ascending order.
  Declarations declarations(const expr::Ids& nodes) const;
  /// The scalar features that hold only integers or bools.
  const std::map<std::string, DType>& whole_features() const { return whole_features_; }

 private:
  struct Made {
    expr::Input input;
    expr::Ids references;
    DType dtype;
  };

  Item bind(const model::InputDef& input, const Wanted& wanted, expr::Ids& references);
  Value bind_row(const Binding& binding, const Wanted& wanted, expr::Ids& references);
  void note_square(const std::string& input, const expr::Feature& feature, const Wanted& wanted);
  expr::Id reference(const Offer& offer);

  Context& context_;
  const Options& options_;
  InputSizes sizes_;
  std::map<std::string, Binding> bindings_;
  Host host_;
  std::map<std::string, DType> whole_features_;
  std::map<expr::Id, std::string> text_inputs_;
  std::map<std::string, expr::Feature> features_;
  std::map<std::string, Made> made_;
};

}  // namespace onnx2expr::importer
