#include <cfloat>
#include <cmath>

#include <catch2/generators/catch_generators.hpp>

#include "expr/cost/estimate.h"
#include "expr/syntax/parsed_program.h"
#include "importer/package/package.h"

#include "tests/support/models.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

/// The attributes of an ensemble, node by node.
struct Trees {
  /// Returns the node's id in the current tree.
  int split(const std::string& mode, int feature, double threshold, int if_true, int if_false,
            bool missing_is_true = false) {
    columns["nodes_treeids"].push_back(std::to_string(tree));
    columns["nodes_nodeids"].push_back(std::to_string(next));
    columns["nodes_modes"].push_back('"' + mode + '"');
    columns["nodes_featureids"].push_back(std::to_string(feature));
    columns["nodes_values"].push_back(fmt::format("{:.17e}", threshold));
    columns["nodes_truenodeids"].push_back(std::to_string(if_true));
    columns["nodes_falsenodeids"].push_back(std::to_string(if_false));
    columns["nodes_missing_value_tracks_true"].emplace_back(missing_is_true ? "1" : "0");
    return next++;
  }

  void leaf(double weight, int target = 0) {
    columns[prefix + "_nodeids"].push_back(std::to_string(split("LEAF", 0, 0, 0, 0)));
    columns[prefix + "_treeids"].push_back(std::to_string(tree));
    columns[prefix + "_ids"].push_back(std::to_string(target));
    columns[prefix + "_weights"].push_back(fmt::format("{:.4f}", weight));
  }

  void end_tree() {
    ++tree;
    next = 0;
  }

  Trees& stump(const std::string& mode, double threshold, double if_true, double if_false,
               bool missing_is_true = false, int target = 0) {
    split("BRANCH_" + mode, 0, threshold, 1, 2, missing_is_true);
    leaf(if_true, target);
    leaf(if_false, target);
    end_tree();
    return *this;
  }

