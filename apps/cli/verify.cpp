#include <iostream>
#include <ranges>
#include <sstream>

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

Json agreements(const std::vector<Verification::Output>& values) {
  Json all = Json::array();
  for (const Verification::Output& value : values) {
    all.push_back({{"name", value.name},
                   {"rows", value.rows},
                   {"wrong_rows", value.wrong_rows},
                   {"worst_error", json_number(value.worst_error)}});
  }
  return all;
}

}  // namespace

Json verify_job(const Job& job, const Options& options, Reporter& reporter) {
  const Verification result = verify_with_progress(job, options, reporter);
  reporter.report(job.model, result.remarks);
  reporter.report(job.model, result.failures());
  std::ostringstream text;
  write_summary(result, text);
  Json json = {{"format_version", 1},
               {"passed", result.passed()},
               {"text", text.str()},
               {"outputs", agreements(result.outputs)},
               {"functions", agreements(result.functions)},
               {"served", agreements(result.served)},
               {"stored", agreements(result.stored)},
               {"stale", agreements(result.stale)},
               {"queries", result.queries},
               {"reordered_queries", Json::array()}};
  for (const Verification::Reordering& each : result.reorderings)
    json["reordered_queries"].push_back(each.query);
  return json;
}

int run_verify(const Invocation& invocation, Reporter& reporter) {
  const Json result = verify_job(invocation.job, options_of(invocation.job), reporter);
  std::cout << (invocation.report == Report::json ? to_text(result, 2) + '\n'
                                                  : result["text"].get<std::string>());
  return result["passed"] == true ? 0 : found_difference;
}

}  // namespace onnx2expr::cli
