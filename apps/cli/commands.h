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
int run_build(const Invocation& invocation, Reporter& reporter);
int run_feed(const Invocation& invocation, Reporter& reporter);
int run_migrate(const Invocation& invocation, Reporter& reporter);
int run_ops(const Invocation& invocation);

/// A verification as `--json` shows it, with the table of errors as its `text`.
Json verify_job(const Job& job, const Options& options, Reporter& reporter);

/// The job's model, read at once if it is on standard input.
Source source_of(const Job& job);
/// The job's options, with its format and its package's schema filled in.
Options options_of(const Job& job);
/// For the commands that take a package only to read a schema.
void warn_of_unread_package(const Job& job, Reporter& reporter);

/// These throw Error if the options do not go together, or if the program is over a budget.
void check_usage(const Job& job);
void check_costs(const Job& job, const Program& program, Reporter& reporter);

bool runs_in_container(const Job& job, const Program& program);
std::string cost_text(const expr::Estimate& cost);

/// Gives the warnings, and for a check names what is stale. Returns the exit status.
int report_update(const Job& job, const PackageUpdate& update, Reporter& reporter);

}  // namespace onnx2expr::cli
