#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"

namespace onnx2expr::cli {

int run_verify(const Job& job, const Options& options, Reporter& reporter, std::ostream& summary) {
  const CrashReport crash_report(job.model, reporter);
  const Verification result = verify(source_of(job), options, job.verification);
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
