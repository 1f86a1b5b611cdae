#pragma once

#include "importer/ops/operators.h"

namespace onnx2expr::importer {

enum class AutoPad : std::uint8_t { notset, valid, same_upper, same_lower };

/// How a kernel moves over the spatial axes of a tensor of shape [batch, channels, spatial...].
class SlidingWindow {
 public:
  /// The geometry of one spatial axis.
  struct Slide {
    std::int64_t kernel;
    std::int64_t stride;
    std::int64_t dilation;
    std::int64_t before;
    std::int64_t after;

    std::int64_t span() const { return ((kernel - 1) * dilation) + 1; }
  };

  /// Reads `strides`, `dilations` and `pads`, and checks them.
  static std::vector<Slide> read(const Node& n, const Shape& kernel);

  /// Also applies `auto_pad` and `ceil_mode` to an input of that shape.
  SlidingWindow(const Node& n, const Shape& input, const Shape& kernel);
  SlidingWindow(std::vector<Slide> slides, const Shape& input, bool round_up = false);

  /// [batch, channels, kernel..., output...]. The padding is `fill`, and what a last window that
  /// was rounded up reads beyond the padding is `overhang`.
  Value patches(const Value& x, const Value& fill, const Value& overhang) const;
  Value patches(const Value& x, const Value& fill) const { return patches(x, fill, fill); }

  /// The kernel's axes in the patches.
  Axes kernel_axes() const { return axes_between(2, 2 + std::ssize(slides_)); }

 private:
  std::vector<Slide> slides_;
  Shape counts_;
};

/// The sizes after the batch and channel axes. Throws Error if there are none.
Shape spatial_sizes(const Shape& shape);

/// The convolution of `x` with `weights` under the node's attributes, with no bias.
Value convolve(const Node& n, const Value& x, const Value& weights);

Value average_pool(const Node& n, const Value& x);

}  // namespace onnx2expr::importer
