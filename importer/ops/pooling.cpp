#include "importer/ops/common.h"
#include "importer/ops/sliding_window.h"

namespace onnx2expr::importer {
namespace {

SlidingWindow window_of(const Node& n) { return {n, n.input(0).shape(), n.ints("kernel_shape")}; }

Value pool(const SlidingWindow& window, const Value& patches, Aggregator aggregator) {
  return squeeze(reduce(patches, aggregator, window.kernel_axes()), window.kernel_axes());
}

/// The offset of each cell of `x`, with the spatial axes in row-major or column-major order.
Value cell_offsets(const Value& x, bool column_major) {
  Axes order = axes_between(0, x.rank());
  if (column_major) std::reverse(order.begin() + 2, order.end());
  return transpose(reshape(x.builder().iota(x.size()), project(x.shape(), order)), order);
}

Values max_pool(Node& n) {
  const Value& x = n.input(0);
  const SlidingWindow window = window_of(n);
  const Value patches = window.patches(x, x.like(identity(Aggregator::max, x.dtype())));
  const Value largest = pool(window, patches, Aggregator::max);
  if (!n.has_output(1)) return {largest};

  const Value offsets = cell_offsets(x, n.flag("storage_order"));
  Shape shape = largest.shape();
  shape.insert(shape.begin() + 2, cell_count(n.ints("kernel_shape")));
  const Value candidates = reshape(window.patches(offsets, offsets.like(-1)), shape);
  // The padding ties with the lowest value, and must not win.
  const Value is_largest =
      compare(Builtin::equal, reshape(patches, shape), unsqueeze(largest, {2}));
  const Value is_winner = is_largest * compare(Builtin::greater_equal, candidates, 0);
  const Value first = arg_extreme(is_winner, Aggregator::max, 2);
  return {largest, squeeze(take_elements(candidates, 2, first), {2})};
}

/// The p-norm, where `sum` adds up the powers.
template <typename Sum>
Value lp_norm(const Node& n, Sum sum) {
  const double p = n.opset() == 1 ? n.real("p") : static_cast<double>(n.integer("p"));
  const Value powers = map(n.input(0), [&](const Scalar& a) { return pow(fabs(a), p); });
  return map(sum(powers), [&](const Scalar& a) { return pow(a, 1 / p); });
}

Value global_pool(const Value& x, Aggregator aggregator) {
  return reduce(x, aggregator, axes_between(2, x.rank()));
}

Value max_unpool(Node& n) {
  const Value& x = n.input(0);
  const std::vector<SlidingWindow::Slide> slides = SlidingWindow::read(n, n.ints("kernel_shape"));
  if (slides.size() != spatial_sizes(x.shape()).size())
    throw invalid("its kernel is of the wrong rank");
  Shape shape = x.shape();
  for (std::size_t i = 0; i < slides.size(); ++i) {
    const SlidingWindow::Slide& slide = slides[i];
    shape[2 + i] = ((shape[2 + i] - 1) * slide.stride) + slide.kernel - slide.before - slide.after;
  }
  if (n.has_input(2) && n.constant_input(2).integers() != shape) {
    throw unsupported("ONNX and ONNX Runtime disagree on what a larger output shape means");
  }
  const Value zeros = broadcast_to(x.like(0), {cell_count(shape), 1});
  const Value offsets = reshape(n.input_up_to(1, cell_count(shape) - 1), {x.size()});
  return reshape(scatter_rows(zeros, offsets, to_matrix(x, x.rank()), std::nullopt), shape);
}

}  // namespace

Value average_pool(const Node& n, const Value& x) {
  const SlidingWindow window(n, x.shape(), n.ints("kernel_shape"));
  const Value ones = broadcast_to(x.like(1), concatenated({1, 1}, spatial_sizes(x.shape())));
  const Value counted =
      window.patches(ones, x.like(n.flag("count_include_pad") ? 1 : 0), x.like(0));
  return pool(window, window.patches(x, x.like(0)), Aggregator::sum) /
         pool(window, counted, Aggregator::sum);
}

void add_pooling(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("MaxPool", 1, max_pool);
  ops.add("AveragePool", 1, [](Node& n) { return average_pool(n, n.input(0)); });
  ops.add("LpPool", 1, [](Node& n) {
    const SlidingWindow window = window_of(n);
    return lp_norm(n, [&](const Value& x) {
      return pool(window, window.patches(x, x.like(0)), Aggregator::sum);
    });
  });
  ops.add("GlobalMaxPool", 1, [](Node& n) { return global_pool(n.input(0), Aggregator::max); });
  ops.add("GlobalAveragePool", 1, [](Node& n) { return global_pool(n.input(0), Aggregator::avg); });
  ops.add("GlobalLpPool", 1, [](Node& n) {
    return lp_norm(n, [](const Value& x) { return global_pool(x, Aggregator::sum); });
  });
  ops.add("MaxUnpool", 9, max_unpool);
  registry.domain(microsoft_domain).add("NhwcMaxPool", 1, [](Node& n) {
    const Value x = move_axis(n.input(0), -1, 1);
    const SlidingWindow window(n, x.shape(), n.ints("kernel_shape"));
    return move_axis(pool(window, window.patches(x, x.like(lowest(x.dtype()))), Aggregator::max), 1,
                     -1);
  });
}

}  // namespace onnx2expr::importer
