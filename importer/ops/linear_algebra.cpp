#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

Value scaled(const Value& x, double factor) {
  if (factor == 1) return x;
  return is_float(x.dtype()) ? x * factor : cast(cast(x, DType::float64) * factor, x.dtype());
}

Value gemm(Node& n) {
  const Value a = matrix_operand(n, n.input(0), "transA");
  const Value b = matrix_operand(n, n.input(1), "transB");
  Value product = scaled(matmul(a, b), n.real("alpha", 1));
  // As in BLAS, C is not read when beta is 0.
  if (!n.has_input(2) || n.real("beta", 1) == 0) return product;
  return product + broadcast_to(scaled(n.input(2), n.real("beta", 1)), product.shape());
}

Value fused_gemm(Node& n) {
  const auto parameter = [&](std::string_view name) {
    return n.has(name) ? std::optional(n.real(name)) : std::nullopt;
  };
  if (!n.has("activation")) return gemm(n);
  return activation(gemm(n), n.text("activation"), parameter("activation_alpha"),
                    parameter("activation_beta"));
}

Value fused_matmul(Node& n) {
  const auto operand = [&](std::size_t index, std::string_view batch_flag, std::string_view flag) {
    Value x = n.input(index);
    if (n.flag(batch_flag)) x = move_axis(x, 0, -2);
    return n.flag(flag) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  return scaled(matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")),
                n.real("alpha", 1));
}

}  // namespace

Value matrix_operand(const Node& n, const Value& x, std::string_view transpose_flag) {
  if (x.rank() != 2) throw invalid("it needs a matrix, not the shape {}", to_string(x.shape()));
  return n.flag(transpose_flag) ? transpose(x, {1, 0}) : x;
}

void add_linear_algebra(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("MatMul", 1, [](Node& n) { return matmul(n.input(0), n.input(1)); });
  ops.add("Gemm", 1, gemm);
  ops.expand("Attention", 23);
  ops.expand("LinearAttention", 27);

  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.add("FusedGemm", 1, fused_gemm);
  microsoft.add("FusedMatMul", 1, fused_matmul);
}

}  // namespace onnx2expr::importer
