#include "importer/compile/compile.h"

#include "expr/base/files.h"
#include "expr/optimize/optimize.h"
#include "expr/syntax/limits.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "importer/bind/inputs.h"
#include "importer/bind/named_features.h"
#include "importer/compile/lower.h"
#include "importer/compile/storage.h"
#include "importer/onnx/inner_values.h"
#include "importer/onnx/loader.h"
#include "importer/ops/operators.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

void announce(const Options& options, std::string_view stage) {
  if (options.progress) options.progress(stage);
}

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

bool may_run_in_container(Inputs& inputs, const Options& options) {
  return options.phase == Phase::global || inputs.host().may_run_in_container();
}

expr::Optimization level_for(Inputs& inputs, const Outputs& outputs, const Options& options) {
  if (!options.optimize) return expr::Optimization::none;
  if (options.stateless || options.phase == Phase::global) return expr::Optimization::container;
  const bool backend_only = outputs.run_in_backend() && !may_run_in_container(inputs, options);
  return backend_only ? expr::Optimization::backend : expr::Optimization::portable;
}

expr::Target target_for(Inputs& inputs, const Outputs& outputs, const Options& options) {
  expr::Target target{.level = level_for(inputs, outputs, options), .served = outputs.served()};
  target.documents = inputs.host().documents_per_query();
  target.extra_bytes = options.extra_constants.value_or(target.extra_bytes);
  // Each further level may double the time that a .model file takes to deploy.
  if (options.stateless) target.max_levels = 0;
  return target;
}

/// The roots as they are emitted. If something is stored, the guard is one more.
struct Finished {
  expr::Optimized optimized;
  expr::Cuts cuts;
  expr::Storage storage = {};
};

/// Optimising must not cost a model its conversion, so it is given up if the result is too deep.
Finished optimize_and_cut(Context& context, const expr::Ids& roots, const expr::Target& target) {
  expr::Graph& graph = context.builder.graph();
  try {
    const expr::Optimized optimized = expr::optimize(graph, roots, target);
    return {optimized, expr::cut(graph, optimized.roots)};
  } catch (const Error& error) {
    if (error.cause() != Cause::depth) throw;
    if (target.level != expr::Optimization::none)
      return optimize_and_cut(context, roots, {.level = expr::Optimization::none});
    throw blame(context, error.diagnostic().node,
                error.with_hint("serve a model this deep with Vespa's onnx() feature"));
  }
}

/// Nor must precomputing.
Finished with_storage(Finished whole, Context& context, Inputs& inputs, const Options& options,
                      const expr::Ids& lowered, const expr::Target& target) {
  if (!options.precompute) {
    if (options.max_stored)
      context.remark({Severity::warning, "--max-stored does nothing without --precompute"});
    return whole;
  }
  try {
    expr::Storage storage =
        plan_storage(context, inputs, options, lowered, whole.optimized, target);
    if (!storage.chosen) return {whole.optimized, whole.cuts, std::move(storage)};
    expr::Ids roots = storage.chosen->optimized.roots;
    roots.push_back(storage.chosen->guard);
    return {storage.chosen->optimized, expr::cut(context.builder.graph(), roots), storage};
  } catch (const Error& error) {
    if (error.cause() != Cause::depth) throw;
    context.remark({Severity::note, "nothing is stored, since the model is too deep for a guard"});
    return whole;
  }
}

expr::Naming naming(const Context& context, const Declarations& declarations,
                    const Outputs& outputs) {
  expr::Names features;
  for (const expr::Feature& feature : declarations.features) features.push_back(feature.name);
  expr::Names labels = outputs.labels();
  labels.emplace_back("is_precomputed");
  return {context.name, std::move(labels), std::move(features), context.comments};
}

