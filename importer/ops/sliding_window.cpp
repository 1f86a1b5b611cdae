#include "importer/ops/sliding_window.h"

#include "importer/ops/choice.h"

#include <algorithm>

namespace onnx2expr::importer {
namespace {

using Slide = SlidingWindow::Slide;

constexpr std::int64_t max_extent = 1 << 24;

std::vector<Slide> with_automatic_padding(const Node& n, const Shape& input, const Shape& kernel) {
  std::vector<Slide> slides = SlidingWindow::read(n, kernel);
  const Shape sizes = spatial_sizes(input);
  const auto mode = choice<AutoPad>(n, "auto_pad", Case::upper);
  for (std::size_t i = 0; mode != AutoPad::notset && i < std::min(slides.size(), sizes.size());
       ++i) {
    Slide& slide = slides[i];
    const std::int64_t count = (sizes[i] + slide.stride - 1) / slide.stride;
    const std::int64_t needed = ((count - 1) * slide.stride) + slide.span() - sizes[i];
    const std::int64_t total = mode == AutoPad::valid ? 0 : std::max<std::int64_t>(needed, 0);
    slide.before = mode == AutoPad::same_lower ? total - (total / 2) : total / 2;
    slide.after = total - slide.before;
  }
  return slides;
}

}  // namespace

Shape spatial_sizes(const Shape& shape) {
  if (shape.size() < 3) throw invalid("the shape {} has no spatial axis", to_string(shape));
  return {shape.begin() + 2, shape.end()};
}

std::vector<Slide> SlidingWindow::read(const Node& n, const Shape& kernel) {
  const std::size_t rank = kernel.size();
  const auto checked = [](std::string_view name, const Ints& values, std::size_t count,
                          std::int64_t least) {
    const auto is_valid = [&](std::int64_t value) { return value >= least && value <= max_extent; };
    if (values.size() != count || !std::ranges::all_of(values, is_valid)) {
      throw invalid("its {} {} must be {} numbers from {} to {}", name, to_string(values), count,
                    least, max_extent);
    }
    return values;
  };
  const auto list = [&](std::string_view name, std::size_t count, std::int64_t least) {
    return checked(name, n.ints(name).empty() ? Ints(count, least) : n.ints(name), count, least);
  };
  checked("kernel", kernel, rank, 1);
  const Ints strides = list("strides", rank, 1);
  const Ints dilations = list("dilations", rank, 1);
  const Ints pads = list("pads", 2 * rank, 0);
  std::vector<Slide> slides;
  for (std::size_t i = 0; i < rank; ++i) {
    slides.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  }
  return slides;
}

SlidingWindow::SlidingWindow(const Node& n, const Shape& input, const Shape& kernel)
    : SlidingWindow(with_automatic_padding(n, input, kernel), input, n.flag("ceil_mode")) {}

SlidingWindow::SlidingWindow(std::vector<Slide> slides, const Shape& input, bool round_up)
    : slides_(std::move(slides)) {
  const Shape sizes = spatial_sizes(input);
  if (sizes.size() != slides_.size()) {
    throw invalid("a kernel of rank {} does not fit the shape {}", slides_.size(),
                  to_string(input));
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Slide& slide = slides_[i];
    const std::int64_t slack =
        sizes[i] + slide.before + slide.after - slide.span() + (round_up ? slide.stride - 1 : 0);
    if (slack < 0) throw invalid("its kernel is larger than the shape {}", to_string(input));
    // A window that is added by rounding up must not start in the padding at the end.
    const std::int64_t last = slack / slide.stride;
    counts_.push_back(round_up && last * slide.stride >= sizes[i] + slide.before ? last : last + 1);
  }
}

Value SlidingWindow::patches(const Value& x, const Value& fill, const Value& overhang) const {
  const std::int64_t rank = std::ssize(slides_);
  Value result = x;
  for (std::int64_t i = 0; i < rank; ++i) {
    result = pad(result, 2 + i, slides_[i].before, slides_[i].after, fill);
  }
  for (std::int64_t i = 0; i < rank; ++i) {
    const std::int64_t reach = ((counts_[i] - 1) * slides_[i].stride) + slides_[i].span();
    result = pad(result, 2 + i, 0, std::max<std::int64_t>(reach - result.dim(2 + i), 0), overhang);
  }
  // Each step moves a kernel axis in front of the spatial axes.
  for (std::int64_t i = 0; i < rank; ++i) {
    const Slide& slide = slides_[i];
    const std::int64_t axis = 2 + (2 * i);
    result = windows(result, axis, counts_[i], slide.stride, slide.kernel, slide.dilation);
    result = move_axis(result, axis + 1, 2 + i);
  }
  return result;
}

}  // namespace onnx2expr::importer
