#include <cmath>
#include <random>

#include "expr/eval/evaluator.h"
#include "expr/eval/interpreter.h"
#include "expr/optimize/optimize.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/printer.h"
#include "expr/syntax/scanner.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

struct RuleExample {
  std::string rule;
  std::string input;
  std::string output;
  std::vector<std::string> left_alone;
};

// Features that start with `q` are the query's. A literal of numbers stands for weights.
const std::map<std::string, std::string> example_features = {
    {"x", "tensor<float>(i[2])"},       {"q", "tensor<float>(i[1])"},
    {"d", "tensor<float>(i[1])"},       {"qo", "tensor<float>(o[2])"},
    {"t", "tensor<float>(i[1024])"},    {"doubles", "tensor(i[1024])"},
    {"early", "tensor<float>(a[1024])"}};

const std::string layer_of_x = "reduce(x * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)";

const std::vector<RuleExample> rule_examples = {
    {"scale and shift after a layer",
     "(" + layer_of_x + " + 1) * 2",
     "reduce(x * tensor<float>(i[2],o[2]):[[2, 4], [6, -8]], sum, i) + 2",
     {"(" + layer_of_x + " - 1000) * 2", layer_of_x + " * 2 + " + layer_of_x,
      layer_of_x + " * qo"}},
    {"scale and shift before a layer",
     "reduce(((x - 1) * 2) * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)",
     "reduce(x * tensor<float>(i[2],o[2]):[[2, 4], [6, -8]], sum, i) + tensor<float>(o[2]):[-8, 4]",
     {"reduce(((x - 1000) * 2) * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)"}},
    {"two layers as one",
     "reduce(reduce(x * tensor<float>(i[2],o[2]):[[1, -2], [3, -4]], sum, i) * "
     "tensor<float>(o[2],p[2]):[[1, 2], [1, 3]], sum, o)",
     "reduce(map(x, f(a)((a * 0) + a)) * tensor<float>(i[2],p[2]):[[-1, -4], [-1, -6]], sum, i)",
     // An infinite input would not cancel.
     {"reduce(" + layer_of_x + " * tensor<float>(o[2],p[2]):[[1, 2], [1, 3]], sum, o)"}},
    {"layer split by side",
     "reduce(concat(q, d, i) * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)",
     "reduce(d * tensor<float>(i[1],o[2]):[[3, -4]], sum, i) + reduce(q * "
     "tensor<float>(i[1],o[2]):[[1, 2]], sum, i)",
     {"reduce(concat(d, d * 2, i) * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)"}},
    {"query terms added first",
     "(qo + " + layer_of_x + ") + 3",
     layer_of_x + " + (qo + 3)",
     {"(qo + " + layer_of_x + ") + 1000", "(x + qo) + 3"}},
    {"tanh through exp", "tanh(t)", "map(t, f(a)(1 - (2 / (exp(a * 2) + 1))))", {"tanh(doubles)"}},
    {"sigmoid through exp",
     "sigmoid(t)",
     "map(exp(t * -1) + 1, f(a)(1 / a))",
     {"sigmoid(x)", "sigmoid(doubles)"}},
    {"erf as a rational function",
     "erf(t)",
     "s0 = map(map(t, f(a)(max(a, -4))), f(a)(min(a, 4))); s1 = s0 * s0; (s0 * ((s1 * ((s1 * ((s1 "
     "* ((s1 * ((s1 * 1.97482856e-06) + 0.000288042616)) + 0.00400368092)) + 0.0534675829)) + "
     "0.196249741)) + 1.12837898)) / ((s1 * ((s1 * ((s1 * ((s1 * ((s1 * 3.74809113e-05) + "
     "0.00121636928)) + 0.0154444899)) + 0.116476746)) + 0.507252963)) + 1)",
     {"erf(x)", "erf(doubles)"}},
    {"sum of squares as a dot product",
     "t / reduce(map(t, f(a)(a * a)), sum)",
     "t / reduce(t * t, sum)",
     {"reduce(map(t + 1, f(a)(a * a)), sum)"}},
    {"mean of squares as a dot product",
     "t / reduce(map(t, f(a)(a * a)), avg)",
     "t / (reduce(t * t, sum) / 1024)",
     {"x / reduce(map(x, f(a)(a * a)), avg)"}},
    {"ReLU as a maximum",
     "relu(t)",
     "reduce(concat(t, tensor<float>(i[1024])(0), c), max, c)",
     {"relu(x)", "relu(early)"}},
    {"lower bound as a maximum",
     "map(t, f(a)(max(a, -1)))",
     "reduce(concat(t, tensor<float>(i[1024])(-1), c), max, c)",
     {"map(t, f(a)(max(-1, a)))"}},
    {"upper bound as a minimum",
     "map(t, f(a)(min(a, 1)))",
     "reduce(concat(t, tensor<float>(i[1024])(1), c), min, c)",
     {"map(x, f(a)(min(a, 1)))"}},
    {"leaky ReLU as a maximum",
     "map(t, f(a)(if(a < 0, a * 0.25, a)))",
     "reduce(t * tensor<float>(c[2]):[0.25, 1], max, c)",
     {"map(t, f(a)(if(a < 0, a * 2, a)))", "map(t, f(a)(if(a < 0, a * -0.5, a)))"}},
    {"cellwise operations as one lambda",
     "(erf(x) + 1) * x",
     "map(x, f(a)((erf(a) + 1) * a))",
     {"(t * 2) + 1", "(x - 1000) * 2", "erf(x) * qo"}},
};

