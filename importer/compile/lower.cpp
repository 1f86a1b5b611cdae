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
      if (context.builder.open_sizes().has_clash()) {
        open.take_other_ids();
        continue;
      }
      const auto shows_batch = [&](expr::Id root) {
        return open.shows_batch(context.builder.graph().type(root));
      };
      if (std::ranges::none_of(outputs.roots, shows_batch) || !open.try_another_way())
        return outputs;

    } catch (const Error&) {
      if (context.builder.open_sizes().has_clash())
        open.take_other_ids();
      else if (!open.try_another_way())
        throw;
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

/// With a mapped dimension for each open size.
Outputs lower_for_any_rows(Context& context, Inputs& inputs, const Options& options,
                           const ScoreText& score) {
  OpenAxes& open = inputs.open_axes();
  // A size that a node computes may equal an id by chance, and then looks like an obstacle.
  for (bool is_last_try = false;; is_last_try = true) {
    Outputs outputs = lower_in_some_way(context, inputs, options, score);
    if (!open.is_used()) return outputs;
    const expr::Lifted lifted = open.lift(outputs.roots);
    if (lifted.obstacles.empty()) return outputs.with_roots(context.builder.graph(), lifted.roots);
    if (is_last_try) throw in_the_way_of_rows(context, lifted.obstacles);
    open.take_other_ids();
  }
}

}  // namespace

Lowered lower(Context& context, const Bindings& bindings, const Options& options) {
  expr::Graph& graph = context.builder.graph();
  Inputs inputs(context, options, bindings);
  Outputs outputs = lower_for_any_rows(context, inputs, options, bindings.score);
  // The budget covers only lowering, so that optimising cannot make a conversion fail.
  graph.observe(nullptr);
  outputs = outputs.with_roots(graph, inputs.with_entries(outputs.roots));
  inputs.features().check_defaults_are_used();
  remark_on_unset_attributes(
      context, inputs.features(),
      outputs.score ? expr::Ids{outputs.roots[*outputs.score]} : outputs.roots);

  return {inputs.result(), std::move(outputs)};
}

}  // namespace onnx2expr::importer
