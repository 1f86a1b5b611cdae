#include <cmath>
#include <random>
#include <ranges>
#include <set>

#include "expr/eval/evaluator.h"
#include "expr/eval/interpreter.h"
#include "expr/optimize/optimize.h"
#include "expr/syntax/parsed_program.h"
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

// Features that start with `q` are the query's, and those with `w` are weights, as is a literal of
// numbers. Ids are whole numbers from 0 to 3, and bytes are whole too.
const std::map<std::string, std::string> example_features = {
    {"x", "tensor<float>(i[2])"},
    {"q", "tensor<float>(i[1])"},
    {"d", "tensor<float>(i[1])"},
    {"qo", "tensor<float>(o[2])"},
    {"t", "tensor<float>(i[1024])"},
    {"doubles", "tensor(i[1024])"},
    {"early", "tensor<float>(a[1024])"},
    {"v", "tensor<float>(i[64])"},
    {"qv", "tensor<float>(i[64])"},
    {"qu", "tensor<float>(o[64])"},
    {"m", "tensor<float>(h[32],i[64])"},
    {"qm", "tensor<float>(g[16],i[64])"},
    {"ids", "tensor(n[16])"},
    {"w", "tensor<float>(i[64],o[64])"},
    {"w2", "tensor<float>(i[64],o[8])"},
    {"w_bias", "tensor<float>(i[64])"},
    {"w_long", "tensor<float>(i[1024],o[2])"},
    {"w_rows", "tensor<float>(h[4],i[1024])"},
    {"w_bytes", "tensor<float>(i[1024],o[128])"},
    {"w_kernel", "tensor<float>(j[192],o[64])"},
    {"w_table", "tensor<float>(h[4],i[64])"}};

/// A balanced concatenation of looked-up rows.
std::string rows_of(const std::string& table, int first, int count) {
  if (count == 1) return fmt::format("{}{{h:(ids{{n:{}}})}}", table, first);
  return fmt::format("concat({}, {}, h)", rows_of(table, first, count / 2),
                     rows_of(table, first + (count / 2), count / 2));
}

std::string block_at(int first) { return "reduce(" + rows_of("w_rows", first, 4) + ", max, h)"; }

const std::string weighted = "reduce(m * w, sum, i)";
const std::string shifted = "exp(t - reduce(t, max))";
const std::string layer_of_x = "reduce(x * tensor<float>(i[2],o[2]):[[1, 2], [3, -4]], sum, i)";

std::string quantized(const std::string& source, int high = 255) {
  return fmt::format(
      "map({}, f(a)(min(max(((a + 6755399441055744) - 6755399441055744) + 3, 0), {})))", source,
      high);
}