/// An example in a graph of its own.
class RuleBench {
 public:
  /// With a seed, the weights are scaled at random and each feature is a random term.
  explicit RuleBench(const std::string& text, std::optional<unsigned> seed = {})
      : random_(seed.value_or(0)), varies_(seed) {
    for (const auto& [name, type] : example_features) {
      expr::Tensor& value = values_[name] = {expr::parse_type(type), {}};
      while (std::ssize(value.cells) < value.type.size()) value.cells.push_back(draw(-3, 3));
    }
    const expr::Id parsed = expr::parse(graph_, text, [&](const std::string& name) {
                              return &values_.at(name).type;
                            }).root;
    roots_ = expr::Walk(graph_, {parsed}).run([&](expr::Term term) { return with_meaning(term); });
  }

  void feed_a_step() { roots_[0] = graph_.exact(roots_[0]); }

  /// Returns whether it fired.
  bool apply(const expr::Rule& rule) {
    const expr::Optimized result =
        expr::rewrite(graph_, {roots_}, {rule});  // A copy, with no record of other graphs.
    roots_ = result.roots;
    return !result.savings.empty();
  }

  std::string text() {
    const expr::Ids plain = expr::Walk(graph_, roots_).run([&](expr::Term term) {
      if (term->op != expr::Op::constant) return term;
      expr::Ids cells;
      for (const double cell : expr::value_of(term).cells) cells.push_back(graph_.number(cell));
      return term.at(graph_.literal(term.type(), cells));
    });
    const expr::Walk walk(graph_, plain);
    expr::References shared;
    std::string printed;
    for (const expr::Id id : walk.nodes()) {
      if (walk.uses(id) == 1 || graph_[id].children.empty()) continue;
      printed += fmt::format("s{} = {}; ", shared.size(), expr::print(graph_, id, shared));
      shared.emplace(id, fmt::format("s{}", shared.size()));
    }
    printed += expr::print(graph_, plain[0], shared);
    std::erase(printed, '$');
    return printed;
  }

  std::vector<double> cells() const {
    return expr::interpret(graph_, roots_[0],
                           [&](const std::string& name) -> const expr::Tensor& {
                             return values_.at(name.substr(1));
                           })
        .cells;
  }

 private:
  double draw(float low, float high) { return std::uniform_real_distribution(low, high)(random_); }

