#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

/// A list attribute of floats.
std::string reals(Draft& d, std::int64_t count, double divisor = 4) {
  std::vector<double> values;
  for (const std::int64_t whole : d.numbers(count, -6, 6))
    values.push_back(static_cast<double>(whole) / divisor);
  return fmt::format("[{:.2f}]", fmt::join(values, ", "));
}

bool is_rows(const Known& x) {
  return x.rank() == 2 && !x.is_empty() && x.dtype() == DType::float32;
}

void preprocess(Draft& d, const Known& x) {
  if (!is_rows(x)) return;
  const std::string first = reals(d, x.dim(1));
  if (!x.is_finite() && x.suits_a_step()) {
    d.add(fmt::format("ai.onnx.ml.Imputer <imputed_value_floats = {}, replaced_value_float = {}>",
                      first, d.pick({"nan", "0.0"})),
          {x});
  } else if (x.is_exact() && d.chance(0.3)) {
    d.add(fmt::format(R"(ai.onnx.ml.Normalizer <norm = "{}">)", d.pick({"L1", "L2"})), {x},
          Effect::approximates);
  } else if (x.suits_a_step() && d.chance(0.3)) {
    d.add("ai.onnx.ml.Binarizer <threshold = 0.3>", {x});
  } else if (x.is_finite()) {
    d.add(fmt::format("ai.onnx.ml.Scaler <offset = {}, scale = {}>", first, reals(d, x.dim(1))),
          {x});
  }
}

void encode(Draft& d, const Known& x) {
  if (x.dtype() != DType::int64 || x.is_empty()) return;
  d.add(d.pick({"ai.onnx.ml.OneHotEncoder <cats_int64s = [2, -1, 0]>",
                "ai.onnx.ml.LabelEncoder <keys_int64s = [3, 0, -2], values_floats = [0.5, 2.0, "
                "-1.0], default_float = 0.25>"}),
        {x});
}

void linear(Draft& d, const Known& x) {
  if (!is_rows(x) || !x.is_finite()) return;
  const std::string coefficients = reals(d, 3 * x.dim(1));
  const std::string weights =
      fmt::format("coefficients = {}, intercepts = {}", coefficients, reals(d, 3));
  if (x.is_exact() && d.chance(0.5)) {
    d.add(
        fmt::format(
            R"(ai.onnx.ml.LinearClassifier <{}, classlabels_ints = [4, 0, 7], post_transform = "{}">)",
            weights, d.pick({"NONE", "SOFTMAX", "LOGISTIC"})),
        {x}, Effect::approximates, 2);
  } else {
    d.add(fmt::format("ai.onnx.ml.LinearRegressor <{}, targets = 3>", weights), {x}, Effect::sums);
  }
}

/// Full trees of two levels, whose thresholds are values that the inputs take.
void trees(Draft& d, const Known& any) {
  if (any.dtype() != DType::float32 || any.is_empty() || !any.suits_a_step()) return;
  if (any.rank() != 2 || any.dim(0) > 4) d.add("Flatten <axis = 0>", {any});
  const Known x = any.rank() != 2 || any.dim(0) > 4 ? d.pool.back() : any;
  const std::int64_t count = d.between(1, 3);
  Ints tree_ids, ids, if_true, if_false, leaf_trees, leaf_ids;
  std::vector<std::string> modes;
  for (std::int64_t i = 0; i < 7 * count; ++i) {
    const std::int64_t id = i % 7;
    const bool is_leaf = id >= 3;
    tree_ids.push_back(i / 7);
    ids.push_back(id);
    if_true.push_back(is_leaf ? 0 : (2 * id) + 1);
    if_false.push_back(is_leaf ? 0 : (2 * id) + 2);
    modes.push_back(is_leaf ? "LEAF"
                            : "BRANCH_" + d.pick({"LEQ", "LEQ", "LT", "GTE", "GT", "EQ", "NEQ"}));
    if (!is_leaf) continue;
    leaf_trees.push_back(i / 7);
    leaf_ids.push_back(id);
  }
  std::string op = fmt::format(
      R"(ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1, nodes_treeids = {}, nodes_nodeids = {}, nodes_truenodeids = {}, nodes_falsenodeids = {}, nodes_modes = ["{}"], target_treeids = {}, target_nodeids = {}, target_ids = {})",
      to_string(tree_ids), to_string(ids), to_string(if_true), to_string(if_false),
      fmt::join(modes, R"(", ")"), to_string(leaf_trees), to_string(leaf_ids),
      to_string(Ints(4 * count)));
  op += ", nodes_featureids = " + to_string(d.numbers(7 * count, 0, x.dim(1) - 1));
  op += ", nodes_missing_value_tracks_true = " + to_string(d.numbers(7 * count, 0, 1));
  op += ", nodes_values = " + reals(d, 7 * count, x.is_exact() ? 4 : 10);
  op += ", target_weights = " + reals(d, 4 * count);
  d.add(op + fmt::format(R"(, aggregate_function = "{}">)",
                         d.pick({"SUM", "SUM", "AVERAGE", "MIN", "MAX"})),
        {x}, Effect::approximates);
}

}  // namespace

Steps ml_steps() { return {preprocess, encode, linear, trees, trees}; }

}  // namespace onnx2expr::test::random
