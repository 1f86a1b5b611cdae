#include <unistd.h>

#include <csignal>

#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"

namespace onnx2expr::cli {
namespace {

/// Our own code divides only doubles, so this signal is ONNX Runtime's.
void on_division_by_zero(int /*signal*/) {
  constexpr std::string_view message =
      "error: ONNX Runtime crashed, because a row makes the model divide an integer by zero\n"
      "  hint: give rows that do not with --data\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(static_cast<int>(Fault::invalid));
}

}  // namespace

int run_verify(const Job& job, Reporter& reporter, std::ostream& summary) {
  std::signal(SIGFPE, on_division_by_zero);
  const Verification result = verify(source_of(job), options_of(job), job.verification);
  reporter.report(job.model, result.remarks);
  for (const Verification::Output& output : result.outputs) {
    summary << fmt::format("{}: {} of {} rows agree, worst error {:.3g}\n", output.name,
                           output.rows - output.wrong_rows, output.rows, output.worst_error);
  }
  if (const auto& mismatch = result.first_mismatch) {
    reporter.report(
        job.model,
        {.message = fmt::format("{}, output '{}': {}", mismatch->row, mismatch->output,
                                mismatch->difference),
         .hint = mismatch->first_node
                     ? "the first node that differs is " + mismatch->first_node->to_string()
                     : "no node could be found that differs from ONNX Runtime"});
  } else if (!result.passed()) {
    reporter.report(job.model,
                    {.message = "nothing was compared: no row gave a finite expected value",
                     .hint = "give rows with --data"});
  }
  return result.passed() ? 0 : found_difference;
}

}  // namespace onnx2expr::cli