  std::string attributes() const {
    std::vector<std::string> parts;
    for (const auto& [name, values] : columns)
      parts.push_back(fmt::format("{} = [{}]", name, fmt::join(values, ",")));
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  Source regressor(const std::string& more = "n_targets = 1", const char* type = "float") const {
    return model(
        fmt::format("({}[1,2] x) => (y) {{ y = ai.onnx.ml.TreeEnsembleRegressor <{}, {}> (x) }}",
                    type, attributes(), more));
  }

  std::string prefix = "target";
  std::map<std::string, std::vector<std::string>> columns = {};
  int tree = 0;
  int next = 0;
};

std::vector<Arrays> rows_of(const std::vector<double>& values, DType dtype = DType::float32) {
  std::vector<Arrays> rows;
  for (const double value : values) rows.push_back({{"x", array(dtype, {1, 2}, {value, 0})}});
  return rows;
}

/// Whether the backend takes the node for a tree.
bool is_recognised_tree(const expr::Graph& graph, expr::Id id) {
  const expr::Node& node = graph[id];
  if (node.op != expr::Op::branch) return node.op == expr::Op::number;
  const expr::Node* test = &graph[node.condition()];
  const bool is_negated = test->is_call(expr::Builtin::logical_not);
  if (is_negated) test = &graph[test->operand()];
  const bool is_known =
      test->is_call(is_negated ? expr::Builtin::greater_equal : expr::Builtin::less) ||
      (!is_negated && test->op == expr::Op::member);
  return is_known && graph[test->left()].op == expr::Op::reference &&
         graph[test->right()].is_known && is_recognised_tree(graph, node.if_true()) &&
         is_recognised_tree(graph, node.if_false());
}

/// The number of forests for the fast forest, or -1 if the backend would not recognise one of them.
int recognised_forests(const expr::Program& program) {
  const expr::ParsedProgram parsed(program);
  int count = 0;
  for (std::size_t i = 0; i < program.functions.size(); ++i) {
    if (!program.functions[i].is_for_fast_forest) continue;
    const expr::Node& sum = parsed.graph[parsed.functions[i].root];
    if (!std::ranges::all_of(sum.children,
                             [&](expr::Id tree) { return is_recognised_tree(parsed.graph, tree); }))
      return -1;
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("Every split mode is exact on its threshold, beside it, and for missing values") {
  const std::string mode = GENERATE("LEQ", "LT", "GTE", "GT", "EQ", "NEQ");
  CAPTURE(mode);
  Trees trees;
  std::vector<double> values = {nan};
  double weight = 1;
  for (const float threshold : {0.671F, 0.0F, FLT_MAX, -FLT_MAX, HUGE_VALF, -HUGE_VALF}) {
    for (const bool missing : {false, true}) trees.stump(mode, threshold, weight *= 2, 0, missing);
    values.insert(values.end(), {threshold, std::nextafter(threshold, HUGE_VALF),
                                 std::nextafter(threshold, -HUGE_VALF)});
  }
  CHECK(against_runtime(trees.regressor(), rows_of(values), no_tolerance) == "");
}

TEST_CASE("Many negative thresholds test the negated feature, and decide as before") {
  const std::string mode = GENERATE("LEQ", "LT", "GTE", "GT");
  const float offset = GENERATE(0.0F, -200.0F, 200.0F);
  CAPTURE(mode, offset);
  Trees trees;
  std::vector<double> values = {nan, inf, -inf, -0.0};
  for (int i = -300; i <= 300; ++i) {
    const float threshold = (static_cast<float>(i) / 7) + offset;
    trees.stump(mode, threshold, i + 301, 0, i % 3 == 0);
    if (i % 50 == 0 || i == -1) {
      values.insert(values.end(), {threshold, std::nextafter(threshold, HUGE_VALF),
                                   std::nextafter(threshold, -HUGE_VALF)});
    }
  }
  trees.stump(mode, -FLT_MAX, 1024, 0);
  CHECK(against_runtime(trees.regressor(), rows_of(values), no_tolerance) == "");
  CHECK(recognised_forests(convert(trees.regressor()).program) == 1);
  CHECK(has(expressions(trees.regressor()), "_negated") == (offset <= 0));
}

TEST_CASE("A feature that is a double is rounded to float before a tree sees it", "[java]") {
  Options options;
  options.bindings["x"] = "[attribute(price), attribute(unused)]";
  const expr::Program program =
      convert(Trees().stump("LT", 0.671F, 1, 2).stump("LEQ", 0.1F, 10, 20).regressor(), options)
          .program;
  REQUIRE(program.features.size() == 1);
  CHECK(!has(expressions(Trees().stump("LT", 1, 1, 2).regressor(), options), "[2]"));
  const TemporaryFolder package;
  write_application(package, program);
  write_package(program, {package.path(), "doc"});
  // As doubles, 0.671 is below float(0.671), and 0.1000000016 is above float(0.1).
  for (const auto& [price, score] : {std::pair(0.671, 22.0), {0.1000000016, 11.0}}) {
    const expr::Values features = {{"attribute(price)", expr::Tensor::scalar(price)}};
    CHECK(expr::Evaluator(program).run(features).at(program.score_function).cells[0] == score);
    CHECK(ask_vespa({package.path(), "m", {program.score_function}, {features}})
              .rows.at(0)
              .at(program.score_function)
              .cells[0] == score);
  }
}

TEST_CASE("A small ensemble that compares doubles stays out of the forest evaluators") {
  const Source source = Trees()
                            .stump("LT", 0.5, 1, 2)
                            .stump("GTE", 0.25, 10, 20, true)
                            .stump("EQ", 0.5, 100, 200)
                            .regressor("n_targets = 1", "double");
  CHECK(against_runtime(source,
                        rows_of({0.5, 0.5 - 1e-12, 0.5 + 1e-12, 0.25 - 1e-12, nan}, DType::float64),
                        no_tolerance) == "");

  CHECK(!convert(source).program.use_fast_forest);
}

TEST_CASE("Aggregations, transforms, targets and base values agree with ONNX Runtime") {
  const std::string more =
      GENERATE(R"(aggregate_function = "MIN")", R"(aggregate_function = "MAX")",
               R"(aggregate_function = "AVERAGE")", R"(post_transform = "SOFTMAX")",
               R"(post_transform = "LOGISTIC")", R"(post_transform = "PROBIT")");
  CAPTURE(more);
  const Source source = Trees()
                            .stump("LEQ", 0, 0.1, 0.2)
                            .stump("LEQ", 1, 0.3, 0.05)
                            .stump("GT", 0.5, 0.6, 0.7, false, 1)
                            .regressor("n_targets = 2, base_values = [0.125, 0.0625], " + more);
  CHECK(against_runtime(source, rows_of({-1, 0.75, 2}), {1e-4, 1e-4}) == "");
}

TEST_CASE("A target that no tree scores keeps its base value, although ONNX Runtime drops it") {
  const Source source =
      Trees().stump("LEQ", 0, 1, 2).regressor("n_targets = 2, base_values = [0.5, 0.25]");
  CHECK(against(source, rows_of({1})[0], {{"y", floats({1, 2}, {2.5, 0.25})}}) == "");
}

TEST_CASE("Trees that are a single leaf stay outside the forest") {
  Trees trees;
  trees.leaf(5);
  trees.end_tree();
  CHECK(against_runtime(trees.regressor(), rows_of({1})) == "");
  trees.stump("LEQ", 0, 1, 2).stump("LEQ", 1, 3, 3).stump("LEQ", 2, 10, 20);
  CHECK(against_runtime(trees.regressor(), rows_of({-1, 3})) == "");
  CHECK(occurrences(expressions(trees.regressor()), "if(") == 2);
}

TEST_CASE("Both columns of a binary classifier follow each convention") {
  for (const auto& [low, high, second_target, more] :
       {std::tuple(0.125, 0.375, 0, R"(post_transform = "NONE")"),
        {-0.5, 0.375, 0, R"(post_transform = "NONE")"},
        {-0.5, 0.375, 0, R"(post_transform = "LOGISTIC", base_values = [0.0625])"},
        {-0.5, 0.375, 1, R"(post_transform = "SOFTMAX")"}}) {
    CAPTURE(low, second_target, more);
    Trees trees{"class"};
    trees.stump("LEQ", 0, low, high)
        .stump("LEQ", 1, second_target == 0 ? low : -1, 0.5, false, second_target);
    const Source source = model(
        fmt::format("(float[1,2] x) => (label, p) {{ label, p = ai.onnx.ml.TreeEnsembleClassifier "
                    "<{}, classlabels_int64s = [0, 1], {}> (x) }}",
                    trees.attributes(), more));
    CHECK(against_runtime(source, rows_of({-1, 0.5, 2})) == "");
  }
}

TEST_CASE("A forest's score is the same for each of its users") {
  const std::string trees = Trees().stump("LEQ", 0, 1, 2).stump("LEQ", 1, 4, 8).attributes();
  const Source source = model(fmt::format(R"((float[1,2] x) => (y) {{
    t = ai.onnx.ml.TreeEnsembleRegressor <{}, n_targets = 1> (x) a = Neg(t) b = Exp(t) c = Mul(t, t) y = Sum(a, b, c, t) }})",
                                          trees));
  CHECK(against_runtime(source, rows_of({-1, 0.5})) == "");
}

