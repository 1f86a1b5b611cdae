#include <algorithm>
#include <map>

#include "expr/optimize/rule.h"
#include "expr/optimize/siblings.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

// Each level of a concatenation copies all its cells again.
constexpr std::int64_t rows_in_block = 4;
constexpr std::int64_t min_rows = 16;

/// A maximum, a minimum or a sum over consecutive rows that are concatenated one by one.
struct Pool {
  static std::optional<Pool> of(Term term) {
    const bool pools = term->is_reduce(Aggregator::max) || term->is_reduce(Aggregator::min) ||
                       term->is_reduce(Aggregator::sum);
    if (!pools || term->names.size() != 1 || !term.operand().type().is_dense()) return std::nullopt;
    const Term cells = term.operand();
    if (cells->op != Op::concat && cells->op != Op::generate && cells->op != Op::rename)
      return std::nullopt;
    const View view = View::of(cells);
    const auto indices = view.source->op == Op::concat ? view.indices() : std::nullopt;
    if (!indices) return std::nullopt;
    const std::string& axis = term->names[0];
    const std::string& along = view.source->names[0];
    const Type& whole = view.source.type();
    Pool pool{view.fixed(axis, 0), along, pieces_of(view.source, along), indices->at(along)};
    const auto is_row = [&](Term row) { return row.type() == whole.without({along}); };
    const bool fits =
        pool.index.steps.size() == 1 && view.size(axis) >= min_rows &&
        view.axes.at(axis) == evenly_spaced(view.size(axis), 0, whole.stride(along)) &&
        whole.dimensions().size() > 1 && std::ranges::all_of(pool.rows, is_row);
    return fits ? std::optional(std::move(pool)) : std::nullopt;
  }

  /// Pools of the same rows have the same blocks, and share them.
  std::optional<Term> in_blocks(Aggregator aggregator, const Ids& replaced) const {
    const auto pooled = [&](const std::vector<Term>& some) {
      const Term all = concat_all(some, along);
      return some.size() == 1 ? all : all.at(all.graph().reduce(all.id(), aggregator, {along}));
    };
    std::vector<Term> level;
    for (std::int64_t i = index.low; i <= index.high; ++i)
      level.push_back(rows[i].at(replaced[rows[i].id()]));
    for (std::int64_t first = index.low; level.size() > 1; first /= rows_in_block) {
      std::map<std::int64_t, std::vector<Term>> blocks;
      for (std::int64_t i = 0; i < std::ssize(level); ++i)
        blocks[(first + i) / rows_in_block].push_back(level[i]);
      level.clear();
      for (const auto& [number, block] : blocks) level.push_back(pooled(block));
    }
    const std::optional<View> cells = columns.over(View::whole(level[0]));
    return cells && cells->type() == columns.type() ? std::optional(cells->term()) : std::nullopt;
  }

  View columns;
  std::string along;
  std::vector<Term> rows;
  View::Index index;
};

std::optional<Ids> pool_in_blocks(RewriteContext& context, std::size_t number) {
  if (number > 0) return std::nullopt;
  Graph& graph = context.walk().graph();
  std::map<Id, Pool> pools;
  for (const Id id : context.served_nodes()) {
    std::optional<Pool> pool = Pool::of({graph, id});
    if (pool && pool->columns.type() == graph.type(id)) pools.emplace(id, std::move(*pool));
  }
  if (pools.empty()) return std::nullopt;
  return with_replaced(context, [&](Id id, const Ids& replaced) {
    return pools.contains(id) ? pools.at(id).in_blocks(graph[id].aggregator(), replaced)
                              : std::nullopt;
  });
}

}  // namespace

Rules pooling_rules() {
  return {{.name = "rows pooled in blocks",
           .changes = Changes::nothing,
           .ops = {Op::concat},
           .rebuild = pool_in_blocks}};
}

}  // namespace onnx2expr::expr
