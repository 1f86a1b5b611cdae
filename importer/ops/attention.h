#pragma once

#include "importer/graph/node.h"

namespace onnx2expr::importer {

/// What ONNX's attention and ONNX Runtime's fusions share. Heads are [batch, head, position, cell].

/// From [batch, position, cells of all heads]. A value that has heads already stays as it is.
Value split_heads(const Value& x, std::int64_t heads);
Value merge_heads(const Value& x);

/// The scaled products of each query with each key. Several heads of queries may share one of keys.
Value attention_scores(const Value& queries, const Value& keys, std::optional<double> scale);

/// Each query's sum of the values, by its weights.
Value attend(const Value& weights, const Value& values);

/// Whether a key lies at or before a query, of which the first is at the position `offset`.
Value is_causal(const Value& scores, const Value& offset);

}  // namespace onnx2expr::importer
