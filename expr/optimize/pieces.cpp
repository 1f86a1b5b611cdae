#include "expr/optimize/pieces.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "expr/cost/steps.h"
#include "expr/optimize/cancellation_guard.h"
#include "expr/optimize/product.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

using Pieces = std::vector<Piece>;

constexpr std::size_t max_pieces = 4096;

bool is_mixed(Term term) {
  return occasion_of(term) == Occasion::hit &&
         (term->dependencies.has(Dependency::query) || term->dependencies.has(Dependency::fed));
}

/// A rename of a concatenation, a row or a sum as that of its operands, which it would hide.
Term with_rename_inside(Term term) {
  Graph& graph = term.graph();
  if (term->op != Op::rename || step_of(graph, term.id()).kernel != Kernel::free_view) return term;
  const Term inner = term.operand();
  if (inner->op == Op::literal && term.type().dimensions().size() == 1)
    return term.at(graph.literal(term.type(), inner->children));
  const bool adds = inner->is_call(Builtin::add) || inner->is_call(Builtin::subtract);
  if (inner->op != Op::concat && !adds) return term;
  const auto renamed = [&](Term piece) {
    Names names = piece.type().names();
    for (std::string& name : names) name = term->new_name(name);
    return rename_to(graph, piece.id(), names);
  };
  const Id left = renamed(inner.left());
  const Id right = renamed(inner.right());
  return term.at(adds ? graph.call(inner->builtin(), {left, right})
                      : graph.concat(left, right, term->new_name(inner->names[0])));
}

/// The position along a dimension of the source, for each cell of a vector.
Positions positions_along(const View& vector, const std::string& dimension) {
  Positions positions = vector.axes.begin()->second;
  const Type& type = vector.source.type();
  for (std::int64_t& each : positions)
    each = (vector.base + each) / type.stride(dimension) % type.find(dimension)->size;
  return positions;
}

/// Such as the embeddings of all fields, stacked and then flattened.
Pieces split_stack(const Piece& piece, const View& vector) {
  const std::string& dimension = vector.axes.begin()->first;
  const Positions positions = positions_along(vector, vector.source->names[0]);
  const std::int64_t boundary = size_along(vector.source.left(), vector.source->names[0]);
  Pieces all;
  for (const bool is_left : {true, false}) {
    Positions cells;
    Positions rows;
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      if ((positions[i] < boundary) != is_left) continue;
      cells.push_back(i);
      rows.push_back(piece.rows[i]);
    }
    if (cells.empty()) return {};
    all.push_back({View::of(vector.selected(dimension, cells).term()).term(), rows, piece.sign});
  }
  return all;
}

/// Dot products between the rows of one matrix. Two rows of one occasion give one of that too.
Pieces split_pairs(const Piece& piece, const View& vector, const Product& product) {
  const Names sides = vector.source.type().names();
  const View left = View::of(product.left);
  const View right = View::of(product.right);
  if (sides.size() != 2 || left.axes.size() != 2 || left.source->op != Op::concat) return {};
  const Term matrix = left.source;
  const std::string& along = matrix->names[0];
  const Names across = matrix.type().without({along}).names();
  const auto is_matrix = [&](const View& view) {
    return view.source == matrix && across.size() == 1 &&
           view.type().size() == matrix.type().size() &&
           view.axes.at(product.summed[0]) == View::whole(matrix).axes.at(across[0]) &&
           view.axes.at(view.has(sides[0]) ? sides[0] : sides[1]) ==
               View::whole(matrix).axes.at(along);
  };
  if (!is_matrix(left) || !is_matrix(right)) return {};

  std::map<Occasion, std::vector<Term>> blocks;
  std::map<Occasion, std::int64_t> counts;
  std::vector<std::pair<Occasion, std::int64_t>> places;
  for (const Term block : pieces_of(matrix, along, is_mixed)) {
    const Occasion occasion = occasion_of(block);
    blocks[occasion].push_back(block);
    for (std::int64_t i = 0; i < size_along(block, along); ++i)
      places.emplace_back(occasion, counts[occasion]++);
  }
  if (counts.size() < 2 || std::ranges::min(std::views::values(counts)) < 2) return {};

  // The rows for a hit go with the whole matrix, and all others with those of one occasion.
  struct Pairs {
    View all;
    Positions offsets = {};
    Positions rows = {};
  };
  std::map<std::pair<Occasion, Occasion>, Pairs> groups;
  const Positions firsts = positions_along(vector, sides[0]);
  const Positions seconds = positions_along(vector, sides[1]);
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    const auto [row, column] = places[firsts[i]].first > places[seconds[i]].first
                                   ? std::pair(seconds[i], firsts[i])
                                   : std::pair(firsts[i], seconds[i]);
    const auto [own, rank] = places[row];
    const bool is_hit = own == Occasion::hit;
    const std::pair key(own, is_hit ? own : places[column].first);
    if (!groups.contains(key)) {
      const Term columns = is_hit ? matrix : concat_all(blocks.at(key.second), along);
      const View rows = View::whole(concat_all(blocks.at(own), along)).renamed({{along, "rows"}});
      groups.emplace(
          key,
          orientations(rows, View::whole(columns).renamed({{along, "columns"}}), across).front());
    }
    Pairs& pairs = groups.at(key);
    pairs.offsets.push_back(pairs.all.axes.at("rows")[rank] +
                            pairs.all.axes.at("columns")[is_hit ? column : places[column].second]);
    pairs.rows.push_back(piece.rows[i]);
  }
  const std::string& dimension = vector.axes.begin()->first;
  Pieces all;
  for (const auto& [pairs, offsets, rows] : std::views::values(groups)) {
    const View cells{pairs.source, 0, {{dimension, offsets}}};
    all.push_back(
        {cells.selected(dimension, evenly_spaced(std::ssize(rows))).term(), rows, piece.sign});
  }
  return all;
}

