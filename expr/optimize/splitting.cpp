#include <algorithm>
#include <map>

#include "expr/cost/steps.h"
#include "expr/optimize/affine.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t max_pieces = 4096;

bool is_per_query(Term term) { return term->side() != Side::document; }

/// A rename of a concatenation or of a row as that of its pieces, which it would hide.
Term with_rename_inside(Term term) {
  Graph& graph = term.graph();
  if (term->op != Op::rename || is_per_query(term) ||
      step_of(graph, term.id()).kernel != Kernel::free_view)
    return term;
  const Term inner = term.operand();
  if (inner->op == Op::literal && term.type().dimensions().size() == 1)
    return term.at(graph.literal(term.type(), inner->children));
  if (inner->op != Op::concat) return term;
  const auto renamed = [&](Term piece) {
    Names names = piece.type().names();
    for (std::string& name : names) name = term->new_name(name);
    return rename_to(graph, piece.id(), names);
  };
  const Id left = renamed(inner.left());
  return term.at(graph.concat(left, renamed(inner.right()), term->new_name(inner->names[0])));
}

/// The pieces of a layer's input, by side and shape. The document's come first.
class Pieces {
 public:
  struct Group {
    Ids pieces;
    std::vector<std::int64_t> rows;  ///< Of the weights.
  };

  explicit Pieces(const AffineLayer& layer) : dimension_(layer.dimension) {
    std::vector<Term> pending = {layer.input};
    for (std::size_t seen = 0; !pending.empty(); ++seen) {
      const Term term = with_rename_inside(pending.back());
      pending.pop_back();
      if (term->op == Op::concat && term->names[0] == dimension_ && !is_per_query(term) &&
          seen < max_pieces)
        pending.insert(pending.end(), {term.right(), term.left()});
      else if (term->op == Op::literal && term.type().names() == Names{dimension_})
        add_cells(term);
      else
        add(term);
    }
  }

  std::map<std::pair<bool, Type>, Group> groups;

 private:
  void add(Term piece) {
    // A piece that is only repeated along other dimensions is multiplied once.
    if (piece->is_call(Builtin::multiply) && !piece.left().type().is_scalar() &&
        piece.right()->op == Op::generate && piece.right().body() == piece.number(1) &&
        piece.right().type().find(dimension_) == nullptr)
      piece = piece.left();
    if (piece.type().find(dimension_) == nullptr)
      piece = piece.at(repeat(piece.graph(), piece.id(), {piece.type().cell(), {{dimension_, 1}}}));
    Group& group = groups[{is_per_query(piece), piece.type().without({dimension_})}];
    group.pieces.push_back(piece.id());
    for (std::int64_t i = 0; i < piece.type().find(dimension_)->size; ++i)
      group.rows.push_back(next_row_++);
  }

  /// The cells of each side stay one literal.
  void add_cells(Term literal) {
    std::map<bool, Ids> sides;
    for (const Id cell : literal->children) {
      sides[is_per_query(literal.at(cell))].push_back(cell);
      groups[{is_per_query(literal.at(cell)), Type()}].rows.push_back(next_row_++);
    }
    for (const auto& [side, cells] : sides) {
      const Type type(literal.type().cell(), {{dimension_, std::ssize(cells)}});
      groups[{side, Type()}].pieces.push_back(literal.graph().literal(type, cells));
    }
  }

  std::string dimension_;
  std::int64_t next_row_ = 0;
};

Term select_rows(const AffineLayer& layer, const std::vector<std::int64_t>& rows,
                 const char* suffix) {
  const Type& type = layer.weights.type();
  const std::int64_t stride = type.stride(layer.dimension);
  const std::int64_t block = stride * type.find(layer.dimension)->size;
  const auto select = [&]<typename Cell>(std::span<const Cell> all) {
    std::vector<Cell> cells;
    for (auto start = all.begin(); start != all.end(); start += block) {
      for (const std::int64_t row : rows)
        std::copy_n(start + (row * stride), stride, std::back_inserter(cells));
    }
    return Cells(std::move(cells));
  };
  std::vector<Dimension> dimensions = type.dimensions();
  std::ranges::find(dimensions, layer.dimension, &Dimension::name)->size = std::ssize(rows);
  return layer.weights.at(layer.weights.graph().constant(
      {type.cell(), dimensions}, (*constant_under(layer.weights))->cells().visit(select),
      layer.label + suffix));
}

std::optional<Term> split_layer(Term term, const Walk& /*walk*/) {
  const std::optional<AffineLayer> layer =
      is_per_query(term) ? std::nullopt : AffineLayer::of(term);
  if (!layer) return std::nullopt;
  const Pieces input(*layer);
  if (input.groups.size() < 2) return std::nullopt;
  std::map<bool, Term> sums;
  for (const auto& [key, group] : input.groups) {
    const char* suffix = key.first ? "_query" : "_document";
    const ScopedLabel label(term.graph(), term.graph().current_label() + suffix);
    AffineLayer part = *layer;
    part.input = term.at(concat_all(term.graph(), group.pieces, layer->dimension));
    part.weights = select_rows(*layer, group.rows, suffix);
    const auto [sum, is_first] = sums.try_emplace(key.first, part.term());
    if (!is_first) sum->second = plus(sum->second, part.term());
  }
  return sums.contains(true) ? plus(sums.at(false), sums.at(true)) : sums.at(false);
}

/// Other sums keep their order, in which large values of the two sides may cancel.
bool is_sum_of_layers(Term term) {
  while (term->is_call(Builtin::add)) term = term.left();
  return !is_per_query(term) && AffineLayer::of(term);
}

}  // namespace

Rules splitting_rules() {
  const Pattern layers = Pattern::variable("layers", is_sum_of_layers);
  const Pattern q = Pattern::variable("q", [](Term term) { return term->side() == Side::query; });
  const Pattern r = Pattern::variable("r", is_per_query);
  return {{"layer split by side", Changes::rounding, split_layer},
          rule("query terms added first", Changes::rounding, (layers + q) + r, Pattern::number(1),
               lift(plus, layers, lift(plus, q, r)))};
}

}  // namespace onnx2expr::expr
