#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expr/base/limits.h"
#include "importer/data/dtype.h"

/// The shape arithmetic that all operators share. It works alike on known sizes and on the partly
/// known shapes that a model declares. Each function throws Error where shapes do not fit.
namespace onnx2expr::importer {

/// The most axes that a tensor may have.
inline constexpr std::size_t max_rank = 64;

/// A size as a model declares it: a number, a symbol, or neither.
struct Extent {
  Extent() = default;
  Extent(std::int64_t known) : size(known) {}  // NOLINT(*-explicit-*): a size is an extent
  explicit Extent(std::string name) : symbol(std::move(name)) {}

  std::optional<std::int64_t> size;
  std::string symbol;

  bool is_open() const { return !size; }
  bool operator==(const Extent&) const = default;
};

using Extents = std::vector<Extent>;
/// Nothing when even the rank is unknown.
using PartialShape = std::optional<Extents>;

/// An axis in `[-rank, rank)`, counted from the front.
std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank);
/// Keeps the order, and rejects an axis that is named twice.
Axes normalize_axes(Axes axes, std::int64_t rank);
/// `first`, `first + 1`, ..., up to but not including `last`.
Axes axes_between(std::int64_t first, std::int64_t last);
/// The axes that are not in `axes`, in ascending order.
Axes other_axes(const Axes& axes, std::int64_t rank);
Ints concatenated(Ints first, const Ints& second);
Shape without_ones(Shape shape);

/// The sizes at `axes`, in that order.
template <typename Size>
std::vector<Size> project(const std::vector<Size>& shape, const Axes& axes);
/// Without `axes`, or with 1 in their place.
template <typename Size>
std::vector<Size> remove_axes(const std::vector<Size>& shape, const Axes& axes, bool keep_as_one);
/// With a 1 at each of `axes`, which count in the result.
template <typename Size>
std::vector<Size> insert_axes(const std::vector<Size>& shape, const Axes& axes);
/// The shape that both stretch to, by numpy's rules.
template <typename Size>
std::vector<Size> broadcast(const std::vector<Size>& left, const std::vector<Size>& right);

PartialShape project(const PartialShape& shape, const Axes& axes);
PartialShape remove_axes(const PartialShape& shape, const Axes& axes, bool keep_as_one);
PartialShape insert_axes(const PartialShape& shape, const Axes& axes);
PartialShape broadcast(const PartialShape& left, const PartialShape& right);

/// Rejects negative sizes, and a product that overflows.
std::int64_t cell_count(const Shape& shape);

/// Throws Error for a shape that is invalid or past the limit.
void check_size(const Shape& shape, const Limits& limits);

std::string to_string(const Shape& shape);
std::string to_string(const Extents& shape);
std::string to_string(const PartialShape& shape);

}  // namespace onnx2expr::importer