/// The cells of each side stay one literal.
Pieces split_row(const Piece& piece, Term literal, const std::string& dimension) {
  std::map<Occasion, std::pair<Ids, Positions>> sides;
  for (std::size_t i = 0; i < piece.rows.size(); ++i) {
    auto& [cells, rows] = sides[occasion_of(literal.at(literal->operands()[i]))];
    cells.push_back(literal->operands()[i]);
    rows.push_back(piece.rows[i]);
  }
  Pieces all;
  for (const auto& [cells, rows] : std::views::values(sides)) {
    const Type type(literal.type().cell(), {{dimension, std::ssize(cells)}});
    all.push_back({literal.at(literal.graph().literal(type, cells)), rows, piece.sign});
  }
  return all.size() > 1 ? all : Pieces();
}

/// None if it stays whole.
Pieces split(const Piece& piece, const std::string& dimension, RewriteContext& context) {
  if (occasion_of(piece.cells) != Occasion::hit) return {};
  const Term term = with_rename_inside(piece.cells);
  if (term->op == Op::concat && term->names[0] == dimension) {
    const auto middle = piece.rows.begin() + size_along(term.left(), dimension);
    return {{term.left(), {piece.rows.begin(), middle}, piece.sign},
            {term.right(), {middle, piece.rows.end()}, piece.sign}};
  }
  if (!is_mixed(term) || term.type().find(dimension) == nullptr) return {};
  const bool is_vector = term.type().dimensions().size() == 1;
  if (term->op == Op::literal && is_vector) return split_row(piece, term, dimension);
  if (term->is_call(Builtin::add) || term->is_call(Builtin::subtract)) {
    // Large values may cancel, like two timestamps.
    const auto is_small = [&](Term operand) {
      return operand.type().find(dimension) != nullptr &&
             operand.type().cell() == term.type().cell() &&
             context.range(operand).magnitude() <= CancellationGuard::max_offset;
    };
    if (occasion_of(term.left()) == occasion_of(term.right()) || !is_small(term.left()) ||
        !is_small(term.right()))
      return {};
    return {{term.left(), piece.rows, piece.sign},
            {term.right(), piece.rows, term->is_call(Builtin::add) ? piece.sign : -piece.sign}};
  }
  if (term->op != Op::generate || !is_vector) return {};
  const View vector = View::of(term);
  if (vector.source->op == Op::concat) return split_stack(piece, vector);
  const std::optional<Product> product = Product::of(vector.source);
  return product && product->summed.size() == 1 ? split_pairs(piece, vector, *product) : Pieces();
}

/// A piece that is only repeated along other dimensions is multiplied once.
Term without_repeats(Term piece, const std::string& dimension) {
  if (piece->is_call(Builtin::multiply) && !piece.left().type().is_scalar() &&
      piece.right()->op == Op::generate && piece.right().body() == piece.number(1) &&
      piece.right().type().find(dimension) == nullptr)
    return piece.left();
  return piece;
}

}  // namespace

Pieces pieces_by_side(Term input, const std::string& dimension, RewriteContext& context) {
  Pieces pieces;
  Pieces pending = {{input, evenly_spaced(size_along(input, dimension))}};
  for (std::size_t seen = 0; !pending.empty(); ++seen) {
    Piece piece = std::move(pending.back());
    pending.pop_back();
    piece.cells = without_repeats(piece.cells, dimension);
    const Pieces parts = seen < max_pieces ? split(piece, dimension, context) : Pieces();
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
    if (!parts.empty()) continue;
    if (piece.cells.type().find(dimension) == nullptr)
      piece.cells = input.at(
          repeat(input.graph(), piece.cells.id(), {input.type().cell(), {{dimension, 1}}}));
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

}  // namespace onnx2expr::expr
