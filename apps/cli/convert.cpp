#include <algorithm>
#include <iostream>
#include <sstream>

#include <fmt/format.h>

#include "apps/cli/commands.h"

namespace onnx2expr::cli {
namespace {

// The container takes about this many times as long as the backend; see docs/performance.md.
constexpr double container_slowdown = 100;
constexpr double slow_microseconds = 100;

void write(std::ostream& out, const Program& program, Format format) {
  switch (format) {
    case Format::profile: return write_profile(out, program);
    case Format::json: return write_json(out, program);
    case Format::model: return write_model(out, program);
    case Format::expr: return write_expressions(out, program);
  }
}

void check_usage(const Job& job) {
  const auto require = [](bool condition, const char* message) {
    if (!condition) throw Error(Fault::usage, "", message);
  };
  const Destination& destination = job.destination;
  if (destination.root.empty()) {
    require(!job.check, "--check needs the package: add -o FOLDER");
    require(destination.constants == ConstantFormat::json,
            "--constants needs the package: add -o FOLDER");
  } else if (job.format == Format::model) {
    require(destination.schema.empty(), "a .model file belongs to no schema: leave out --schema");
    require(destination.constants == ConstantFormat::json,
            "Vespa reads a .model file's constants only as JSON");
  } else {
    require(job.format == Format::profile,
            "-o writes a profile or a model; redirect other formats to a file");
    require(!destination.schema.empty(), "-o needs the schema: add --schema NAME");
  }
}

std::int64_t output_size(const Job& job, const Program& program) {
  if (!job.destination.root.empty()) return package_size(program, job.destination);
  std::ostringstream text;
  write(text, program, job.format);
  return std::ssize(text.view());
}

void check_costs(const Job& job, const Program& program, Reporter& reporter) {
  if (job.max_size && output_size(job, program) > *job.max_size) {
    throw Error(Fault::invalid, job.model,
                fmt::format("the output has {} bytes, over the budget of {} (--max-size)",
                            output_size(job, program), *job.max_size));
  }
  const bool in_container = job.format == Format::model || program.phase == Phase::global;
  if (!job.max_cost && !in_container) return;
  const expr::Estimate estimate = expr::estimate(program);
  // With no input bound to the document, the budget is held against all of the work.
  const double nanoseconds = estimate.nanoseconds_per_document > 0
                                 ? estimate.nanoseconds_per_document
                                 : estimate.nanoseconds_per_query;
  const bool is_forest = std::ranges::any_of(program.functions, &expr::Function::is_forest);
  const double microseconds =
      nanoseconds / 1000 * (in_container && !is_forest ? container_slowdown : 1);
  if (job.max_cost && microseconds > *job.max_cost) {
    throw Error(
        Fault::invalid, job.model,
        fmt::format(
            "a document takes an estimated {:.3g} microseconds, over the budget of {} (--max-cost)",
            microseconds, *job.max_cost),
        "'onnx2expr inspect' shows where the time goes");
  }
  if (in_container && microseconds > slow_microseconds) {
    reporter.report(job.model,
                    {.severity = Severity::warning,
                     .message = fmt::format(
                         "the container evaluates tensors about {} times slower than the backend: "
                         "expect {:.2g} ms for each evaluation",
                         container_slowdown, microseconds / 1000),
                     .hint = "rank with --phase second, or keep Vespa's onnx() feature"});
  }
}

}  // namespace

Source source_of(const Job& job) {
  return job.model == "-" ? Source::from_stream(std::cin, job.options.limits) : Source(job.model);
}

Options options_of(const Job& job) {
  Options options = job.options;
  options.stateless = job.format == Format::model;
  if (job.destination.schema.empty()) return options;
  if (job.destination.root.empty())
    throw Error(Fault::usage, "", "--schema needs the package: add -o FOLDER");
  options.schema = read_schema(job.destination.root, job.destination.schema);
  return options;
}

int run_convert(const Job& job, Reporter& reporter) {
  check_usage(job);
  const auto [program, remarks] = convert(source_of(job), options_of(job));
  reporter.report(job.model, remarks);
  check_costs(job, program, reporter);
  const std::filesystem::path& root = job.destination.root;
  if (root.empty()) {
    write(std::cout, program, job.format);
    return 0;
  }
  if (!job.check) {
    reporter.progress("wrote " + (root / write_package(program, job.destination).back()).string());
    return 0;
  }
  const std::vector<StaleFile> stale = check_package(program, job.destination);
  for (const StaleFile& file : stale) {
    reporter.report((root / file.path).string(), {.message = "the file " + file.state,
                                                  .hint = "run the same command without --check"});
  }
  return stale.empty() ? 0 : found_difference;
}

}  // namespace onnx2expr::cli
