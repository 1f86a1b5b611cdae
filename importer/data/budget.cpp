#include "importer/data/budget.h"

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

constexpr double allowed_multiple = 8;

}  // namespace

Budget::Budget(const Limits& limits)
    : limits_(limits),
      cells_(static_cast<double>(limits.folded_cells)),
      nodes_(static_cast<double>(limits.nodes)),
      characters_(static_cast<double>(limits.output_size)) {}

void Budget::allow_for_cells(std::int64_t cells) {
  cells_ += allowed_multiple * static_cast<double>(cells);
}

void Budget::allow_for_nodes(double nodes) { nodes_ += allowed_multiple * nodes; }

void Budget::spend_cells(std::int64_t cells, double weight) {
  const double cost = static_cast<double>(cells) * weight;
  if (cost > cells_) {
    throw past_limit("folded-cells",
                     "computing the model's constants is past the limit of {} folded cells",
                     limits_.folded_cells);
  }
  cells_ -= cost;
}

void Budget::spend_nodes(double nodes) {
  nodes_ -= nodes;
  if (nodes_ >= 0) return;
  throw past_limit("nodes",
                   "unrolling loops, functions and operators is past the limit of {} nodes",
                   limits_.nodes);
}

void Budget::spend_characters(double characters) {
  if (characters > characters_) {
    throw past_limit("output-size", "the expressions are past the limit of {} characters",
                     limits_.output_size);
  }
  characters_ -= characters;
}

}  // namespace onnx2expr::importer
