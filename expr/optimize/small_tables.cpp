#include "expr/optimize/look_up.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

constexpr std::int64_t max_rows_for_product = 64;

/// Such as the two token types of BERT.
std::optional<Term> look_up_as_product(Term term, RewriteContext& context) {
  const std::optional<Term> user = context.user_of(context.walk().original());
  if (user && (*user)->op == Op::concat && (*user)->names == term->names) return std::nullopt;
  const std::optional<LookUp> rows = LookUp::of(term);
  if (!rows || size_along(rows->table, rows->row) > max_rows_for_product ||
      !context.range(rows->table).is_finite())
    return std::nullopt;
  Graph& graph = term.graph();
  Ids indices;
  for (const std::optional<Term>& index : rows->indices)
    indices.push_back(index ? index->id() : graph.number(-1));
  const Term listed =
      term.at(graph.literal({CellType::float64, {{"d0", std::ssize(indices)}}}, indices));
  const Term all = term.at(graph.generate(
      {CellType::float64, {{"d1", size_along(rows->table, rows->row)}}}, graph.variable("d1")));
  const Term is_row = binary(Builtin::equal, floor(term.argument()), term.at(graph.argument(1)));
  const Term one_hot = term.at(
      cast_cells(graph, graph.join(listed.id(), all.id(), is_row.id()), term.type().cell()));
  const Term table =
      View::of(rows->table).renamed({{rows->row, "d1"}, {rows->column, "d2"}}).term();
  return View::whole(sum_over(one_hot * table, {"d1"}))
      .renamed({{"d0", rows->along}, {"d2", rows->column}})
      .term();
}

}  // namespace

Rules small_table_rules() {
  return {{"look-ups in a small table as a product",
           Changes::nothing,
           {Op::concat},
           look_up_as_product}};
}

}  // namespace onnx2expr::expr
