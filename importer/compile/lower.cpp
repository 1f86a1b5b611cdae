#include "importer/compile/lower.h"

#include "importer/bind/unset.h"

namespace onnx2expr::importer {
namespace {

/// Each input is bound when a node first asks for it, so one that nothing needs costs nothing.
Outputs lower_once(Context& context, Inputs& inputs, const Options& options,
                   const ScoreText& score) {
  const Frame frame{context.model.opsets};
  Scope scope(context, frame, context.model.graph, nullptr);
  for (const model::InputDef& input : context.model.graph.inputs)
    scope.define(input.name, [&] { return inputs.make(input); });
  return lower_outputs(scope, options, score, inputs);
}

/// In the first way of reading the open sizes under which the shapes fit.
Outputs lower_in_some_way(Context& context, Inputs& inputs, const Options& options,
                          const ScoreText& score) {
  OpenAxes& open = inputs.open_axes();
  const std::vector<Diagnostic> remarks = context.remarks;
  for (;; context.remarks = remarks) {
    try {
      Outputs outputs = lower_once(context, inputs, options, score);
      const auto shows_batch = [&](expr::Id root) {
        return open.shows_batch(context.builder.graph().type(root));
      };
      if (std::ranges::none_of(outputs.roots, shows_batch) || !open.try_another_way())
        return outputs;

    } catch (const Error&) {
      if (!open.try_another_way()) throw;
    }
  }
}

Error in_the_way_of_rows(Context& context, const std::vector<expr::RowsObstacle>& found) {
  std::vector<Error> entries;
  for (const auto& [label, reason, is_look_up] : found) {
    entries.push_back(
        blame(context, label,
              unsupported("the model cannot take any number of rows: {}", reason)
                  .with_hint(std::string(is_look_up
                                             ? "bind labels(FEATURE) if the labels are the ids, or "
                                             : "") +
                             "fix the number of rows with --dim or --shape")));
  }
  return Error::all_of(entries);
}

expr::Ids lifted(Context& context, Inputs& inputs, const Outputs& outputs) {
  const expr::Lifted result = inputs.open_axes().lift(outputs.roots);
  if (!result.obstacles.empty()) throw in_the_way_of_rows(context, result.obstacles);
  return result.roots;
}

/// A number of rows may have been folded into a constant, which then differs for another number.
expr::Ids for_any_rows(Context& context, Inputs& inputs, const Options& options,
                       const ScoreText& score, const Outputs& outputs) {
  expr::Graph& graph = context.builder.graph();
  expr::Ids roots = lifted(context, inputs, outputs);
  inputs.open_axes().change_sizes();
  const expr::Ids others = lifted(context, inputs, lower_once(context, inputs, options, score));
  const auto [own, other] = std::ranges::mismatch(roots, others);
  if (own != roots.end())
    throw in_the_way_of_rows(context, {{expr::first_difference({graph, *own}, {graph, *other}),
                                        "it computes with their number as a size"}});
  return roots;
}

}  // namespace

Lowered lower(Context& context, const Bindings& bindings, const Options& options) {
  expr::Graph& graph = context.builder.graph();
  Inputs inputs(context, options, bindings);
  Outputs outputs = lower_in_some_way(context, inputs, options, bindings.score);
  if (inputs.open_axes().is_used())
    outputs =
        outputs.with_roots(graph, for_any_rows(context, inputs, options, bindings.score, outputs));
  // The budget covers only lowering, so that optimising cannot make a conversion fail.
  graph.observe(nullptr);
  outputs = outputs.with_roots(graph, inputs.with_entries(outputs.roots));
  inputs.features().check_defaults_are_used();
  remark_on_unset_attributes(
      context, inputs.features(),
      outputs.score ? expr::Ids{outputs.roots[*outputs.score]} : outputs.roots);

  Lowered lowered{inputs.result(), std::move(outputs)};
  if (bindings.host.may_run_in_container()) {
    for (const auto& [id, label] : lowered.inputs.read_for_container(graph, lowered.outputs.roots))
      lowered.outputs.exposed.push_back(lowered.outputs.add_root(id, label));
  }
  return lowered;
}

}  // namespace onnx2expr::importer
