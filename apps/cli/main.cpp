#include <csignal>
#include <iostream>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"

namespace onnx2expr::cli {
namespace {

int dispatch(const Invocation& invocation, Reporter& reporter) {
  if (!invocation.answer.empty()) {
    std::cout << invocation.answer;
    return 0;
  }
  switch (invocation.command) {
    case Command::inspect: return run_inspect(invocation, reporter);
    case Command::verify: return run_verify(invocation, reporter);
    case Command::eval: return run_eval(invocation, reporter);
    case Command::explain: return run_explain(invocation, reporter);
    case Command::compare: return run_compare(invocation, reporter);
    case Command::build: return run_build(invocation, reporter);
    case Command::feed: return run_feed(invocation, reporter);
    case Command::migrate: return run_migrate(invocation, reporter);
    case Command::list: return run_list(invocation);
    case Command::remove: return run_remove(invocation, reporter);
    case Command::ops: return run_ops(invocation);
    case Command::keywords: return run_keywords();
    default: return run_convert(invocation, reporter);
  }
}

int run(std::vector<std::string> arguments) {
  Invocation invocation;
  const auto fail = [&](const Error& error) {
    return Reporter(invocation.diagnostics, false).fail(error);
  };
  try {
    // A model on standard input is read with the arguments.
    end_without_memory_with(Reporter(invocation.diagnostics, false));
    parse_arguments(std::move(arguments), invocation);
    Reporter reporter(invocation.diagnostics, invocation.quiet);
    end_without_memory_with(reporter);
    const int status = dispatch(invocation, reporter);
    return std::cout.flush() ? status
                             : fail({Fault::output, "", "cannot write to standard output"});
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail({Fault::output, error.path1().string(), error.code().message()});
  } catch (const std::exception& error) {
    return fail(internal_error(label_of(invocation.request), error));
  }
}

}  // namespace
}  // namespace onnx2expr::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only reporting can throw
  // A closed pipe and a full quota become errors that can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::ios::sync_with_stdio(false);
  return onnx2expr::cli::run({argv + 1, argv + argc});
}
