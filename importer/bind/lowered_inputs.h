#pragma once

#include "importer/bind/host.h"
#include "importer/data/dtype.h"

namespace onnx2expr::importer {

/// The inputs and the rank features that a program reads.
struct Declarations {
  std::vector<expr::Input> inputs;
  std::vector<expr::Feature> features;
};

/// A model's inputs, and the rank features behind them as nodes of the graph.
struct LoweredInputs {
  struct Input {
    expr::Input input;
    expr::Ids references;  ///< The features that it reads.
    DType dtype;
  };

  /// The bound features that follow from fed fields.
  std::vector<expr::FedInput> fed_inputs(expr::FedFeatures& fed) const;
  /// What `nodes` read. They must be in ascending order.
  Declarations declarations(const expr::Ids& nodes) const;
  /// The scalar features that hold only integers or bools.
  std::map<std::string, DType> whole_features() const;

  std::vector<Input> inputs;                                   ///< In the model's order.
  std::vector<std::pair<expr::Id, ResolvedFeature>> features;  ///< In the order of their first use.
  /// The label of each bound expression's function, by its text.
  std::map<std::string, std::string> expression_labels;
};

/// The type in which a feature's values come. For a bool or an integer input it is not the input's
/// own, so that a cast follows.
DType delivered_as(const ResolvedFeature& resolved, DType wanted);

}  // namespace onnx2expr::importer
