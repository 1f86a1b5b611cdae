#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "apps/cli/commands.h"
#include "apps/cli/crash_report.h"
#include "apps/cli/table.h"
#include "apps/cli/unified_diff.h"
#include "expr/base/text.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;
using Verdict = Migration::Verdict;

std::string estimate_text(const std::optional<double>& microseconds) {
  return microseconds ? time_text(*microseconds) : "-";
}

/// A list of features counts only for a model that no phase reads.
std::string phases_of(const Migration::Model& model) {
  std::vector<std::string> phases;
  for (const char* phase : {"first", "second", "global"}) {
    if (std::ranges::count(model.readers, std::string(phase) + "-phase") > 0)
      phases.emplace_back(phase);
  }
  return model.readers.empty()
             ? "-"
             : fmt::format("{}", fmt::join(phases.empty() ? model.readers : phases, ","));
}

std::string table_of(const std::vector<Migration::Model>& models) {
  Table rows = {{"Model", "Phase", "Today", "Expressions", "Verdict"}};
  for (const Migration::Model& model : models) {
    const bool is_alone = std::ranges::count(models, model.name, &Migration::Model::name) == 1;
    const bool is_optional = model.verdict >= Verdict::slower && model.verdict <= Verdict::gpu;
    rows.push_back({is_alone ? model.name : fmt::format("{} ({})", model.name, model.place),
                    phases_of(model), estimate_text(model.onnx_microseconds),
                    estimate_text(model.expression_microseconds),
                    fmt::format("{}: {}{}", model.verdict == Verdict::migrated ? "migrate" : "keep",
                                model.reason, is_optional ? " (--all migrates it)" : "")});
  }
  return table_text(std::move(rows), {2, 3});
}

std::string shown_path(const Migration& migration, const Migration::File& file) {
  const fs::path path = fs::absolute(migration.root / file.path).lexically_normal();
  return path.lexically_proximate(fs::current_path()).generic_string();
}

/// A person reads their own files' changes. A pipe gets all text, so that the diff can be applied.
std::string diff_of(const Migration& migration, bool is_terminal) {
  std::string diff;
  // The project, then the user's files, and the weights last.
  for (const Migration::File& file : std::views::reverse(migration.files)) {
    const std::string path = expr::on_one_line(shown_path(migration, file));
    if (file.path.extension() == ".tbf" || (is_terminal && !file.before && file.path.is_relative()))
      diff += fmt::format("new file {}, {} bytes\n", path, file.after.size());
    else if (file.before != file.after)
      diff += unified_diff(path, file.before, file.after);
  }
  return diff;
}

Json migration_json(const Migration& migration, const std::string& text) {
  Json json = {{"format_version", 1},
               {"text", text},
               {"models", Json::array()},
               {"files", Json::array()},
               {"diff", diff_of(migration, false)}};
  const auto time = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  for (const Migration::Model& model : migration.models) {
    json["models"].push_back({{"name", model.name},
                              {"place", model.place},
                              {"verdict", magic_enum::enum_name(model.verdict)},
                              {"reason", model.reason},
                              {"onnx_microseconds", time(model.onnx_microseconds)},
                              {"expression_microseconds", time(model.expression_microseconds)}});
  }
  for (const Migration::File& file : migration.files)
    json["files"].push_back(shown_path(migration, file));
  return json;
}

void report_details(const Migration& migration, Reporter& reporter) {
  for (const Migration::Model& model : migration.models) {
    for (Diagnostic detail : model.details) {
      detail.severity = std::min(detail.severity, Severity::warning);
      reporter.report(model.file.empty() ? migration.root.string() : model.file.string(), detail);
    }
  }
  reporter.report(migration.root.string(), migration.remarks);
}

}  // namespace

int run_migrate(const Invocation& invocation, Reporter& reporter) {
  const MigrateJob& job = invocation.migration;

  std::optional<CrashReport> crash_report;
  MigrateOptions options = job.options;

  options.progress = [&](const std::string& model) {
    crash_report.emplace(model, reporter);
    reporter.status("trying " + model);
  };
  if (!job.is_dry_run) reporter.report(job.application.string(), recover_package(job.application));
  const Migration migration = plan_migration(job.application, options);
  crash_report.reset();
  reporter.status("");

  if (!job.is_dry_run) apply_migration(migration);
  const std::string table = migration.models.empty()
                                ? "Nothing to migrate: the application has no onnx-model, onnx(), "
                                  "lightgbm() or xgboost().\n"
                                : table_of(migration.models);
  if (invocation.report == Report::json)
    std::cout << to_text(migration_json(migration, table), 2) << '\n';
  else if (job.is_dry_run && !migration.files.empty())
    std::cout << table << '\n' << diff_of(migration, ::isatty(STDOUT_FILENO) == 1);
  else
    std::cout << table;
  std::cout.flush();
  report_details(migration, reporter);
  if (job.is_dry_run || migration.files.empty()) return 0;
  for (const Migration::File& file : migration.files) {
    if (file.path.extension() != ".json" && file.path.extension() != ".tbf")
      reporter.progress("wrote " + shown_path(migration, file));
  }
  reporter.report(
      options.project.string(),
      {.severity = Severity::note,
       .message = "the migrated models are recorded here, and their files stay",
       .hint = "run 'onnx2expr build' after retraining, and 'onnx2expr build --check' in CI"});
  return 0;
}

}  // namespace onnx2expr::cli
