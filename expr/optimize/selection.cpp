#include "expr/optimize/selection.h"

#include <algorithm>
#include <ranges>

#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

using Parts = std::vector<Part>;

/// What a selection takes of a term that may lack some of its dimensions.
Part part_of(Term term, Selection selection) {
  std::erase_if(selection, [&](const auto& entry) {
    const Dimension* own = term.type().find(entry.first);
    return own == nullptr || (own->size > 1 && own->size == std::ssize(entry.second.positions));
  });
  return {term, std::move(selection)};
}

/// A pick at run time counts as the first position.
View picked(View view, const Selection& selection) {
  for (const auto& [name, pick] : selection) {
    view = pick.positions.size() == 1 ? view.fixed(name, pick.positions[0])
                                      : view.selected(name, pick.positions);
  }
  return view;
}

Positions positions_read(const View::Index& index) {
  if (index.steps.size() != 1) return evenly_spaced(index.high - index.low + 1, index.low);
  Positions positions = index.steps.begin()->second;
  for (std::int64_t& position : positions) position += index.start;
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

/// The dimension of the source that an axis is, cell for cell.
std::optional<std::string> dimension_behind(const View& view, const std::string& axis) {
  for (const auto& [name, size] : view.source.type().dimensions()) {
    if (view.axes.at(axis) == evenly_spaced(size, 0, view.source.type().stride(name))) return name;
  }
  return std::nullopt;
}

std::optional<Parts> source_of_view(const View& view, const Selection& selection) {
  const std::optional<View::Indices> indices = picked(view, selection).indices();
  if (!indices) return std::nullopt;
  Selection read;
  for (const auto& [name, index] : *indices) read[name] = {positions_read(index)};
  for (const auto& [axis, pick] : selection) {
    if (!pick.index) continue;
    const std::optional<std::string> dimension = dimension_behind(view, axis);
    if (!dimension || read[*dimension] != Pick()) return std::nullopt;
    read[*dimension] = pick;
  }
  return Parts{part_of(view.source, std::move(read))};
}

/// `view` on `cells`, which are a part of its source.
Term view_on_part(const View& view, const Part& part, Term cells) {
  View placed = View::whole(cells);
  for (const auto& [name, pick] : part.selection) {
    if (!placed.has(name)) continue;
    Positions offsets(part.term.type().find(name)->size);
    for (std::size_t i = 0; i < pick.positions.size(); ++i)
      offsets[pick.positions[i]] = placed.axes[name][i];
    placed.axes[name] = std::move(offsets);
  }
  View moved = view.over(placed).value();
  for (const auto& [name, offsets] : view.axes) moved.axes.try_emplace(name, offsets.size());
  if (cells.type().is_scalar()) return cells.at(repeat(cells.graph(), cells.id(), view.type()));
  return View::of(moved.term()).term();
}

std::optional<Parts> pieces_of_concat(Term term, const Selection& selection) {
  const std::string& dimension = term->names[0];
  const auto pick = selection.find(dimension);
  const bool is_across = selection.size() > (pick == selection.end() ? 0U : 1U);
  if (pick != selection.end() && pick->second.index) return std::nullopt;
  Parts parts;
  std::int64_t start = 0;
  for (const Term piece : {term.left(), term.right()}) {
    // Cutting each of many looked-up rows would take longer than cutting their concatenation.
    if (is_across && (piece->op == Op::concat || piece->op == Op::peek)) return std::nullopt;
    if (Type::concat(piece.type(), piece.type(), dimension).names() != term.type().names())
      return std::nullopt;
    Selection own = selection;
    if (pick != selection.end()) {
      Positions& positions = own[dimension].positions;
      for (std::int64_t& position : positions) position -= start;
      std::erase_if(positions, [&](auto i) { return i < 0 || i >= size_along(piece, dimension); });
    }
    if (pick == selection.end() || !own[dimension].positions.empty())
      parts.push_back(part_of(piece, std::move(own)));
    start += size_along(piece, dimension);
  }
  return parts;
}

bool has_plain_cells(Term term) {
  return term.type().is_dense() && term.type().cell() <= CellType::float32;
}

}  // namespace

Type Part::type() const {
  std::vector<Dimension> dimensions;
  for (const auto& [name, size] : term.type().dimensions()) {
    const auto pick = selection.find(name);
    if (pick == selection.end())
      dimensions.push_back({name, size});
    else if (pick->second.positions.size() > 1)
      dimensions.push_back({name, std::ssize(pick->second.positions)});
  }
  return {term.type().cell(), std::move(dimensions)};
}

Term Part::cut_out() const {
  Graph& graph = term.graph();
  if (selection.empty()) return term;
  if (term->op == Op::generate && term.body()->op == Op::number)
    return term.at(repeat(graph, term->body(), type()));
  Selection fixed;
  Names dimensions;
  Ids indices;
  for (const auto& [name, pick] : selection) {
    if (!pick.index) fixed.emplace(name, pick);
    if (!pick.index) continue;
    dimensions.push_back(name);
    indices.push_back(*pick.index);
  }
  const Term rest = fixed.empty() ? term : View::of(picked(View::whole(term), fixed).term()).term();
  return indices.empty() ? rest : term.at(graph.peek(rest.id(), dimensions, indices));
}

Term Part::computed_from(const Parts& operands, std::vector<Term> terms) const {
  Graph& graph = term.graph();
  if (const std::optional<View> view = View::spelled_by(term))
    return view_on_part(picked(*view, selection), operands[0], terms[0]);
  if (term->op == Op::reduce)
    return term.at(reduce_over(graph, terms[0].id(), term->aggregator(), reduced_by(term)));
  // An operand that has become a scalar no longer widens the others.
  const CellType cell = term.type().cell();
  Ids ids;
  for (const Term operand : terms) ids.push_back(cast_cells(graph, operand.id(), cell));
  if (term->op == Op::call) return term.at(apply(graph, term->builtin(), ids));
  if (term->is_cellwise()) return term.at(apply(graph, term->body(), ids));
  if (term->op == Op::concat)
    return term.at(cast_cells(graph, concat_all(graph, ids, term->names[0]), cell));
  const bool rounds = term->op == Op::cell_cast && cell == CellType::float32 && type().is_scalar();
  return term.at(rounds ? round_to_float(graph, ids[0]) : ids[0]);
}

std::optional<Parts> operands_of(const Part& part) {
  const auto& [term, selection] = part;
  const auto is_plain = [&](Id id) { return has_plain_cells(part.term.at(id)); };
  if (!is_plain(term.id()) || !std::ranges::all_of(term->operands(), is_plain)) return std::nullopt;
  if (const std::optional<View> view = View::spelled_by(term))
    return source_of_view(*view, selection);
  if (term->op == Op::concat) return pieces_of_concat(term, selection);
  if (term->op == Op::peek) {
    if (term->names.size() > 1 || term.operand()->is_known) return std::nullopt;
    Selection more = selection;
    more[term->names[0]].index = term->indices()[0];
    return Parts{{term.operand(), std::move(more)}, {term.at(term->indices()[0]), {}}};
  }
  // Removing a dimension of size 1 is free as it is.
  const bool reduces = term->op == Op::reduce && term.operand().type().size() > term.type().size();
  if (!term->is_cellwise() && term->op != Op::cell_cast && !reduces) return std::nullopt;
  Parts parts;
  for (const Id operand : term->operands()) parts.push_back(part_of(term.at(operand), selection));
  return parts;
}

}  // namespace onnx2expr::expr
