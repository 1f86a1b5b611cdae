#include "expr/optimize/siblings.h"

#include <algorithm>

#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {

std::vector<Sibling> Sibling::all(RewriteContext& context) {
  std::vector<Sibling> siblings;
  for (const Id id : context.served_nodes()) {
    std::optional<AffineLayer> layer = AffineLayer::of({context.walk().graph(), id});
    if (!layer || layer->reads_infinity_as_nan || layer->weights.type().dimensions().size() != 2)
      continue;
    const Type outputs = layer->weights.type().without({layer->dimension});
    if (layer->input.type().find(outputs.names()[0]) != nullptr) continue;
    const std::optional<Term> user = context.user_of(id);
    const std::optional<ConstantStep> step = user ? ConstantStep::of(*user) : std::nullopt;
    if (step && step->builtin == Builtin::add && step->constant.type() == outputs)
      layer->bias = step->constant;
    siblings.push_back({layer->bias ? user->id() : id, *layer, outputs.names()[0]});
  }
  return siblings;
}

std::optional<Term> joined_biases(const std::vector<Sibling>& siblings, const std::string& output,
                                  RewriteContext& context) {
  if (std::ranges::none_of(siblings,
                           [](const Sibling& each) { return each.layer.bias.has_value(); }))
    return std::nullopt;
  std::vector<Term> biases;
  for (const auto& [end, layer, own] : siblings) {
    const Term w = layer.weights;
    const Term zeros =
        w.at(w.graph().generate(w.type().without({layer.dimension}), w.number(0).id()));
    biases.push_back(View::of(layer.bias.value_or(zeros)).renamed({{own, output}}).term());
  }
  return context.named(concat_all(biases, output),
                       label_of(siblings[0].layer.weights) + "_merged_bias");
}

Ids with_replaced(RewriteContext& context,
                  const std::function<std::optional<Term>(Id, const Ids&)>& replace) {
  Walk walk = context.walk();
  Ids replaced(walk.graph().size());
  return walk.run([&](Term term) {
    const bool may_compose = term.id() != walk.original() && View::spelled_by(term);
    const std::optional<Term> other = replace(walk.original(), replaced);
    return term.at(replaced[walk.original()] =
                       other.value_or(may_compose ? View::of(term).term() : term).id());
  });
}

}  // namespace onnx2expr::expr
