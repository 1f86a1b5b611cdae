#include "importer/ops/attention.h"
#include "importer/ops/common.h"
#include "importer/ops/operators.h"
#include "importer/ops/quantized.h"

namespace onnx2expr::importer {
namespace {

// What ONNX Runtime's transformer optimiser makes of a layer.

struct Masks {
  std::optional<Value> keys;
  std::optional<Value> bias;
};

/// Which keys count. The mask holds their number, or their end and their start, or a flag for each.
Value attended_keys(const Value& mask, const Value& scores) {
  const std::int64_t batch = scores.dim(0);
  if (mask.rank() == 2 || mask.rank() == 3) {
    return compare(Builtin::greater, unsqueeze(mask, mask.rank() == 2 ? Axes{1, 2} : Axes{1}), 0);
  }
  if (mask.rank() != 1 || (mask.size() != batch && mask.size() != 2 * batch))
    throw unsupported("ONNX Runtime reads a mask of shape {} only on a GPU",
                      to_string(mask.shape()));
  const auto bound = [&](Builtin side, std::int64_t first) {
    return compare(side, positions_along(scores, 3), along(slice(mask, 0, first, batch), 0, 4));
  };
  const Value before_end = bound(Builtin::less, 0);
  return mask.size() == batch ? before_end : before_end * bound(Builtin::greater_equal, batch);
}

Value fused_attention(const Node& n, const Values& heads, const Masks& masks, std::int64_t past) {
  if (n.flag("do_rotary") || n.flag("past_present_share_buffer"))
    throw unsupported("do_rotary and past_present_share_buffer serve models that generate text");
  const double scale = n.real("scale", 0);
  Value scores =
      attention_scores(heads[0], heads[1], scale == 0 ? std::nullopt : std::optional(scale));
  if (masks.bias) scores = scores + broadcast_to(*masks.bias, scores.shape());
  // A mask of one column stands for none.
  if (masks.keys && (masks.keys->rank() != 2 || masks.keys->dim(1) != 1)) {
    const Value penalty = scores.like(n.real("mask_filter_value", -10000));
    scores =
        scores + broadcast_to(where(attended_keys(*masks.keys, scores), scores.like(0), penalty),
                              scores.shape());
  }
  if (n.flag("unidirectional") && scores.dim(2) > 1) {
    const Value offset = n.builder().scalar(Scalar::integer(past), DType::int64);
    scores = where(is_causal(scores, offset), scores, scores.like(-infinity));
  }
  return merge_heads(attend(softmax(scores, {3}), heads[2]));
}

/// `projected` has the queries, the keys and the values side by side, and `past` the last two
/// stacked.
Values self_attention(const Node& n, const Value& projected, const Masks& masks,
                      const std::optional<Value>& past) {
  const Ints sizes =
      n.has("qkv_hidden_sizes") ? n.ints("qkv_hidden_sizes") : Ints(3, projected.dim(-1) / 3);
  if (sizes.size() != 3) throw invalid("its attribute 'qkv_hidden_sizes' must have three sizes");
  Values heads = split(projected, -1, sizes);
  for (Value& each : heads) each = split_heads(each, n.integer("num_heads"));
  for (int i = 1; past && i < 3; ++i) heads[i] = concat({row(*past, 0, i - 1), heads[i]}, 2);
  Values results = {fused_attention(n, heads, masks, past ? past->dim(3) : 0)};
  if (n.has_output(1)) results.push_back(stack({heads[1], heads[2]}, 0));
  return results;
}

Values multi_head_attention(Node& n) {
  if (!n.has_input(2) || n.has_input(8) || n.has_input(9))
    throw unsupported("ONNX Runtime reads packed operands and shared caches only on a GPU");
  const std::int64_t count = n.integer("num_heads");
  Values heads;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    Value x = n.input(i);
    // Keys and values that come in heads have had their bias.
    if (n.has_input(3) && x.rank() == 3) x = x + slice(n.input(3), 0, first, x.dim(2));
    heads.push_back(split_heads(x, count));
    first += count * heads.back().dim(3);
    if (i > 0 && n.has_input(5 + i)) heads.back() = concat({n.input(5 + i), heads.back()}, 2);
  }
  const std::int64_t past = n.has_input(6) ? n.input(6).dim(2) : 0;
  return {fused_attention(n, heads, {n.optional_input(4), n.optional_input(5)}, past), heads[1],
          heads[2]};
}

Value rotary_embedding(Node& n) {
  const Value& given = n.input(0);
  const std::int64_t half = n.integer("rotary_embedding_dim", 0) > 0
                                ? n.integer("rotary_embedding_dim") / 2
                                : n.input(2).dim(1);
  const std::int64_t count = n.integer("num_heads", 0);
  const Value x =
      split_heads(given, count > 0 ? count : given.dim(-1) / std::max<std::int64_t>(2 * half, 1));
  const bool is_first_only = n.input(1).rank() < 2;
  Value positions = n.input_up_to(1, n.input(2).dim(0) - (is_first_only ? x.dim(2) : 1));
  // A single number is the position of the first step.
  if (is_first_only) positions = with_rank(n.builder().iota(x.dim(2)) + positions, 2);
  const auto at_positions = [&](std::size_t index) {
    return unsqueeze(take(slice(n.input(index), 1, 0, half), 0, positions), {1});
  };
  const std::int64_t pair_axis = n.flag("interleaved") ? 4 : 3;
  const Value pairs =
      split_axis(slice(x, 3, 0, 2 * half), 3, pair_axis == 4 ? Shape{half, 2} : Shape{2, half});
  const Value a = row(pairs, pair_axis, 0);
  const Value b = row(pairs, pair_axis, 1);
  const Value cosine = at_positions(2);
  const Value sine = at_positions(3);
  const Value turned = stack({(a * cosine) - (b * sine), (a * sine) + (b * cosine)}, pair_axis);
  const Value y = concat({reshape(turned, {x.dim(0), x.dim(1), x.dim(2), 2 * half}),
                          slice(x, 3, 2 * half, x.dim(3) - (2 * half))},
                         3);
  return given.rank() == 3 ? merge_heads(y) : y;
}

/// `weights` gives the table, the scale or the bias that is the input of that number.
Values embed(Node& n, const std::function<Value(std::size_t)>& weights, bool has_positions) {
  const auto rows = [&](std::size_t table, std::size_t ids) {
    const Value all = weights(table);
    return take(all, 0, n.input_up_to(ids, all.dim(0) - 1));
  };
  const Value words = rows(2, 0);
  if (!has_positions && n.input(3).dim(0) < words.dim(1))
    throw invalid("it has {} positions for {} tokens", n.input(3).dim(0), words.dim(1));
  Value sum = words + (has_positions ? rows(3, 8) : slice(weights(3), 0, 0, words.dim(1)));
  if (n.has_input(1) && n.has_input(4)) sum = sum + rows(4, 1);
  const Value normalized = standardize(sum, {-1}, n.real("epsilon", 1e-12F)).value;
  const Value mask =
      n.optional_input(7).value_or(n.builder().filled(n.input(0).shape(), 0, DType::int32));
  const Value lengths =
      reduce(cast(compare(Builtin::equal, mask, 1), DType::int32), Aggregator::sum, {1});
  return {(normalized * weights(5)) + weights(6), flatten(lengths), sum};
}

}  // namespace

