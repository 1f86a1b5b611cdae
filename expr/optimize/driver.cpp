#include "expr/optimize/driver.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "expr/cost/steps.h"
#include "expr/eval/interpreter.h"
#include "expr/optimize/cancellation_guard.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// Every replacement is faster, so the walks end. This bounds the time that they take.
constexpr int max_walks = 8;
constexpr int max_rebuilds = 16;
// A megabyte of constants must save half a microsecond for each document.
constexpr double nanoseconds_per_byte = 0.0005;

class Driver {
 public:
  Driver(Graph& graph, const Ids& roots, const Target& target)
      : graph_(graph), target_(target), result_{roots} {}

  void run(const Rules& rules) {
    std::array<std::vector<const Rule*>, op_count> by_op;
    bool has_sites = false;
    for (const Rule& rule : rules) {
      if (std::ranges::none_of(rule.ops, [&](Op op) { return graph_.contains(op); })) continue;
      if (rule.rebuild) {
        rebuild(rule);
        continue;
      }
      for (const Op op : rule.ops) by_op.at(static_cast<std::size_t>(op)).push_back(&rule);
      has_sites = true;
    }
    const auto improve = [&](Term term) {
      if (term->open || term->is_known) return term;
      for (const Rule* rule : by_op.at(static_cast<std::size_t>(term->op))) {
        if (const std::optional<Term> better = attempt(*rule, term)) return *better;
      }
      return term;
    };
    for (int walks = 0; has_sites && walks < max_walks && move_to(context().walk().run(improve));)
      ++walks;
  }

  Optimized result() && {
    for (const auto& [bytes, nanoseconds] : std::views::values(missed_)) {
      if (!result_.missed) result_.missed = {growth_};
      result_.missed->extra_bytes += bytes;
      result_.missed->nanoseconds_per_document += nanoseconds;
    }
    return std::move(result_);
  }

 private:
  RewriteContext& context() {
    return context_ ? *context_
                    : context_.emplace(graph_, result_.roots, target_, ranges_, weights_);
  }
  CancellationGuard& digits() { return digits_ ? *digits_ : digits_.emplace(context().walk()); }

  /// Returns whether they are new.
  bool move_to(const Ids& roots) {
    if (roots == result_.roots) return false;
    result_.roots = roots;
    digits_.reset();
    context_.reset();
    return true;
  }

  void rebuild(const Rule& rule) {
    std::size_t refused = 0;
    for (int count = 0; count < max_rebuilds; ++count) {
      const std::optional<Ids> proposal = rule.rebuild(context(), refused);
      if (!proposal) return;
      if (!move_to(attempt(rule, *proposal))) ++refused;
    }
  }

  Ids attempt(const Rule& rule, const Ids& proposal) {
    const Ids& roots = result_.roots;
    const Time saving = saving_of(
        graph_, Difference::between(context().served_nodes(),
                                    usually_computed(graph_, served_among(proposal, target_))));
    const Ids before = reachable(graph_, roots, operands_to_compute);
    const auto difference = [&](const Ids& after) {
      return Difference::between(before, reachable(graph_, after, operands_to_compute));
    };
    const Difference pending = difference(proposal);
    if (!pays(saving, pending) ||
        !fits(std::ranges::max(proposal, {}, deepest()), 0, std::ranges::max(roots, {}, deepest())))
      return roots;
    const std::optional<Ids> computed = weights_.computed(graph_, proposal, pending.added);
    if (!computed) return roots;
    record(rule, saving, difference(*computed));
    return *computed;
  }

  std::optional<Term> attempt(const Rule& rule, Term term) {
    const Walk& walk = context().walk();
    const Id original = walk.original();
    const bool rounds = includes(rule.changes, Changes::rounding);
    if (rounds && context().feeds_step(original)) return std::nullopt;
    if (includes(rule.changes, Changes::nan_in_container) &&
        target_.may_run_in_container(term.node()))
      return std::nullopt;
    const std::optional<Term> proposal = rule.propose(term, context());
    if (!proposal || *proposal == term || proposal->type() != term.type() ||
        is_off_limits(original))
      return std::nullopt;
    // A proposal that is already in the graph looks free, but would undo an earlier rewrite.
    if (walk.present_uses(proposal->id()) > 0 && rule.changes == Changes::infinities)
      return std::nullopt;
    if (includes(rule.changes, Changes::small_values) && context().shows_small_values(original))
      return std::nullopt;

    Difference difference = Difference::of(term, *proposal, walk);
    Time saving = saving_of(graph_, difference);
    const bool falls_back = rule.changes == Changes::infinities && reads_infinity(difference);
    if (falls_back) {
      (term->side() == Side::document ? saving.per_document : saving.per_query) -=
          time_of_finite_check(term.type()) * (term->dependencies.is_fed() ? share_of_feed : 1);
    }
    // A fallback keeps the old constants.
    const auto lasting = [&] { return falls_back ? Difference{{}, difference.added} : difference; };
    const auto guarded = [&](Term fast) { return falls_back ? finite_or(fast, term) : fast; };
    if (!pays(saving, lasting()) ||
        !fits(guarded(*proposal).id(), context().levels_above(original), term.id()))
      return std::nullopt;
    const std::optional<Ids> computed =
        weights_.computed(graph_, {proposal->id()}, difference.added);
    if (!computed) return std::nullopt;
    const Term better = term.at(computed->front());
    if (better != *proposal) difference = Difference::of(term, better, walk);
    if (rounds && !digits().survive(term, better, difference, rule.changes)) return std::nullopt;
    record(rule, saving, lasting());
    return guarded(better);
  }

