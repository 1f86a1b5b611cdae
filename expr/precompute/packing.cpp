#include "expr/precompute/packing.h"

#include <limits>

#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

const std::string stored_dimension = "x";
constexpr std::int64_t floats_in_double = 3;

Term cast_to(CellType cell, Term term) {
  return term.at(cast_cells(term.graph(), term.id(), cell));
}

Term flattened(Term value) {
  if (!value.type().is_scalar())
    return View::whole(value).merged(value.type().names(), stored_dimension).term();
  return value.at(value.graph().literal(stored_type(1).with_cell(CellType::float64), {value.id()}));
}

}  // namespace

Type stored_type(std::int64_t cells) { return {CellType::float32, {{stored_dimension, cells}}}; }

std::int64_t stored_cells(const Type& type) {
  return type.size() * (type.cell() == CellType::float64 ? floats_in_double : 1);
}

Term packed(Term value) {
  Term rest = flattened(value);
  std::vector<Term> parts = {cast_to(CellType::float32, rest)};
  if (value.type().cell() != CellType::float64) return parts[0];
  for (int i = 1; i < floats_in_double; ++i) {
    rest = rest - parts.back();
    parts.push_back(cast_to(CellType::float32, rest));
  }
  Graph& graph = value.graph();
  const Term a = value.argument();
  const Id unless_lost =
      graph.branch(binary(Builtin::equal, a, a.at(graph.argument(1))).id(), a.id(),
                   graph.number(std::numeric_limits<double>::quiet_NaN()));
  parts.back() =
      cast_to(CellType::float32, a.at(graph.join(rest.id(), parts.back().id(), unless_lost)));
  return packed_together(parts);
}

Term packed_together(const std::vector<Term>& parts) { return concat_all(parts, stored_dimension); }

Term unpacked(Term field, std::int64_t offset, const Type& type) {
  View view{field, offset};
  for (const auto& [name, size] : type.dimensions())
    view.axes[name] = evenly_spaced(size, 0, type.stride(name));
  Term value = cast_to(type.cell(), view.term());
  while ((view.base += type.size()) < offset + stored_cells(type)) value = plus(value, view.term());
  return value;
}

}  // namespace onnx2expr::expr
