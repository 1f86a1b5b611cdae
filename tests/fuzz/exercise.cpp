#include "tests/fuzz/exercise.h"

#include <sstream>

#include "expr/emit/writers.h"
#include "expr/eval/evaluator.h"
#include "expr/syntax/portability.h"

namespace onnx2expr::fuzz {

Options frugal_options() {
  Options options;
  options.max_length = 8;
  options.limits = {.file_size = 1 << 20,
                    .tensor_cells = 1 << 14,
                    .folded_cells = 1 << 16,
                    .nodes = 1000,
                    .nesting = 8,
                    .output_size = 1 << 20};
  return options;
}

bool is_cheap(const expr::Graph& graph) {
  constexpr double max_steps = 1e5;
  std::vector<double> steps(graph.size());
  for (expr::Id id = 0; id < graph.size(); ++id) {
    const expr::Node& node = graph[id];
    const auto cells = static_cast<double>(node.type->size());
    // A body runs once for each cell, and a peek reads only the cells that it returns.
    steps[id] = node.op == expr::Op::reference ? 1 : cells;
    for (std::size_t i = 0; const expr::Id child : node.children) {
      const bool is_body = i++ >= node.operands().size() || node.op == expr::Op::generate;
      steps[id] += steps[child] * (is_body ? cells : 1);
    }
    if (steps[id] > max_steps || cells > max_steps) return false;
  }
  return true;
}

void exercise(const expr::Program& program) {
  std::ostringstream text;
  expr::write_profile(text, program);
  expr::write_model(text, program);
  expr::write_json(text, program);
  const expr::Evaluator evaluator(program);
  if (const auto hazards = expr::portability_hazards(program); !hazards.empty())
    throw std::logic_error(hazards.front());
  if (!is_cheap(expr::ParsedProgram(program).graph)) return;
  expr::Values features;
  for (const expr::Feature& feature : program.features) {
    const std::int64_t cells = feature.type.is_dense() ? feature.type.size() : 0;
    features[feature.name] = {feature.type, std::vector<double>(cells, 1)};
  }
  evaluator.run(features);
}

}  // namespace onnx2expr::fuzz
