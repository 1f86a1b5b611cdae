#include <cmath>

#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

bool suits_a_layer(const Known& x) {
  return x.dtype() == DType::float32 && !x.is_empty() && x.is_finite();
}

bool is_image(const Known& x) { return suits_a_layer(x) && x.rank() >= 3 && x.rank() <= 5; }

/// The attributes of a sliding window that fits `x`. The padding is less than the kernel.
struct Window {
  Window(Draft& d, const Known& x, bool may_dilate) {
    const bool is_automatic = d.chance(0.25);
    Ints strides, before, after;
    for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
      kernel.push_back(d.between(1, is_automatic ? std::min<std::int64_t>(x.dim(axis), 3) : 3));
      strides.push_back(d.between(1, is_automatic ? kernel.back() : 2));
      before.push_back(d.below(kernel.back()));
      after.push_back(
          std::max(d.below(kernel.back()), kernel.back() - x.dim(axis) - before.back()));
    }
    attributes =
        fmt::format("kernel_shape = {}, strides = {}, ", to_string(kernel), to_string(strides));
    attributes += is_automatic ? fmt::format(R"(auto_pad = "{}")",
                                             d.pick({"VALID", "SAME_UPPER", "SAME_LOWER"}))
                               : "pads = " + to_string(importer::concatenated(before, after));
    if (may_dilate && !is_automatic && d.chance(0.3))
      attributes += ", dilations = " + to_string(d.numbers(x.rank() - 2, 1, 2));
  }

  Shape kernel;
  std::string attributes;
};

void convolution(Draft& d, const Known& x) {
  if (!is_image(x)) return;
  const Window window(d, x, true);
  const std::int64_t groups = d.chance(0.4) ? x.dim(1) : 1;
  const std::int64_t outputs = d.between(1, 3);
  const bool is_transposed = d.chance(0.3);
  const Shape channels =
      is_transposed ? Shape{x.dim(1), outputs} : Shape{groups * outputs, x.dim(1) / groups};
  d.add(fmt::format("Conv{} <{}, group = {}>", is_transposed ? "Transpose" : "", window.attributes,
                    groups),
        {x, d.weights(x.dtype(), importer::concatenated(channels, window.kernel)),
         d.maybe(d.weights(x.dtype(), {groups * outputs}))},
        Effect::sums);
}

void pooling(Draft& d, const Known& x) {
  if (!is_image(x)) return;
  const Window window(d, x, false);
  const bool rounds_up = d.chance(0.3);
  const std::string attributes = window.attributes + (rounds_up ? ", ceil_mode = 1" : "");
  // Otherwise ONNX Runtime miscounts the padding.
  const bool may_count_padding = d.opset < 19 ? !rounds_up : x.rank() == 3;
  switch (d.below(4)) {
    case 0:
      d.add(fmt::format("MaxPool <{}>", attributes), {x}, Effect::rounds,
            x.is_exact() && d.chance(0.3) ? 2 : 1);
      break;
    case 1:
      d.add(fmt::format("AveragePool <{}, count_include_pad = {}>", attributes,
                        d.below(may_count_padding ? 2 : 1)),
            {x}, Effect::approximates);
      break;
    case 2:
      d.add(fmt::format("LpPool <{}, p = {}>", attributes, d.between(1, 3)), {x},
            Effect::approximates);
      break;
    default:
      d.add(d.pick({"GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"}), {x},
            Effect::approximates);
  }
}

