#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "expr/eval/evaluator.h"

namespace onnx2expr::cli {
namespace {

expr::Tensor evaluate_text(const std::string& what, const std::string& text,
                           const expr::Values& values) {
  try {
    return expr::evaluate(text, values, expr::Engine::deployment);
  } catch (const Error& error) {
    throw Error(Fault::invalid, "", fmt::format("{}: {}", what, error.message()));
  }
}

bool names_a_model(const Job& job) {
  std::error_code ignored;
  return job.model == "-" || job.model.ends_with(".onnx") ||
         std::filesystem::is_regular_file(job.model, ignored);
}

void print_rows_as_text(const Job& job) {
  std::string_view separator;
  const auto print = [&](const EvaluatedRow& row) {
    std::cout << std::exchange(separator, "\n");
    for (const EvaluatedRow::Value& value : row.values)
      std::cout << value.output.name << " = " << value.tensor.to_string() << '\n';
    if (row.score) std::cout << fmt::format("ranks by {}\n", *row.score);
  };
  evaluate_rows(source_of(job), options_of(job), job.verification.data, print);
}

void print_rows_as_json(const Job& job, Reporter& reporter) {
  Json outputs = Json::object();
  Json scores = Json::array();
  const auto add = [&](const EvaluatedRow& row) {
    for (const auto& [output, tensor, shape, cells] : row.values) {
      Json numbers = Json::array();
      for (const double cell : cells) numbers.push_back(json_number(cell));
      outputs[output.name]["rows"].push_back({{"shape", shape}, {"cells", std::move(numbers)}});
    }
    if (row.score) scores.push_back(json_number(*row.score));
  };
  const auto [program, remarks] =
      evaluate_rows(source_of(job), options_of(job), job.verification.data, add);
  for (const Diagnostic& remark : remarks) {
    if (remark.severity == Severity::warning) reporter.report(job.model, remark);
  }
  for (const expr::Output& output : program.outputs) {
    outputs[output.name]["dtype"] = output.dtype;
    for (const expr::Label& label : output.labels)
      std::visit([&](const auto& value) { outputs[output.name]["labels"].push_back(value); },
                 label);
  }
  std::cout << to_text({{"format_version", 1}, {"outputs", outputs}, {"scores", scores}}) << '\n';
}

}  // namespace

int run_eval(const Invocation& invocation, Reporter& reporter) {
  const Job& job = invocation.job;
  const bool has_rows = !job.verification.data.empty();
  if (invocation.report == Report::json) {
    if (!has_rows) throw Error(Fault::usage, "", "--json needs a model and rows: add --data PATH");
    print_rows_as_json(job, reporter);
  } else if (has_rows) {
    print_rows_as_text(job);
  } else if (names_a_model(job)) {
    for (const auto& [output, value] : evaluate(source_of(job), options_of(job), invocation.inputs))
      std::cout << output.name << " = " << value.to_string() << '\n';
  } else {
    expr::Values values;
    for (const auto& [name, text] : invocation.inputs)
      values[name] = evaluate_text("--input " + name, text, {});
    std::cout << evaluate_text("the expression", job.model, values).to_string() << '\n';
  }
  return 0;
}

}  // namespace onnx2expr::cli
