#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "expr/syntax/precomputation.h"
#include "importer/project/requests.h"

namespace onnx2expr::cli {
namespace {

constexpr std::int64_t max_notes_on_documents = 3;

std::vector<Program> precomputing_models(const Invocation& invocation, Reporter& reporter) {
  const std::vector<Request> requests =
      invocation.has_keywords ? std::vector{invocation.request} : read_project(invocation.project);
  if (std::ranges::none_of(requests, [](const Request& each) { return each.options.precompute; })) {
    reporter.report(invocation.has_keywords ? "" : invocation.project.string(),
                    {Severity::warning, "no model has 'precompute = true', so nothing is added"});
  }
  return importer::precomputing_programs(
      requests, [&](const std::filesystem::path& file, const Diagnostic& remark) {
        reporter.report(file.string(), remark);
      });
}

}  // namespace

int run_feed(const Invocation& invocation, Reporter& reporter) {
  const std::string input = "standard input";
  const std::vector<Program> programs = precomputing_models(invocation, reporter);
  // Whoever closed the pipe says why.
  std::signal(SIGPIPE, [](int) { ::_exit(0); });

  FeedOptions options = invocation.feed;
  options.report = [&, notes = 0](const Diagnostic& diagnostic) mutable {
    if (diagnostic.severity != Severity::note || notes++ < max_notes_on_documents)
      reporter.report(input, diagnostic);
  };
  options.progress = [&, is_due = Interval()](const FeedSummary& so_far) mutable {
    if (is_due()) reporter.status(fmt::format("{} operations", so_far.operations));
  };
  const FeedSummary summary = feed(programs, std::cin, std::cout, options);
  reporter.progress(
      fmt::format("{} of {} operations got stored fields", summary.stored, summary.operations));
  for (const Program& program : programs) {
    if (!program.precomputation || !program.precomputation->needs_visit() ||
        summary.operations == 0 || (options.updates && summary.stored > 0))
      continue;
    reporter.report(
        input, {Severity::warning,
                fmt::format("{} needs fields that indexing computes, and only a visit has those",
                            program.precomputation->field),
                fmt::format("after feeding, run: {}", expr::Precomputation::visiting_command)});
  }
  if (summary.unreliable > max_notes_on_documents) {
    reporter.report(input, {Severity::note, fmt::format("{} of {} operations are like those",
                                                        summary.unreliable, summary.operations)});
  }
  if (summary.is_cut_short && summary.bad == 0) {
    throw Error(
        Fault::invalid, input,
        fmt::format("the feed is not whole, and ends after {} operations", summary.operations),
        "those went through; feed the rest, or all of it again");
  }
  if (summary.bad == 0) return 0;
  throw Error(
      Fault::invalid, input,
      fmt::format("{} of {} operations could not be read, and {}", summary.bad, summary.operations,
                  options.updates ? "got no update" : "went through unchanged"),
      "correct those, and feed them again");
}

}  // namespace onnx2expr::cli
