#include <iostream>
#include <ranges>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"
#include "apps/cli/progress.h"
#include "importer/project/requests.h"

namespace onnx2expr::cli {
namespace {

constexpr std::size_t max_queries_shown = 20;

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

void report_verification(const Request& request, const Verification& result, Reporter& reporter) {
  reporter.report(label_of(request), result.remarks);
  reporter.report(label_of(request), result.failures());
}

Json verification_json(const Verification& result) {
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
  Request request = importer::with_schema(invocation.request);
  const Verification result = [&] {
    const Progress progress(request, reporter);
    const CrashReport crash_report(label_of(request), reporter);
    return verify(request.model, request.options, request.verification);
  }();
  report_verification(request, result, reporter);
  if (invocation.report == Report::json)
    std::cout << to_text(verification_json(result), 2) << '\n';
  else
    write_summary(result, std::cout);
  return result.passed() ? 0 : found_difference;
}

}  // namespace onnx2expr::cli
