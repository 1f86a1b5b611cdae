#include "importer/verify/blend.h"

#include "expr/eval/evaluator.h"
#include "importer/builder/placement.h"
#include "importer/verify/compare.h"

namespace onnx2expr::importer {

void add_expected_blend(const Interface& interface, expr::Values features, Arrays& expected) {
  for (const auto& [name, value, offset] : interface.terms) {
    const auto found = expected.find(value.name);
    if (found == expected.end()) return;
    // A value that has a cell for each row has another shape in each hit.
    expr::Output own = value;
    const bool has_rows = !offset && found->second.size() > 0 &&
                          std::ssize(found->second.shape) == std::ssize(value.type.dimensions());
    if (has_rows) own.type = interface_type(DType::float64, found->second.shape);
    const std::vector<double> cells = as_emitted(own, found->second);
    if (cells.empty() || found->second.size() == 0) return;
    features[name] = offset ? expr::Tensor::scalar(cells[*offset]) : expr::Tensor{own.type, cells};
  }
  const std::string& expression = interface.score->value.name;
  Array score(DType::float64, {});
  score.set(0, expr::evaluate_binding(expression, features).cells[0]);
  expected.emplace(expression, std::move(score));
}

}  // namespace onnx2expr::importer
