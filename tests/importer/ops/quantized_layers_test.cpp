#include "tests/support/fields.h"

namespace onnx2expr::test {
namespace {

constexpr std::int64_t layer_inputs = 256;
constexpr std::int64_t layer_outputs = 256;

/// The layer must reach the backend's dot product of bytes, and still agree with ONNX Runtime.
void check_as_bytes(const std::string& constants, const std::string& nodes) {
  const Source source =
      model(fmt::format("(float[1,{}] x) => (y) <{}, {}> {{ {} t = Tanh(h) y = MatMul(t, v) }}",
                        layer_inputs, constants, weights("v", {layer_outputs, 1}), nodes));
  Options options;
  options.bindings["x"] = "attribute(x)";
  CHECK_HAS(expressions(source, options), ", int8)");
  std::vector<Arrays> rows;
  for (unsigned seed = 1; seed <= 4; ++seed)
    rows.push_back({{"x", some_floats({1, layer_inputs}, seed)}});
  CHECK(against_runtime(source, rows, float_tolerance, options) == "");
}

}  // namespace

TEST_CASE("Dynamically quantised layers multiply bytes", "[java]") {
  const std::string nodes =
      "q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z, wz) f = Cast <to = 1> (p) "
      "k = Mul(s, ws) h = Mul(f, k)";
  const Shape shape = {layer_inputs, layer_outputs};
  // ONNX Runtime's sums of larger signed weights saturate on some processors.
  check_as_bytes(
      integer_weights("w", DType::int8, shape, -63, 63) + ", int8 wz = {0}, float ws = {0.001}",
      nodes);
  check_as_bytes(
      integer_weights("w", DType::uint8, shape, 0, 255) + ", uint8 wz = {100}, float ws = {0.0002}",
      nodes);
}

TEST_CASE("Statically quantised layers multiply bytes, with a scale for each output too",
          "[java]") {
  const std::string constants =
      integer_weights("w", DType::int8, {layer_inputs, layer_outputs}, -63, 63) +
      ", float s = {0.0171}, int8 z = {-7}, ";
  const std::string nodes =
      "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) "
      "m = DequantizeLinear <axis = 1> (w, ws) h = MatMul(d, m)";
  check_as_bytes(constants + "float ws = {0.0013}", nodes);
  std::vector<double> scales(layer_outputs);
  std::ranges::generate(scales, [scale = 0.0005]() mutable { return scale *= 1.003; });
  check_as_bytes(
      fmt::format("{}float[{}] ws = {{{}}}", constants, layer_outputs, fmt::join(scales, ",")),
      nodes);
}

}  // namespace onnx2expr::test
