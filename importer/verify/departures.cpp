#include "importer/verify/departures.h"

#include <algorithm>
#include <cmath>

namespace onnx2expr::importer {
namespace {

using model::NodeDef;
using Reals = std::vector<float>;

bool has_transform(const NodeDef& node) {
  const auto& transform = node.attribute<std::string>("post_transform");
  return (!transform.empty() && transform != "NONE") ||
         node.attribute<std::int64_t>("post_transform") != 0;
}

bool has_two_classes(const NodeDef& node) {
  return node.attribute<Ints>("classlabels_int64s").size() +
             node.attribute<Ints>("classlabels_ints").size() +
             node.attribute<Strings>("classlabels_strings").size() ==
         2;
}

std::string_view of_trees(const NodeDef& node) {
  const bool has_base = !node.attribute<Reals>("base_values").empty() ||
                        node.attributes.contains("base_values_as_tensor");
  if (node.op_type == "TreeEnsembleClassifier" && has_two_classes(node)) {
    if (node.attribute<Reals>("base_values").size() == 2 ||
        std::ranges::count(node.attribute<Ints>("class_ids"), 1) > 0) {
      return "ONNX Runtime takes a tree classifier with two classes for one with a single score, "
             "even if each class has its own weights or base value";
    }
    const auto is_positive = [](float weight) { return weight >= 0; };
    if (has_transform(node) &&
        std::ranges::all_of(node.attribute<Reals>("class_weights"), is_positive))
      return "ONNX Runtime skips the post_transform of a binary classifier with no negative weight";
    return "";
  }
  if (node.attribute<std::int64_t>("n_targets") == 1)
    return has_transform(node) ? "ONNX Runtime skips the post_transform of a single target" : "";
  return has_base ? "ONNX Runtime drops the base value of a target that no leaf gives a weight"
                  : "";
}

std::string_view of_classical(const NodeDef& node, int opset) {
  const std::string& op = node.op_type;
  if (op.starts_with("TreeEnsemble")) return of_trees(node);
  if (has_transform(node) &&
      (op == "SVMRegressor" ||
       (op == "LinearRegressor" && node.attribute<std::int64_t>("targets") <= 1) ||
       (op == "LinearClassifier" && node.attribute<Reals>("intercepts").size() <= 1)))
    return "ONNX Runtime skips the post_transform of a single score";
  if (op == "SVMClassifier" && has_two_classes(node) &&
      node.attribute<Reals>("support_vectors").empty())
    return "ONNX Runtime does not take the class with the best score in a linear SVM of two "
           "classes";
  const auto is_nan = [](float key) { return std::isnan(key); };
  if (op == "LabelEncoder" && opset < 4 &&
      std::ranges::any_of(node.attribute<Reals>("keys_floats"), is_nan))
    return "before opset 4, ONNX Runtime never finds the key NaN";
  return "";
}

}  // namespace

std::string_view departure_from_runtime(const NodeDef& node, int opset, bool has_empty_input) {
  if (node.op_type == "MatMulNBits" && node.attribute<std::int64_t>("accuracy_level") == 4)
    return "with accuracy_level 4, ONNX Runtime rounds the input of the product to 8 bits";
  if (node.op_type == "DynamicQuantizeLSTM")
    return "without VNNI instructions, ONNX Runtime's sums of signed weights saturate";
  if (!node.domain.empty()) return of_classical(node, opset);
  const std::string& op = node.op_type;
  const auto is_set = [&](const char* name) { return node.attribute<std::int64_t>(name) != 0; };
  if (op == "RNN" &&
      (node.attributes.contains("activation_alpha") || node.attributes.contains("activation_beta")))
    return "ONNX Runtime hands activation_alpha and activation_beta to activations that take none";
  if (op == "AveragePool" && is_set("count_include_pad"))
    return "ONNX Runtime miscounts the padding with ceil_mode, or where it is uneven";
  if (op.starts_with("Reduce") && has_empty_input)
    return "ONNX Runtime ignores the negative axes of an empty tensor";
  if (op == "Attention" && (is_set("is_causal") || node.attribute<float>("softcap") != 0))
    return "ONNX Runtime does not mask a single query, and applies softcap at another step";
  if (op == "Attention" && node.inputs.size() > 3)
    return "for a query that may see no key, ONNX Runtime gives NaN or a mean, and not zeros";
  if (op == "MeanVarianceNormalization") return "ONNX Runtime gives NaN for equal cells";
  if (op == "TopK" && node.attributes.contains("sorted") && !is_set("sorted"))
    return "ONNX leaves the order open with sorted=0, and ONNX Runtime does not sort";
  if (op == "Cast" && is_set("to")) {
    const DType to = dtype_numbered(node.attribute<std::int64_t>("to"));
    if (is_integer(to) && info(to).bits < 8)
      return "ONNX Runtime rounds in a cast to 2 or 4 bits, where other casts truncate";
  }
  return "";
}

}  // namespace onnx2expr::importer
