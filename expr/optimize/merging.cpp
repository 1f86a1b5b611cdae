#include <map>
#include <ranges>

#include "expr/optimize/rule.h"
#include "expr/optimize/siblings.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// What stands for a sibling: some outputs of the merged layer.
struct Slot {
  AffineLayer merged;
  std::string output;
  std::string own_output;
  Positions positions;
  bool has_relu;
};

std::optional<Term> relu_after(const Sibling& sibling, RewriteContext& context) {
  const std::optional<Term> user = context.user_of(sibling.end);
  return user && (*user)->is_call(Builtin::relu) ? user : std::nullopt;
}

void add_slots(const std::vector<Sibling>& siblings, RewriteContext& context,
               std::map<Id, Slot>& slots) {
  const std::string& output = siblings[0].output;
  std::vector<Term> weights;
  for (const auto& [end, layer, own] : siblings)
    weights.push_back(View::of(layer.weights).renamed({{own, output}}).term());
  AffineLayer merged = siblings[0].layer;
  merged.weights = context.named(concat_all(weights, output), label_of(merged.weights) + "_merged");
  merged.bias = joined_biases(siblings, output, context);
  // It also goes over the outputs that have no use for it, so those must be few.
  std::int64_t rectified = 0;
  for (const Sibling& each : siblings)
    rectified += relu_after(each, context) ? size_along(each.layer.weights, each.output) : 0;
  const bool shares_relu = 8 * rectified > 7 * size_along(merged.weights, output);
  std::int64_t start = 0;
  for (const Sibling& each : siblings) {
    const std::optional<Term> activation = shares_relu ? relu_after(each, context) : std::nullopt;
    const std::int64_t size = size_along(each.layer.weights, each.output);
    slots.emplace(
        activation ? activation->id() : each.end,
        Slot{merged, output, each.output, evenly_spaced(size, start), activation.has_value()});
    start += size;
  }
}

/// Only layers over a vector. The outputs of one over a matrix would have to be copied apart.
std::optional<Ids> merge_siblings(RewriteContext& context, std::size_t number) {
  std::map<Id, std::vector<Sibling>> families;
  for (const Sibling& sibling : number == 0 ? Sibling::all(context) : std::vector<Sibling>()) {
    if (sibling.layer.input.type().dimensions().size() == 1)
      families[sibling.layer.input.id()].push_back(sibling);
  }
  std::map<Id, Slot> slots;
  for (const std::vector<Sibling>& siblings : std::views::values(families)) {
    if (siblings.size() > 1) add_slots(siblings, context, slots);
  }
  if (slots.empty()) return std::nullopt;
  return with_replaced(context, [&](Id id, const Ids& replaced) -> std::optional<Term> {
    if (!slots.contains(id)) return std::nullopt;
    auto [merged, output, own_output, positions, has_relu] = slots.at(id);
    merged.input = merged.input.at(replaced[merged.input.id()]);
    return View::whole(has_relu ? relu(merged.term()) : merged.term())
        .selected(output, positions)
        .renamed({{output, own_output}})
        .term();
  });
}

/// `concat(relu(a + b), relu(c + d))` as `relu(concat(a, c) + concat(b, d))`.
std::optional<Term> step_after_concat(Term term, RewriteContext& context) {
  const Term left = term.left();
  const Term right = term.right();
  if (left.type() != right.type() || !left.type().is_dense() || left.type().is_scalar())
    return std::nullopt;
  const auto joined = [&](Term a, Term b) { return concat_all({a, b}, term->names[0]); };
  if (left->is_call(Builtin::relu) && right->is_call(Builtin::relu))
    return relu(joined(left.operand(), right.operand()));
  const std::optional<ConstantStep> first = ConstantStep::of(left);
  const std::optional<ConstantStep> second = ConstantStep::of(right);
  const auto is_bias = [&](const std::optional<ConstantStep>& step) {
    return step && step->builtin == Builtin::add && step->base.type() == left.type() &&
           step->constant.type() == left.type();
  };
  if (!is_bias(first) || !is_bias(second)) return std::nullopt;
  return joined(first->base, second->base) +
         context.named(joined(first->constant, second->constant), label_of(first->constant));
}

}  // namespace

Rules merging_rules() {
  return {{.name = "layers of one input as one",
           .changes = Changes::nothing,
           .ops = {Op::reduce},
           .rebuild = merge_siblings},
          {"one step for all that is stacked", Changes::nothing, {Op::concat}, step_after_concat}};
}

}  // namespace onnx2expr::expr
