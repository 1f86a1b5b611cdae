#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <ranges>
#include <set>

#include <catch2/catch_test_macros.hpp>

#include "expr/base/error.h"
#include "importer/onnx/loader.h"
#include "tests/support/check.h"

namespace onnx2expr::test {
namespace {

constexpr int required_passes = 1600;
constexpr std::size_t cases_per_package = 50;
// ONNX's own runner uses these.
constexpr Tolerance suite_tolerance{.relative = 1e-3, .absolute = 1e-7};
constexpr Tolerance bfloat16_tolerance{.relative = 0x1p-6, .absolute = 1e-7};
// For NonZero and Compress.
constexpr std::int64_t max_length = 8;

/// Whether this input of the operator decides a shape, and so is a constant in real exports.
bool steers(const std::string& op, std::size_t input) {
  static const std::map<std::string, std::set<std::size_t>> steering = {{"CenterCropPad", {1}},
                                                                        {"Col2Im", {1, 2}},
                                                                        {"ConstantOfShape", {0}},
                                                                        {"CumProd", {1}},
                                                                        {"CumSum", {1}},
                                                                        {"Dropout", {1, 2}},
                                                                        {"Expand", {1}},
                                                                        {"Loop", {0, 1}},
                                                                        {"MaxUnpool", {2}},
                                                                        {"OneHot", {1}},
                                                                        {"Pad", {1, 3}},
                                                                        {"Range", {0, 1, 2}},
                                                                        {"Reshape", {1}},
                                                                        {"Slice", {1, 2, 3, 4}},
                                                                        {"Split", {1}},
                                                                        {"SplitToSequence", {1}},
                                                                        {"Squeeze", {1}},
                                                                        {"Tile", {1}},
                                                                        {"TopK", {1}},
                                                                        {"Unsqueeze", {1}}};
  const auto found = steering.find(op);
  return op.starts_with("Reduce") ? input == 1
                                  : found != steering.end() && found->second.contains(input);
}

/// The values that some shape is computed from.
std::set<std::string> steering_values(const importer::model::GraphDef& graph) {
  std::set<std::string> values;
  for (const auto& node : std::views::reverse(graph.nodes)) {
    const bool is_steering =
        std::ranges::any_of(node.outputs, [&](const auto& name) { return values.contains(name); });
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool reads_cells = node.op_type != "Shape" && node.op_type != "Size" &&
                               !(node.op_type == "CastLike" && i == 1);
      if (steers(node.op_type, i) || (is_steering && reads_cells)) values.insert(node.inputs[i]);
    }
    values.erase("");
  }
  return values;
}

struct Outcome {
  std::string refusal;
  std::string faults;
  /// The model as it is, and with all its inputs folded.
  std::vector<Trial> trials = {};
};

Outcome convert_case(const fs::path& folder, const std::string& profile) {
  const fs::path file = folder / "model.onnx";
  const importer::model::GraphDef graph = importer::load_model(file, {}).graph;
  const std::set<std::string> steering = steering_values(graph);
  Options options;
  options.name = profile;
  options.max_length = max_length;
  Row row;
  Arrays shapes;
  try {
    for (const importer::model::InputDef& input : graph.inputs) {
      if (!input.form.empty()) break;
      const std::string name = fmt::format("input_{}.pb", row.inputs.size());
      const Array& array =
          row.inputs.emplace(input.name, importer::load_tensor(folder / "test_data_set_0" / name))
              .first->second;
      options.shapes[input.name] = array.shape;
      if (steering.contains(input.name)) shapes.emplace(input.name, array);
    }
    const expr::Program program = convert_with_constants(file, shapes, options).program;
    Tolerance tolerance = suite_tolerance;
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const Array expected =
          importer::load_tensor(folder / "test_data_set_0" / fmt::format("output_{}.pb", i));
      if (expected.dtype == DType::bfloat16) tolerance = bfloat16_tolerance;
      row.expected.emplace(graph.outputs[i], expected);
    }
    Outcome outcome{"", "", {{program, {row}, tolerance}}};
    if (shapes.size() < row.inputs.size()) {
      options.name += "_folded";
      outcome.trials.push_back(
          {convert_with_constants(file, row.inputs, options).program, {row}, tolerance});
    }
    return outcome;
  } catch (const Error& error) {
    return {error.diagnostics()[0].message,
            error.fault() == Fault::unsupported ? "" : error.what()};
  }
}

std::vector<Outcome> run_cases(std::span<const fs::path> folders) {
  std::vector<Outcome> outcomes;
  std::vector<Trial> trials;
  for (const fs::path& folder : folders) {
    outcomes.push_back(convert_case(folder, fmt::format("case{}", outcomes.size())));
    std::ranges::copy(outcomes.back().trials, std::back_inserter(trials));
  }
  const std::vector<std::string> found = faults_of_each(std::move(trials));
  auto next = found.begin();
  for (Outcome& outcome : outcomes) {
    for (std::size_t i = 0; i < outcome.trials.size(); ++i) outcome.faults += *next++;
  }
  return outcomes;
}

/// The reason for each case that is not expected to pass.
std::map<std::string, std::string> listed_exceptions() {
  std::map<std::string, std::string> reasons;
  std::ifstream list(source_folder / "tests" / "conformance_exceptions.tsv");
  for (std::string name, reason; std::getline(list, name, '\t') && std::getline(list, reason);)
    reasons[name] = reason;
  return reasons;
}

}  // namespace

TEST_CASE("ONNX's conformance cases pass, or are refused for the listed reason", "[conformance]") {
  // To look into some cases: CONFORMANCE_FILTER=softmax ./dev test '[conformance]'
  const char* filter = std::getenv("CONFORMANCE_FILTER");  // NOLINT(concurrency-mt-unsafe)
  std::vector<fs::path> folders;
  for (const char* suite : {"node", "simple", "pytorch-converted", "pytorch-operator"}) {
    for (const fs::directory_entry& entry :
         fs::directory_iterator(fs::path(CONFORMANCE_FOLDER) / suite)) {
      if (filter == nullptr || entry.path().string().find(filter) != std::string::npos)
        folders.push_back(entry);
    }
  }
  std::ranges::sort(folders);
  std::map<std::string, std::string> exceptions = listed_exceptions();
  int passes = 0;
  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    if (i % cases_per_package == 0)
      outcomes =
          run_cases(std::span(folders).subspan(i, std::min(cases_per_package, folders.size() - i)));
    const std::string name = folders[i].filename().string();
    const Outcome& outcome = outcomes[i % cases_per_package];
    const auto listed = exceptions.extract(name);
    if (!outcome.faults.empty())
      FAIL_CHECK(name << " is wrong: " << outcome.faults);
    else if (outcome.refusal != (listed ? listed.mapped() : ""))
      FAIL_CHECK("unexpected outcome:\n" << name << '\t' << outcome.refusal);
    else if (outcome.refusal.empty())
      ++passes;
  }
  std::cout << passes << " of " << folders.size() << " conformance cases pass\n";
  CHECK(passes >= (filter == nullptr ? required_passes : 1));
  CHECK((filter != nullptr || exceptions.empty()));
}

}  // namespace onnx2expr::test
