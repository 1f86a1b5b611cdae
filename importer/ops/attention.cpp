#include "importer/ops/attention.h"

#include <cmath>
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

enum AttentionInput : std::uint8_t { mask_input = 3, past_keys, past_values, key_counts };

Value for_each_head(const Value& x, std::int64_t heads) {
  if (x.dim(1) == 0 || heads % x.dim(1) != 0)
    throw invalid("{} heads of queries cannot share {} of keys", heads, x.dim(1));
  return repeat_each(x, 1, heads / x.dim(1));
}

/// What the mask, the order and the counts of keys add to the scores: minus infinity forbids.
std::optional<Value> attention_bias(const Node& n, const Value& scores) {
  std::optional<Value> bias;
  const auto allow_only = [&](const Value& allowed) {
    bias = where(allowed, bias.value_or(scores.like(0)), scores.like(-infinity));
  };
  if (const std::optional<Value> mask = n.optional_input(mask_input)) {
    if (mask->dtype() == DType::boolean)
      allow_only(*mask);
    else
      bias = cast(*mask, scores.dtype());
    const Value given = with_rank(*bias, 4);
    // Since opset 24, a short mask forbids the keys past its end.
    const bool is_short = n.opset() >= 24 && given.dim(3) < scores.dim(3);
    bias =
        is_short ? pad(given, 3, 0, scores.dim(3) - given.dim(3), scores.like(-infinity)) : given;
  }
  Value offset = n.builder().scalar(
      Scalar::integer(n.has_input(past_keys) ? n.input(past_keys).dim(2) : 0), DType::int64);
  if (n.has_input(key_counts)) {
    const Value counts = along(n.input(key_counts), 0, 4);
    allow_only(compare(Builtin::less, positions_along(scores, 3), counts));
    if (!n.has_input(past_keys))
      offset = counts - scores.builder().open_sizes().fixed(scores.dim(2));
  }
  if (n.flag("is_causal")) allow_only(is_causal(scores, offset));
  return bias;
}

Values attention(Node& n) {
  const auto heads = [&](std::size_t index, std::string_view count) {
    const Value own = split_heads(n.input(index), n.integer(count, 0));
    return index > 0 && n.has_input(mask_input + index)
               ? concat({n.input(mask_input + index), own}, 2)
               : own;
  };
  const Value keys = heads(1, "kv_num_heads");
  const Value values = heads(2, "kv_num_heads");
  const Value scores =
      attention_scores(heads(0, "q_num_heads"), keys,
                       n.has("scale") ? std::optional(n.real("scale")) : std::nullopt);
  const double cap = n.real("softcap", 0);
  const Value capped = cap > 0 ? map(scores / cap, Builtin::tanh) * cap : scores;
  const std::optional<Value> bias = attention_bias(n, scores);
  const Value biased = bias ? capped + broadcast_to(*bias, scores.shape()) : capped;
  const DType precision =
      n.has("softmax_precision") ? n.dtype("softmax_precision") : scores.dtype();
  Value weights = cast(softmax(cast(biased, precision), {3}), scores.dtype());
  if (bias) {
    // A query that may see no key, as for a user with no history, gives zeros.
    const Value allowed = compare(Builtin::not_equal, *bias, -infinity);
    const Value seen = reduce(cast(allowed, DType::float32), Aggregator::sum, {3});
    weights = where(compare(Builtin::greater, seen, 0), weights, weights.like(0));
  }
  const Value y = attend(weights, values);
  const std::int64_t stage = n.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) throw invalid("its attribute 'qk_matmul_output_mode' must be 0 to 3");
  return {n.input(0).rank() == 3 ? merge_heads(y) : y, keys, values,
          Values{scores, capped, biased, weights}[stage]};
}

}  // namespace

Value split_heads(const Value& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads < 1 || x.dim(2) % heads != 0)
    throw invalid("the shape {} does not divide into {} heads", to_string(x.shape()), heads);
  return move_axis(split_axis(x, 2, {heads, x.dim(2) / heads}), 2, 1);
}

Value merge_heads(const Value& x) {
  return reshape(move_axis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value attention_scores(const Value& queries, const Value& keys, std::optional<double> scale) {
  const double factor =
      scale.value_or(1 / std::sqrt(queries.builder().open_sizes().fixed(queries.dim(3))));
  const Value shared = move_axis(for_each_head(keys, queries.dim(1)), 2, 3);
  if (info(queries.dtype()).bits >= 32) return matmul(queries * factor, shared);
  // As ONNX defines it for halves, whose products would overflow.
  return matmul(queries * std::sqrt(factor), shared * std::sqrt(factor));
}

Value attend(const Value& weights, const Value& values) {
  return matmul(weights, cast(for_each_head(values, weights.dim(1)), weights.dtype()));
}

Value is_causal(const Value& scores, const Value& offset) {
  return compare(Builtin::less_equal, positions_along(scores, 3),
                 positions_along(scores, 2) + offset);
}

void add_attention(Registry& registry) { registry.domain("").add("Attention", 23, attention); }

}  // namespace onnx2expr::importer
