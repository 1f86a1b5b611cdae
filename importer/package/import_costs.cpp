#include "importer/package/import_costs.h"

#include "expr/application/calls.h"
#include "expr/application/phase_edits.h"
#include "expr/application/splice.h"
#include "importer/compile/compile.h"

namespace onnx2expr::importer {
namespace {

using InputShapes = std::map<std::string, Shape>;

std::optional<expr::ImportCost> estimate_import(const Source& source, const std::string& feature,
                                                const InputShapes& shapes) {
  Options options;
  options.phase = Phase::none;
  // Vespa sums all trees of a dump.
  if (feature == "xgboost" && source.file.extension() != ".ubj") options.classes = 1;
  try {
    const model::Model model = load(source, options);
    expr::ImportCost cost;
    const std::set<std::string> needed = model.graph.needed_for(model.graph.outputs);
    for (const model::InputDef& input : model.graph.inputs) {
      if (const auto shape = shapes.find(input.name); shape != shapes.end())
        options.shapes.insert(*shape);
      if (!feature.empty() && needed.contains(input.name)) cost.features.push_back(input.name);
      // Whatever it reads in the application, it takes the same time.
      options.bindings[input.name] = fmt::format("query(input_{})", options.bindings.size());
    }
    cost.nanoseconds = nanoseconds_in_vespa(model, options);
    return cost;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

expr::ImportEstimator import_estimator(const std::filesystem::path& root) {
  using Known =
      std::map<std::pair<std::vector<std::string>, InputShapes>, std::optional<expr::ImportCost>>;
  return [root, known = Known()](const expr::OnnxModel& model,
                                 const std::map<std::string, expr::Type>& types) mutable {
    InputShapes shapes;
    for (const auto& [name, type] : types) shapes[name] = type.sizes();
    const auto [entry, is_new] = known.try_emplace({model.paths, shapes});
    for (const std::string& path : model.paths) {
      if (is_new && !entry->second)
        entry->second = estimate_import(root / path, model.booster_feature, shapes);
    }
    return entry->second;
  };
}

expr::ReachedCost cost_beyond(const expr::Program& program, const Schema& schema,
                              const std::filesystem::path& root) {
  const expr::Application& application = *schema.application;
  const expr::Profile place = expr::place_of(program, application.schema(schema.name));
  expr::Resolver resolver(application, place);
  const expr::ImportEstimator estimator = import_estimator(root);
  expr::CostWalk walk(application, resolver, estimator);
  for (const expr::Function& function : program.functions)
    walk.assume(function.name, function.type);
  for (const expr::Feature& feature : program.features) {
    if (feature.ref.kind() == expr::FeatureRef::Kind::named) walk.add_feature(feature.name);
  }
  const std::string phase = expr::phase_name(program.phase);
  if (!program.into.empty() && !place.parents.empty() &&
      expr::phase_calls(application, *place.parents[0], phase, program.score_function))
    walk.add_phase(phase);
  return walk.cost();
}

}  // namespace onnx2expr::importer
