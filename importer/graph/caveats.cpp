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

}  // namespace

std::string_view to_string(Caveat caveat) {
  constexpr std::array<std::string_view, 2> sentences = {
      "A maximum or minimum along an axis may skip NaN or return it. ONNX does not say which.",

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

  if (is_integer(result->dtype()) && is_one_of(op, {"Div", "Mod"}) && input(1) != nullptr)
    caveats.insert(Caveat::integer_division);
  if (reads_floats && is_one_of(op, {"ArgMax", "ArgMin", "DynamicQuantizeLinear", "GlobalMaxPool",
                                     "Hardmax", "MaxPool", "ReduceMax", "ReduceMin"}))
    caveats.insert(Caveat::nan_in_extreme);
}

}  // namespace onnx2expr::importer
