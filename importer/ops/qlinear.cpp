#include "importer/ops/common.h"
#include "importer/ops/operators.h"
#include "importer/ops/quantized.h"
#include "importer/ops/sliding_window.h"

namespace onnx2expr::importer {
namespace {

// ONNX Runtime's operators from bytes to bytes. Some of them add the result's zero point before
// they round and others after, which decides the ties.

Value as_real(const Value& x) { return cast(x, DType::float32); }

/// The scale and the zero point of a node's result.
struct Target {
  Target(const Node& n, std::size_t first, const Value& like)
      : scale(reshape(n.input(first), {})),
        zero_point(reshape(n.optional_input(first + 1).value_or(like.like(0)), {})) {}

  Value real_zero() const { return as_real(zero_point); }
  Value of_real(const Value& real) const { return to_integers(real / scale, zero_point); }
  /// From steps that have the zero point in them.
  Value of_shifted(const Value& steps) const { return to_integers(steps, zero_point.like(0)); }

  Value scale;
  Value zero_point;
};

Value from_zero(const Quantized& x) { return as_real(x.steps) - as_real(x.zero_point); }

/// `x * factor + addend`, rounded once as by the processor's own instruction.
Value multiply_add(const Value& x, const Value& factor, const Value& addend) {
  return as_real((cast(x, DType::float64) * cast(factor, DType::float64)) +
                 cast(addend, DType::float64));
}

Value qlinear_add(Node& n) {
  const Quantized a = Quantized::input(n, 0);
  const Quantized b = Quantized::input(n, 3);
  const Target target(n, 6, a.steps);
  const Value left = a.scale / target.scale;
  const Value right = b.scale / target.scale;
  const Value offset =
      target.real_zero() - multiply_add(a.zero_point, left, right * as_real(b.zero_point));
  return target.of_shifted(multiply_add(a.steps, left, multiply_add(b.steps, right, offset)));
}

Value qlinear_multiply(Node& n) {
  const Quantized a = Quantized::input(n, 0);
  const Quantized b = Quantized::input(n, 3);
  const Target target(n, 6, a.steps);
  const Value factor = rescaling(a.scale, b.scale, target.scale);
  return target.of_shifted(((from_zero(a) * from_zero(b)) * factor) + target.real_zero());
}

Value qlinear_softmax(Node& n) {
  const Value& x = n.input(0);
  const bool is_old = n.integer("opset") < 13;
  const std::int64_t axis = normalize_axis(n.integer("axis", -1), x.rank());
  const Axes axes = axes_between(axis, is_old ? x.rank() : axis + 1);
  const Value below_largest = as_real(x) - reduce(as_real(x), Aggregator::max, axes);
  const Value powers = map(below_largest * n.input(1), Builtin::exp);
  const Target target(n, 3, x);
  const Value steps_in_one = map(exact(reciprocal(target.scale)), Builtin::floor);
  return to_integers((powers * steps_in_one) / reduce(powers, Aggregator::sum, axes),
                     target.zero_point);
}

Value qlinear_concat(Node& n) {
  const Target target(n, 0, n.input(2));
  Values pieces;
  for (std::size_t first = 2; first < n.input_count(); first += 3)
    pieces.push_back(target.of_real(Quantized::input(n, first).real()));
  return concat(pieces, n.integer("axis"));
}

Value qlinear_global_average(Node& n) {
  const Quantized x = Quantized::input(n, 0);
  const Target target(n, 3, x.steps);
  const Value cells = channels_first(n, from_zero(x));
  const Axes axes = axes_between(2, cells.rank());
  const auto count = cells.builder().open_sizes().fixed(cell_count(project(cells.shape(), axes)));
  const Value steps = reduce(cells, Aggregator::sum, axes) * (x.scale / (target.scale * count));
  return channels_back(n, to_integers(steps, target.zero_point));
}

}  // namespace

void add_qlinear(Registry& registry) {
  Registry::Domain ops = registry.domain(microsoft_domain);
  ops.cellwise("QLinearAdd", 1, qlinear_add);
  ops.cellwise("QLinearMul", 1, qlinear_multiply);
  for (const std::string name : {"Sigmoid", "LeakyRelu"}) {
    ops.cellwise("QLinear" + name, 1, [name](Node& n) {
      const Value real = activation(Quantized::input(n, 0).real(), name, n.real("alpha", 0.01F));
      return Target(n, 3, n.input(0)).of_real(real);
    });
  }
  ops.add("QLinearSoftmax", 1, qlinear_softmax);
  ops.add("QLinearConcat", 1, qlinear_concat);
  ops.cellwise("QLinearWhere", 1, [](Node& n) {
    const Target target(n, 7, n.input(1));
    const Value if_true = target.of_real(Quantized::input(n, 1).real());
    return where(n.input(0), if_true, target.of_real(Quantized::input(n, 4).real()));
  });
  ops.add("QLinearAveragePool", 1, [](Node& n) {
    const Target target(n, 3, n.input(0));
    const Value means = average_pool(n, channels_first(n, Quantized::input(n, 0).real()));
    return channels_back(n, target.of_shifted((means / target.scale) + target.real_zero()));
  });
  ops.add("QLinearGlobalAveragePool", 1, qlinear_global_average);
}

}  // namespace onnx2expr::importer
