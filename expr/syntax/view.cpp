#include "expr/syntax/view.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

double index_at(const Graph& graph, Id id, const Type& space, std::int64_t cell) {
  const Node& node = graph[id];
  const auto at = [&](Id child) { return index_at(graph, child, space, cell); };
  switch (node.op) {
    case Op::number: return node.number();
    case Op::variable: {
      const Dimension* dimension = space.find(node.names[0]);
      const std::int64_t index =
          dimension == nullptr ? 0 : cell / space.stride(dimension->name) % dimension->size;
      return static_cast<double>(index);
    }
    case Op::branch: return at(at(node.condition()) != 0 ? node.if_true() : node.if_false());
    case Op::call: return info(node.builtin()).apply(at(node.left()), at(node.right()));
    default: return 0;
  }
}

bool is_fixed_peek(Term term) {
  return term->op == Op::peek && term.type().is_scalar() && !term.operand()->open &&
         term.operand().type().is_dense() &&
         std::ranges::all_of(term->indices(), [&](Id index) { return term.at(index)->is_known; });
}

std::optional<View> view_of_generator(Term term) {
  if (!is_fixed_peek(term.body()) || term.type().cell() != term.body().operand().type().cell())
    return std::nullopt;
  View view{term.body().operand(), offset_read(term.graph(), term.node(), 0)};
  for (const auto& [name, size] : term.type().dimensions()) {
    Positions& offsets = view.axes[name] = evenly_spaced(size, 0, term.type().stride(name));
    for (std::int64_t& offset : offsets)
      offset = offset_read(term.graph(), term.node(), offset) - view.base;
  }
  // Only the axes were read. Other cells are as they suggest if this is the view's own formula.
  return view.generator() == term ? std::optional(view) : std::nullopt;
}

/// If a view reads one operand of a concatenation: that one, at its place in the whole.
std::optional<View> piece_read_by(const View& view) {
  const Term whole = view.source;
  const std::string& dimension = whole->names[0];
  const std::optional<View::Indices> indices = view.indices();
  const std::int64_t boundary = size_along(whole.left(), dimension);
  if (!indices) return std::nullopt;
  const bool is_left = indices->at(dimension).high < boundary;
  if (!is_left && indices->at(dimension).low < boundary) return std::nullopt;
  View piece = View::whole(is_left ? whole.left() : whole.right());
  if (piece.source.type().cell() != whole.type().cell()) return std::nullopt;
  if (!is_left && piece.has(dimension))
    piece.axes[dimension].insert(piece.axes[dimension].begin(), boundary, 0);
  return piece;
}

bool is_even(std::span<const std::int64_t> offsets) {
  for (std::size_t i = 2; i < offsets.size(); ++i) {
    if (offsets[i] - offsets[i - 1] != offsets[1] - offsets[0]) return false;
  }
  return true;
}

}  // namespace

std::int64_t offset_read(const Graph& graph, const Node& generator, std::int64_t cell) {
  const Node& peek = graph[generator.body()];
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < peek.names.size(); ++i) {
    offset += std::lround(index_at(graph, peek.indices()[i], *generator.type, cell)) *
              graph.type(peek.operand()).stride(peek.names[i]);
  }
  return offset;
}

View View::whole(Term term) {
  View view{term};
  for (const auto& [name, size] : term.type().dimensions())
    view.axes[name] = evenly_spaced(size, 0, term.type().stride(name));
  return view;
}

std::optional<View> View::spelled_by(Term term) {
  if (term->open || !term.type().is_dense()) return std::nullopt;
  if (term->op == Op::generate) return view_of_generator(term);
  if (term->op == Op::rename) {
    std::map<std::string, std::string> new_names;
    for (const std::string& name : term.operand().type().names())
      new_names[name] = term->new_name(name);
    return whole(term.operand()).renamed(new_names);
  }
  if (!is_fixed_peek(term)) return std::nullopt;
  View view{term.operand()};
  for (std::size_t i = 0; i < term->names.size(); ++i) {
    const Term index = term.at(term->indices()[i]);
    if (index->op != Op::number) return std::nullopt;
    view.base +=
        static_cast<std::int64_t>(index->number()) * view.source.type().stride(term->names[i]);
  }
  return view;
}

