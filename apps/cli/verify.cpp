#include <iostream>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"

namespace onnx2expr::cli {
namespace {

constexpr std::size_t max_queries_shown = 20;

Verification verify_with_progress(const Job& job, const Options& options, Reporter& reporter) {
  VerifyOptions settings = job.verification;
  settings.progress = [&, is_due = Interval()](std::int64_t rows) mutable {
    if (is_due()) reporter.status(fmt::format("{} rows verified", rows));
  };
  const CrashReport crash_report(job.model, reporter);
  Verification result = verify(source_of(job), options, settings);
  reporter.status("");
  return result;
}

void write_summary(const Verification& result, std::ostream& out) {
  const auto write = [&](std::string_view prefix, const std::vector<Verification::Output>& values) {
    for (const Verification::Output& value : values) {
      out << fmt::format("{}{}: {} of {} rows agree, worst error {:.3g}\n", prefix, value.name,
                         value.rows - value.wrong_rows, value.rows, value.worst_error);
    }
  };
  write("", result.outputs);
  write("", result.functions);
  write("served ", result.served);
  write("with current stored values, ", result.stored);
  write("with stale ones, ", result.stale);
  if (!result.stored.empty())
    out << fmt::format("stored values were used in {} rows\n", result.rows_precomputed);
  if (result.queries == 0) return;
  const std::size_t changed = result.reorderings.size();
  out << fmt::format("order: the same in {} of {} queries\n", result.queries - changed,
                     result.queries);
  for (const auto& each : result.reorderings | std::views::take(max_queries_shown)) {
    out << fmt::format("  query '{}': the order of its {} hits changes from rank {}\n", each.query,
                       each.hits, each.first_rank);
  }
  if (changed > max_queries_shown)
    out << fmt::format("  and {} more\n", changed - max_queries_shown);
}

}  // namespace

int run_verify(const Job& job, const Options& options, Reporter& reporter, std::ostream& summary) {
  const Verification result = verify_with_progress(job, options, reporter);
  reporter.report(job.model, result.remarks);
  write_summary(result, summary);
  reporter.report(job.model, result.failures());
  return result.passed() ? 0 : found_difference;
}

}  // namespace onnx2expr::cli
