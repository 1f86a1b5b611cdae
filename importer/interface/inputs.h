#pragma once

#include <map>

#include "importer/graph/context.h"
#include "importer/interface/adapt.h"
#include "importer/interface/binding_syntax.h"
#include "importer/interface/sizes.h"

namespace onnx2expr::importer {

/// Connects a model's inputs to rank features, or to constants.
class Inputs {
 public:
  /// Throws Failure for an option that does not fit the model.
  Inputs(Context& context, const Options& options);

  /// Throws Failure.
  Item make(const model::Input& input);

  /// Adds the inputs and features that `roots` depend on to the program, and the profiles that
  /// define the functions among them.
  void declare(std::span<const expr::Id> roots, expr::Program& program) const;

 private:
  struct Made {
    expr::Input input;
    expr::Ids references;
  };

  Item bind(const model::Input& input, const Wanted& wanted, expr::Ids& references);
  Value bind_row(const Binding& binding, const Wanted& wanted, expr::Ids& references);
  /// The feature as the options or the schema declare it, and otherwise `assumed`.
  expr::Feature feature_for(expr::Feature assumed, bool is_default) const;
  expr::Id reference(const expr::Feature& feature);

  Context& context_;
  const Options& options_;
  InputSizes sizes_;
  std::map<std::string, Binding> bindings_;
  std::map<std::string, expr::Feature> stated_;
  std::map<std::string, expr::Feature> features_;
  std::map<std::string, Made> made_;
};

}  // namespace onnx2expr::importer
