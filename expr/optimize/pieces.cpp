#include "expr/optimize/pieces.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "expr/cost/steps.h"
#include "expr/optimize/digits.h"
#include "expr/optimize/product.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

using Pieces = std::vector<Piece>;

constexpr std::size_t max_pieces = 4096;

bool has_both_sides(Term term) {
  return !is_per_query(term) && term->dependencies.has(Dependency::query);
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

/// The cells of a vector, each in one of two sources.
class TwoSources {
 public:
  void add(bool is_second, std::int64_t offset, std::int64_t row) {
    offsets_.at(is_second ? 1 : 0).push_back(offset);
    rows_.at(is_second ? 1 : 0).push_back(row);
  }

  Pieces pieces(const std::array<Term, 2>& sources, const std::string& dimension,
                double sign) const {
    Pieces all;
    for (std::size_t i = 0; i < 2; ++i) {
      if (rows_.at(i).empty()) continue;
      const View cells{sources.at(i), 0, {{dimension, offsets_.at(i)}}};
      all.push_back({cells.selected(dimension, evenly_spaced(std::ssize(rows_.at(i)))).term(),
                     rows_.at(i), sign});
    }
    return all;
  }

 private:
  std::array<Positions, 2> offsets_;
  std::array<Positions, 2> rows_;
};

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

/// Dot products between the rows of one matrix. Those of two rows of the query's are the query's.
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

  std::array<std::vector<Term>, 2> blocks;  // The document's, and the query's.
  std::array<std::int64_t, 2> counts{};
  std::vector<std::pair<bool, std::int64_t>> places;
  for (const Term block : pieces_of(matrix, along, has_both_sides)) {
    const std::size_t side = is_per_query(block) ? 1 : 0;
    blocks.at(side).push_back(block);
    for (std::int64_t i = 0; i < size_along(block, along); ++i)
      places.emplace_back(side == 1, counts.at(side)++);
  }
  if (counts[0] < 2 || counts[1] < 2) return {};
  const auto pairs_of = [&](Term rows, Term columns) {
    return orientations(View::whole(rows).renamed({{along, "rows"}}),
                        View::whole(columns).renamed({{along, "columns"}}), across)
        .front();
  };
  const Term queries = concat_all(blocks[1], along);
  const View of_query = pairs_of(queries, queries);
  const View of_document = pairs_of(concat_all(blocks[0], along), matrix);
  const Positions firsts = positions_along(vector, sides[0]);
  const Positions seconds = positions_along(vector, sides[1]);
  TwoSources cells;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    const auto [row, column] = places[firsts[i]].first ? std::pair(seconds[i], firsts[i])
                                                       : std::pair(firsts[i], seconds[i]);
    const auto [is_query, rank] = places[row];
    const View& pairs = is_query ? of_query : of_document;
    cells.add(is_query,
              pairs.axes.at("rows")[rank] +
                  pairs.axes.at("columns")[is_query ? places[column].second : column],
              piece.rows[i]);
  }
  return cells.pieces({of_document.source, of_query.source}, vector.axes.begin()->first,
                      piece.sign);
}

/// The cells of each side stay one literal.
Pieces split_row(const Piece& piece, Term literal, const std::string& dimension) {
  std::map<bool, std::pair<Ids, Positions>> sides;
  for (std::size_t i = 0; i < piece.rows.size(); ++i) {
    auto& [cells, rows] = sides[is_per_query(literal.at(literal->operands()[i]))];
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
Pieces split(const Piece& piece, const std::string& dimension, Site& site) {
  if (is_per_query(piece.cells)) return {};
  const Term term = with_rename_inside(piece.cells);
  if (term->op == Op::concat && term->names[0] == dimension) {
    const auto middle = piece.rows.begin() + size_along(term.left(), dimension);
    return {{term.left(), {piece.rows.begin(), middle}, piece.sign},
            {term.right(), {middle, piece.rows.end()}, piece.sign}};
  }
  if (!has_both_sides(term) || term.type().find(dimension) == nullptr) return {};
  const bool is_vector = term.type().dimensions().size() == 1;
  if (term->op == Op::literal && is_vector) return split_row(piece, term, dimension);
  if (term->is_call(Builtin::add) || term->is_call(Builtin::subtract)) {
    // Large values may cancel, like two timestamps.
    const auto is_small = [&](Term operand) {
      return operand.type().find(dimension) != nullptr &&
             operand.type().cell() == term.type().cell() &&
             site.range(operand).magnitude() <= Digits::max_offset;
    };
    if (is_per_query(term.left()) == is_per_query(term.right()) || !is_small(term.left()) ||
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

Pieces pieces_by_side(Term input, const std::string& dimension, Site& site) {
  Pieces pieces;
  Pieces pending = {{input, evenly_spaced(size_along(input, dimension))}};
  for (std::size_t seen = 0; !pending.empty(); ++seen) {
    Piece piece = std::move(pending.back());
    pending.pop_back();
    piece.cells = without_repeats(piece.cells, dimension);
    const Pieces parts = seen < max_pieces ? split(piece, dimension, site) : Pieces();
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
