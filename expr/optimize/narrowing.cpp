#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "expr/optimize/rule.h"
#include "expr/optimize/selection.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

// Each part is a copy of the node's text.
constexpr std::size_t max_parts = 4;
constexpr double max_share_of_cells = 0.8;

/// Finds, from the served roots up, which parts of each node are read, and computes just those.
/// Roots that ranking does not compute keep the whole nodes.
class Narrower {
 public:
  explicit Narrower(RewriteContext& context)
      : context_(context), graph_(context.walk().graph()), is_whole_(graph_.size()) {}

  std::optional<Ids> run() && {
    for (const Id root : context_.served_roots()) is_whole_[root] = true;
    for (const Id id : std::views::reverse(context_.served_nodes())) plan({graph_, id});
    const auto saves_work = [&](const auto& entry) {
      return !View::spelled_by({graph_, entry.first});
    };
    if (std::ranges::none_of(parts_, saves_work)) return std::nullopt;
    Walk walk = context_.walk();
    wholes_.resize(graph_.size());
    return walk.run([&](Term term) {
      return term.at(wholes_[walk.original()] = build(term.at(walk.original()), term).id());
    });
  }

 private:
  void plan(Term term) {
    if (const auto wanted = parts_.find(term.id()); wanted != parts_.end()) {
      is_whole_[term.id()] = is_whole_[term.id()] || !is_worth_parts(term, wanted->second);
      if (is_whole_[term.id()]) {
        parts_.erase(wanted);
      } else {
        for (const Selection& selection : wanted->second) want(*operands_of({term, selection}));
      }
    }
    if (!is_whole_[term.id()]) return;
    if (const auto operands = selects(term) ? operands_of({term, {}}) : std::nullopt)
      return want(*operands);
    for (const Id operand : term->operands()) is_whole_[operand] = true;
  }

  static bool selects(Term term) {
    return (term->op == Op::generate || term->op == Op::peek) && !term->open && !term->is_known;
  }

  bool is_worth_parts(Term term, const std::set<Selection>& selections) {
    std::int64_t cells = 0;
    for (const Selection& selection : selections) {
      const Part part{term, selection};
      const auto operands = operands_of(part);
      // Vespa computes a scalar in double, which a step function may show.
      const auto loses_rounding = [&](const Part& each) {
        return each.type().is_scalar() && !each.term.type().is_scalar();
      };
      if (!operands || (context_.feeds_step(term.id()) &&
                        (loses_rounding(part) || std::ranges::any_of(*operands, loses_rounding))))
        return false;
      cells += part.type().size();
    }
    return selections.size() <= max_parts &&
           static_cast<double>(cells) <=
               max_share_of_cells * static_cast<double>(term.type().size());
  }

  void want(const std::vector<Part>& parts) {
    for (const auto& [term, selection] : parts) {
      if (selection.empty() || term->is_known)
        is_whole_[term.id()] = true;
      else
        parts_[term.id()].insert(selection);
    }
  }

  /// Builds the parts of `original`, and returns the whole.
  Term build(Term original, Term whole) {
    if (const auto wanted = parts_.find(original.id()); wanted != parts_.end()) {
      for (const Selection& selection : wanted->second) {
        const Part part{original, selection};
        built_.emplace(std::pair(original.id(), selection),
                       from_operands(part, *operands_of(part)));
      }
    }
    if (!is_whole_[original.id()] || !selects(original)) return whole;
    const auto operands = operands_of({original, {}});
    const bool reads_a_part = operands && parts_.contains(operands->front().term.id());
    return reads_a_part ? from_operands({original, {}}, *operands) : whole;
  }

  Term from_operands(const Part& part, const std::vector<Part>& operands) const {
    std::vector<Term> terms;
    for (const auto& [term, selection] : operands) {
      const auto found = built_.find({term.id(), selection});
      terms.push_back(found != built_.end()
                          ? found->second
                          : Part{term.at(wholes_[term.id()]), selection}.cut_out());
    }
    return part.computed_from(operands, terms);
  }

  RewriteContext& context_;
  Graph& graph_;
  std::vector<bool> is_whole_;
  std::map<Id, std::set<Selection>> parts_;
  Ids wholes_;
  std::map<std::pair<Id, Selection>, Term> built_;
};

}  // namespace

Rules narrowing_rules() {
  return {{.name = "only the cells that are read",
           .changes = Changes::nothing,
           .ops = {Op::generate, Op::peek},
           .rebuild = [](RewriteContext& context, std::size_t number) {
             return number == 0 ? Narrower(context).run() : std::nullopt;
           }}};
}

}  // namespace onnx2expr::expr
