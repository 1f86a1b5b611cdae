#include "importer/builder/placement.h"
#include "importer/graph/padding.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

Value scaled(const Value& x, double factor) {
  if (factor == 1) return x;
  return is_float(x.dtype()) ? x * factor : cast(cast(x, DType::float64) * factor, x.dtype());
}

/// Either the summed axis is padded in both operands, or one other axis is.
Item padded_matmul(const Item& a, const Item& b) {
  const Value& x = a.tensor();
  const Value& y = b.tensor();
  const bool sums_left = a.length && a.length->axis == x.rank() - 1;
  const bool sums_right = b.length && b.length->axis == std::max<std::int64_t>(y.rank() - 2, 0);
  if (sums_left && sums_right && place(a.length->count, {}) == place(b.length->count, {}))
    return matmul(fill_padding(x, a.length, 0), fill_padding(y, b.length, 0));
  if (sums_left || sums_right || (a.length && b.length)) throw cannot_take_padding();
  const Value product = matmul(x, y);
  std::optional<Length> length = a.length ? a.length : b.length;
  if (!length) return product;
  const bool are_columns = b.length && length->axis == y.rank() - 1;
  // A vector as the other operand takes an axis away.
  const std::int64_t lost = (a.length ? y : x).rank() == 1 && !are_columns ? 1 : 0;
  length->axis += product.rank() + lost - (a.length ? x : y).rank();
  return {product, length};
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
  ops.add(
      "MatMul", 1, [](Node& n) { return padded_matmul(n.item(0), n.item(1)); }, Padding::handled);
  ops.add(
      "Gemm", 1,
      [](Node& n) {
        const std::optional<Length>& rows = n.item(0).length;
        if (n.item(1).length || n.item(2).length || (rows && (rows->axis != 0 || n.flag("transA"))))
          throw cannot_take_padding();
        return Item(gemm(n), rows);
      },
      Padding::handled);
  ops.expand("LinearAttention", 27);

  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.add("FusedGemm", 1, fused_gemm);
  microsoft.add("FusedMatMul", 1, fused_matmul);
  microsoft.add("TransposeMatMul", 1, fused_matmul);
  microsoft.add("CDist", 1, [](Node& n) {
    const Value squares = square(unsqueeze(n.input(0), {1}) - n.input(1));
    const Value sums = squeeze(reduce(squares, Aggregator::sum, {2}), {2});
    return n.choice("metric", {"sqeuclidean", "euclidean"}) == 0 ? sums : map(sums, Builtin::sqrt);
  });
}

}  // namespace onnx2expr::importer