  /// A fallback hardly ever runs, and the product under a sum has no time of its own to save.
  bool is_off_limits(Id original) {
    if (context().is_only_in_fallback(original)) return true;
    if (!graph_[original].is_call(Builtin::multiply)) return false;
    const std::optional<Term> user = context().user_of(original);
    return user && step_of(graph_, user->id()).absorbs_operand;
  }

  bool reads_infinity(const Difference& difference) {
    return !std::ranges::all_of(difference.dropped, [&](Id id) {
      return graph_[id].open || ranges_.of({graph_, id}).is_finite();
    });
  }

  bool pays(Time saving, const Difference& difference) {
    const std::int64_t growth = weights_.growth(context().walk(), difference);
    const double gain = saving.for_one_of(target_.documents);
    if (gain <= nanoseconds_per_byte * static_cast<double>(std::max<std::int64_t>(growth, 0)))
      return false;
    if (growth <= 0 || growth <= target_.extra_bytes - growth_) return true;
    missed_[{growth, graph_.label(difference.added.back())}] = {growth, gain};
    return false;
  }

  bool fits(Id after, int levels_above, Id before) {
    return levels_below(after) <= std::max(target_.max_levels - levels_above, levels_below(before));
  }

  std::function<int(Id)> deepest() { return std::bind_front(&Driver::levels_below, this); }

  int levels_below(Id id) {
    while (levels_below_.size() <= id) {
      const Node& node = graph_[levels_below_.size()];
      int levels = 0;
      for (const Id operand : node.operands())
        levels = std::max(levels, levels_below_[operand] + 1);
      levels_below_.push_back(node.is_known ? 0 : levels);
    }
    return levels_below_[id];
  }

  void record(const Rule& rule, Time saving, const Difference& difference) {
    growth_ += weights_.growth(context().walk(), difference);
    result_.is_backend_only |= includes(rule.changes, Changes::nan_in_container);
    std::vector<RuleSaving>& savings = result_.savings;
    const auto known = std::ranges::find(savings, rule.name, &RuleSaving::rule);
    RuleSaving& sum = known == savings.end() ? savings.emplace_back(RuleSaving{rule.name}) : *known;
    ++sum.times;
    sum.nanoseconds_per_document += saving.per_document;
    sum.nanoseconds_per_query += saving.per_query;
  }

  Graph& graph_;
  const Target& target_;
  Optimized result_;
  std::int64_t growth_ = 0;
  /// By size and label, so that a second walk does not count them again.
  std::map<std::pair<std::int64_t, std::string>, MissedSaving> missed_;
  Ranges ranges_;
  NewWeights weights_;
  std::vector<int> levels_below_;
  // These two last as long as the roots stay the same.
  std::optional<RewriteContext> context_;
  std::optional<CancellationGuard> digits_;
};

}  // namespace

Rule rule(std::string name, Changes changes, const Pattern& pattern, const Pattern& condition,
          const Pattern& replacement) {
  return {std::move(name), changes, {pattern.op()}, [=](Term term, RewriteContext& context) {
            Match match{term, context.walk()};
            const bool fits =
                pattern.matches(term, match) && value_of(condition.build(match)).cells[0] != 0;
            return fits ? std::optional(replacement.build(match)) : std::nullopt;
          }};
}

Optimized rewrite(Graph& graph, const Ids& roots, const std::vector<Rules>& stages,
                  const Target& target) {
  Driver driver(graph, roots, target);
  for (const Rules& rules : stages) driver.run(rules);
  return std::move(driver).result();
}

}  // namespace onnx2expr::expr
