#include "importer/report/reports.h"

#include <algorithm>

#include <ranges>
#include "expr/base/error.h"
#include "expr/cost/steps.h"
#include "importer/bind/sizes.h"
#include "importer/compile/compile.h"
#include "importer/package/heavy_constants.h"

namespace onnx2expr {
namespace {

using namespace importer;

void describe_model(const model::Model& model, const Options& options, Inspection& result) {
  const InputSizes sizes(model.graph.inputs, options);
  for (const model::InputDef& input : model.graph.inputs) {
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
  for (const model::GraphDef* graph : model.graphs()) {
    for (const model::NodeDef& node : graph->nodes)
      ++result.operators[node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type];
  }
}

std::vector<std::string> advice_on(const expr::Program& program, const Inspection& inspection,
                                   std::string_view import) {
  std::vector<std::string> advice;
  const double cost = inspection.estimate.nanoseconds_per_document;
  if (const auto& missed = inspection.missed_saving) {
    advice.push_back(fmt::format(
        "With --extra-constants {}MB, about {:.2f} us less for each document.",
        (missed->extra_bytes + 999'999) / 1'000'000, missed->nanoseconds_per_document / 1000));
  }
  if (cost == 0) {
    advice.emplace_back(
        "No input is bound to the document. Add --bind to see the cost for each document.");
  }
  if (program.takes_any_rows()) {
    advice.push_back(
        fmt::format("It takes any number of rows, which onnx() cannot. The estimate is for {}.",
                    expr::typical_rows));
  } else if (!import.empty()) {
    if (inspection.runtime_nanoseconds > 0) {
      advice.push_back(fmt::format("Vespa's {} feature would take about {:.2f} us for its trees.",
                                   import, inspection.runtime_nanoseconds / 1000));
    }
  } else if ((cost == 0 ? inspection.estimate.nanoseconds_per_query : cost) *
                 expr::error_of_estimates >
             inspection.runtime_nanoseconds) {
    advice.push_back(fmt::format(
        "Vespa's onnx() feature may serve it as fast or faster, in about {:.2f} us: measure both.",
        inspection.runtime_nanoseconds / 1000));
  }
  if (is_heavy_as_text(program))
    advice.emplace_back("With this many weights, use -o, whose binary files load much faster.");
  return advice;
}

}  // namespace

Inspection inspect(const Source& source, const Options& options) {
  Inspection result;
  const model::Model model = load(source, options);
  report_for(source.file, [&] { describe_model(model, options, result); });
  try {
    auto [conversion, caveats, interface, census, in_vespa, savings, missed, storage] =
        compile(model, source, options);
    result.savings = std::move(savings);
    result.missed_saving = missed;
    result.storage = std::move(storage);
    const expr::Program& program = result.conversion.emplace(std::move(conversion)).program;
    result.estimate = expr::estimate(program);
    for (const Caveat caveat : caveats) result.caveats.emplace_back(to_string(caveat));
    for (const expr::Input& input : program.inputs) {
      Inspection::Input& described =
          *std::ranges::find(result.inputs, input.name, &Inspection::Input::name);
      described.open_sizes.clear();
      described.source = input.source;
    }
    if (!program.takes_any_rows()) result.runtime_nanoseconds = in_vespa;
    result.advice = advice_on(program, result, model.booster.vespa_feature());
    if (const auto gain = gain_of_precomputing(model, source, options)) {
      result.advice.push_back(fmt::format(
          "With --precompute, about {:.2f} us for each document, which stores {} bytes.",
          gain->nanoseconds / 1000, gain->bytes));
    }
  } catch (const Error& error) {
    if (std::ranges::count(error.diagnostics(), Cause::option, &Diagnostic::cause) > 0)
      throw Error(Fault::usage, error.file(), error.diagnostics());
    result.obstacles = error.diagnostics();
  }
  return result;
}

}  // namespace onnx2expr