  expr::Term with_meaning(expr::Term term) {
    if (term->op == expr::Op::reference) {
      // The parser has made one of the plain name, which depends on the document.
      const auto on =
          term->names[0].starts_with('q') ? expr::Dependency::query : expr::Dependency::field;
      const expr::Term feature = term.at(graph_.reference('$' + term->names[0], term.type(), on));
      if (!varies_) return feature;
      return std::array{feature, fabs(feature), feature * fabs(feature), exp(feature) - feature}.at(
          random_() % 4);
    }
    if (term->op != expr::Op::literal) return term;
    std::vector<float> cells;
    for (const double cell : expr::value_of(term).cells)
      cells.push_back(cell * (varies_ ? draw(0.1, 1) : 1));
    return term.at(graph_.constant(term.type(), expr::Cells(cells), "w"));
  }

  std::mt19937 random_;
  bool varies_;
  expr::Graph graph_;
  expr::Values values_;
  expr::Ids roots_;
};

void check_rule(const expr::Rule& rule, const RuleExample& example) {
  RuleBench bench(example.input);
  CHECK(bench.apply(rule));
  CHECK(bench.text() == example.output);

  CHECK(!example.left_alone.empty());
  for (const std::string& text : example.left_alone) {
    CAPTURE(text);
    CHECK(!RuleBench(text).apply(rule));
  }
  RuleBench rounded(example.input);
  rounded.feed_a_step();
  CHECK(rounded.apply(rule) == (rule.changes == expr::Changes::nothing ||
                                rule.changes == expr::Changes::nan_in_container));

  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    RuleBench varied(example.input, seed);
    const std::vector<double> before = varied.cells();
    CHECK(varied.apply(rule));
    CHECK(std::ranges::equal(before, varied.cells(), [](double a, double b) {
      return std::abs(a - b) <= 2e-5 * std::max(1.0, std::abs(a));
    }));
  }
}

}  // namespace

TEST_CASE("Each rule fires on its example, keeps its value, and leaves other terms alone") {
  std::size_t count = 0;
  for (const expr::Rules& stage : expr::stages_of(expr::Optimization::backend)) {
    for (const expr::Rule& rule : stage) {
      CAPTURE(rule.name);
      const auto example = std::ranges::find(rule_examples, rule.name, &RuleExample::rule);
      REQUIRE(example != rule_examples.end());
      check_rule(rule, *example);
      ++count;
    }
  }
  CHECK(count == rule_examples.size());
}

TEST_CASE("The driver refuses a proposal that is slower, of another type or too deep") {
  using namespace expr;
  const Pattern t = Pattern::variable("t");
  const auto fires = [&](const Pattern& replacement, int levels = 0) {
    std::string text = "tanh(t)";
    for (int i = 0; i < levels; ++i) text = "fabs(" + text + ")";
    return RuleBench(text).apply(
        rule("test", Changes::nothing, tanh(t), Pattern::number(1), replacement));
  };
  CHECK(fires(t * 2 * 3));
  CHECK(!fires(erf(erf(t))));
  CHECK(!fires(reduce(t, Aggregator::sum)));
  CHECK(!fires(t * 2 * 3, 499));
  CHECK(fires(t * 2, 499));
}

TEST_CASE("The driver goes on until no rule fires") {
  using namespace expr;
  const Pattern t = Pattern::variable("t");
  RuleBench bench("tanh(tanh(tanh(t)))");
  CHECK(bench.apply(rule("test", Changes::nothing, tanh(t), Pattern::number(1), exp(t))));
  CHECK(bench.text() == "exp(exp(exp(t)))");
  RuleBench nested("exp(tanh(tanh(tanh(t))))");
  CHECK(nested.apply(rule("test", Changes::nothing, exp(tanh(t)), Pattern::number(1), exp(t))));
  CHECK(nested.text() == "exp(t)");
}

}  // namespace onnx2expr::test
