#include "importer/api/verify.h"

#include <algorithm>

#include "expr/base/failure.h"
#include "expr/base/files.h"
#include "importer/api/compile.h"
#include "importer/graph/node.h"
#include "importer/onnx/loader.h"
#include "importer/verify/columns.h"
#include "importer/verify/compare.h"
#include "importer/verify/features.h"
#include "importer/verify/random_rows.h"

namespace onnx2expr {
namespace {

using namespace importer;

class Verifier {
 public:
  Verifier(const Source& source, const Options& options, const VerifyOptions& settings)
      : source_(source),
        options_(options),
        settings_(settings),
        model_(load(source, options.limits)) {
    auto [conversion, caveats] = compile(model_, source, options);
    program_ = std::move(conversion.program);
    divides_integers_ = caveats.contains(Caveat::integer_division);
  }

  Verification run() {
    Verification result;
    for (const expr::Output& output : program_.outputs) result.outputs.push_back({output.name});
    const expr::Evaluator evaluator(program_);
    for (Row& row : rows()) {
      const expr::Values functions = evaluator.run(features_of(row));
      if (row.expected.empty() && !ask_runtime(row, result)) continue;
      for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
        const expr::Output& output = program_.outputs[i];
        const auto expected = row.expected.find(output.name);
        if (expected == row.expected.end()) continue;
        const Comparison comparison =
            compare_output(output, functions, expected->second, tolerance_for(output));
        Verification::Output& summary = result.outputs[i];
        ++summary.rows;
        summary.worst_error = std::max(summary.worst_error, comparison.worst_error);
        result.finite_cells += comparison.finite_cells;
        if (comparison.mismatch.empty()) continue;
        ++summary.wrong_rows;
        if (!result.first_mismatch)
          result.first_mismatch = {row.origin, output.name, comparison.mismatch, locate(row)};
      }
    }
    return result;
  }

 private:
  std::vector<Row> rows() {
    const Columns columns = columns_of(model_, options_, program_);
    if (settings_.data.empty())
      return random_rows(model_, columns, runtime(), settings_.rows, settings_.seed,
                         divides_integers_);
    std::vector<Row> given;
    report_for(settings_.data, [&] { given = read_rows(settings_.data, columns); });
    for (Row& row : given) {
      for (const Column& column : columns.inputs) {
        if (column.constant) row.inputs.insert_or_assign(column.name, *column.constant);
      }
    }
    return given;
  }

  expr::Values features_of(Row& row) const {
    try {
      return to_features(program_, row.inputs);
    } catch (const Failure& failure) {
      throw Error(failure.fault, settings_.data.string(), row.origin + ": " + failure.what());
    }
  }

  std::unique_ptr<Runtime> start_runtime(const Strings& outputs) const {
    const Source reference = settings_.reference.empty() ? source_ : settings_.reference;
    std::unique_ptr<Runtime> started;
    report_for(reference.file, [&] {
      const std::string bytes =
          reference.bytes ? *reference.bytes : read_file(reference.file, options_.limits.file_size);
      started = std::make_unique<Runtime>(serialize_with_outputs(bytes, outputs),
                                          std::filesystem::absolute(reference.file).parent_path());
    });
    return started;
  }

  const Runtime& runtime() {
    if (!runtime_) runtime_ = start_runtime(options_.outputs);
    return *runtime_;
  }

  /// A random row may be invalid in a way that could not be foreseen. The user's may not.
  bool ask_runtime(Row& row, Verification& result) {
    try {
      row.expected = runtime().run(row.inputs, program_.outputs);
      return true;
    } catch (const Failure& failure) {
      const std::string message = fmt::format("{}: {}", row.origin, failure.what());
      if (!settings_.data.empty()) throw Error(failure.fault, settings_.data.string(), message);
      if (!std::exchange(has_skipped_, true)) {
        result.remarks.push_back(
            {.severity = Severity::note, .message = "rows are skipped, starting with " + message});
      }
      return false;
    }
  }

  Tolerance tolerance_for(const expr::Output& output) const {
    const bool is_narrow = info(dtype_named(output.dtype).value_or(DType::float32)).bits <= 16;
    const double usual = is_narrow ? 1e-2 : 1e-4;
    return {settings_.relative_tolerance.value_or(usual),
            settings_.absolute_tolerance.value_or(usual)};
  }

  /// Converts with every value as an output, but for those that cannot be one.
  expr::Program convert_every_value(Strings& names) const {
    for (const model::Node& node : model_.graph.nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(names),
                           [](const auto& name) { return !name.empty(); });
    }
    Options options = options_;
    options.score.clear();
    options.exposed.clear();
    options.phase = Phase::none;
    options.rerank_count.reset();
    while (true) {
      options.outputs = names;
      try {
        return compile(model_, source_, options).conversion.program;
      } catch (const Error& error) {
        for (const model::Node& node : model_.graph.nodes) {
          if (std::ranges::count(error.diagnostics(), describe(node, 0, "").node,
                                 &Diagnostic::node) == 0)
            continue;
          for (const std::string& name : node.outputs) std::erase(names, name);
        }
        if (names.size() == options.outputs.size()) throw;
      }
    }
  }

  std::optional<Diagnostic> locate(Row row) const {
    try {
      Strings names;
      const expr::Program program = convert_every_value(names);
      const expr::Values functions = expr::Evaluator(program).run(to_features(program, row.inputs));
      const Arrays expected = start_runtime(names)->run(row.inputs, program.outputs);
      for (const expr::Output& output : program.outputs) {
        if (!expected.contains(output.name)) continue;
        const Comparison comparison =
            compare_output(output, functions, expected.at(output.name), tolerance_for(output));
        if (comparison.mismatch.empty()) continue;
        const model::Node& node =
            *std::ranges::find_if(model_.graph.nodes, [&](const model::Node& each) {
              return std::ranges::count(each.outputs, output.name) > 0;
            });
        const auto opset = model_.opsets.find(node.domain);
        return describe(node, opset == model_.opsets.end() ? 0 : opset->second,
                        comparison.mismatch);
      }
    } catch (const std::runtime_error&) {
      return std::nullopt;  // The mismatch stands, even if it cannot be traced.
    }
    return std::nullopt;
  }

  const Source& source_;
  const Options& options_;
  const VerifyOptions& settings_;
  model::Model model_;
  expr::Program program_;
  std::unique_ptr<Runtime> runtime_;
  bool divides_integers_ = false;
  bool has_skipped_ = false;
};

}  // namespace

Verification verify(const Source& source, const Options& options, const VerifyOptions& settings) {
  Verification result;
  report_for(source.file, [&] { result = Verifier(source, options, settings).run(); });
  return result;
}

}  // namespace onnx2expr