View View::of(Term term) {
  std::optional<View> view = spelled_by(term);
  if (!view) return whole(term);
  while (const std::optional<View> inner =
             view->source->op == Op::concat ? piece_read_by(*view) : spelled_by(view->source)) {
    const std::optional<View> both = view->over(*inner);
    if (!both || both->axes.size() != view->axes.size()) break;
    view = both;
  }
  return *view;
}

Type View::type() const {
  std::vector<Dimension> dimensions;
  for (const auto& [name, offsets] : axes) dimensions.push_back({name, std::ssize(offsets)});
  return {source.type().cell(), std::move(dimensions)};
}

Names View::names() const {
  const auto keys = std::views::keys(axes);
  return {keys.begin(), keys.end()};
}

View View::selected(const std::string& axis, const Positions& positions) const {
  View view = *this;
  const Positions& all = axes.at(axis);
  view.base += all[positions[0]];
  for (std::int64_t& offset : view.axes[axis] = positions) offset = all[offset] - all[positions[0]];
  return view;
}

View View::fixed(const std::string& axis, std::int64_t position) const {
  View view = selected(axis, {position});
  view.axes.erase(axis);
  return view;
}

View View::merged(const Names& parts, const std::string& axis) const {
  View view = *this;
  Positions offsets = {0};
  for (const std::string& part : parts) {
    Positions longer;
    for (const std::int64_t outer : offsets) {
      for (const std::int64_t inner : axes.at(part)) longer.push_back(outer + inner);
    }
    offsets = std::move(longer);
    view.axes.erase(part);
  }
  if (!parts.empty()) view.axes[axis] = std::move(offsets);
  return view;
}

View View::renamed(const std::map<std::string, std::string>& new_names) const {
  View view{source, base};
  for (const auto& [name, offsets] : axes) {
    const auto found = new_names.find(name);
    view.axes[found == new_names.end() ? name : found->second] = offsets;
  }
  return view;
}

std::optional<View::Indices> View::indices() const {
  Indices all;
  for (const auto& [dimension, extent] : source.type().dimensions()) {
    const std::int64_t stride = source.type().stride(dimension);
    Index& index = all[dimension];
    index.low = index.high = index.start = base / stride % extent;
    for (const auto& [axis, offsets] : axes) {
      Positions steps = offsets;
      for (std::int64_t& step : steps) step = ((base + step) / stride % extent) - index.start;
      const auto [low, high] = std::ranges::minmax(steps);
      index.low += low;
      index.high += high;
      if (low < high) index.steps[axis] = std::move(steps);
    }
    if (index.low < 0 || index.high >= extent) return std::nullopt;
  }
  return all;
}

std::optional<View> View::over(const View& other) const {
  const std::optional<Indices> all = indices();
  if (!all) return std::nullopt;
  View view = other;
  for (const std::string& dimension : std::views::keys(*all)) view.axes.erase(dimension);
  for (const auto& [dimension, index] : *all) {
    if (!other.has(dimension)) continue;
    const Positions& offsets = other.axes.at(dimension);
    const std::span reached(offsets.begin() + index.low, offsets.begin() + index.high + 1);
    if (index.steps.size() > 1 && !is_even(reached)) return std::nullopt;
    view.base += offsets[index.start];
    for (const auto& [axis, steps] : index.steps) {
      Positions& sums = view.axes.try_emplace(axis, steps.size()).first->second;
      for (std::size_t i = 0; i < steps.size(); ++i)
        sums[i] += offsets[index.start + steps[i]] - offsets[index.start];
    }
  }
  return view;
}

Term View::term() const {
  if (axes.empty() && source->op == Op::constant) return source.number(source->cells()[base]);
  if (axes.empty()) {
    const Term cell = source.at(cell_at(source.graph(), source.id(), base));
    return cell->op == Op::either ? cell.at(cell->rounded()) : cell;
  }
  auto unclaimed = axes;
  Names new_names;
  for (const auto& [name, count] : source.type().dimensions()) {
    const auto match =
        std::ranges::find(unclaimed, evenly_spaced(count, 0, source.type().stride(name)),
                          [](const auto& axis) { return axis.second; });
    if (match == unclaimed.end()) return generator();
    new_names.push_back(unclaimed.extract(match).key());
  }
  return unclaimed.empty() ? source.at(rename_to(source.graph(), source.id(), new_names))
                           : generator();
}

}  // namespace onnx2expr::expr
