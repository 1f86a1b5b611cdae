#include "importer/compile/compile.h"

#include "expr/base/files.h"
#include "expr/syntax/parser.h"
#include "importer/bind/booster_training.h"
#include "importer/compile/assemble.h"
#include "importer/onnx/inner_values.h"
#include "importer/onnx/loader.h"
#include "importer/ops/operators.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

void announce(const Options& options, std::string_view stage) {
  if (options.progress) options.progress(stage);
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
  cut_at(model, describe_values(bytes_of(source, options.limits), training_of(source, options),
                                inner, inputs));
}

Compilation run_stages(Context& context, const Options& options) {
  announce(options, "translating");
  const Bindings bindings = bind_model(context.model, context.name, options);
  for (const Diagnostic& remark : bindings.remarks) context.remark(remark);
  const Lowered lowered = lower(context, bindings, options);

  announce(options, "optimising");
  const expr::Target target = target_for(context.builder.graph(), lowered, bindings.host, options);
  const Plan plan = precompute(context, optimize(context, lowered, target), lowered, target,
                               bindings.host, options);

  if (plan.optimized.misses_fast_forest) bindings.host.remark_on_fast_forest(context.remarks);

  announce(options, "printing");
  Assembled assembled = assemble(context, lowered, plan, options);
  assembled.interface.sizes = bindings.sizes;
  assembled.program.gone = {bindings.gone.begin(), bindings.gone.end()};
  expr::Program program = bindings.host.placed(std::move(assembled.program), context.remarks);
  const double in_vespa = context.model.booster.vespa_feature().empty()
                              ? context.census.workload.nanoseconds()
                              : plan.optimized.nanoseconds_as_imported;
  return {{std::move(program), std::move(context.remarks)},
          std::move(context.caveats),
          std::move(assembled.interface),
          std::move(context.census),
          in_vespa,

          plan.optimized.savings,
          plan.optimized.missed,
          plan.storage.choices};
}

/// With `--into` and no phase, the user's own expressions rank by the score.
bool needs_score(const Options& options, Purpose purpose) {
  if (purpose == Purpose::comparison && !options.schema && !options.phase) return false;
  return options.wanted_phase() != Phase::none ||
         (!options.into.empty() && options.outputs.empty());
}

/// Returns what `stages` makes of the model's context.
template <typename Stages>
auto in_context(const model::Model& model, const std::string& name, const Options& options,
                Purpose purpose, Stages stages) {
  check_options(options);
  if (!model.booster.questions.empty()) throw Error::all_of(model.booster.questions);
  static const Registry standard = standard_operators();
  std::optional<Registry> extended;
  if (options.add_operators) options.add_operators(extended.emplace(standard));
  Builder builder(options.limits);
  for (const model::GraphDef* graph : model.graphs()) {
    builder.budget().allow_for_nodes(graph->bulk());
    builder.budget().allow_for_cells(graph->listed_items());
  }
  Context context{name, model, extended ? *extended : standard, builder, options.max_length};
  context.needs_score = needs_score(options, purpose);
  for (const std::string& note : model.booster.notes) context.remark({Severity::note, note});
  return stages(context, options);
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
    const Training training = training_of(source, options);
    model = source.bytes ? parse_model(*source.bytes, {}, options.limits, training)
                         : load_model(source.file, options.limits, training);
    cut_at_bound_values(model, source, options);
  });
  return model;
}

double nanoseconds_in_vespa(const model::Model& model, const Options& options) {
  return in_context(model, "model", options, Purpose::comparison,
                    [](Context& context, const Options& own) {
                      if (!context.model.booster.vespa_feature().empty())
                        return run_stages(context, own).nanoseconds_in_vespa;
                      lower(context, bind_model(context.model, context.name, own), own);
                      return context.census.workload.nanoseconds();
                    });
}

std::string bytes_of(const Source& source, const Limits& limits) {
  return source.bytes ? *source.bytes : read_file(source.file, limits.file_size);
}

Compilation compile(const model::Model& model, const Source& source, const Options& options,
                    Purpose purpose) {
  Compilation compilation;
  report_for(source.file, [&] {
    compilation = in_context(model, profile_name(source, options), options, purpose, run_stages);
  });
  if (options.name.empty()) compilation.conversion.program.origin = source.path();
  return compilation;
}

}  // namespace onnx2expr::importer