TEST_CASE("A forest over doubles may test another forest's score again and again") {
  const Source source = model(R"((double[1,2] x) => (y) {
    first = ai.onnx.ml.TreeEnsemble <n_targets = 1, tree_roots = [0], nodes_modes = uint8[1] {0},
      nodes_featureids = [0], nodes_splits = double[1] {0}, nodes_truenodeids = [0], nodes_trueleafs = [1],
      nodes_falsenodeids = [1], nodes_falseleafs = [1], leaf_targetids = [0,0], leaf_weights = double[2] {3,5}> (x)
    y = ai.onnx.ml.TreeEnsemble <n_targets = 1, tree_roots = [0,1], nodes_modes = uint8[2] {0,0},
      nodes_featureids = [0,0], nodes_splits = double[2] {4,2}, nodes_truenodeids = [0,2], nodes_trueleafs = [1,1],
      nodes_falsenodeids = [1,3], nodes_falseleafs = [1,1], leaf_targetids = [0,0,0,0],
      leaf_weights = double[4] {1,2,4,8}> (first) })",
                              18, 5);
  CHECK(against_runtime(source, rows_of({-1, 1}, DType::float64)) == "");
}

TEST_CASE("Very many trees deploy, and a tree that is too deep for Vespa is cut into several") {
  Trees many;
  for (int i = 0; i < 5000; ++i) many.stump("LEQ", i, 0.25, 0.5);
  const expr::Program program = convert(many.regressor()).program;
  CHECK(faults(program, runtime_rows(many.regressor(), program, rows_of({2500})), no_tolerance) ==
        "");

  const auto chain = [](int depth) {
    Trees deep;
    for (int i = 0; i < depth; ++i) {
      deep.split("BRANCH_LEQ", 0, i, deep.next + 1, deep.next + 2);
      deep.leaf(i);
    }
    deep.leaf(-1);
    return deep.regressor();
  };
  CHECK(against_runtime(chain(256), rows_of({254.5, 999})) == "");
  CHECK(against_runtime(chain(600), rows_of({0, 89.5, 90.5, 344.5, 345.5, 599, 999, nan})) == "");
  CHECK(std::ranges::count(convert(chain(600)).program.functions, true,
                           &expr::Function::is_forest) == 3);
}

