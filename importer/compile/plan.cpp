#include "importer/compile/plan.h"

#include <ranges>

#include "expr/application/stored_field.h"
#include "expr/emit/score_guard.h"
#include "expr/optimize/optimize.h"

namespace onnx2expr::importer {
namespace {

/// A profile keeps the model in the backend by itself, but for large tensors. JSON can do so only
/// for its own phase.
expr::Placed placed_by(const expr::Division& division, const Options& options, bool is_ranked_by) {
  if (options.stateless) return expr::Placed::in_container;
  if (division.has_shared_tensors()) return expr::Placed::anywhere;
  return is_ranked_by || !options.into.empty() ? expr::Placed::in_backend : expr::Placed::anywhere;
}

Diagnostic why_nothing_is_stored(const expr::Storage& storage,
                                 const expr::StorageRequest& request) {
  if (request.inputs.empty()) {
    return {Severity::note, "nothing is stored, since no input follows from fed fields alone",
            "match features, time, imported and mutable fields, and constants in files are not "
            "known when a document is fed; nor is a set "
            "or an array as a multi-hot input"};
  }
  if (storage.choices.size() == 1)
    return {Severity::note, "nothing is stored, since it would save too little time"};
  return {
      Severity::note,
      fmt::format("nothing is stored, since nothing that pays fits in {} bytes", request.max_bytes),
      fmt::format("add --max-stored {}", storage.choices[1].bytes)};
}

expr::ForestTarget forest_target(const Lowered& lowered, const Host& host) {
  using enum expr::Content;
  expr::ForestTarget target{host.fast_forest()};
  for (const ResolvedFeature& each : std::views::values(lowered.inputs.features)) {
    // A descendant may override a function with one of another type.
    if (each.feature.ref.kind() != expr::FeatureRef::Kind::attribute) continue;
    if (std::ranges::count(std::array{float32, flag, flag_or_unset, int8}, each.content) > 0)
      target.values[each.feature.name] = expr::ForestTarget::Values::floats;
    if (each.content == int32 || each.content == int64)
      target.values[each.feature.name] = expr::ForestTarget::Values::integers;
  }
  return target;
}

expr::Cuts cut_for(expr::Graph& graph, const Outputs& outputs, expr::Ids roots,
                   const expr::Target& target) {
  if (outputs.score) roots[*outputs.score] = expr::as_ranked(graph, roots[*outputs.score]);
  return target.placed == expr::Placed::in_container ? expr::cut(graph, roots)
                                                     : expr::cut_for_profile(graph, roots);
}

Plan with_storage(Context& context, const Plan& whole, const Lowered& lowered,
                  const expr::Target& target, const Host& host, const Options& options) {
  expr::Graph& graph = context.builder.graph();
  expr::FedFeatures fed = host.fed_features();
  expr::StorageRequest request{context.name, lowered.inputs.fed_inputs(fed)};
  request.max_bytes = options.max_stored.value_or(request.max_bytes);
  expr::Storage storage =
      expr::precompute(graph, lowered.outputs.roots, whole.optimized, target, request);
  if (!storage.chosen) {
    context.remark(why_nothing_is_stored(storage, request));
    return {whole.optimized, whole.cuts, std::move(storage)};
  }
  fed.explain(storage.chosen->precomputation);
  expr::Ids roots = storage.chosen->optimized.roots;
  roots.push_back(storage.chosen->guard);
  Plan plan{storage.chosen->optimized, cut_for(graph, lowered.outputs, roots, target), storage};
  if (!options.schema) {
    context.remark({Severity::note,
                    fmt::format("the document needs: {} indexing: attribute }}",
                                expr::declaration_of(storage.chosen->precomputation)[1]),
                    "with -o it is added, and the attributes that are not fed are known"});
  }
  return plan;
}

}  // namespace

expr::Target target_for(const expr::Graph& graph, const Lowered& lowered, const Host& host,
                        const Options& options) {
  const Outputs& outputs = lowered.outputs;
  const bool is_ranked_by = outputs.score && options.wanted_phase() != Phase::none;
  expr::Target target{placed_by({graph, outputs.roots}, options, is_ranked_by), options.optimize};
  if (is_ranked_by) {
    target.served = outputs.exposed;
    target.served.push_back(*outputs.score);
  }
  target.documents = host.documents_per_query();
  target.extra_bytes = options.extra_constants.value_or(target.extra_bytes);
  if (graph.contains(expr::Op::forest)) target.forests = forest_target(lowered, host);
  // Each further level may double the time that a .model file takes to deploy.
  if (options.stateless) target.max_levels = 0;
  return target;
}

Plan optimize(Context& context, const Lowered& lowered, const expr::Target& target) {
  expr::Graph& graph = context.builder.graph();
  try {
    const expr::Optimized optimized = expr::optimize(graph, lowered.outputs.roots, target);
    if (target.placed == expr::Placed::in_backend && optimized.is_backend_only &&
        expr::Division(graph, optimized.roots).has_shared_tensors()) {
      expr::Target portable = target;
      portable.placed = expr::Placed::anywhere;
      return optimize(context, lowered, portable);
    }
    return {optimized, cut_for(graph, lowered.outputs, optimized.roots, target)};
  } catch (const Error& error) {
    if (error.cause() != Cause::depth) throw;
    if (target.applies_rules) {
      return optimize(context, lowered,
                      {.placed = target.placed, .applies_rules = false, .forests = target.forests});
    }
    throw blame(context, error.diagnostic().node,
                error.with_hint("serve a model this deep with Vespa's onnx() feature"));
  }
}

Plan precompute(Context& context, Plan whole, const Lowered& lowered, const expr::Target& target,
                const Host& host, const Options& options) {
  if (!options.precompute) {
    if (options.max_stored)
      context.remark({Severity::warning, "--max-stored does nothing without --precompute"});
    return whole;
  }
  try {
    return with_storage(context, whole, lowered, target, host, options);
  } catch (const Error& error) {
    if (error.cause() != Cause::depth) throw;
    context.remark({Severity::note, "nothing is stored, since the model is too deep for a guard"});
    return whole;
  }
}

}  // namespace onnx2expr::importer
