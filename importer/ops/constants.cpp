#include "importer/builder/open_sizes.h"
#include "importer/builder/placement.h"
#include "importer/graph/padding.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

Value constant(Node& n) {
  for (const char* name : {"value", "value_float", "value_floats", "value_int", "value_ints",
                           "value_string", "value_strings", "sparse_value"}) {
    if (n.has(name)) return n.tensor(name);
  }
  throw invalid("it has no value");
}

Value eye_like(Node& n) {
  const Value& x = n.input(0);
  if (x.rank() != 2) throw invalid("its input must be a matrix, not of rank {}", x.rank());
  const Value offsets = n.builder().iota(x.dim(1)) - along(n.builder().iota(x.dim(0)), 0, 2);
  return cast(compare(Builtin::equal, offsets, static_cast<double>(n.integer("k"))),
              n.has("dtype") ? n.dtype("dtype") : x.dtype());
}

Values dropout(Node& n) {
  const auto is_zero = [](const Value& x) { return x.splat() && x.splat()->number() == 0; };
  const bool training = n.has_input(2) && !is_zero(n.input(2));
  if (training && !(n.has_input(1) && is_zero(n.input(1)))) {
    throw unsupported("in training mode it drops cells at random")
        .with_hint("export the model in evaluation mode");
  }
  const Value& x = n.input(0);
  return {x, n.builder().filled(x.shape(), 1, n.opset() < 10 ? x.dtype() : DType::boolean)};
}

/// One size may depend on the data.
Item constant_of_shape(Node& n) {
  const Value cell =
      reshape(n.has("value") ? n.tensor("value") : n.builder().scalar(0, DType::float32), {});
  const Value sizes = flatten(n.input(0));
  Shape shape;
  std::vector<Length> open;
  for (std::int64_t axis = 0; !sizes.is_constant() && axis < sizes.size(); ++axis) {
    const Value size = out_of_any_row(row(sizes, 0, axis));
    const expr::Range range = n.builder().range_of(size);
    const bool is_fixed = range.low == range.high && range.magnitude() < largest_exact;
    if (!is_fixed) open.push_back({axis, size});
    shape.push_back(is_fixed ? static_cast<std::int64_t>(range.low) : 0);
  }
  if (open.size() != 1 || n.item(0).symbols || !n.builder().open_sizes().empty())
    return broadcast_to(cell, n.shape_input(0));
  const auto& [axis, count] = open[0];
  shape[axis] = n.max_length(modest_bound(count));
  return padded(broadcast_to(cell, shape), axis, count);
}

}  // namespace

void add_constants(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Constant", 1, constant);
  ops.add("ConstantOfShape", 9, constant_of_shape);
  ops.add("EyeLike", 9, eye_like);
  ops.add("Identity", 1, [](Node& n) { return n.item(0); }, Padding::handled);
  ops.cellwise("Dropout", 1, dropout);
}

}  // namespace onnx2expr::importer