Compilation run_stages(Context& context, const Options& options) {
  expr::Graph& graph = context.builder.graph();
  announce(options, "translating");
  const ScoreText score(context.model.graph, options.score);
  Inputs inputs(context, options, score.features);
  Outputs outputs = lower(context, inputs, options, score);
  if (may_run_in_container(inputs, options)) {
    for (const expr::Root& feature : inputs.read_for_container(outputs.roots()))
      outputs.expose(feature);
  }
  announce(options, "optimising");
  const expr::Target target = target_for(inputs, outputs, options);
  const auto [optimized, cuts, storage] =
      with_storage(optimize_and_cut(context, outputs.roots(), target), context, inputs, options,
                   outputs.roots(), target);
  announce(options, "printing");
  const Declarations declarations = inputs.declarations(cuts.nodes);
  expr::Code code = expr::emit(graph, cuts, naming(context, declarations, outputs));

  Interface interface = outputs.interface(code.roots);
  interface.whole_features = inputs.whole_features();
  const std::string guard = storage.chosen ? code.roots.back() : "";
  const std::map<std::string, std::string> marked = std::move(code.marked);
  expr::Program program = outputs.program(declarations, std::move(code));
  for (const auto& [text, label] : inputs.features().expression_labels()) {
    if (marked.contains(label)) program.bound_expressions[text] = marked.at(label);
  }
  if (storage.chosen) add_precomputation(program, storage.chosen->precomputation, guard);
  program = inputs.host().placed(std::move(program));
  program.is_backend_only = optimized.is_backend_only;
  check_output_size(program, options.limits);
  if (options.stateless) warn_of_slow_deployment(cuts.levels, context);
  if (optimized.is_backend_only) context.caveats.insert(Caveat::nan_in_container);
  return {{std::move(program), std::move(context.remarks)},
          std::move(context.caveats),
          std::move(interface),
          std::move(context.census),
          optimized.savings,
          optimized.missed,
          storage.choices};
}

void cut_at_bound_values(model::Model& model, const Source& source, const Options& options) {
  std::vector<model::InputDef> inputs = model.graph.inputs;
  Strings inner;
  for (const std::string& name : std::views::keys(options.bindings)) {
    const auto makes_it = [&](const model::NodeDef& node) {
      return std::ranges::count(node.outputs, name) > 0;
    };
    if (name.empty() || std::ranges::count(inputs, name, &model::InputDef::name) > 0) continue;
    if (std::ranges::any_of(model.graph.nodes, makes_it) ||
        std::ranges::count(std::views::keys(model.graph.initializers), name) > 0) {
      inner.push_back(name);
      inputs.push_back({.name = name, .form = "", .shape = {}});
    }
  }
  if (inner.empty()) return;
  const InputSizes sizes(inputs, options);
  for (model::InputDef& input : inputs) {
    input.shape = sizes.partial_shape(input);
  }
  cut_at(model, describe_values(bytes_of(source, options.limits), inner, inputs));
}

Compilation compile_named(const model::Model& model, const std::string& name,
                          const Options& options) {
  check_options(options);
  static const Registry standard = standard_operators();
  std::optional<Registry> extended;
  if (options.add_operators) options.add_operators(extended.emplace(standard));
  Builder builder(options.limits);
  for (const model::GraphDef* graph : model.graphs()) {
    builder.budget().allow_for_nodes(graph->bulk());
    builder.budget().allow_for_cells(graph->listed_items());
  }
  Context context{name, model, extended ? *extended : standard, builder, options.max_length};
  for (const std::string& note : model.notes) context.remark({Severity::note, note});
  return run_stages(context, with_bindings_by_name(context, options));
}

}  // namespace

std::optional<expr::StorageChoice> gain_of_precomputing(const model::Model& model,
                                                        const Source& source, Options options) {
  const auto is_of_query = [](const auto& binding) {
    return expr::as_feature(binding.second).value_or(expr::FeatureRef()).kind() ==
           expr::FeatureRef::Kind::query;
  };
  if (options.precompute || options.stateless || std::ranges::all_of(options.bindings, is_of_query))
    return std::nullopt;
  options.precompute = true;
  const Compilation other = compile(model, source, options);
  if (!other.conversion.program.precomputation) return std::nullopt;
  expr::StorageChoice choice =
      *std::ranges::find_if(other.storage, &expr::StorageChoice::is_chosen);
  choice.nanoseconds = expr::estimate(other.conversion.program).nanoseconds_per_document;
  return choice;
}

model::Model load(const Source& source, const Options& options) {
  announce(options, "reading");
  model::Model model;
  report_for(source.file, [&] {
    model = source.bytes ? parse_model(*source.bytes, {}, options.limits)
                         : load_model(source.file, options.limits);
    cut_at_bound_values(model, source, options);
  });
  return model;
}

std::string bytes_of(const Source& source, const Limits& limits) {
  return source.bytes ? *source.bytes : read_file(source.file, limits.file_size);
}

Compilation compile(const model::Model& model, const Source& source, const Options& options) {
  Compilation compilation;
  report_for(source.file,
             [&] { compilation = compile_named(model, profile_name(source, options), options); });
  if (options.name.empty() && !source.bytes) compilation.conversion.program.origin = source.file;
  return compilation;
}

}  // namespace onnx2expr::importer
