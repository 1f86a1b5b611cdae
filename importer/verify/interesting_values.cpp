#include "importer/verify/interesting_values.h"

#include <algorithm>
#include <ranges>

namespace onnx2expr::importer {
namespace {

void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::set<std::string> operands_of(const model::GraphDef& graph, std::string_view op) {
  std::set<std::string> names;
  for (const model::NodeDef& node : graph.nodes) {
    if (node.op_type == op) names.insert(node.inputs.begin(), node.inputs.end());
  }
  return names;
}

/// The values whose cells go into the first input of such a node, as they are or after arithmetic.
template <typename IsTarget>
std::set<std::string> values_reaching(const model::GraphDef& graph, IsTarget is_target) {
  static const std::set<std::string> pass_all = {"Add", "Concat", "Mul", "Sub"};
  static const std::set<std::string> pass_first = {"Abs",       "ArrayFeatureExtractor",
                                                   "Cast",      "Flatten",
                                                   "Gather",    "Identity",
                                                   "Reshape",   "Slice",
                                                   "Split",     "Squeeze",
                                                   "Transpose", "Unsqueeze"};
  std::set<std::string> found;
  for (const model::NodeDef& node : std::views::reverse(graph.nodes)) {
    if (node.inputs.empty()) continue;
    const bool is_on_the_way =
        std::ranges::any_of(node.outputs, [&](const auto& name) { return found.contains(name); });
    if (is_target(node.op_type) || (is_on_the_way && pass_first.contains(node.op_type)))
      found.insert(node.inputs[0]);
    if (is_on_the_way && pass_all.contains(node.op_type))
      found.insert(node.inputs.begin(), node.inputs.end());
  }
  return found;
}

}  // namespace

InterestingValues::InterestingValues(const model::GraphDef& graph)
    : tested_for_nan(values_reaching(
          graph, [](const std::string& op) { return op == "IsNaN" || op == "LabelEncoder"; })),
      hashed(values_reaching(
          graph, [](const std::string& op) { return op == "Mod" || op.starts_with("Bit"); })) {
  const auto add_tensor = [&](const Array& array) {
    if (array.vocabulary) return append(words, *array.vocabulary);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      if (is_float(array.dtype))
        keys.push_back(static_cast<float>(array.at(i).number()));
      else
        categories.push_back(static_cast<std::int64_t>(array.at(i).to_integer()));
    }
  };
  for (const model::NodeDef& node : graph.nodes) {
    for (const char* name : {"cats_strings", "keys_strings", "classes_strings"})
      append(words, node.attribute<Strings>(name));
    for (const char* name : {"cats_int64s", "keys_int64s"})
      categories = concatenated(categories, node.attribute<Ints>(name));
    std::ranges::copy(node.attribute<std::vector<float>>("keys_floats"), std::back_inserter(keys));
    if (const auto* tensor = node.find<model::Weights>("keys_tensor")) add_tensor(*tensor->get());
    const Ints& features = node.attribute<Ints>("nodes_featureids");
    const auto& values = node.attribute<std::vector<float>>("nodes_values");
    for (std::size_t i = 0; i < std::min(features.size(), values.size()); ++i)
      thresholds[features[i]].push_back(values[i]);
    takes_nan |= node.op_type.starts_with("TreeEnsemble") || node.op_type == "Imputer";
  }
  // A text that a model compares with is a constant.
  const std::set<std::string> compared = operands_of(graph, "Equal");
  const auto add_words = [&](const std::string& name, const model::Weights& weights) {
    if (compared.contains(name) && weights.get()->vocabulary) add_tensor(*weights.get());
  };
  for (const auto& [name, weights] : graph.initializers) add_words(name, weights);
  for (const model::NodeDef& node : graph.nodes) {
    if (node.op_type != "Constant" || node.outputs.empty()) continue;
    if (const auto* value = node.find<model::Weights>("value")) add_words(node.outputs[0], *value);
    if (const auto* value = node.find<std::string>("value_string")) words.push_back(*value);
    append(words, node.attribute<Strings>("value_strings"));
  }
}

}  // namespace onnx2expr::importer
