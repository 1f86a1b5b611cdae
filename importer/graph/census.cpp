#include "importer/graph/census.h"

#include <algorithm>
#include <cmath>

namespace onnx2expr::importer {
namespace {

bool is_computed(const Item& item) { return item.is_tensor() && !item.tensor().is_constant(); }

double cells_of(const Item& item) {
  return item.is_tensor() ? static_cast<double>(item.tensor().size()) : 0;
}

/// As if each tree were balanced.
double splits_of(const model::NodeDef& node) {
  Ints trees = node.attribute<Ints>("nodes_treeids");
  const bool lists_leaves = !trees.empty();
  if (!lists_leaves) trees = node.attribute<Ints>("tree_roots");
  const auto count = static_cast<double>(std::set(trees.begin(), trees.end()).size());
  const double splits =
      static_cast<double>(node.attribute<Ints>("nodes_featureids").size()) / (lists_leaves ? 2 : 1);
  return count == 0 ? 0 : count * std::log2((splits / count) + 1);
}

double products_of(std::string_view op, std::span<const Item* const> inputs, double cells) {
  const bool is_quantized = op.starts_with("QLinear");
  const std::size_t second = is_quantized ? 3 : 1;
  if (inputs.size() <= second || !inputs[0]->is_tensor() || !inputs[second]->is_tensor()) return 0;
  const Value& left = inputs[0]->tensor();
  const Value& right = inputs[second]->tensor();
  if (left.size() == 0 || left.rank() == 0 || right.size() == 0 || right.rank() == 0) return 0;
  if (op.find("MatMul") != std::string_view::npos) return cells * static_cast<double>(left.dim(-1));
  if (op.find("Conv") != std::string_view::npos)
    return cells * cells_of(*inputs[second]) / static_cast<double>(right.dim(0));
  // Each of the three sizes is in two of the matrices.
  if (op == "Gemm" || op == "Einsum")
    return std::sqrt(cells_of(*inputs[0]) * cells_of(*inputs[1]) * cells);
  if (op != "LSTM" && op != "GRU" && op != "RNN") return 0;
  const double steps = cells_of(*inputs[0]) / static_cast<double>(left.dim(-1));
  return steps * (cells_of(*inputs[1]) + cells_of(*inputs[2]));
}

}  // namespace

void Workload::add(const model::NodeDef& node, std::span<const Item* const> inputs,
                   const Items& results, bool is_definition) {
  if (std::ranges::none_of(results, is_computed)) return;
  const std::string& op = node.op_type;
  double made = 0;
  for (const Item& result : results) made += cells_of(result);
  if (const double own = products_of(op, inputs, made); own > 0) {
    products += own;
    for (const Item* input : inputs) weights += is_computed(*input) ? 0 : cells_of(*input);
  }
  for (const char* name : {"coefficients", "support_vectors"}) {
    const auto listed = static_cast<double>(node.attribute<std::vector<float>>(name).size());
    products += listed;
    weights += listed;
  }
  if (is_definition) return;
  ++nodes;
  is_quantized |=
      op.ends_with("uantizeLinear") || op.ends_with("Integer") || op.starts_with("QLinear");
  splits += splits_of(node);
  const bool is_view = op == "Reshape" || op == "Flatten" || op == "Identity" || op == "Squeeze" ||
                       op == "Unsqueeze";
  cells += is_view ? 0 : made;
}

double Workload::nanoseconds() const {
  const double any_model = 1000 + (0.2 * cells) + (7.7 * splits);
  // ONNX Runtime fuses more nodes of a quantised model, and has kernels for bytes.
  if (is_quantized) return any_model + (350 * nodes) + (0.009 * products);
  return any_model + (505 * nodes) + (0.02 * products) + (0.031 * weights);
}

bool is_narrow_at_run_time(const Item& item) {
  return is_computed(item) && is_float(item.tensor().dtype()) &&
         info(item.tensor().dtype()).bits <= 16;
}

}  // namespace onnx2expr::importer
