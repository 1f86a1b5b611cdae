#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/project.h"

namespace onnx2expr::cli {
namespace {

constexpr std::int64_t max_notes_on_documents = 3;

/// Vespa would reject a document with a field that its schema lacks.
void require_field(const Job& job, const Program& program, Reporter& reporter) {
  const std::string root = package_root(job.destination.root).string();
  const expr::Precomputation& stored = *program.precomputation;
  if (std::ranges::count(read_schema(root, job.destination.schema).declarations,
                         stored.feature().to_string(), &expr::Schema::Declaration::feature) == 0) {
    throw Error(
        Fault::usage, root,
        fmt::format("the schema '{}' has no field '{}'", job.destination.schema, stored.field),
        "run 'onnx2expr build', and deploy before you feed");
  }
  if (check_package(program, job.destination).empty()) return;
  reporter.report(root, {.severity = Severity::warning,
                         .message = fmt::format("the package has another version of '{}', which "
                                                "may not use what is stored now",
                                                program.name),
                         .hint = "run 'onnx2expr build', and deploy"});
}

std::vector<Program> precomputing_models(const std::filesystem::path& project, Reporter& reporter) {
  std::vector<Program> programs;
  bool is_asked_for = false;
  for (const Job& job : read_project(project)) {
    if (!job.options.precompute) continue;
    is_asked_for = true;
    check_usage(job);
    Program program = convert(source_of(job), options_of(job)).program;
    if (program.precomputation) {
      require_field(job, program, reporter);
      programs.push_back(std::move(program));
    } else {
      reporter.report(job.model, {Severity::note, "it has nothing that is worth storing"});
    }
  }
  if (!is_asked_for) {
    reporter.report(project.string(),
                    {Severity::warning, "no model has 'precompute = true', so nothing is added"});
  }
  return programs;
}

}  // namespace

int run_feed(const Invocation& invocation, Reporter& reporter) {
  const std::string input = "standard input";
  const std::vector<Program> programs = precomputing_models(
      invocation.job.model.empty() ? default_project : std::filesystem::path(invocation.job.model),
      reporter);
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
  if (summary.unreliable > max_notes_on_documents) {
    reporter.report(input, {Severity::note, fmt::format("{} of {} operations are like those",
                                                        summary.unreliable, summary.operations)});
  }
  if (summary.bad == 0) return 0;
  throw Error(
      Fault::invalid, input,
      fmt::format("{} of {} operations could not be read, and {}", summary.bad, summary.operations,
                  options.updates ? "got no update" : "went through unchanged"),
      "correct those, and feed them again");
}

}  // namespace onnx2expr::cli
