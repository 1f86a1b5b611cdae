#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

void reduce(Draft& d, const Known& x) {
  const std::string op = d.pick(
      {"Sum", "Sum", "Mean", "Max", "Min", "Prod", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"});
  const bool is_log = op.starts_with("Log");
  const bool adds = op == "Sum" || op == "L1" || op == "SumSquare";
  // The other edges have tests of their own, by the specification.
  const bool compares = op == "Max" || op == "Min";
  if ((!adds && x.is_empty()) || (compares && x.has_nan()) || (is_log && !x.is_finite())) return;
  if ((is_log && !(x.is_exact() && is_float(x.dtype()))) ||
      (op == "Prod" && (x.value.size() > 12 || !x.is_exact())))
    return;
  Axes axes = d.permutation(x.rank());
  axes.resize(d.between(0, x.rank()));
  for (std::int64_t& axis : axes)
    axis -= d.opset >= 11 && !x.is_empty() && d.chance(0.4) ? x.rank() : 0;
  const std::string keep = fmt::format("keepdims = {}", d.below(2));
  const Effect effect = is_log || op == "Mean" || op == "L2" ? Effect::approximates
                        : compares                           ? Effect::rounds
                                                             : Effect::sums;
  if (axes.empty()) {
    d.add(fmt::format("Reduce{} <{}>", op, keep), {x}, effect);
  } else {
    d.add_listed("Reduce" + op, keep, x, "axes", axes, op == "Sum" ? 13 : 18, effect);
  }
}

void softmax(Draft& d, const Known& x) {
  if (x.rank() == 0 || !x.is_finite()) return;
  const std::int64_t axis = d.axis_of(x);
  d.add(fmt::format("{} <axis = {}>", d.pick({"Softmax", "LogSoftmax"}), axis), {x},
        Effect::approximates);
}

void running_sum(Draft& d, const Known& x) {
  if (x.rank() == 0) return;
  const Ints flags = d.numbers(2, 0, 1);
  d.add(fmt::format("CumSum <exclusive = {}, reverse = {}>", flags[0], flags[1]),
        {x, d.number(DType::int64, static_cast<double>(d.axis_of(x)))}, Effect::sums);
}

void order(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty() || !x.is_exact() || x.has_nan()) return;
  const std::int64_t axis = d.axis_of(x);
  const std::int64_t k = d.between(1, x.dim(axis));
  const std::int64_t flag = d.below(2);
  if (d.chance(0.5)) {
    const std::string op = d.pick({"ArgMax", "ArgMin"});
    d.add(fmt::format("{} <axis = {}, keepdims = {}{}>", op, axis, flag,
                      d.chance(0.4) ? ", select_last_index = 1" : ""),
          {x});
  } else if (d.chance(0.3)) {
    d.add(fmt::format("Hardmax <axis = {}>", axis), {x});
  } else if (d.opset < 10) {
    d.add(fmt::format("TopK <axis = {}, k = {}>", axis, k), {x}, Effect::rounds, 2);
  } else {
    d.add(fmt::format("TopK <axis = {}{}>", axis, flag == 0 ? "" : ", largest = 0"),
          {x, d.list({k})}, Effect::rounds, 2);
  }
}

void product(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty() || (x.has_infinity() && !x.is_exact())) return;
  if (const Known other = d.pick(d.pool); other.is_finite() && !other.is_empty() && d.chance(0.3) &&
                                          d.add("MatMul", {other, x}, Effect::sums))
    return;
  Shape sizes =
      d.chance(0.7) || x.rank() < 3 ? Shape() : d.like({x.shape().begin(), x.shape().end() - 2});
  sizes.push_back(x.dim(-1));
  if (sizes.size() > 1 || d.chance(0.8)) sizes.push_back(d.chance(0.3) ? 40 : d.between(1, 4));
  d.add("MatMul", {x, d.weights(x.dtype(), sizes)}, Effect::sums);
}

void gemm(Draft& d, const Known& x) {
  if (x.rank() != 2 || x.is_empty() || (x.has_infinity() && !x.is_exact())) return;
  const Ints flags = d.numbers(2, 0, 1);
  const std::int64_t width = d.chance(0.4) ? 40 : d.between(1, 4);
  const std::int64_t inner = x.dim(1 - flags[0]);
  d.add(fmt::format("Gemm <transA = {}, transB = {}{}>", flags[0], flags[1],
                    d.chance(0.5) ? ", alpha = 0.5, beta = 2.0" : ""),
        {x, d.weights(x.dtype(), flags[1] == 0 ? Shape{inner, width} : Shape{width, inner}),
         d.maybe(d.weights(x.dtype(), d.like({x.dim(flags[0]), width})))},
        Effect::sums);
}

void einsum(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.rank() > 5 || x.is_empty() || (x.has_infinity() && !x.is_exact())) return;
  const Shape all = importer::concatenated(x.shape(), {d.between(1, 3)});
  const auto some_axes = [&](std::int64_t least) {
    Axes axes = d.permutation(x.rank() + 1);
    axes.resize(d.between(least, x.rank() + 1));
    return axes;
  };
  const auto term = [](const Axes& axes) {
    std::string letters;
    for (const std::int64_t axis : axes) letters += static_cast<char>('a' + axis);
    return letters;
  };
  const Axes other = some_axes(1);
  const std::string result = d.chance(0.8) ? "->" + term(some_axes(0)) : "";
  d.add(fmt::format(R"(Einsum <equation = "{},{}{}">)", term(importer::axes_between(0, x.rank())),
                    term(other), result),
        {x, d.weights(x.dtype(), importer::project(all, other))}, Effect::sums);
}

}  // namespace

Steps reduction_steps() {
  return {reduce, reduce,  reduce,  reduce,  softmax, running_sum, order,
          order,  product, product, product, gemm,    gemm,        einsum};
}

}  // namespace onnx2expr::test::random
