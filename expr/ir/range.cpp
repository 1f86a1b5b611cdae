#include "expr/ir/range.h"

#include <algorithm>
#include <array>

namespace onnx2expr::expr {
namespace {

constexpr double largest_finite = 1e100;

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// For a function that is monotone in each operand over these ranges.
Range at_corners(Builtin builtin, Range a, Range b) {
  const double limit = a.is_finite() && b.is_finite() ? largest_finite : Range().high;
  Range result{limit, -limit};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = info(builtin).apply(x, y);
      if (std::isnan(value)) return {};
      result = hull(result, {std::clamp(value, -limit, limit), std::clamp(value, -limit, limit)});
    }
  }
  return result;
}

Range absolute(Range a) { return {std::max({a.low, -a.high, 0.0}), a.magnitude()}; }

/// `x - reduce(x, max, ...)`, with which a softmax begins.
bool is_below_maximum(Term term) {
  return term->is_call(Builtin::subtract) && term.right()->is_reduce(Aggregator::max) &&
         term.right().operand() == term.left();
}

Range range_of_call(Term call, Range a, Range b) {
  using enum Builtin;
  const Builtin builtin = call->builtin();
  if (is_below_maximum(call)) return {at_corners(subtract, a, b).low, 0};
  if (is_relation(builtin) || builtin == is_nan || builtin == logical_not) return {0, 1};
  const bool squares = (builtin == multiply && call.left() == call.right()) ||
                       (builtin == pow && b.low == 2 && b.high == 2);
  if (squares) return at_corners(multiply, absolute(a), absolute(a));
  switch (builtin) {
    case fabs: return absolute(a);
    case modulo: return hull(a, {0, 0}).within({-b.magnitude(), b.magnitude()});
    case sin:
    case cos: return {-1, 1};
    case sqrt: return at_corners(sqrt, {std::max(a.low, 0.0), a.high}, b);
    case log: return a.low > 0 ? at_corners(log, a, b) : Range();
    case divide:
      return absolute(b).low > 0 ? at_corners(divide, a, b) : Range();
      // clang-format off
    case add: case subtract: case multiply: case negate: case max: case min: case ceil: case floor:
    case elu: case erf: case exp: case relu: case sigmoid: case tanh:
      return at_corners(builtin, a, b);
    // clang-format on
    default: return {};
  }
}

Range range_of_reduce(Term term, Range cells) {
  if (term->is_reduce(Aggregator::prod) || term->is_reduce(Aggregator::count)) return {};
  if (!term.operand().type().is_dense()) return {};
  if (!term->is_reduce(Aggregator::sum)) return cells;
  const Term terms = term.operand();
  const std::int64_t count = terms.type().size() / term.type().size();
  const auto factor = static_cast<double>(count);
  const bool has_a_one = terms->is_call(Builtin::exp) && is_below_maximum(terms.operand()) &&
                         terms.operand().right().type() == term.type();
  return has_a_one ? Range{1, factor} : at_corners(Builtin::multiply, cells, {factor, factor});
}

}  // namespace

Range Ranges::of(Term term) {
  for (Ids pending = {term.id()}; !pending.empty();) {
    const Term next = term.at(pending.back());
    const std::size_t count = pending.size();
    std::ranges::copy_if(next->operands(), std::back_inserter(pending),
                         [&](Id operand) { return !known_.contains(operand); });
    if (pending.size() > count) continue;
    if (!known_.contains(next.id())) {
      const auto assumed = assumed_.find(next.id());
      known_.emplace(next.id(),
                     derive(next).within(assumed == assumed_.end() ? Range() : assumed->second));
    }
    pending.pop_back();
  }
  return known_.at(term.id());
}

Range Ranges::derive(Term term, std::span<const Range> arguments) const {
  const auto range = [&](Id id) {
    return arguments.empty() ? known_.at(id) : derive(term.at(id), arguments);
  };
  switch (term->op) {
    case Op::number:
      return std::isnan(term->number()) ? Range() : Range{term->number(), term->number()};
    case Op::constant:
      return term->cells().visit([](auto cells) {
        const auto [low, high] = std::ranges::minmax(cells);
        return Range{low, high};
      });
    case Op::argument:
      return arguments.empty() ? Range() : arguments[static_cast<std::size_t>(term->number())];
    case Op::call: return range_of_call(term, range(term->left()), range(term->right()));
    case Op::map:
    case Op::join:
      return derive(term.body(), std::array{range(term->left()), range(term->right())});
    case Op::branch: return hull(range(term->if_true()), range(term->if_false()));
    case Op::member: return {0, 1};
    case Op::reduce: return range_of_reduce(term, range(term->operand()));
    case Op::peek: return hull(range(term->operand()), {0, 0});
    case Op::concat:
    case Op::literal:
    case Op::rename:
    case Op::generate:
    case Op::cell_cast:
    case Op::function:
    case Op::verbatim:
    case Op::exact: {
      Range all = range(term->operand());
      for (const Id operand : term->operands()) all = hull(all, range(operand));
      return all;
    }
    default: return {};
  }
}

}  // namespace onnx2expr::expr