TEST_CASE("A chain of equalities is one set, whichever way missing values go") {
  Trees trees;
  // Where in the chain a missing value is taken for a member: nowhere, at one link, or at all.
  for (const int every : {0, 700, 1}) {
    const int links = 1000 + every;
    for (int i = 0; i < links; ++i)
      trees.split("BRANCH_EQ", 0, 2 * i, links, i + 1 == links ? links + 1 : i + 1,
                  every > 0 && (i + 1) % every == 0);
    trees.leaf(1 + every);
    trees.leaf(0);
    trees.end_tree();
  }
  for (const char* type : {"float", "double"}) {
    const Source source = trees.regressor("n_targets = 1", type);
    CHECK(against_runtime(source, rows_of({0, 1, 1998, 2000, -0.5, -1.5, nan},
                                          *importer::dtype_named(type))) == "");
    CHECK(occurrences(expressions(source), " in [") == 3);
  }
}

TEST_CASE("A malformed ensemble gets a clear error") {
  const auto broken = [](const std::string& column, const std::vector<std::string>& values) {
    Trees trees = Trees().stump("LEQ", 0, 1, 2);
    trees.columns[column] = values;
    return refusal(trees.regressor());
  };
  CHECK_HAS(
      broken("nodes_featureids", {"0", "0"}),
      "4: m: 'y' (TreeEnsembleRegressor, opset 3): its attributes 'nodes_*' must be of one length");
  CHECK_HAS(broken("nodes_truenodeids", {"9", "0", "0"}), "its tree 0 has no node 9");
  CHECK_HAS(broken("nodes_truenodeids", {"0", "0", "0"}), "its tree 0 has a cycle");
  CHECK_HAS(broken("nodes_featureids", {"2", "0", "0"}), "it uses feature 2, but there are only 2");
}

TEST_CASE("Trees that read only the query are a forest of their own") {
  Trees trees;
  for (int i = 0; i < 40; ++i) {
    trees.split("BRANCH_LEQ", 0, i / 10.0, 1, 2, i % 3 == 0);
    trees.leaf(i);
    trees.split("BRANCH_LT", i % 4 == 0 ? 1 : 0, 2, 3, 4);
    trees.leaf(-1);
    trees.leaf(0.5);
    trees.end_tree();
  }
  Options options;
  const auto trees_for_each_document = [&](const std::string& row) {
    options.bindings["x"] = row;
    const expr::Program program = convert(trees.regressor(), options).program;
    std::vector<Arrays> inputs;
    for (const double cell : {-1.0, 1.25, 3.0, nan, inf})
      inputs.push_back({{"x", floats({1, 2}, {cell, 4 - cell})}});
    CHECK(faults(program, runtime_rows(trees.regressor(), program, inputs), float_tolerance) == "");
    const expr::Estimate estimate = expr::estimate(program);
    std::size_t splits = 0;
    for (std::size_t i = 0; i < program.functions.size(); ++i) {
      if (estimate.functions[i].side == expr::Side::document)
        splits += occurrences(program.functions[i].expression, "if(");
    }
    return splits / 2;
  };
  CHECK(trees_for_each_document("[query(a), attribute(b)]") == 10);
  CHECK(trees_for_each_document("[attribute(a), query(b)]") == 40);
}

}  // namespace onnx2expr::test
