#include <algorithm>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/progress.h"
#include "apps/cli/summary.h"
#include "importer/compile/provenance.h"
#include "importer/package/heavy_constants.h"

namespace onnx2expr::cli {
namespace {

constexpr double slow_microseconds = 100;

void write(std::ostream& out, const Program& program, Format format) {
  switch (format) {
    case Format::profile: return write_profile(out, program);
    case Format::json: return write_json(out, program);
    case Format::model: return write_model(out, program);
    case Format::expr: return write_expressions(out, program);
  }
}

std::int64_t output_size(const Job& job, const Program& program) {
  if (!job.destination.root.empty()) return package_size(program, job.destination);
  std::ostringstream text;
  write(text, program, job.format);
  return std::ssize(text.view());
}

/// The conversion is the last member, and is streamed for the sake of its weights.
void print_report(const Job& job, const Program& program, const Summary& summary) {
  const Destination& destination = job.destination;
  std::string head = to_text(summary.json());
  head.back() = ',';
  std::cout << head << R"("conversion":)";
  expr::write_packaged_json(
      std::cout, program,
      destination.schema.empty() ? expr::ConstantFiles()
                                 : expr::constant_files(program, destination.constants),
      {destination.root.empty() ? expr::Surroundings()
                                : importer::surroundings_of(destination.root, {}),
       destination.schema, destination.constants});
  std::cout << "}\n";
}

}  // namespace

void check_usage(const Job& job) {
  const auto require = [](bool condition, const char* message) {
    if (!condition) throw Error(Fault::usage, "", message);
  };
  const Destination& destination = job.destination;
  if (destination.root.empty()) {
    require(job.options.into.empty() || job.format != Format::profile,
            "--into needs the package: add -o FOLDER and --schema NAME");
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
    if (!destination.schema.empty()) return;
    const std::vector<std::string> names = schema_names(destination.root);
    throw Error(Fault::usage, "", "-o needs the schema: add --schema NAME",
                names.empty() ? "" : fmt::format("the package has {}", fmt::join(names, ", ")));
  }
}

bool runs_in_container(const Job& job, const Program& program) {
  return job.format == Format::model || program.phase == Phase::global;
}

std::string cost_text(const expr::Estimate& cost) {
  return fmt::format("{:.2f} us per document, {:.2f} us per query",
                     cost.nanoseconds_per_document / 1000, cost.nanoseconds_per_query / 1000);
}

void check_costs(const Job& job, const Program& program, Reporter& reporter) {
  if (job.max_size && output_size(job, program) > *job.max_size) {
    throw Error(Fault::invalid, job.model,
                fmt::format("the output has {} bytes, over the budget of {} (--max-size)",
                            output_size(job, program), *job.max_size));
  }
  const bool in_container = runs_in_container(job, program);
  if (!job.max_cost && !in_container) return;
  const double microseconds = expr::microseconds_per_evaluation(program, in_container);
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
                         expr::container_slowdown, microseconds / 1000),
                     .hint = "rank with --phase second, or keep Vespa's onnx() feature"});
  }
}

int report_update(const Job& job, const PackageUpdate& update, Reporter& reporter) {
  const std::filesystem::path root = package_root(job.destination.root);
  reporter.report(root.string(), update.remarks);
  if (!job.check) return 0;
  for (const StaleFile& file : update.stale) {
    reporter.report((root / file.path).string(), {.message = "the file " + file.state,
                                                  .hint = "run the same command without --check"});
  }
  return update.stale.empty() ? 0 : found_difference;
}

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

void warn_of_unread_package(const Job& job, Reporter& reporter) {
  if (job.destination.root.empty() || !job.destination.schema.empty()) return;
  reporter.report(job.destination.root.string(),
                  {Severity::warning, "the package is not read, so its fields' types are not known",
                   "add --schema NAME"});
}

int run_convert(const Invocation& invocation, Reporter& reporter) {
  Job job = invocation.job;
  const bool has_package = !job.destination.root.empty();
  const bool wants_json = invocation.report == Report::json;
  if (wants_json && !has_package && job.format == Format::profile) job.format = Format::json;
  check_usage(job);
  const Source source = source_of(job);
  std::optional<Progress> progress(std::in_place, job.model, reporter);
  const auto [program, remarks] = convert(source, progress->watching(options_of(job)));
  reporter.report(job.model, remarks);
  check_costs(job, program, reporter);
  if (!has_package && !wants_json) {
    progress.reset();
    const auto warning = importer::warning_of_text(program, 0);
    if (warning && job.format == Format::profile) reporter.report(job.model, *warning);
    write(std::cout, program, job.format);
    return 0;
  }
  Summary summary;
  int status = 0;
  progress->turn_to("writing");
  if (wants_json || !(invocation.quiet || job.check)) summary.add(job, program);
  if (has_package) {
    const PackagedModel model{&program, job.destination};
    const PackageUpdate update =
        update_package({&model, 1}, job.check ? UpdateMode::check : UpdateMode::write);
    status = report_update(job, update, reporter);
    summary.add(job, update);
  }
  progress.reset();
  if (wants_json)
    print_report(job, program, summary);
  else if (!invocation.quiet)
    std::cout << summary.text();
  return status;
}

}  // namespace onnx2expr::cli
