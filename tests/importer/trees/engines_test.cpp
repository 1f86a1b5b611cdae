// Random forests, in each form that they can take and each engine that can run that form.

#include <charconv>
#include <cmath>

#include <catch2/generators/catch_generators.hpp>

#include "expr/syntax/printer.h"
#include "importer/package/package.h"
#include "tests/random/dice.h"
#include "tests/support/application.h"
#include "tests/support/ranking.h"

namespace onnx2expr::test {
namespace {

struct ForestRecipe {
  std::string_view form;  ///< Text that only the wanted form has.
  int trees;
  int depth;
  int features;
  std::string_view model_type = "double";
  std::string_view field_type = "double";
  int categories = 0;  ///< Of the first feature.
  bool is_symmetric = false;
  bool has_extremes = false;
  std::string_view schema = {};
};

/// A TreeEnsemble whose thresholds come from a small pool for each feature.
class RandomForest {
 public:
  RandomForest(const ForestRecipe& recipe, unsigned seed) : recipe_(recipe), dice_(seed) {
    for (int feature = 0; feature < recipe.features; ++feature) {
      std::vector<double>& pool = pools_.emplace_back();
      const double scale = std::pow(10, dice_.below(8) - 4);
      for (int i = 0; i < 12; ++i)
        pool.push_back(as_model((dice_.below(2000) - 1500.5) * scale / 7));
      // The second feature's thresholds are those that no float can stand for.
      if (recipe.has_extremes && feature == 1)
        pool.insert(pool.end(), {0, as_model(1e-60), as_model(1e39), as_model(-1e300), inf, -inf,
                                 as_model(1'700'000'001), as_model(1'700'000'002)});
    }
    for (int i = 0; i < recipe.trees; ++i) {
      levels_.clear();
      lists_["tree_roots"].push_back(grow(0, 1e6).first);
    }
  }

  Source source() const {
    std::string attributes = "n_targets = 1";
    for (const auto& [name, values] : lists_) {
      const std::string_view type =
          name == "nodes_modes"      ? "uint8"
          : name == "nodes_hitrates" ? "float"
          : name.ends_with("splits") || name.ends_with("weights") || name.ends_with("values")
              ? recipe_.model_type
              : "";
      attributes += type.empty() ? fmt::format(", {} = [{:.0f}]", name, fmt::join(values, ","))
                                 : fmt::format(", {} = {}[{}] {{{}}}", name, type, values.size(),
                                               fmt::join(values, ","));
    }
    return model(fmt::format("({}[1,{}] x) => (y) {{ y = ai.onnx.ml.TreeEnsemble <{}> (x) }}",
                             recipe_.model_type, recipe_.features, attributes),
                 18, 5);
  }

  /// What the fields hold. In every other row most values are on or beside a threshold.
  std::vector<double> row(bool is_near) {
    std::vector<double> cells;
    for (const std::vector<double>& pool : pools_) {
      double value = pool[dice_.below(pool.size())];
      if (!is_near) value *= 1.01;
      const double float_step = std::nextafter(static_cast<float>(value), HUGE_VALF) - value;
      const std::array steps = {0.0, 1e-16 * value, float_step / 4, float_step / 2, float_step};
      if (is_near && std::isfinite(float_step))
        value += steps.at(dice_.below(steps.size())) * (dice_.chance(0.5) ? 1 : -1);
      if (cells.empty() && recipe_.categories > 0) value = dice_.below(recipe_.categories + 3) - 1;
      if (recipe_.field_type == "int") value = std::round(value);
      if (dice_.chance(0.02) && recipe_.field_type != "int") value = dice_.chance(0.5) ? inf : -inf;
      if (dice_.chance(0.05)) value = nan;
      cells.push_back(recipe_.field_type == "float" ? static_cast<float>(value) : value);
    }
    return cells;
  }

 private:
  double as_model(double value) const {
    return recipe_.model_type == "float" ? static_cast<float>(value) : value;
  }

