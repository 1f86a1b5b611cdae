#pragma once

#include "apps/cli/arguments.h"
#include "apps/cli/json_text.h"
#include "apps/cli/reporter.h"

/// Each command returns its exit status, or throws Error.
namespace onnx2expr::cli {

int run_convert(const Invocation& invocation, Reporter& reporter);
int run_verify(const Invocation& invocation, Reporter& reporter);
int run_inspect(const Invocation& invocation, Reporter& reporter);
int run_eval(const Invocation& invocation, Reporter& reporter);
int run_explain(const Invocation& invocation, Reporter& reporter);
int run_compare(const Invocation& invocation, Reporter& reporter);
int run_build(const Invocation& invocation, Reporter& reporter);
int run_feed(const Invocation& invocation, Reporter& reporter);
int run_migrate(const Invocation& invocation, Reporter& reporter);
int run_list(const Invocation& invocation);
int run_remove(const Invocation& invocation, Reporter& reporter);
int run_ops(const Invocation& invocation);
int run_keywords();

/// What the output calls a model: its path, or "-" for standard input.
inline std::string label_of(const Request& request) {
  return request.model.bytes ? "-" : request.model.file.string();
}

/// A verification as `--json` shows it, with the table of errors as its `text`.
Json verification_json(const Verification& result);
/// Gives its remarks, and the reasons why it failed.
void report_verification(const Request& request, const Verification& result, Reporter& reporter);

std::string cost_text(const expr::Program& program, const expr::Estimate& cost);

}  // namespace onnx2expr::cli
