#include "importer/inspect.h"

#include <algorithm>

#include "importer/interface/sizes.h"
#include "importer/interface/source.h"

namespace onnx2expr {
namespace {

using namespace importer;

// Nanoseconds; see docs/performance.md.
constexpr double runtime_overhead = 2500;
constexpr double runtime_pays_off = 20 * runtime_overhead;
constexpr std::int64_t many_weights = 1'000'000;

void count_operators(const model::Graph& graph, std::map<std::string, int>& counts) {
  for (const model::Node& node : graph.nodes) {
    ++counts[node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type];
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<const model::Graph>>(&attribute))
        count_operators(**inner, counts);
    }
  }
}

void describe_model(const model::Model& model, const Options& options, Inspection& result) {
  const InputSizes sizes(model.graph.inputs, options);
  for (const model::Input& input : model.graph.inputs) {
    const bool is_known = input.form.empty() && input.element_type > 0 &&
                          input.element_type <= static_cast<int>(DType::int2);
    Inspection::Input described{input.name,
                                is_known ? std::string(to_string(element_type(input))) : input.form,
                                to_string(input.shape),
                                {}};
    for (const Extent& extent : sizes.partial_shape(input).value_or(Extents(1))) {
      if (!extent.size && input.form.empty()) described.open_sizes.push_back(extent.symbol);
    }
    result.inputs.push_back(std::move(described));
  }
  result.outputs = model.graph.outputs;
  for (const auto& [domain, version] : model.opsets)
    result.opsets[domain.empty() ? "ai.onnx" : domain] = version;
  count_operators(model.graph, result.operators);
  for (const auto& [key, function] : model.functions)
    count_operators(function.body, result.operators);
}

std::vector<std::string> caveats_of(const Inspection& inspection, const expr::Program& program) {
  const auto uses = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(
        names, [&](const char* name) { return inspection.operators.contains(name); });
  };
  const bool has_wide_integers = std::ranges::any_of(
      program.inputs, [](const expr::Input& input) { return input.dtype.ends_with("int64"); });
  const bool has_integers = std::ranges::any_of(program.inputs, [](const expr::Input& input) {
    return input.dtype.find("int") != std::string::npos;
  });
  std::vector<std::string> caveats;
  if ((has_integers || uses({"Cast"})) &&
      uses({"Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"})) {
    caveats.emplace_back(
        "An index that is out of range is an error in ONNX. Vespa reads zeros or another cell "
        "instead.");
  }
  if (has_wide_integers || (uses({"Cast"}) && uses({"Mod", "BitShift"}))) {
    caveats.emplace_back(
        "64-bit integers are exact only up to 2^53, and do not wrap around when they overflow.");
  }
  if (uses({"ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "Hardmax", "MaxPool", "GlobalMaxPool"})) {
    caveats.emplace_back(
        "A maximum or minimum along an axis may skip NaN or return it. ONNX does not say which.");
  }
  if (program.is_backend_only)
    caveats.emplace_back(
        "The container loses NaN in these activations; use --phase global or none for it.");
  return caveats;
}

std::vector<std::string> advice_on(const expr::Program& program, const expr::Estimate& estimate) {
  std::vector<std::string> advice;
  const double cost = estimate.nanoseconds_per_document;
  const bool has_trees = std::ranges::any_of(program.functions, &expr::Function::is_forest);
  if (cost == 0) {
    advice.emplace_back(
        "No input is bound to the document. Add --bind to see the cost for each document.");
  }
  if (!has_trees && (cost == 0 ? estimate.nanoseconds_per_query
                               : cost - estimate.nanoseconds_per_query) > runtime_pays_off) {
    advice.emplace_back(
        "The model is large, and little of its work is for the query alone. Vespa's onnx() feature "
        "may serve it as fast or faster: measure both.");
  }
  std::int64_t weights = 0;
  for (const expr::Constant& constant : program.constants) weights += constant.type.size();
  if (weights > many_weights)
    advice.emplace_back(
        "With this many weights, use -o with --constants binary, which loads much faster.");
  return advice;
}

}  // namespace

Inspection inspect(const Source& source, const Options& options) {
  Inspection result;
  report_for(source.file, [&] { describe_model(load(source, options.limits), options, result); });
  try {
    const expr::Program& program = result.conversion.emplace(convert(source, options)).program;
    result.estimate = expr::estimate(program);
    result.caveats = caveats_of(result, program);
    result.advice = advice_on(program, result.estimate);
  } catch (const Error& error) {
    result.obstacles = error.diagnostics();
  }
  return result;
}

}  // namespace onnx2expr
