// The plain command and `build`, which are the same work for one request and for several.

#include <iostream>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"
#include "apps/cli/progress.h"
#include "apps/cli/summary.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/header.h"
#include "expr/emit/package_files.h"
#include "importer/compile/provenance.h"
#include "importer/package/flat_profile.h"
#include "importer/package/heavy_constants.h"
#include "importer/project/requests.h"

namespace onnx2expr::cli {
namespace {

/// What a person sees of a model while it is converted and verified.
struct Watcher {
  Watcher(Request& request, Reporter& reporter, bool verifies) : progress(request, reporter) {
    if (verifies) crash_report.emplace(label_of(request), reporter);
  }
  Progress progress;
  std::optional<CrashReport> crash_report;
};

BuildOptions watched(BuildOptions options, Reporter& reporter) {
  options.watch = [&reporter, verifies = options.verify](Request& request) {
    return std::make_shared<Watcher>(request, reporter, verifies);
  };
  return options;
}

void report_model(const Build::Model& model, Reporter& reporter) {
  if (model.verification) report_verification(model.request, *model.verification, reporter);
  if (model.error)
    reporter.fail(*model.error);
  else if (model.status() == 0)
    reporter.report(label_of(model.request), model.conversion->remarks);
}

void report_package(const Build::Package& package, Reporter& reporter) {
  const std::filesystem::path root = package_root(package.folder);
  reporter.report(root.string(), package.update.remarks);
  for (const auto& [path, error] : package.update.staleness)
    reporter.report((root / path).string(), error);
}

void warn_of_others(const Build::Package& package, Reporter& reporter) {
  for (const std::string& other : package.update.others) {
    reporter.report(
        (package_root(package.folder) / other).string(),
        {.severity = Severity::warning,
         .message = "onnx2expr wrote this file, but for no model of this project",
         .hint = fmt::format("if its model was renamed or dropped, run: onnx2expr remove {} -o {}",
                             std::filesystem::path(other).stem().string(),
                             expr::shell_word(package.folder.string()))});
  }
}

void print_verification(const Build::Model& model) {
  std::cout << expr::on_one_line(label_of(model.request)) << '\n';
  const std::string text = verification_json(*model.verification)["text"];
  for (std::string_view rest = text; !rest.empty();) std::cout << "  " << take_line(rest) << '\n';
}

/// The conversion is the last member, and is streamed for the sake of its weights.
void print_report(const Build& build, bool is_for_python) {
  const auto& [request, conversion, verification, error, beyond] = build.models[0];
  const Program& program = conversion->program;
  const Destination& destination = request.destination;
  Json report = summary_json(build);
  if (is_for_python && request.options.schema) {
    const auto [match_features, count, keeps_phase] =
        importer::flatten(program, *request.options.schema);
    report["flat_profile"] = {{"match_features", match_features},
                              {"rerank_count", count ? Json(*count) : Json()},
                              {"keeps_phase", keeps_phase}};
  }
  expr::Placement placement{.schema = destination.schema, .constants = destination.constants};
  if (!destination.root.empty())
    placement.surroundings = importer::surroundings_of(destination.root, {});
  if (!destination.schema.empty())
    placement.files = expr::constant_files(program, destination.constants);
  std::string head = to_text(report);
  head.back() = ',';
  std::cout << head << R"("conversion":)";
  write_json(std::cout, program, placement);
  std::cout << "}\n";
}

}  // namespace

int run_convert(const Invocation& invocation, Reporter& reporter) {
  Request request = invocation.request;
  const bool has_package = !request.destination.root.empty();
  const bool wants_json = invocation.report == Report::json;
  if (wants_json && !has_package && request.format == Format::profile)
    request.format = Format::json;
  const Build result = build({request}, watched({}, reporter));
  report_model(result.models[0], reporter);
  if (result.error) reporter.fail(*result.error);
  if (result.status() > found_difference) return result.status();

  for (const Build::Package& package : result.packages) report_package(package, reporter);
  const Program& program = result.models[0].conversion->program;
  if (wants_json) {
    print_report(result, invocation.has_keywords);
  } else if (!has_package) {
    const auto warning = importer::warning_of_text(program, 0);
    if (warning && request.format == Format::profile) reporter.report(label_of(request), *warning);
    importer::write_in_format(std::cout, program, request.format);
  } else if (!invocation.quiet) {
    std::cout << summary_text(result);
  }
  return result.status();
}

int run_build(const Invocation& invocation, Reporter& reporter) {
  const Build result = build_project(invocation.project, watched(invocation.build, reporter));
  const bool wants_json = invocation.report == Report::json;
  for (const Build::Model& model : result.models) {
    if (model.verification && !wants_json) print_verification(model);
    report_model(model, reporter);
  }
  for (const Build::Package& package : result.packages) {
    report_package(package, reporter);
    warn_of_others(package, reporter);
  }
  if (result.error) reporter.fail(*result.error);
  const bool is_refused =
      result.error ||
      std::ranges::count(result.models, static_cast<int>(Fault::usage), &Build::Model::status) > 0;
  if (is_refused) return result.status();
  if (wants_json)
    std::cout << to_text(summary_json(result), 2) << '\n';
  else if (!invocation.quiet)
    std::cout << summary_text(result);
  return result.status();
}

}  // namespace onnx2expr::cli