  /// The number of the node, and whether it is a leaf.
  std::pair<double, bool> grow(int depth, double rows) {
    if (depth == recipe_.depth) {
      lists_["leaf_targetids"].push_back(0);
      lists_["leaf_weights"].push_back(dice_.below(64) - 32);
      return {lists_["leaf_weights"].size() - 1, true};
    }
    if (std::ssize(levels_) == depth) levels_.push_back(dice_.below(1'000'000));
    Dice own(recipe_.is_symmetric ? levels_[depth] : dice_.below(1'000'000));
    const int feature = own.below(pools_.size());
    const bool is_set = feature == 0 && recipe_.categories > 0;
    const std::size_t node = lists_["nodes_modes"].size();
    const int mode = is_set ? 6 : recipe_.has_extremes && feature == 1 ? own.below(2) : feature % 2;
    lists_["nodes_modes"].push_back(mode);
    lists_["nodes_featureids"].push_back(feature);
    lists_["nodes_splits"].push_back(pools_[feature][own.below(pools_[feature].size())]);
    lists_["nodes_missing_value_tracks_true"].push_back(own.below(2));
    // ONNX Runtime cannot load them in an ensemble of doubles.
    if (recipe_.model_type == "float") lists_["nodes_hitrates"].push_back(static_cast<float>(rows));
    for (int i = is_set ? own.below(recipe_.categories / 2) + 1 : 0; i >= 0 && is_set; --i)
      lists_["membership_values"].push_back(i == 0 ? nan : own.below(recipe_.categories));
    const double share = (1 + own.below(60)) / 100.0;
    for (const std::string side : {"true", "false"}) {
      for (const char* list : {"nodeids", "leafs"}) lists_["nodes_" + side + list].emplace_back();
    }
    for (const std::string side : {"true", "false"}) {
      const auto [child, is_leaf] = grow(depth + 1, rows * (side == "true" ? share : 1 - share));
      lists_["nodes_" + side + "nodeids"][node] = child;
      lists_["nodes_" + side + "leafs"][node] = is_leaf ? 1 : 0;
    }
    return {node, false};
  }

