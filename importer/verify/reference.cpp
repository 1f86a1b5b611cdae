#include "importer/verify/reference.h"

#include <algorithm>
#include <ranges>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "importer/bind/booster_training.h"
#include "importer/graph/node.h"
#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"
#include "importer/rows/features.h"
#include "importer/verify/departures.h"

namespace onnx2expr::importer {
namespace {

/// In the order of the graph, and `value` with them.
Strings values_on_the_way(const model::GraphDef& graph, const std::string& value) {
  const std::set<std::string> needed = graph.needed_for({value});
  Strings names;
  for (const model::NodeDef& node : graph.nodes)
    std::ranges::copy_if(node.outputs, std::back_inserter(names),
                         [&](const auto& name) { return !name.empty() && needed.contains(name); });
  return names;
}

/// Converts with all of `names` as outputs, but for those that cannot be one.
expr::Program convert_values(const Subject& subject, const Strings& names) {
  Options options = subject.options;
  options.outputs = names;
  options.score.clear();
  std::erase_if(options.defaults, [&](const auto& each) {
    return subject.options.score.find(each.first) != std::string::npos;
  });
  options.exposed.clear();
  options.phase = Phase::none;
  options.rerank_count.reset();
  while (true) {
    try {
      return compile(subject.model, subject.source, options, Purpose::comparison)
          .conversion.program;
    } catch (const Error& error) {
      const std::size_t count = options.outputs.size();
      for (const model::NodeDef& node : subject.model.graph.nodes) {
        if (std::ranges::count(error.diagnostics(), describe(node, 0, "").node,
                               &Diagnostic::node) == 0)
          continue;
        for (const std::string& name : node.outputs) std::erase(options.outputs, name);
      }
      if (options.outputs.size() == count || options.outputs.empty()) throw;
    }
  }
}

FirstDifference blame(const model::Model& model, const std::string& value, const Arrays& values,
                      const std::string& mismatch) {
  const model::NodeDef& node = *std::ranges::find_if(
      model.graph.nodes,
      [&](const model::NodeDef& each) { return std::ranges::count(each.outputs, value) > 0; });
  const auto imported = model.opsets.find(node.domain);
  const int opset = imported == model.opsets.end() ? 0 : imported->second;
  const auto first = node.inputs.empty() ? values.end() : values.find(node.inputs[0]);
  return {describe(node, opset, mismatch),
          departure_from_runtime(node, opset, first != values.end() && first->second.size() == 0)};
}

}  // namespace

std::unique_ptr<Runtime> start_runtime(const Subject& subject, const Strings& values) {
  const Source& source = subject.reference;
  Arrays map_keys;
  for (const model::InputDef& input : subject.model.graph.inputs) {
    if (input.keys) map_keys.emplace(input.name, *input.keys);
  }
  Training training = training_of(subject.source, subject.options);
  training.file = source.path();
  std::unique_ptr<Runtime> started;
  report_for(source.file, [&] {
    started = std::make_unique<Runtime>(
        serialize_with_outputs(
            bytes_of(source, subject.options.limits), values,
            {&subject.model, subject.takes_any_rows, subject.follows_specification}, training),
        std::filesystem::absolute(source.file).parent_path(), map_keys);
  });
  return started;
}

std::optional<FirstDifference> find_first_difference(const Subject& subject, const Arrays& inputs,
                                                     const std::string& value,
                                                     const ToleranceOf& tolerance_of) {
  try {
    const Strings names = values_on_the_way(subject.model.graph, value);
    if (names.empty()) return std::nullopt;
    const expr::Program program = convert_values(subject, names);
    const expr::Values functions = expr::Evaluator(program).run(carry(program, inputs).features);
    Arrays expected = start_runtime(subject, names)->run(inputs, program.outputs);
    expected.insert(inputs.begin(), inputs.end());
    for (const expr::Output& output : program.outputs) {
      if (!expected.contains(output.name)) continue;
      const std::string mismatch =
          compare_output(output, functions, expected.at(output.name), tolerance_of(output.name))
              .mismatch;
      if (!mismatch.empty()) return blame(subject.model, output.name, expected, mismatch);
    }
  } catch (const std::runtime_error&) {
    return std::nullopt;  // The mismatch stands, even if it cannot be traced.
  }
  return std::nullopt;
}

}  // namespace onnx2expr::importer