void normalization(Draft& d, const Known& x) {
  // A small variance magnifies an error, so epsilon is large.
  if (!suits_a_layer(x) || x.rank() < 2 || x.any([](double cell) { return std::fabs(cell) > 20; }))
    return;
  const std::int64_t axis = d.axis_of(x);
  const Shape tail(x.shape().begin() + ((axis + x.rank()) % x.rank()), x.shape().end());
  const auto per_channel = [&] { return d.weights(x.dtype(), {x.dim(1)}); };
  const auto add = [&](const std::string& op, const Knowns& inputs) {
    d.add(op, inputs, Effect::approximates);
  };
  switch (d.below(7)) {
    case 0:
    case 1:
      return add("BatchNormalization <epsilon = 2.0>",
                 {x, per_channel(), per_channel(), per_channel(), per_channel()});
    case 2:
      return add(fmt::format("LayerNormalization <axis = {}, epsilon = 0.5>", axis),
                 {x, d.weights(x.dtype(), tail), d.maybe(d.weights(x.dtype(), tail))});
    case 3:
      return add(fmt::format("RMSNormalization <axis = {}, epsilon = 0.5>", axis),
                 {x, d.weights(x.dtype(), tail)});
    case 4: return add("InstanceNormalization <epsilon = 0.5>", {x, per_channel(), per_channel()});
    case 5: return add("LRN <size = 3, alpha = 0.5>", {x});
    default:
      if (x.is_exact())
        add(fmt::format("LpNormalization <axis = {}, p = {}>", axis, d.between(1, 2)), {x});
  }
}

void recurrent(Draft& d, const Known& x) {
  if (!suits_a_layer(x) || x.rank() != 3 || x.dim(0) > 4) return;
  const auto [op, gates] =
      d.pick<std::pair<std::string, std::int64_t>>({{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}});
  const std::string direction = d.pick({"forward", "reverse", "bidirectional"});
  const std::int64_t ways = direction == "bidirectional" ? 2 : 1;
  const std::int64_t hidden = d.between(1, 3);
  const auto weights = [&](const Shape& sizes) {
    return d.weights(x.dtype(), importer::concatenated({ways}, sizes));
  };
  // ONNX Runtime's RNN, unlike its GRU and LSTM, may end an empty sequence in anything.
  const Ints lengths = d.numbers(x.dim(1), op == "RNN" ? 1 : 0, x.dim(0));
  Knowns inputs = {
      x,
      weights({gates * hidden, x.dim(2)}),
      weights({gates * hidden, hidden}),
      d.maybe(weights({2 * gates * hidden})),
      d.maybe(d.leaf(array(DType::int32, {x.dim(1)}, {lengths.begin(), lengths.end()}), false)),
      d.maybe(weights({x.dim(1), hidden}))};
  if (op == "LSTM")
    inputs.insert(inputs.end(),
                  {d.maybe(weights({x.dim(1), hidden})), d.maybe(weights({3 * hidden}))});
  d.add(fmt::format(R"({} <hidden_size = {}, direction = "{}"{}>)", op, hidden, direction,
                    op == "GRU" && d.chance(0.5) ? ", linear_before_reset = 1" : ""),
        inputs, Effect::approximates, op == "LSTM" ? 3 : 2);
}

void quantize(Draft& d, const Known& x) {
  if (!suits_a_layer(x) || !x.suits_a_step()) return;
  if (d.chance(0.3)) {
    d.add("DynamicQuantizeLinear", {x}, Effect::rounds, 3);
  } else {
    const DType dtype = d.pick<DType>({DType::uint8, DType::int8});
    d.add("QuantizeLinear", {x, d.number(x.dtype(), d.pick<double>({0.5, 0.1, 0.01}), 0.8),
                             d.maybe(d.weights(dtype, {}))});
  }
}

void quantized(Draft& d, const Known& x) {
  if (!importer::is_integer(x.dtype()) || info(x.dtype()).bits != 8 || x.rank() == 0 ||
      x.is_empty())
    return;
  if (d.chance(0.5)) {
    const std::int64_t axis = d.axis_of(x);
    const Shape sizes = d.opset >= 13 && d.chance(0.5) ? Shape{x.dim(axis)} : Shape();
    d.add(sizes.empty() ? "DequantizeLinear" : fmt::format("DequantizeLinear <axis = {}>", axis),
          {x, d.weights(DType::float32, sizes), d.maybe(d.weights(x.dtype(), sizes))});
  } else {
    d.add("MatMulInteger", {x, d.weights(x.dtype(), {x.dim(-1), d.between(1, 3)}),
                            d.maybe(d.weights(x.dtype(), {})), d.maybe(d.weights(x.dtype(), {}))});
  }
}

}  // namespace

Steps layer_steps() {
  return {convolution,   convolution, pooling,  pooling,  normalization,
          normalization, recurrent,   quantize, quantized};
}

}  // namespace onnx2expr::test::random
