#include "importer/project/requests.h"

#include <sstream>

#include <fmt/ranges.h>

#include "expr/application/application.h"
#include "expr/base/files.h"
#include "expr/cost/estimate.h"
#include "expr/syntax/precomputation.h"
#include "importer/package/package.h"

namespace onnx2expr::importer {
namespace {

constexpr double slow_microseconds = 100;

void require_usage(bool condition, const char* option, const char* message) {
  if (!condition) throw wrong_usage("{}", message).about(option);
}

void require_package_for_schema(const Destination& destination) {
  require_usage(destination.schema.empty() || !destination.root.empty(), "schema",
                "--schema needs the package: add -o FOLDER");
}

std::int64_t output_size(const Request& request, const expr::Program& program) {
  if (!request.destination.root.empty()) return package_size(program, request.destination);
  std::ostringstream text;
  write_in_format(text, program, request.format);
  return std::ssize(text.view());
}

/// Vespa would reject a document with a field that its schema lacks.
void require_field(const Request& request, const expr::Program& program, const RemarkSink& report) {
  const std::filesystem::path root = package_root(request.destination.root);
  const Schema& schema = request.options.schema.value();
  const std::string& field = program.precomputation->field;
  if (!schema.application->schema(schema.name).fields.attributes.contains(field)) {
    throw wrong_usage("the schema '{}' has no field '{}'", schema.name, field)
        .with_hint("run 'onnx2expr build', and deploy before you feed")
        .in_file(root);
  }
  if (check_package(program, request.destination).empty()) return;
  report(root, {Severity::warning,
                fmt::format(
                    "the package has another version of '{}', which may not use what is stored now",
                    program.name),
                "run 'onnx2expr build', and deploy"});
}

}  // namespace

void check_usage(const Request& request) {
  const Destination& destination = request.destination;
  const bool is_json = destination.constants != ConstantFormat::binary;
  require_package_for_schema(destination);
  if (destination.root.empty()) {
    require_usage(request.options.into.empty() || request.format != Format::profile, "into",
                  "--into needs the package: add -o FOLDER");
    require_usage(!request.check, "check", "--check needs the package: add -o FOLDER");
    require_usage(is_json, "constants", "--constants needs the package: add -o FOLDER");
  } else if (request.format == Format::model) {
    require_usage(destination.schema.empty(), "schema",
                  "a .model file belongs to no schema: leave out --schema");
    require_usage(is_json, "constants", "Vespa reads a .model file's constants only as JSON");
  } else {
    require_usage(request.format == Format::profile, "format",
                  "-o writes a profile or a model; redirect other formats to a file");
  }
}

void check_place_of_file(const Request& request) {
  namespace fs = std::filesystem;
  const fs::path file = request.model.path();
  std::error_code ignored;
  if (request.destination.root.empty() || file.extension() != ".json" ||
      !fs::is_regular_file(file, ignored))
    return;
  const fs::path inside = fs::relative(fs::absolute(file).parent_path(),
                                       package_root(request.destination.root) / "models", ignored);
  if (inside.empty() || *inside.begin() == "..") return;
  const std::string text = contents(file);
  // Vespa takes any JSON with this member for LightGBM's.
  if (text.find("\"tree_info\"") == std::string::npos ||
      text.find("\"learner\"") == std::string::npos)
    return;
  throw wrong_usage(
      "Vespa imports all that is under models/, and fails on the JSON of XGBoost's save_model")
      .with_hint("move the file out of models/")
      .about("file")
      .in_file(file);
}

bool needs_schema(const Request& request) {
  return !request.destination.root.empty() && request.format != Format::model;
}

Request with_schema(Request request) {
  require_package_for_schema(request.destination);
  request.options.stateless |= request.format == Format::model;
  if (!needs_schema(request)) return request;
  request.options.schema = read_schema(request.destination.root, request.destination.schema);
  request.destination.schema = request.options.schema->name;
  return request;
}

void write_in_format(std::ostream& out, const expr::Program& program, Format format) {
  switch (format) {
    case Format::profile: return write_profile(out, program);
    case Format::json: return write_json(out, program);
    case Format::model: return write_model(out, program);
    case Format::expr: return write_expressions(out, program);
  }
}

void check_budgets(const Request& request, const expr::Program& program,
                   const expr::ReachedCost& beyond, std::vector<Diagnostic>& remarks) {
  const std::int64_t size = request.max_size ? output_size(request, program) : 0;
  if (size > request.max_size.value_or(0)) {
    throw invalid("the output has {} bytes, over the budget of {} (--max-size)", size,
                  *request.max_size)
        .in_file(request.model.file);
  }
  const bool in_container =
      std::ranges::any_of(program.functions, &expr::Function::is_in_container);
  if (!request.max_cost && !in_container) return;
  expr::Estimate cost = expr::estimate(program);
  const double own = cost.microseconds_per_evaluation();
  cost.nanoseconds_per_document += beyond.nanoseconds_per_document;
  cost.nanoseconds_per_query += beyond.nanoseconds_per_query;
  const double microseconds = cost.microseconds_per_evaluation();
  if (request.max_cost && microseconds > *request.max_cost) {
    throw invalid(
        "a document takes an estimated {:.3g} microseconds, over the budget of {} (--max-cost)",
        microseconds, *request.max_cost)
        .with_hint(own > *request.max_cost
                       ? "'onnx2expr inspect' shows where the time goes"
                       : fmt::format("the model itself takes {:.3g}; the rest is in {}", own,
                                     beyond.models.empty()
                                         ? "your functions"
                                         : fmt::to_string(fmt::join(beyond.models, ", "))))
        .in_file(request.model.file);
  }
  if (request.max_cost && !beyond.unestimated.empty()) {
    const bool lacks_model =
        std::ranges::find_first_of(beyond.unestimated, beyond.models) != beyond.unestimated.end();
    remarks.push_back({lacks_model ? Severity::warning : Severity::note,
                       fmt::format("--max-cost leaves out what has no estimate: {}",
                                   fmt::join(beyond.unestimated, ", "))});
  }
  if (cost.nanoseconds_in_container / 1000 > slow_microseconds) {
    remarks.push_back(
        {Severity::warning,
         fmt::format("the container evaluates tensors about {} times slower than the "
                     "backend: expect {:.2g} ms for each evaluation",
                     expr::container_slowdown, microseconds / 1000),
         request.options.stateless
             ? "put the ONNX file itself under models/"
             : "bind inputs that the backend can compute, or keep Vespa's onnx() feature"});
  }
}

std::vector<expr::Program> precomputing_programs(const std::vector<Request>& requests,
                                                 const RemarkSink& report) {
  std::vector<expr::Program> programs;
  for (const Request& given : requests) {
    if (!given.options.precompute) continue;
    check_usage(given);
    const Request request = with_schema(given);
    expr::Program program = convert(request.model, request.options).program;
    if (program.precomputation) {
      require_field(request, program, report);
      programs.push_back(std::move(program));
    } else {
      report(request.model.file, {Severity::note, "it has nothing that is worth storing"});
    }
  }
  return programs;
}

}  // namespace onnx2expr::importer