const std::vector<RuleExample> rule_examples = {
    {"quantising as vector arithmetic",
     quantized("t"),
     "reduce(concat(reduce(concat((t + 12582912) - 12582909, tensor<float>(i[1024])(0), c), max, "
     "c), tensor<float>(i[1024])(255), c), min, c)",
     {quantized("doubles"), quantized("x")}},
    {"quantised layer as a product of bytes",
     "reduce((" + quantized("t * 40") + " - 3) * w_bytes, sum, i)",
     "s0 = reduce(concat(reduce(concat(((t * 40) + 12582912) - 12583037, "
     "tensor<float>(i[1024])(-128), c), max, c), tensor<float>(i[1024])(127), c), min, c); "
     "rename(reduce(reduce(cell_cast(s0 * tensor<float>(a[1],b[1])(1), int8) * w_bytes, sum, i), "
     "sum, a, b) + (w_bytes_sums * (map(reduce(s0 * tensor<float>(i[1024])(1), sum), f(a)(a - a)) "
     "+ 125)), c, o)",
     {"reduce((" + quantized("t", 256) + " - 3) * w_bytes, sum, i)",
      "reduce((" + quantized("t") + " - 3.5) * w_bytes, sum, i)",
      "reduce((" + quantized("t") + " - 3) * w_long, sum, i)", "reduce(t * w_bytes, sum, i)"}},
    {"convolution as a product for each tap",
     "reduce(tensor<float>(h[30],j[192])(m{h:(h + floor(j / 64)),i:(j % 64)}) * w_kernel, sum, j)",
     "rename((reduce(tensor<float>(d0[30],d1[64])(m{h:(d0),i:(d1)}) * w_kernel, sum, d1) + "
     "reduce(tensor<float>(d0[30],d1[64])(m{h:(d0 + 1),i:(d1)}) * w_kernel, sum, d1)) + "
     "reduce(tensor<float>(d0[30],d1[64])(m{h:(d0 + 2),i:(d1)}) * w_kernel, sum, d1), (d0,d2), "
     "(h,o))",
     {"reduce(tensor<float>(h[10],j[192])(m{h:((h * 3) + floor(j / 64)),i:(j % 64)}) * w_kernel, "
      "sum, j)"}},
    {"scale and shift after a layer",
     "(" + layer_of_x + " + 1) * 2",
     "reduce(x * tensor<float>(i[2],o[2]):[[2, 4], [6, -8]], sum, i) + 2",
     {"(" + layer_of_x + " - 1000) * 2", layer_of_x + " * 2 + " + layer_of_x,
      layer_of_x + " * qo"}},
    {"scale and shift after a layer",
     "(" + layer_of_x + " * 2) / reduce(" + layer_of_x + " * 2, max)",
     "s0 = reduce(x * tensor<float>(i[2],o[2]):[[2, 4], [6, -8]], sum, i); s0 / reduce(s0, max)",
     {}},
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
    {"tanh through exp",
     "reduce(tanh(v) * w2, sum, i)",
     "reduce(map(v, f(a)(1 - (2 / (exp(a * 2) + 1)))) * w2, sum, i)",
     {"tanh(t)"}},
    {"tanh through exp, except near 0",
     "tanh(t)",
     "map(t, f(a)(if((a * a) < 1e-08, a, 1 - (2 / (exp(a * 2) + 1)))))",
     {"tanh(doubles)"}},
    {"sigmoid through exp",
     "sigmoid(t)",
     "map(exp(t * -1) + 1, f(a)(1 / a))",
     {"sigmoid(x)", "sigmoid(doubles)"}},
    {"erf as a rational function",
     "erf(t)",
     "s0 = map(map(t, f(a)(max(a, -4))), f(a)(min(a, 4))); s1 = s0 * s0; (s0 * ((((((((((s1 * "
     "1.97482856e-06) + 0.000288042616) * s1) + 0.00400368092) * s1) + 0.0534675829) * s1) + "
     "0.196249741) * s1) + 1.12837898)) / ((((((((((s1 * 3.74809113e-05) + 0.00121636928) * s1) + "
     "0.0154444899) * s1) + 0.116476746) * s1) + 0.507252963) * s1) + 1)",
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
    {"only the cells that are read",
     "tensor<float>(o[64])(relu(" + weighted + "){h:3,o:(o)})",
     "relu(reduce(tensor<float>(i[64])(m{h:3,i:(i)}) * w, sum, i))",
     {"tensor<float>(o[64])(relu(" + weighted + "){h:3,o:(o)}) + reduce(" + weighted +
          ", max, h) + reduce(relu(" + weighted + "), sum)",
      "tensor<float>(h[31],o[64])(relu(" + weighted + "){h:(h),o:(o)})"}},
    {"only the cells that are read",
     "relu(" + weighted + "){h:(ids{n:0})}",
     "relu(reduce(m{h:(ids{n:0})} * w, sum, i))",
     {"m{h:(ids{n:0})}"}},
    {"extreme before rising functions",
     "reduce(relu(m + w_bias) * 2, max, h)",
     "relu(reduce(m, max, h) + w_bias) * 2",
     {"reduce(m * -2, max, h)", "reduce(m + w_bias, max, i)", "reduce(m * w_bias, max, h)",
      "reduce(m + v, max, h)", "reduce(relu(m), sum, h)"}},
    {"views as one", "rename(rename(m, h, j) * 2, j, h)", "m * 2", {"rename(m * 2, h, j)"}},
    {"views as one", "concat(qv, v, i){i:3}", "qv{i:3}", {"v{i:3}"}},
    {"products in the fastest order",
     "reduce(reduce(v * w, sum, i) * qu, sum)",
     "s0 = reduce(reduce(rename(w, (i,o), (d0,d1)) * rename(qu, o, d1), sum, d1) * rename(v, i, "
     "d0), sum); (if(fabs(s0) < 1e+300, s0, reduce(reduce(v * w, sum, i) * qu, sum)) + 0)",
     {"reduce(relu(reduce(v * w, sum, i)) * qu, sum)",
      "reduce(reduce(qv * w, sum, i) * rename(v, i, o), sum)",
      "reduce((reduce(v * w, sum, i) + 1000) * qu, sum)"}},
    {"products in the fastest order",
     "reduce(reduce(tanh(m) * w, sum, i) * tanh(qu), sum, o)",
     "rename(reduce(rename(reduce(rename(w, (i,o), (d0,d1)) * rename(tanh(qu), o, d1), sum, d1), "
     "d0, d1) * rename(tanh(m), (h,i), (d0,d1)), sum, d1), d0, h)",
     {}},
    {"layer split by side",
     "reduce((tanh(v) - tanh(qm)) * w2, sum, i)",
     "reduce(tanh(v) * w2, sum, i) + reduce(tanh(qm) * w2_query, sum, i)",
     {"reduce((v - qm) * w2, sum, i)"}},
    {"layers of one input as one",
     "concat(reduce(v * w, sum, i), reduce(v * w2, sum, i), o)",
     "s0 = reduce(v * w_merged, sum, i); concat(tensor<float>(o[64])(s0{o:(o)}), "
     "tensor<float>(o[8])(s0{o:(o + 64)}), o)",
     {"concat(reduce(v * w, sum, i), reduce(qv * w2, sum, i), o)",
      "concat(" + weighted + ", reduce(m * w2, sum, i), o)"}},
    {"layers of one input as one",
     "concat(relu(reduce(v * w, sum, i)), relu(reduce(v * w2, sum, i)), o)",
     "s0 = relu(reduce(v * w_merged, sum, i)); concat(tensor<float>(o[64])(s0{o:(o)}), "
     "tensor<float>(o[8])(s0{o:(o + 64)}), o)",
     {}},
    {"one step for all that is stacked",
     "concat(relu(v + w_bias), relu((v * v) + (w_bias * 2)), h)",
     "relu(concat(v, v * v, h) + w_bias)",
     {"concat(relu(v), sigmoid(v), h)", "concat(v + w_bias, v + qv, h)"}},
    {"layers premultiplied into a table",
     "reduce(" + rows_of("w_table", 0, 2) + " * w, sum, i)",
     "rename(concat(w_table{d0:(ids{n:0})}, w_table{d0:(ids{n:1})}, d1), (d1,d2), (h,o))",
     {"reduce(relu(" + rows_of("w_table", 0, 2) + ") * w, sum, i)",
      "reduce((" + rows_of("w_table", 0, 2) + " + 1000) * w, sum, i)"}},
    {"look-ups in a small table as a product",
     rows_of("w_table", 0, 4),
     "rename(reduce(cell_cast(join(tensor(d0[4]):[ids{n:0}, ids{n:1}, ids{n:2}, ids{n:3}], "
     "tensor(d1[4])(d1), f(a,b)(floor(a) == b)), float) * rename(w_table, (h,i), (d1,d2)), sum, "
     "d1), (d0,d2), (h,i))",
     {rows_of("m", 0, 4)}},
    {"rows pooled in blocks",
     "reduce(" + rows_of("w_rows", 0, 16) + ", max, h)",
     fmt::format("reduce(concat(concat({}, {}, h), concat({}, {}, h), h), max, h)", block_at(0),
                 block_at(4), block_at(8), block_at(12)),
     {"reduce(" + rows_of("w_rows", 0, 16) + ", max, i)",
      "reduce(" + rows_of("w_rows", 0, 8) + ", max, h)"}},
    {"fastest orientation of a product",
     "reduce(reduce(qm * m, sum, i), sum, h)",
     "rename(reduce(reduce(rename(qm, (g,i), (d2,d1)) * rename(m, (h,i), (d0,d1)), sum, d1), sum, "
     "d0), d2, g)",
     {weighted}},
    {"reduction before transposition",
     "reduce(rename(m, h, j), sum, j)",
     "reduce(m, sum, h)",
     {"reduce(rename(m, i, j), sum, j)"}},
    {"GELU as vector arithmetic",
     "(t * 0.5) * (erf(t / 1.4142135) + 1)",
     "s0 = reduce(t * tensor<float>(c[2]):[1, -1], max, c); (t - ((map(map(map(map((((((((((s0 * "
     "2.7201769949610578e-05) + -8.062352897342096e-05) * s0) + 0.0017097512916436916) * s0) + "
     "0.01222260762814247) * s0) + 0.029551591114071532) * s0) + 1, f(a)((a * a) * a)), f(a)((a * "
     "a) * a)), f(a)((a * a) * a)), f(a)(1 / a)) - 1) * s0)) * 0.5",
     {"x * (erf(x / 1.4142135) + 1)", "t * (erf(t / -1.4142135) + 1)", "t * (erf(t) + 2)"}},
    {"exp as vector arithmetic",
     "reduce(" + shifted + " * w_long, sum, i)",
     "s0 = t - reduce(t, max); reduce(map(map(map(map(map((((((((s0 * 7.29524233e-07) + "
     "-4.03714452e-05) * s0) + 0.00195349206) * s0) + -0.0624998885) * s0) + 1, f(a)(a * a)), "
     "f(a)(a * a)), f(a)(a * a)), f(a)(a * a)), f(a)(1 / a)) * w_long, sum, i)",
     {shifted, "reduce(log(" + shifted + ") * w_long, sum, i)", "reduce(exp(t) * w_long, sum, i)",
      "reduce(" + shifted + " * w_long, sum, i) * 100000"}},
    {"exp as vector arithmetic in double",
     "log(" + shifted + ")",
     "s0 = cell_cast(t - reduce(t, max), double); "
     "log(cell_cast(map(map(map(map(map(map(map(map((((((((s0 * 1.8213509061070725e-15) + "
     "-1.5933177726624672e-11) * s0) + 1.0453757906438448e-07) * s0) + -0.0004572473708276177) * "
     "s0) + 1, f(a)((a * a) * a)), f(a)((a * a) * a)), f(a)((a * a) * a)), f(a)((a * a) * a)), "
     "f(a)((a * a) * a)), f(a)((a * a) * a)), f(a)((a * a) * a)), f(a)(1 / a)), float))",
     {"exp(t)", "exp(x - reduce(x, max))"}},
    {"tanh and sigmoid as rational functions",
     "reduce(sigmoid(t) * w_long, sum, i)",
     "s0 = reduce(concat(reduce(concat(t, tensor<float>(i[1024])(-16), c), max, c), "
     "tensor<float>(i[1024])(16), c), min, c); s1 = s0 * s0; reduce((((((((((((s1 * "
     "1.487340244140625e-11) + 8.5525874609375e-08) * s1) + 5.580618328125e-05) * s1) + "
     "0.00840281) * s1) + 0.2499999985) * s0) / ((((((((s1 * 3.32907221484375e-09) + "
     "5.330137890625e-06) * s1) + 0.0016352771375) * s1) + 0.1169445585) * s1) + 1)) + 0.5) * "
     "w_long, sum, i)",
     {"sigmoid(t)", "reduce(sigmoid(v) * w, sum, i)"}},
    {"tanh and sigmoid as rational functions",
     "reduce(tanh(t) * w_long, sum, i)",
     "s0 = reduce(concat(reduce(concat(t, tensor<float>(i[1024])(-8), c), max, c), "
     "tensor<float>(i[1024])(8), c), min, c); s1 = s0 * s0; reduce(((((((((((s1 * 1.52303641e-08) "
     "+ 2.18946239e-05) * s1) + 0.00357159573) * s1) + 0.13444496) * s1) + 0.999999994) * s0) / "
     "((((((((s1 * 8.52242487e-07) + 0.000341128825) * s1) + 0.0261644342) * s1) + 0.467778234) * "
     "s1) + 1)) * w_long, sum, i)",
     {}},
    {"bias of a ReLU in the next layer",
     "reduce(reduce(concat(v + w_bias, tensor<float>(i[64])(0), c), max, c) * w2, sum, i) + 1",
     "reduce(reduce(concat(v, w_bias_negated, c), max, c) * w2, sum, i) + w2_bias",
     {"reduce(reduce(concat(v + w_bias, tensor<float>(i[64])(0), c), max, c) * w2, sum, i)",
      "reduce(reduce(concat(v + 1000, tensor<float>(i[64])(0), c), max, c) * w2, sum, i) + 1"}},
    {"cellwise operations as one lambda",
     "(erf(x) + 1) * x",
     "map(x, f(a)((erf(a) + 1) * a))",
     {"(t * 2) + 1", "(x - 1000) * 2", "erf(x) * qo"}},
};

/// An example in a graph of its own.
class RuleBench {
 public:
  /// With a seed, the weights are scaled at random and each feature may be a random term.
  explicit RuleBench(const std::string& text, std::optional<unsigned> seed = {},
                     bool keeps_features = false)
      : random_(seed.value_or(0)), varies_(seed), keeps_features_(keeps_features) {
    for (const auto& [name, type] : example_features) {
      expr::Tensor& value = values_[name] = {expr::parse_type(type), {}};
      const float size = name.starts_with('w') ? 0.1 : 3;
      while (text.find(name) != std::string::npos && std::ssize(value.cells) < value.type.size())
        value.cells.push_back(name == "ids"       ? std::floor(draw(0, 4))
                              : name == "w_bytes" ? std::floor(draw(-128, 127))
                                                  : draw(-size, size));
    }
    expr::TypedNames names(graph_);
    for (const auto& [name, value] : values_) names.add(name, value.type);
    const expr::Id parsed = names.read(text, expr::Engine::backend);
    roots_ = expr::Walk(graph_, {parsed}).run([&](expr::Term term) { return with_meaning(term); });
  }

  /// In one cell of one feature.
  void put_anywhere(double cell) {
    std::vector<expr::Tensor*> features;
    for (auto& [name, value] : values_) {
      if (used_.contains(name)) features.push_back(&value);
    }
    if (features.empty()) return;
    std::vector<double>& cells = features[random_() % features.size()]->cells;
    cells[random_() % cells.size()] = cell;
  }

  void feed_a_step() { roots_[0] = graph_.exact(roots_[0]); }

  /// Returns whether it fired.
  bool apply(const expr::Rule& rule) {
    const expr::Optimized result =
        expr::rewrite(graph_, roots_, {{rule}},
                      {expr::Placed::in_backend});  // A copy, with no record of other graphs.
    roots_ = result.roots;
    return !result.savings.empty();
  }

  std::string text() {
    const expr::Ids plain = expr::Walk(graph_, roots_).run([&](expr::Term term) {
      if (term->op != expr::Op::constant) return term;
      if (const std::string& label = graph_.label(term.id()); term.type().size() > 4)
        return term.at(graph_.reference(label, term.type()));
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
    if (term->op == expr::Op::reference && term->names[0].starts_with('w')) {
      const std::vector<double>& cells = values_.at(term->names[0]).cells;
      return term.at(graph_.constant(term.type(),
                                     expr::Cells(std::vector<float>(cells.begin(), cells.end())),
                                     term->names[0]));
    }
    if (term->op == expr::Op::reference) {
      // The parser has made one of the plain name, which depends on the document.
      const auto on =
          term->names[0].starts_with('q') ? expr::Dependency::query : expr::Dependency::field;
      const expr::Term feature = term.at(graph_.reference('$' + term->names[0], term.type(), on));
      if (term->names[0] == "ids") return feature;
      used_.insert(term->names[0]);
      if (!varies_ || keeps_features_) return feature;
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
  bool keeps_features_;
  expr::Graph graph_;
  expr::Values values_;
  std::set<std::string> used_;
  expr::Ids roots_;
};

void check_rule(const expr::Rule& rule, const RuleExample& example) {
  RuleBench bench(example.input);
  CHECK(bench.apply(rule));
  CHECK(bench.text() == example.output);

  for (const std::string& text : example.left_alone) {
    CAPTURE(text);
    CHECK(!RuleBench(text).apply(rule));
  }
  RuleBench rounded(example.input);
  rounded.feed_a_step();
  CHECK(rounded.apply(rule) == !includes(rule.changes, expr::Changes::rounding));

  for (unsigned seed = 0; seed < 32; ++seed) {
    CAPTURE(seed);
    RuleBench varied(example.input, seed, seed % 8 < 4);
    if (seed % 4 > 0) varied.put_anywhere(std::array{0.0, inf, -inf, nan}.at(seed % 4));
    const std::vector<double> before = varied.cells();
    CHECK(varied.apply(rule));
    CHECK(std::ranges::equal(before, varied.cells(), [](double a, double b) {
      if (!std::isfinite(a)) return a == b || (std::isnan(a) && std::isnan(b));
      return std::abs(a - b) <= 2e-5 * std::max(1.0, std::abs(a));
    }));
  }
}

}  // namespace

TEST_CASE("Each rule fires on its example, keeps its value, and leaves other terms alone") {
  std::map<std::string, expr::Rule> rules;
  for (const expr::Rules& stage : expr::stages()) {
    for (const expr::Rule& rule : stage) rules.emplace(rule.name, rule);
  }
  // The parser makes no forests, so trees_test.cpp has this.
  CHECK(rules.erase("forest split by side") == 1);
  std::set<std::string> with_counterexample;
  for (const RuleExample& example : rule_examples) {
    CAPTURE(example.rule, example.input);
    check_rule(rules.at(example.rule), example);
    if (!example.left_alone.empty()) with_counterexample.insert(example.rule);
  }
  CHECK(std::ranges::equal(with_counterexample, std::views::keys(rules)));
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
