#pragma once

#include "apps/cli/arguments.h"
#include "apps/cli/reporter.h"

/// Each command returns its exit status, or throws Error.
namespace onnx2expr::cli {

int run_convert(const Job& job, Reporter& reporter);
/// `summary` receives the table of errors.
int run_verify(const Job& job, Reporter& reporter, std::ostream& summary);
int run_inspect(const Job& job, Report report, Reporter& reporter);
int run_eval(const Invocation& invocation);
int run_build(const Invocation& invocation, Reporter& reporter);
int run_ops();

/// The job's model, read at once if it is on standard input.
Source source_of(const Job& job);
/// The job's options, with its format and its package's schema filled in.
Options options_of(const Job& job);

}  // namespace onnx2expr::cli
