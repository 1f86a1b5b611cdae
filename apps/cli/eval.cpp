#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "expr/eval/written_evaluator.h"

namespace onnx2expr::cli {
namespace {

expr::Tensor evaluate_text(const std::string& what, const std::string& text,
                           const expr::Values& values) {
  try {
    // Only the backend's own parser takes a forest, or a literal with addresses.
    try {
      return expr::evaluate(text, values);
    } catch (const expr::Error&) {
      return expr::evaluate_written(text, values);
    }
  } catch (const expr::Error& error) {
    throw Error(Fault::invalid, "", fmt::format("{}: {}", what, error.what()));
  }
}

}  // namespace

int run_eval(const Invocation& invocation) {
  const Job& job = invocation.job;
  std::error_code ignored;
  if (job.model == "-" || job.model.ends_with(".onnx") ||
      std::filesystem::is_regular_file(job.model, ignored)) {
    for (const auto& [output, value] :
         evaluate(source_of(job), options_of(job), invocation.inputs)) {
      std::cout << output.name << " = " << value.to_string() << '\n';
    }
    return 0;
  }
  expr::Values values;
  for (const auto& [name, text] : invocation.inputs)
    values[name] = evaluate_text("--input " + name, text, {});
  std::cout << evaluate_text("the expression", job.model, values).to_string() << '\n';
  return 0;
}

}  // namespace onnx2expr::cli
