#pragma once

#include "importer/graph/context.h"

/// From a rank feature, in whatever form Vespa stores it, to an input of the model.
namespace onnx2expr::importer {

/// What the model needs.
struct Wanted {
  DType dtype;
  Shape shape;
};

/// The cells of `source`. Its dimensions, in the order of their names, are the input's axes, with
/// those of size 1 left out on both sides. A mapped dimension is the first axis: its labels 0, 1,
/// ... are the rows, and a missing one is zeros. Nothing if the sizes differ.
std::optional<Value> adapt(Builder& builder, expr::Id source, const Wanted& wanted);

/// The same for int8 cells that each hold 8 cells of the last axis, the highest bit first.
std::optional<Value> adapt_bits(Builder& builder, expr::Id source, const Wanted& wanted);

/// 1 for each label 0, 1, ... that the mapped dimension of `source` has, and 0 for the others.
std::optional<Value> adapt_presence(Builder& builder, expr::Id source, const Wanted& wanted);

/// Remarks on a feature whose dimensions would also fit the input in another order.
void note_square(Context& context, const std::string& input, const expr::Feature& feature,
                 const Wanted& wanted);
/// Whether the mapped dimension of `source` has a label that is not one of the first `rows`.
Value has_rows_beyond(Builder& builder, expr::Id source, std::int64_t rows);

/// The number of rows that the mapped dimension of `source` fills in an input of that many cells.
std::int64_t row_count(const expr::Type& source, std::int64_t cells);

}  // namespace onnx2expr::importer