void add_transformer_fusions(Registry& registry) {
  Registry::Domain ops = registry.domain(microsoft_domain);
  ops.add("Attention", 1, [](Node& n) {
    const Value projected = matmul(n.input(0), n.input(1));
    return self_attention(n, n.has_input(2) ? projected + n.input(2) : projected,
                          {n.optional_input(3), n.optional_input(5)}, n.optional_input(4));
  });
  ops.add("QAttention", 1, [](Node& n) {
    const auto operand = [&](std::size_t i) {
      return Quantized{n.input(i), n.input(3 + i),
                       n.optional_input(6 + i).value_or(n.input(i).like(0))};
    };
    return self_attention(n, matmul(operand(0), operand(1)) + n.input(2), {n.optional_input(5), {}},
                          n.optional_input(8));
  });
  ops.add("MultiHeadAttention", 1, multi_head_attention);
  ops.add("RotaryEmbedding", 1, rotary_embedding);
  ops.add("EmbedLayerNormalization", 1, [](Node& n) {
    return embed(n, [&](std::size_t index) { return n.input(index); }, n.has_input(8));
  });
  ops.add("QEmbedLayerNormalization", 1, [](Node& n) {
    const auto real = [&](std::size_t index) {
      return Quantized{n.input(index), n.input(index + 6), n.input(index + 11)}.real();
    };
    return embed(n, real, false);
  });
}

}  // namespace onnx2expr::importer
