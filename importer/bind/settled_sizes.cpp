#include "importer/bind/settled_sizes.h"

#include <algorithm>
#include <ranges>

#include "expr/base/text.h"
#include "importer/bind/bound_expression.h"

namespace onnx2expr::importer {
namespace {

/// A batch stays 1 whatever is bound, since each document is scored alone.
bool may_be_batch(const model::GraphDef& graph, const Extent& first) {
  const auto is_batched = [](const model::InputDef& output) {
    return !output.shape || (!output.shape->empty() && !output.shape->front().size);
  };
  return first.symbol.empty() ||
         expr::lower_case(first.symbol).find("batch") != std::string::npos ||
         std::ranges::any_of(graph.declared_outputs, is_batched);
}

/// A feature of which nothing is known counts as a number.
expr::Type type_of(const expr::InputSource& source, const Host& host) {
  expr::Graph graph;
  Remarks unheard;  // Lowering makes the same remarks, and reports any error in its place.
  const auto read = [&](const expr::Feature& natural) {
    const ResolvedFeature resolved = host.resolve(natural, std::nullopt, unheard);
    const expr::Feature& feature = resolved.feature;
    return Bound{{graph, graph.reference(feature.name, feature.type, feature.dependencies)},
                 resolved};
  };
  try {
    return source.is_feature() ? read({source.ref, {}}).term.type()
                               : lower_expression(graph, source.text, host, read).type();
  } catch (const Error&) {
    return {};
  }
}

/// The size for each axis of `shape`, with nothing for one that takes a mapped dimension.
std::optional<Extents> sizes_from(const Extents& shape, const expr::Type& type, bool is_unpacked) {
  Extents given;
  for (const expr::Dimension& dimension : type.dimensions())
    given.push_back(dimension.size == expr::Dimension::mapped ? Extent() : Extent(dimension.size));
  if (given.empty() || std::ranges::any_of(given | std::views::drop(1), &Extent::is_open))
    return std::nullopt;
  if (is_unpacked && given.back().size) *given.back().size *= 8;
  // Axes of size 1 do not count on either side.
  const auto is_one = [](const Extent& extent) { return extent.size == 1; };
  if (given.size() != shape.size()) std::erase_if(given, is_one);
  Extents sizes = shape;
  const bool skips_ones = given.size() != shape.size();
  auto next = given.begin();
  for (Extent& extent : sizes) {
    if (skips_ones && is_one(extent)) continue;
    if (next == given.end() || (extent.size && next->size && extent.size != next->size))
      return std::nullopt;
    extent = *next++;
  }
  return next == given.end() ? std::optional(sizes) : std::nullopt;
}

std::optional<Extents> sizes_from_row(Extents shape, std::int64_t cells) {
  if (std::ranges::count_if(shape, &Extent::is_open) != 1) return std::nullopt;
  for (const Extent& extent : shape) {
    if (extent.size == 0 || cells % extent.size.value_or(1) != 0) return std::nullopt;
    cells /= extent.size.value_or(1);
  }
  *std::ranges::find_if(shape, &Extent::is_open) = cells;
  return shape;
}

}  // namespace

void settle_sizes(const model::GraphDef& graph, const model::InputDef& input,
                  const Binding& binding, const Host& host, InputSizes& sizes) {
  const PartialShape known = sizes.partial_shape(input);
  if (!known) return;
  std::vector<Extents> readings = {*known};
  if (sizes.has_default_batch(input) && !may_be_batch(graph, input.shape->front()))
    readings.emplace_back(*known).front() = Extent();
  for (const Extents& shape : readings) {
    if (std::ranges::count_if(shape, &Extent::is_open) == 0) continue;
    std::optional<Extents> settled;
    if (binding.form == Binding::Form::row)
      settled = sizes_from_row(shape, std::ssize(binding.sources));
    if (binding.form == Binding::Form::cells || binding.form == Binding::Form::unpacked)
      settled = sizes_from(shape, type_of(binding.sources[0], host),
                           binding.form == Binding::Form::unpacked);
    if (!settled) continue;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!shape[axis].size && (*settled)[axis].size)
        sizes.settle(input, axis, *(*settled)[axis].size);
    }
    return;
  }
}

}  // namespace onnx2expr::importer
