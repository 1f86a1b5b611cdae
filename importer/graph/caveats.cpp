#include "importer/graph/caveats.h"

#include <algorithm>
#include <array>

namespace onnx2expr::importer {
namespace {

/// Null unless the item is a tensor that is computed in Vespa.
const Value* at_run_time(const Item& item) {
  return item.is_tensor() && !item.tensor().is_constant() ? &item.tensor() : nullptr;
}

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op) > 0;
}

/// The input with which an operator addresses cells.
std::optional<std::size_t> index_input(std::string_view op) {
  if (op == "TensorScatter") return 2;
  const bool has_indices =
      op.starts_with("Gather") || op.starts_with("Scatter") ||
      is_one_of(op, {"ArrayFeatureExtractor", "MaxUnpool", "ReverseSequence", "SequenceAt"});
  return has_indices ? std::optional(1) : std::nullopt;
}

/// Whether an integer result of this width may pass 2^53, if its inputs do not.
bool can_grow(std::string_view op, int bits) {
  if (bits < 32) return false;
  if (is_one_of(op,
                {"Einsum", "Gemm", "MatMul", "Pow", "ReduceProd", "ScatterElements", "ScatterND"}))
    return true;
  return bits == 64 &&
         (op.starts_with("Bit") ||
          is_one_of(op, {"Add", "CumProd", "CumSum", "Mul", "PRelu", "Range", "ReduceL1",
                         "ReduceMean", "ReduceSum", "ReduceSumSquare", "Sub"}));
}

}  // namespace

std::string_view to_string(Caveat caveat) {
  constexpr std::array<std::string_view, 5> sentences = {
      "An index that is out of range is an error in ONNX. Vespa reads zeros or another cell "
      "instead.",
      "Integers are exact only up to 2^53, also on the way to a result, and those of 64 bits do "
      "not wrap around when they overflow.",
      "A maximum or minimum along an axis may skip NaN or return it. ONNX does not say which.",
      "The container loses NaN in these activations; use --phase global or none for it.",
      "ONNX leaves an integer that is divided by zero undefined. Vespa gives NaN."};
  return sentences.at(static_cast<std::size_t>(caveat));
}

void add_caveats(const model::NodeDef& node, std::span<const Item* const> inputs,
                 const Items& results, std::set<Caveat>& caveats) {
  const Value* result = results.empty() ? nullptr : at_run_time(results[0]);
  if (result == nullptr) return;
  const std::string& op = node.op_type;
  const auto input = [&](std::size_t i) {
    return i < inputs.size() ? at_run_time(*inputs[i]) : nullptr;
  };
  const bool reads_floats = input(0) != nullptr && is_float(input(0)->dtype());

  if (const auto index = index_input(op); index && input(*index) != nullptr)
    caveats.insert(Caveat::index_out_of_range);
  const int bits = is_integer(result->dtype()) ? info(result->dtype()).bits : 0;
  if (bits > 0 && is_one_of(op, {"Div", "Mod"}) && input(1) != nullptr)
    caveats.insert(Caveat::integer_division);
  // A negative number wraps around to one near 2^64.
  const bool is_wide_cast = op.starts_with("Cast") && result->dtype() == DType::uint64;
  if (can_grow(op, bits) || is_wide_cast) caveats.insert(Caveat::wide_integer);
  if (reads_floats && is_one_of(op, {"ArgMax", "ArgMin", "DynamicQuantizeLinear", "GlobalMaxPool",
                                     "Hardmax", "MaxPool", "ReduceMax", "ReduceMin"}))
    caveats.insert(Caveat::nan_in_extreme);
}

}  // namespace onnx2expr::importer
