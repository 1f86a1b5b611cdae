#include <algorithm>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"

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

void check_costs(const Job& job, const Program& program, Reporter& reporter) {
  if (job.max_size && output_size(job, program) > *job.max_size) {
    throw Error(Fault::invalid, job.model,
                fmt::format("the output has {} bytes, over the budget of {} (--max-size)",
                            output_size(job, program), *job.max_size));
  }
  const bool in_container = job.format == Format::model || program.phase == Phase::global;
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

Error internal_error(const std::string& file, const std::exception& cause) {
  return {Fault::unsupported, file, std::string("internal error: ") + cause.what(),
          "please report it"};
}

int report_update(const Job& job, const PackageUpdate& update, Reporter& reporter) {
  const std::filesystem::path root = package_root(job.destination.root);
  reporter.report(root.string(), update.remarks);
  for (const StaleFile& file : update.stale) {
    if (job.check) {
      reporter.report(
          (root / file.path).string(),
          {.message = "the file " + file.state, .hint = "run the same command without --check"});
    } else if (!file.path.ends_with(".json") && !file.path.ends_with(".tbf")) {
      reporter.progress("wrote " + (root / file.path).string());
    }
  }
  return job.check && !update.stale.empty() ? found_difference : 0;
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

int run_convert(const Job& job, Reporter& reporter) {
  check_usage(job);
  const auto [program, remarks] = convert(source_of(job), options_of(job));
  reporter.report(job.model, remarks);
  check_costs(job, program, reporter);
  if (job.destination.root.empty()) {
    write(std::cout, program, job.format);
    return 0;
  }
  const PackagedModel model{&program, job.destination};
  return report_update(
      job, update_package({&model, 1}, job.check ? UpdateMode::check : UpdateMode::write),
      reporter);
}

}  // namespace onnx2expr::cli
