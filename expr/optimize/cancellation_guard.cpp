#include "expr/optimize/cancellation_guard.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "expr/eval/interpreter.h"
#include "expr/optimize/affine.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

using Offsets = std::map<Id, std::optional<Term>>;

double largest(std::optional<Term> offset) {
  return offset ? std::ranges::max(value_of(*offset).cells) : 0;
}

/// From the offsets of its operands. Other operations than these pass the largest on.
std::optional<Term> offset_of(Term term, Offsets& offsets) {
  if (const std::optional<ConstantStep> step = ConstantStep::of(term)) {
    const std::optional<Term> inner = offsets[step->base.id()];
    if (step->shifts()) return fabs(step->constant) + inner.value_or(term.number(0));
    return inner ? std::optional(binary(term->builtin(), *inner, fabs(step->constant))) : inner;
  }
  if (term->is_reduce(Aggregator::sum) && offsets[term->operand()]) {
    const Term inner = *offsets[term->operand()];
    const Names summed = reduced_by(term);
    if (std::ranges::includes(inner.type().names(), summed)) return sum_over(inner, summed);
  }
  double most = 0;
  for (const Id operand : term->operands()) most = std::max(most, largest(offsets[operand]));
  return most == 0 ? std::nullopt : std::optional(term.number(most));
}

double mean_factor(const ConstantStep& step) {
  const Term stored = step.constant->op == Op::rename ? step.constant.operand() : step.constant;
  const Cells cells = stored->op == Op::constant ? stored->cells() : Cells(value_of(stored).cells);
  double total = 0;
  for (std::size_t i = 0; i < cells.size(); ++i)
    total += std::abs(info(step.builtin).apply(1, cells[i]));
  return total / static_cast<double>(cells.size());
}

}  // namespace

CancellationGuard::CancellationGuard(const Walk& walk) : walk_(walk) {
  for (const Id id : walk.nodes()) {
    const std::optional<ConstantStep> step = ConstantStep::of({walk.graph(), id});
    if (step && step->base.type() == walk.graph().type(id))
      steps_after_.emplace(step->base.id(), id);
  }
}

bool CancellationGuard::survive(Term before, Term after, const Difference& difference,
                                Changes changes) {
  if (includes(changes, Changes::small_values) && gain(walk_.original()) > max_offset) return false;
  const auto passes = [&](Term root, const Ids& operations) {
    Offsets offsets;
    for (const Id id : operations) {
      if (!root.at(id)->is_known) offsets[id] = offset_of(root.at(id), offsets);
    }
    return stays_small(root.at(walk_.original()), offsets[root.id()], ConstantStep::max_in_chain,
                       changes);
  };
  return passes(before, difference.dropped) && passes(after, difference.added);
}

bool CancellationGuard::stays_small(Term original, std::optional<Term> offset, int steps,
                                    Changes changes) {
  const auto [first, last] = steps_after_.equal_range(original.id());
  const bool is_result = steps == 0 || std::distance(first, last) < walk_.uses(original.id());
  if (is_result && offset) {
    const double limit =
        max_offset / (includes(changes, Changes::constants) ? gain(original.id()) : 1);
    if (!(largest(offset) <= limit)) return false;
  }
  return steps == 0 || std::all_of(first, last, [&](const auto& link) {
           Offsets offsets = {{original.id(), offset}};
           const Term user = original.at(link.second);
           return stays_small(user, offset_of(user, offsets), steps - 1, changes);
         });
}

double CancellationGuard::gain(Id original) {
  if (!gains_.empty()) return gains_[original];
  gains_.assign(walk_.graph().size(), 1);
  for (const Id id : std::views::reverse(walk_.nodes())) {
    const std::optional<ConstantStep> step = ConstantStep::of({walk_.graph(), id});
    const double gain = gains_[id] * (step && !step->shifts() ? mean_factor(*step) : 1);
    for (const Id operand : walk_.graph()[id].operands())
      gains_[operand] = std::max(gains_[operand], gain);
  }
  return gains_[original];
}

}  // namespace onnx2expr::expr
