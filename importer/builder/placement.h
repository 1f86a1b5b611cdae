#pragma once

#include <span>

#include "importer/builder/builder.h"

/// From values, which have axes, to IR nodes, which have named dimensions.
///
/// Vespa stores dimensions in the order of their names, and a rename that keeps this order is free.
/// So each operation chooses names by itself, keeping those of its largest operand where it can.
namespace onnx2expr::importer {

/// The axes that vary, from the outermost in storage to the innermost.
Axes storage_order(const Value& value);

/// A name for each of the axes in `order`, such that the names sort in that order, and "" for the
/// other axes. The operands have one rank.
expr::Names name_axes(std::span<const Value> operands, const Axes& order);

/// Names for the axes on which some operand varies, and for `also`, in an order that avoids
/// copying the largest operand.
expr::Names name_varying_axes(std::span<const Value> operands, const Axes& also = {});

/// A node with the dimension `names[i]` for each axis on which the value varies.
expr::Id place(const Value& value, const expr::Names& names);

/// A node with a dimension for each name that is not empty, even where the value does not vary.
expr::Id place_fully(const Value& value, const expr::Names& names);

/// A single cell of a row that was put together from scalars, as that scalar. Any other value as it
/// is.
Value out_of_row(const Value& x);
/// The same for integers too, which then lose any bounds that are known only of the row.
Value out_of_any_row(const Value& x);

/// The same value in row-major storage of its own.
Value materialize(const Value& value);

/// `d0`, `d1`, ..., as Vespa's onnx() feature names the axes of inputs and outputs.
expr::Names interface_names(std::int64_t rank);
expr::Type interface_type(DType dtype, const Shape& shape);

}  // namespace onnx2expr::importer