  const ForestRecipe& recipe_;
  Dice dice_;
  std::vector<std::vector<double>> pools_;
  std::vector<unsigned> levels_;
  std::map<std::string, std::vector<double>> lists_;
};

/// The trees as an engine sees them that keeps its thresholds as floats, and maybe its features.
std::string with_floats(std::string_view trees, bool rounds_features) {
  std::string result;
  for (std::size_t at = 0; (at = trees.find("if(")) != std::string_view::npos;) {
    at += trees.substr(at).starts_with("if(!(") ? 5 : 3;
    result += trees.substr(0, at);
    trees.remove_prefix(at);
    const std::size_t sign = trees.find(' ') + 1;
    if (trees[sign] != '<' && trees[sign] != '>') continue;
    const std::size_t number = trees.find(' ', sign) + 1;
    double threshold = 0;
    const char* end = std::from_chars(&trees[number], std::to_address(trees.end()), threshold).ptr;
    const std::string_view feature = trees.substr(0, sign - 1);
    result +=
        rounds_features ? fmt::format("reduce(tensor<float>(c[1]):[{}], sum)", feature) : feature;
    result += trees.substr(sign - 1, number - sign + 1);
    if (end != &trees[number]) result += expr::print_number(static_cast<float>(threshold));
    trees.remove_prefix(end - trees.data());
  }
  return result += trees;
}

/// The program as the backend runs it with or without the fast forest.
expr::Program as_backend_runs(expr::Program program, bool has_fast_forest) {
  for (expr::Function& function : program.functions) {
    if (!function.is_forest) continue;
    const std::string& text = function.expression;
    // These trees are complete, so each has the mean depth of the logarithm of its leaves.
    const auto trees = static_cast<double>(occurrences(text, " + if(") + 1);
    const double leaves = static_cast<double>(occurrences(text, "if(")) + trees;
    const bool is_fast = has_fast_forest && text.ends_with("))") && !has(text, " in [");
    if (is_fast || leaves > 25'000 || trees * std::log2(leaves / trees) > 2500)
      function.expression = with_floats(text, is_fast);
  }
  return program;
}

constexpr std::string_view without_fast_forest =
    "rank-profile base { rank-properties { vespa.eval.use_fast_forest: false } }";
constexpr std::string_view child_without_fast_forest =
    "rank-profile base {} rank-profile child inherits m { rank-properties { "
    "vespa.eval.use_fast_forest: false } }";

}  // namespace

TEST_CASE("Random forests decide as ONNX Runtime does on and beside thresholds, in each engine") {
  const ForestRecipe recipe = GENERATE(Catch::Generators::values<ForestRecipe>({
      {.form = "keeps the fast forest away",
       .trees = 5,
       .depth = 3,
       .features = 30,
       .has_extremes = true},
      {.form = "trees_exactly", .trees = 95, .depth = 5, .features = 40},
      {.form = "near_threshold", .trees = 70, .depth = 7, .features = 5, .has_extremes = true},
      {.form = "_negated",
       .trees = 80,
       .depth = 6,
       .features = 4,
       .field_type = "float",
       .has_extremes = true},
      {.form = "_negated", .trees = 80, .depth = 6, .features = 4, .field_type = "int"},
      {.form = "_negated",
       .trees = 430,
       .depth = 6,
       .features = 4,
       .model_type = "float",
       .has_extremes = true},
      {.form = "_negated",
       .trees = 60,
       .depth = 7,
       .features = 9,
       .model_type = "float",
       .is_symmetric = true},
      {.form = "rounds a number to float",
       .trees = 430,
       .depth = 6,
       .features = 4,
       .model_type = "float",
       .schema = child_without_fast_forest},
      {.form = "near_threshold",
       .trees = 430,
       .depth = 6,
       .features = 4,
       .schema = without_fast_forest},
      {.form = "_bit", .trees = 20, .depth = 5, .features = 4, .categories = 130},
      {.form = "_category", .trees = 10, .depth = 4, .features = 4, .categories = 400},
      {.form = "_flag", .trees = 80, .depth = 6, .features = 4, .categories = 4},
      {.form = "_category",
       .trees = 430,
       .depth = 6,
       .features = 3,
       .categories = 20,
       .schema = without_fast_forest},
  }));
  if (is_sanitized && recipe.trees > 100) return;
  CAPTURE(recipe.form, recipe.trees, recipe.field_type, recipe.schema);
  RandomForest forest(recipe, recipe.trees + recipe.depth);
  const Source source = forest.source();

  std::string fields;
  expr::Names features;
  for (int i = 0; i < recipe.features; ++i) {
    fields += fmt::format("field f{} type {} {{ indexing: attribute }}\n", i, recipe.field_type);
    features.push_back(fmt::format("attribute(f{})", i));
  }
  const App app(
      schema_with(recipe.schema.empty() ? "rank-profile base {}" : recipe.schema, fields));
  Options options;
  options.name = "m";
  options.schema = read_schema(app.path(), "doc");
  options.inherits = {"base"};
  options.bindings["x"] = fmt::format("[{}]", fmt::join(features, ","));
  const expr::Program program = convert(source, options).program;
  write_package(program, {app.path(), "doc"});
  CHECK(has(app.read("schemas/doc/m.profile"), recipe.form));

  std::vector<Arrays> inputs;
  std::vector<expr::Values> hits;
  for (int i = 0; i < 60; ++i) {
    const std::vector<double> cells = forest.row(i % 2 == 0);
    inputs.push_back(
        {{"x", array(*importer::dtype_named(recipe.model_type), {1, recipe.features}, cells)}});
    expr::Values& hit = hits.emplace_back();
    for (const double cell : cells) hit[features[hit.size()]] = expr::Tensor::scalar(cell);
  }
  std::vector<double> expected;
  for (const Row& row : runtime_rows(source, program, inputs))
    expected.push_back(row.expected.at("y").at(0).number());

  const auto scores_of = [&](const expr::Program& served) {
    const expr::Evaluator evaluator(served);
    std::vector<double> scores;
    for (const expr::Values& hit : hits)
      scores.push_back(evaluator.run(hit).at(program.score_function).cells[0]);
    return scores;
  };
  const bool has_child = recipe.schema == child_without_fast_forest;
  CHECK(scores_of(program) == expected);
  CHECK(scores_of(as_backend_runs(program, recipe.schema != without_fast_forest)) == expected);
  if (has_child) CHECK(scores_of(as_backend_runs(program, false)) == expected);
  if (!deploys()) return;

  if (has_real_backend() || recipe.trees < 100)
    CHECK(Deployed(app.path()).rank(has_child ? "child" : "m", hits) == expected);
  std::vector<double> in_container;
  for (const expr::Values& row : ask_vespa({app.path(), "m", {program.score_function}, hits}).rows)
    in_container.push_back(row.at(program.score_function).cells[0]);
  CHECK(in_container == expected);
}

TEST_CASE("A child that turns the fast forest off makes a forest that counts on it stale") {
  const ForestRecipe recipe{.form = "rounds a number to float",
                            .trees = 430,
                            .depth = 6,
                            .features = 1,
                            .model_type = "float"};
  if (is_sanitized) return;
  const App app(schema_with("", "field f type double { indexing: attribute }"));
  app.write_beside("m.onnxtxt", *RandomForest(recipe, 1).source().bytes);
  const std::string command = "onnx2expr m.onnxtxt -o app --bind 'x=[attribute(f)]'";
  REQUIRE(app.run(command).status == 0);
  CHECK_FALSE(has(app.read("schemas/doc/m.profile"), recipe.form));

  app.write(
      "schemas/doc/child.profile",
      "rank-profile child inherits m { rank-properties { vespa.eval.use_fast_forest: false } }");
  CHECK(app.run(command + " --check").status == 1);
  REQUIRE(app.run(command).status == 0);
  CHECK(has(app.read("schemas/doc/m.profile"), recipe.form));
}

}  // namespace onnx2expr::test
