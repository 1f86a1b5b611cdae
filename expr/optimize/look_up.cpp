#include "expr/optimize/look_up.h"

#include <algorithm>

#include "expr/optimize/affine.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

bool is_row_peek(Term term) {
  return term->op == Op::peek && term->names.size() == 1 && term.operand()->is_known &&
         term.operand().type().dimensions().size() == 2;
}

std::optional<LookUp> plain_look_up(Term term) {
  if (term->op != Op::concat && term->op != Op::peek) return std::nullopt;
  const std::string along = term->op == Op::concat ? term->names[0] : "";
  if (term.type().dimensions().size() != (along.empty() ? 1U : 2U)) return std::nullopt;
  const std::vector<Term> rows = pieces_of(term, along);
  const auto first = std::ranges::find_if(rows, is_row_peek);
  if (first == rows.end()) return std::nullopt;
  LookUp found{first->operand(), (*first)->names[0], first->type().names()[0], along};
  for (const Term row : rows) {
    if (is_row_peek(row) && row.operand() == found.table && row->names[0] == found.row)
      found.indices.emplace_back(row.at(row->indices()[0]));
    else if (row->op == Op::generate && row.body() == row.number(0))
      found.indices.resize(found.indices.size() + size_along(row, along));
    else
      return std::nullopt;
  }
  const bool fits = found.column != along && found.table.type().cell() == term.type().cell();
  return fits ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<LookUp> LookUp::of(Term term) {
  const auto peel = [&](Builtin builtin) -> std::optional<Term> {
    const std::optional<ConstantStep> step = ConstantStep::of(term);
    if (!step || step->builtin != builtin || step->base.type() != term.type()) return std::nullopt;
    term = step->base;
    return step->constant;
  };
  const std::optional<Term> shift = peel(Builtin::add);
  const std::optional<Term> scale = peel(Builtin::multiply);
  std::optional<LookUp> found = plain_look_up(term);
  if (!found || (scale && (*scale)->op != Op::number)) return std::nullopt;
  found->scale = scale ? (*scale)->number() : 1;
  found->shift = shift;
  return found;
}

}  // namespace onnx2expr::expr
