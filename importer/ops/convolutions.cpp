#include <algorithm>

#include "importer/ops/choice.h"
#include "importer/ops/common.h"
#include "importer/ops/sliding_window.h"

namespace onnx2expr::importer {
namespace {

std::int64_t group_count(const Node& n, std::int64_t channels) {
  const std::int64_t groups = n.integer("group", 1);
  if (groups < 1 || channels % groups != 0) {
    throw invalid("{} channels do not divide into {} groups", channels, groups);
  }
  return groups;
}

/// `weights` is [groups, outputs of a group, inputs of a group, kernel...].
Value correlate(const Value& x, const Value& weights, const SlidingWindow& window) {
  const std::int64_t groups = weights.dim(0);
  if (x.dim(1) != groups * weights.dim(2)) {
    throw invalid("its weights take {} channels, but its input has {}", groups * weights.dim(2),
                  x.dim(1));
  }
  const Value patches = split_axis(window.patches(x, x.like(0)), 1, {groups, 1, weights.dim(2)});
  const Axes summed = axes_between(3, weights.rank() + 1);
  const Axes output_axes = axes_between(weights.rank() + 1, patches.rank());
  const Value sums = contract(unsqueeze(weights, concatenated({0}, output_axes)), patches, summed);
  return reshape(sums, concatenated({x.dim(0), groups * weights.dim(1)},
                                    project(patches.shape(), output_axes)));
}

Value plus_channel_bias(const Node& n, const Value& y) {
  return n.has_input(2) ? y + broadcast_to(along(n.input(2), 1, y.rank()), y.shape()) : y;
}

/// `x` with `gap` zeros between neighbours along an axis.
Value spread(const Value& x, std::int64_t axis, std::int64_t gap) {
  Shape shape = x.shape();
  shape[axis] *= gap + 1;
  const Value spaced = reshape(pad(unsqueeze(x, {axis + 1}), axis + 1, 0, gap, x.like(0)), shape);
  return slice(spaced, axis, 0, shape[axis] - gap);
}

/// A transposed convolution is a plain one, of the flipped kernel over the input spread apart.
Value conv_transpose(Node& n) {
  Value x = n.input(0);
  Value weights = n.input(1);
  std::vector<SlidingWindow::Slide> slides = SlidingWindow::read(n, spatial_sizes(weights.shape()));
  const Shape sizes = spatial_sizes(x.shape());
  const Ints& extra = n.ints("output_padding");
  const Ints& wanted = n.ints("output_shape");
  if (sizes.size() != slides.size() || (!extra.empty() && extra.size() != sizes.size()) ||
      (!wanted.empty() && wanted.size() < sizes.size())) {
    throw invalid("its attributes and weights do not fit the shape {}", to_string(x.shape()));
  }
  n.builder().admit(extra);
  n.builder().admit(wanted);
  const auto mode = choice<AutoPad>(n, "auto_pad", Case::upper);
  for (std::int64_t i = 0; i < std::ssize(sizes); ++i) {
    SlidingWindow::Slide& slide = slides[i];
    const std::int64_t added = extra.empty() ? 0 : extra[i];
    if (added >= std::max(slide.stride, slide.dilation))
      throw invalid("its output padding must be less than its stride or its dilation");
    if (!wanted.empty() || mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      const std::int64_t full = (slide.stride * (sizes[i] - 1)) + added + slide.span();
      const std::int64_t total = full - (wanted.empty() ? sizes[i] * slide.stride
                                                        : *(wanted.end() - std::ssize(sizes) + i));
      if (total < 0 && wanted.empty()) {
        throw unsupported(
            "ONNX and ONNX Runtime disagree on auto_pad where a stride is longer than the kernel")
            .with_hint("export it with pads and output_padding");
      }
      if (total <= -slide.stride)
        throw invalid("its output shape {} is too large for its input", to_string(wanted));
      slide.before = total < 0 ? 0 : mode == AutoPad::same_upper ? total / 2 : total - (total / 2);
      slide.after = total - slide.before;
    }
    const std::int64_t before = slide.span() - 1 - slide.before;
    const std::int64_t after = slide.span() - 1 - slide.after + added;
    x = pad(spread(x, 2 + i, slide.stride - 1), 2 + i, before, after, x.like(0));
    weights = flip(weights, 2 + i);
    slide = {slide.kernel, 1, slide.dilation, 0, 0};
  }
  const std::int64_t groups = group_count(n, weights.dim(0));
  const Value grouped = move_axis(split_axis(weights, 0, {groups, weights.dim(0) / groups}), 2, 1);
  return plus_channel_bias(n, correlate(x, grouped, SlidingWindow(slides, x.shape())));
}

Value fused_conv(Node& n) {
  Value y = plus_channel_bias(n, convolve(n, n.input(0), n.input(1)));
  if (n.has_input(3)) y = y + n.input(3);
  if (!n.has("activation")) return y;
  const auto parameter = [&](std::size_t index) {
    const std::vector<float>& all = n.reals("activation_params");
    return index < all.size() ? std::optional<double>(all[index]) : std::nullopt;
  };
  if (n.text("activation") == "Clip")
    return clamp(y, parameter(0).value_or(-infinity), parameter(1).value_or(infinity));
  return activation(y, n.text("activation"), parameter(0), parameter(1));
}

Value col2im(Node& n) {
  const Value& columns = n.input(0);
  const Shape image = n.constant_input(1).integers();
  const Shape block = n.constant_input(2).integers();
  const std::int64_t cells = cell_count(image);
  // Patches of an image of offsets say where each cell of the columns belongs.
  const Value offsets = reshape(n.builder().iota(cells), concatenated({1, 1}, image));
  const Value targets = flatten(SlidingWindow(n, offsets.shape(), block)
                                    .patches(offsets, offsets.like(Scalar::integer(cells))));
  const std::int64_t channels = columns.dim(1) / cell_count(block);
  const std::int64_t images = columns.dim(0) * channels;
  const Value updates = transpose(reshape(columns, {images, targets.size()}), {1, 0});
  const Value zeros = broadcast_to(columns.like(0), {cells + 1, images});
  const Value sums = slice(scatter_rows(zeros, targets, updates, Aggregator::sum), 0, 0, cells);
  return reshape(transpose(sums, {1, 0}), concatenated({columns.dim(0), channels}, image));
}

}  // namespace

Value convolve(const Node& n, const Value& x, const Value& weights) {
  const SlidingWindow window(n, x.shape(), spatial_sizes(weights.shape()));
  const std::int64_t groups = group_count(n, weights.dim(0));
  return correlate(x, split_axis(weights, 0, {groups, weights.dim(0) / groups}), window);
}

void add_convolutions(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Conv", 1,
          [](Node& n) { return plus_channel_bias(n, convolve(n, n.input(0), n.input(1))); });
  ops.add("ConvTranspose", 1, conv_transpose);
  ops.add("Col2Im", 18, col2im);
  ops.expand("CausalConvWithState", 27);
  registry.domain(microsoft_domain).add("FusedConv", 1, fused_conv);
}

}  // namespace onnx2expr::importer
