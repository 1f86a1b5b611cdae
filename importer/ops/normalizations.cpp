#include "importer/graph/padding.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

Value inverse_root(const Value& x, double epsilon) {
  return map(x, [&](const Scalar& a) { return 1 / sqrt(a + epsilon); });
}

Axes axes_from(const Value& x, std::int64_t axis) {
  return axes_between(normalize_axis(axis, x.rank()), x.rank());
}

/// A parameter whose first axis is the channel, lined up with `x`.
Value per_channel(const Value& parameter, const Value& x) {
  const Value lined_up = unsqueeze(parameter, axes_between(parameter.rank(), x.rank() - 1));
  return broadcast_to(cast(lined_up, x.dtype()), x.shape());
}

Value scale_and_shift(const Value& x, const Value& scale, const std::optional<Value>& bias) {
  const Value scaled = x * broadcast_to(scale, x.shape());
  return bias ? scaled + broadcast_to(*bias, x.shape()) : scaled;
}

Values batch_normalization(Node& n) {
  const Value& x = n.input(0);
  const Value scale = per_channel(n.input(1), x);
  const Value bias = per_channel(n.input(2), x);
  if (!n.flag("training_mode")) {
    if (n.has_output(1)) {
      throw unsupported("it is in training mode").with_hint("export the model in evaluation mode");
    }
    const Value factor = scale * inverse_root(per_channel(n.input(4), x), n.real("epsilon"));
    return {(x * factor) + (bias - (per_channel(n.input(3), x) * factor))};
  }
  const Axes axes = other_axes({1}, x.rank());
  const Standardized batch = standardize(x, axes, n.real("epsilon"));
  const Value variance = reduce(square(x - batch.mean), Aggregator::avg, axes);
  const double momentum = n.real("momentum");
  return {(batch.value * scale) + bias,
          (n.input(3) * momentum) + (flatten(batch.mean) * (1 - momentum)),
          (n.input(4) * momentum) + (flatten(variance) * (1 - momentum))};
}

Values layer_normalization(Node& n) {
  const Value& x = n.input(0);
  const Axes axes = axes_from(x, n.integer("axis", -1));
  if (n.item(0).length && n.item(0).length->axis >= axes[0]) throw cannot_take_padding();
  const Standardized layer = standardize(x, axes, n.real("epsilon", 1e-5F));
  const DType statistics = dtype_numbered(n.integer("stash_type", 1));
  return {scale_and_shift(layer.value, n.input(1), n.optional_input(2)),
          cast(layer.mean, statistics), cast(layer.inverse_deviation, statistics)};
}

Values skip_layer_normalization(Node& n) {
  Value sum = n.input(0) + n.input(1);
  if (n.has_input(4)) sum = sum + n.input(4);
  const Standardized layer = standardize(sum, {-1}, n.real("epsilon", 1e-12F));
  return {scale_and_shift(layer.value, n.input(2), n.optional_input(3)), layer.mean,
          layer.inverse_deviation, sum};
}

/// The result, and the inverse of the root mean square.
Values by_root_mean_square(const Value& x, const Value& scale, std::int64_t axis, double epsilon) {
  const Value inverse =
      inverse_root(reduce(square(x), Aggregator::avg, axes_from(x, axis)), epsilon);
  return {scale_and_shift(cast(x * inverse, scale.dtype()), scale, std::nullopt), inverse};
}

Values rms_normalization(Node& n) {
  return by_root_mean_square(n.input(0), n.input(1), n.integer("axis", -1),
                             n.real("epsilon", 1e-5F));
}

Values skip_rms_normalization(Node& n) {
  Value sum = n.input(0) + n.input(1);
  if (n.has_input(3)) sum = sum + n.input(3);
  const Values layer = by_root_mean_square(sum, n.input(2), -1, n.real("epsilon", 1e-12F));
  return {layer[0], layer[1] * 0, layer[1], sum};
}

Value instance_normalization(Node& n) {
  const Value& x = n.input(0);
  return scale_and_shift(standardize(x, axes_between(2, x.rank()), n.real("epsilon")).value,
                         per_channel(n.input(1), x), per_channel(n.input(2), x));
}

Value group_normalization(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t groups = n.integer("num_groups");
  if (groups < 1) throw invalid("it needs at least one group");
  const Value grouped = split_axis(x, 1, {groups, x.dim(1) / groups});
  const Value normalized = standardize(grouped, axes_from(grouped, 2), n.real("epsilon")).value;
  // Before opset 21, the parameters were given for each group.
  const auto parameter = [&](std::size_t index) {
    return per_channel(repeat_each(n.input(index), 0, n.opset() < 21 ? grouped.dim(2) : 1), x);
  };
  return scale_and_shift(reshape(normalized, x.shape()), parameter(1), parameter(2));
}

Value lp_normalization(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t p = n.integer("p");
  if (p != 1 && p != 2) throw invalid("p must be 1 or 2, not {}", p);
  const Value total =
      reduce(p == 1 ? map(x, Builtin::fabs) : square(x), Aggregator::sum, {n.integer("axis")});
  return x /
         map(total, [&](const Scalar& a) { return select(equal(a, 0), 1, p == 1 ? a : sqrt(a)); });
}

Value local_response_normalization(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t size = n.integer("size");
  if (size < 1) throw invalid("its size must be positive");
  const Value squares = pad(square(x), 1, (size - 1) / 2, size / 2, x.like(0));
  const Value sums =
      squeeze(reduce(windows(squares, 1, x.dim(1), 1, size, 1), Aggregator::sum, {2}), {2});
  const double alpha = n.real("alpha") / static_cast<double>(size);
  const double beta = n.real("beta");
  const double bias = n.real("bias");
  return x / map(sums, [&](const Scalar& a) { return pow((a * alpha) + bias, beta); });
}

}  // namespace

Standardized standardize(const Value& x, const Axes& axes, double epsilon) {
  const Value mean = reduce(x, Aggregator::avg, axes);
  const Value centered = x - mean;
  const Value inverse = inverse_root(reduce(square(centered), Aggregator::avg, axes), epsilon);
  return {centered * inverse, mean, inverse};
}

void add_normalizations(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("BatchNormalization", 1, batch_normalization);
  // ONNX Runtime's optimiser writes this operator into models of earlier opsets too.
  ops.cellwise("LayerNormalization", 1, layer_normalization);
  ops.add("SimplifiedLayerNormalization", 1, rms_normalization);
  ops.add("RMSNormalization", 23, rms_normalization);
  ops.add("InstanceNormalization", 1, instance_normalization);
  ops.add("GroupNormalization", 18, group_normalization);
  ops.add("LpNormalization", 1, lp_normalization);
  ops.add("LRN", 1, local_response_normalization);
  ops.expand("MeanVarianceNormalization", 9);
  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.add("SkipLayerNormalization", 1, skip_layer_normalization);
  microsoft.add("SkipSimplifiedLayerNormalization", 1, skip_rms_normalization);
}

}  // namespace onnx2expr::importer
