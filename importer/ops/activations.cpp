#include <cmath>
#include <numbers>

#include "importer/graph/padding.h"
#include "importer/ops/choice.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

enum class Approximation : std::uint8_t { none, tanh };

Scalar softplus(const Scalar& a) {
  // Outside these bounds the plain formula would lose its digits, or overflow.
  return select(a < -20, exp(a), select(a > 37, a, log(exp(a) + 1)));
}

Scalar hard_sigmoid(const Scalar& a, double alpha, double beta) {
  return minimum(maximum((a * alpha) + beta, 0), 1);
}

Scalar leaky_relu(const Scalar& a, const Scalar& slope) { return select(a < 0, a * slope, a); }

Scalar elu(const Scalar& a, double alpha) {
  return alpha == 1 ? call(Builtin::elu, a) : select(a < 0, (exp(a) - 1) * alpha, a);
}

Value prelu(Node& n) {
  const Value& x = n.input(0);
  // Before opset 7, a vector of slopes had one for each channel.
  const bool per_channel = n.opset() < 7 && n.input(1).rank() == 1 && x.rank() > 2;
  return join(x, per_channel ? along(n.input(1), 1, x.rank()) : n.input(1), x.dtype(), leaky_relu);
}

Value clip(Node& n) {
  Value x = n.input(0);
  const auto bound = [&](std::string_view name, std::size_t index) {
    return n.has(name) ? x.like(n.real(name)) : n.optional_input(index);
  };
  if (const std::optional<Value> low = bound("min", 1)) x = maximum(x, *low);
  if (const std::optional<Value> high = bound("max", 2)) x = minimum(x, *high);
  return x;
}

Value swish(const Value& x, double alpha) {
  return map(x, [&](const Scalar& a) { return a * sigmoid(a * alpha); });
}

/// Before opset 13 the input was seen as a matrix, so every axis from `axis` on counts.
Axes softmax_axes(const Node& n) {
  const std::int64_t rank = n.input(0).rank();
  const std::int64_t axis = normalize_axis(n.integer("axis"), rank);
  return n.opset() < 13 ? axes_between(axis, rank) : Axes{axis};
}

Value plus_bias(const Node& n) { return n.has_input(1) ? n.input(0) + n.input(1) : n.input(0); }

}  // namespace

Scalar activation(const Scalar& a, std::string_view name, std::optional<double> alpha,
                  std::optional<double> beta) {
  if (name == "Relu") return call(Builtin::relu, a);
  if (name == "Sigmoid") return sigmoid(a);
  if (name == "Tanh") return tanh(a);
  if (name == "LeakyRelu") return leaky_relu(a, alpha.value_or(0.01F));
  if (name == "Elu") return elu(a, alpha.value_or(1));
  if (name == "ThresholdedRelu") return select(a > alpha.value_or(1), a, 0);
  if (name == "HardSigmoid") return hard_sigmoid(a, alpha.value_or(0.2F), beta.value_or(0.5));
  if (name == "Softplus") return softplus(a);
  if (name == "Softsign") return a / (fabs(a) + 1);
  if (name == "Affine") return (a * alpha.value_or(1)) + beta.value_or(0);
  if (name == "ScaledTanh") return tanh(a * beta.value_or(1)) * alpha.value_or(1);
  throw unsupported("the activation '{}' is not known", name);
}

Value activation(const Value& x, std::string_view name, std::optional<double> alpha,
                 std::optional<double> beta) {
  return map(name == "ThresholdedRelu" ? exact(x) : x,
             [&](const Scalar& a) { return activation(a, name, alpha, beta); });
}

Value gelu(const Value& x, bool tanh_approximation) {
  // Step by step, so that the optimiser can choose between one lambda and vector operations.
  if (!tanh_approximation) {
    return (x * (map(x * (1 / std::numbers::sqrt2), Builtin::erf) + 1)) * 0.5;
  }
  // (1 + tanh(u)) / 2 is sigmoid(2u), which costs a third as much.
  const double scale = 2 * std::sqrt(2 / std::numbers::pi);
  return map(x, [&](const Scalar& a) {
    return a / (exp(a * (((a * a) * (-0.044715 * scale)) - scale)) + 1);
  });
}

void add_activations(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  for (const char* name : {"Relu", "Sigmoid", "Tanh", "LeakyRelu", "Elu", "ThresholdedRelu",
                           "HardSigmoid", "Softplus", "Softsign"}) {
    ops.cellwise(name, 1, [name](Node& n) {
      return activation(n.input(0), name, n.real("alpha", 0), n.real("beta", 0));
    });
  }
  ops.cellwise("PRelu", 1, prelu);
  ops.cellwise("Clip", 1, clip);
  ops.cellwise("Selu", 1, [](Node& n) {
    const double alpha = n.real("alpha");
    const double gamma = n.real("gamma");
    return map(n.input(0), [&](const Scalar& a) { return elu(a, alpha) * gamma; });
  });
  ops.cellwise("Celu", 12, [](Node& n) {
    const double alpha = n.real("alpha");
    return map(n.input(0), [&](const Scalar& a) {
      return maximum(a, 0) + minimum((exp(a / alpha) - 1) * alpha, 0);
    });
  });
  ops.cellwise("Shrink", 9, [](Node& n) {
    const double bias = n.real("bias");
    const double limit = n.real("lambd");
    const Value shrunk = map(exact(n.input(0)), DType::float64, [&](const Scalar& a) {
      return select(a < -limit, a + bias, select(a > limit, a - bias, 0));
    });
    return cast(shrunk, n.input(0).dtype());
  });
  ops.cellwise("HardSwish", 14, [](Node& n) {
    return map(n.input(0), [](const Scalar& a) { return a * hard_sigmoid(a, 1.0 / 6, 0.5); });
  });
  ops.cellwise("Mish", 18, [](Node& n) {
    return map(n.input(0), [](const Scalar& a) { return a * tanh(softplus(a)); });
  });
  ops.cellwise("Swish", 24, [](Node& n) { return swish(n.input(0), n.real("alpha")); });
  ops.cellwise("Gelu", 20, [](Node& n) {
    return gelu(n.input(0),
                choice<Approximation>(n, "approximate", Case::lower) == Approximation::tanh);
  });
  for (const auto& [name, function] :
       {std::pair("Softmax", &softmax), std::pair("LogSoftmax", &log_softmax)}) {
    ops.cellwise(name, 1, [function](Node& n) {
      return function(fill_padding(n.input(0), n.item(0).length, -infinity), softmax_axes(n));
    });
  }

  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.cellwise("Gelu", 1, [](Node& n) { return gelu(n.input(0), false); });
  microsoft.cellwise("BiasGelu", 1, [](Node& n) { return gelu(plus_bias(n), false); });
  microsoft.cellwise("FastGelu", 1, [](Node& n) { return gelu(plus_bias(n), true); });
  microsoft.cellwise("QuickGelu", 1,
                     [](Node& n) { return swish(n.input(0), n.real("alpha", 1.702F)); });
}

}  // namespace onnx2expr::importer
