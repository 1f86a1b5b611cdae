#include "importer/compile/assemble.h"

#include "expr/syntax/limits.h"

namespace onnx2expr::importer {
namespace {

void check_output_size(const expr::Program& program, const Limits& limits) {
  std::int64_t size = 0;
  for (const expr::Function& function : program.functions) size += std::ssize(function.expression);
  Budget(limits).spend_characters(static_cast<double>(size));
}

void warn_of_slow_deployment(int levels, Context& context) {
  if (levels <= expr::limits::levels_per_model_file) return;
  context.remark({.severity = Severity::warning,
                  .message = fmt::format(
                      "Vespa may take minutes or never finish deploying this .model file: the time "
                      "doubles with each nested operation past about {}, and it has {}",
                      expr::limits::levels_per_model_file, levels),
                  .hint = "write a rank profile, or put the ONNX file itself under models/"});
}

void add_precomputation(expr::Program& program, expr::Precomputation precomputation,
                        const std::string& guard) {
  std::vector<expr::Feature> extra;
  for (const expr::Feature& feature : precomputation.guard_features) {
    if (std::ranges::count(program.features, feature.name, &expr::Feature::name) > 0) continue;
    program.features.push_back(feature);
    extra.push_back(feature);
  }
  precomputation.guard_features = std::move(extra);
  precomputation.guard = guard;
  std::ranges::find(program.functions, guard, &expr::Function::name)->comment = fmt::format(
      "1 if {} was computed by this model from the fields as they are now. Otherwise "
      "it is not used.",
      precomputation.field);
  program.match_features.push_back(guard);
  program.precomputation = std::make_shared<const expr::Precomputation>(std::move(precomputation));
}

expr::Naming naming(const Context& context, const Declarations& declarations,
                    const Outputs& outputs) {
  expr::Names features;
  for (const expr::Feature& feature : declarations.features) features.push_back(feature.name);
  expr::Names labels = outputs.labels;
  labels.emplace_back("is_precomputed");
  return {context.name, std::move(labels), std::move(features), context.comments};
}

/// `functions` are those of the roots.
std::vector<expr::Output> with_functions(const std::vector<Outputs::Entry>& entries,
                                         const expr::Names& functions) {
  std::vector<expr::Output> outputs;
  for (const Outputs::Entry& entry : entries) {
    expr::Output& output = outputs.emplace_back(entry.output);
    output.function = functions[entry.root];
    if (entry.length_root) output.length_function = functions[*entry.length_root];
  }
  return outputs;
}

Phase checked_phase(Context& context, const Outputs& outputs,
                    const std::vector<expr::Input>& inputs, const Options& options) {
  const Phase phase = options.wanted_phase();
  if (phase == Phase::none) return phase;
  if (!outputs.score) {
    const std::string remedy = "pick one with --score 'OUTPUT[index or label]'";
    if (options.phase)
      throw wrong_usage("--phase needs a score, and no output is the obvious one")
          .with_hint(remedy)
          .about("phase");
    context.remark(
        {Severity::note, "no output is the obvious score, so the profile has no phase", remedy});
    return Phase::none;
  }
  const expr::Node& score = context.builder.graph()[outputs.roots[*outputs.score]];
  // With an application, its check names the place.
  if (phase != Phase::global && !options.schema &&
      score.dependencies.has(expr::Dependency::container))
    throw wrong_usage("the score reads a feature that only the global phase has")
        .with_hint("rank with --phase global")
        .about("phase");
  if (score.side() != expr::Side::document) {
    context.remark({Severity::warning,
                    "the score depends on no document feature, so every document ties",
                    fmt::format("bind an input to one, as in --bind '{}=attribute(FIELD)'",
                                inputs.empty() ? "INPUT" : inputs.back().name)});
  }
  return phase;
}

}  // namespace

Assembled assemble(Context& context, const Lowered& lowered, const Plan& plan,
                   const Options& options) {
  const Outputs& outputs = lowered.outputs;
  Declarations declarations = lowered.inputs.declarations(plan.cuts.nodes);
  expr::Code code =
      expr::emit(context.builder.graph(), plan.cuts, naming(context, declarations, outputs));

  expr::Program program;
  program.name = context.name;
  program.inputs = std::move(declarations.inputs);
  program.features = std::move(declarations.features);
  program.constants = std::move(code.constants);
  program.functions = std::move(code.functions);
  for (expr::Function& function : program.functions) function.is_in_container |= options.stateless;
  program.use_fast_forest = code.use_fast_forest;
  program.is_backend_only = plan.optimized.is_backend_only;
  program.outputs = with_functions(outputs.outputs, code.roots);
  for (const std::size_t root : outputs.exposed) program.match_features.push_back(code.roots[root]);
  if (outputs.score) program.score_function = code.roots[*outputs.score];
  program.phase = checked_phase(context, outputs, program.inputs, options);
  if (program.phase != Phase::none) program.rerank_count = options.rerank_count;
  for (const auto& [text, label] : lowered.inputs.expression_labels) {
    if (code.marked.contains(label)) program.bound_expressions[text] = code.marked.at(label);
  }
  if (const auto& stored = plan.storage.chosen)
    add_precomputation(program, stored->precomputation, code.roots.back());

  check_output_size(program, options.limits);
  if (options.stateless) warn_of_slow_deployment(plan.cuts.levels, context);

  Interface interface{with_functions(outputs.inner_values, code.roots), outputs.scored_cell,
                      lowered.inputs.whole_features(), outputs.terms};
  if (outputs.score) interface.score->value.function = program.score_function;
  return {std::move(program), std::move(interface)};
}

}  // namespace onnx2expr::importer
