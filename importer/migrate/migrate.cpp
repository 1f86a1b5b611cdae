#include "importer/migrate/migrate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/cost/estimate.h"

#include "importer/compile/provenance.h"
#include "importer/migrate/migrated_package.h"
#include "importer/migrate/migrated_project.h"
#include "importer/migrate/score_changes.h"
#include "importer/package/import_costs.h"
#include "importer/package/journal.h"
#include "importer/package/package_writer.h"
#include "importer/package/read_application.h"
#include "importer/verify/verifier.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;
using namespace importer;
using Verdict = Migration::Verdict;

void keep(Migration::Model& report, Verdict verdict, std::string reason,
          std::vector<Diagnostic> details = {}) {
  report.verdict = verdict;
  report.reason = std::move(reason);
  report.details = std::move(details);
}

/// Returns whether `work` succeeds. Otherwise the model stays, with what was in the way.
template <typename Work>
bool attempt(Migration::Model& report, const std::string& reason, Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    Strings operators;
    for (const Diagnostic& each : error.diagnostics()) {
      if (!each.op_type.empty() && std::ranges::count(operators, each.op_type) == 0)
        operators.push_back(each.op_type);
    }
    keep(report, Verdict::obstacle,
         operators.empty()
             ? reason
             : fmt::format("an operator is in the way: {}", fmt::join(operators, ", ")),
         error.diagnostics());
  }
  return false;
}

/// Records the estimates for the profile with the smallest speed-up. Ours is for `nodes`
/// evaluations.
void estimate_times(const Migrant& migrant, int nodes, Migration::Model& report) {
  for (const Migrant::Copy& copy : migrant.copies()) {
    expr::Program program = copy.compilation.conversion.program;
    if (!migrant.is_booster()) program.score_function.clear();  // The uses read the outputs.
    // Vespa's import of a booster is an expression too, and has the same work for each query.
    const expr::Estimate estimate = expr::estimate(program);
    const double ours =
        nodes * (migrant.is_booster()
                     ? estimate.microseconds_per_evaluation()
                     : estimate.microseconds_for_one_of(migrant.hits_per_query(copy)));
    const double theirs = copy.compilation.nanoseconds_in_vespa / 1000;
    if (report.onnx_microseconds &&
        ours / theirs <= *report.expression_microseconds / *report.onnx_microseconds)
      continue;
    report.onnx_microseconds = theirs;
    report.expression_microseconds = ours;
  }
}

/// With no more digits than the estimates deserve.
std::string gain_text(double gain) {
  if (gain > 100) return "over 100 times faster";
  const double step = gain < 10 ? 1 : gain < 30 ? 5 : 10;
  return gain < 1.75 ? "somewhat faster"
                     : fmt::format("about {} times faster", std::round(gain / step) * step);
}

void weigh(const Migrant& migrant, bool takes_all, Migration::Model& report) {
  // The container ran it for the best hits of all nodes. Each node will run it for its own best.
  const bool is_global = migrant.used().readers.contains("global-phase");
  const int nodes = is_global ? migrant.nodes_per_query() : 1;
  estimate_times(migrant, nodes, report);
  const double gain = *report.onnx_microseconds / *report.expression_microseconds;
  const bool wins = gain > expr::error_of_estimates;
  if (migrant.used().model.uses_gpu)
    keep(report, Verdict::gpu, "it asks for a GPU, which expressions cannot use");
  else if (!wins && migrant.needs_container())
    keep(report, Verdict::global_phase,
         "only the container has its inputs, and expressions are slow there");
  else if (!wins && nodes > 1)
    keep(report, Verdict::global_phase,
         fmt::format(
             "a global phase runs it once, but each of {} content nodes would run the expressions",
             nodes));
  else if (!wins)
    keep(report, Verdict::slower,
         gain * expr::error_of_estimates < 1 ? "expressions would be slower"
                                             : "expressions would not be clearly faster");
  else
    report.reason = gain_text(gain);
  if (report.verdict == Verdict::migrated) return;
  report.reason = takes_all ? "by --all, though " + report.reason : report.reason;
  if (takes_all) report.verdict = Verdict::migrated;
}

void note_gain_of_precomputing(const Migrant& migrant, Migration::Model& report) {
  const Migrant::Copy& copy = migrant.copies().front();
  const auto gain = gain_of_precomputing(migrant.model(), migrant.source(), copy.options);
  if (!gain) return;
  report.precomputed_microseconds = gain->nanoseconds / 1000;
  report.details.push_back(
      {Severity::note,
       fmt::format("'{}' would take about {:.2f} us if each document stored {} bytes of its work",
                   report.name, *report.precomputed_microseconds, gain->bytes),
       "once it is in the project, add 'precompute = true', and feed through 'onnx2expr feed'"});
}

/// `is_wanted` lets a booster move whatever becomes of its score.
void judge_booster(const ScoreChanges& changes, const std::string& library, bool is_wanted,
                   Migration::Model& report) {
  report.details = changes.details;
  if (changes.are_ordinary && !is_wanted) report.verdict = Verdict::differs;
  report.reason =
      !changes.has_any
          ? fmt::format("Vespa's import agreed with {} on every row that was tried", library)
      : !changes.are_ordinary
          ? fmt::format(
                "the score becomes that of {}, from which Vespa's import differs for some values",
                library)
          : fmt::format("ordinary rows change, to the score of {}{}", library,
                        is_wanted ? "" : " (--all or --model migrates it)");
}

/// A booster that is about as fast still moves, for its exact score.
void weigh_booster(const Migrant& migrant, bool is_wanted, Migration::Model& report) {
  constexpr double clear_factor = 1.25;
  constexpr double clear_microseconds = 0.5;
  estimate_times(migrant, 1, report);
  if (report.verdict != Verdict::migrated) return;
  const double theirs = *report.onnx_microseconds;
  const double ours = *report.expression_microseconds;
  const bool is_slower = ours > (theirs * clear_factor) + clear_microseconds;
  const std::string speed =
      is_slower ? fmt::format("expressions would be {:.2f} us slower", ours - theirs)
      : theirs > ours * clear_factor ? gain_text(theirs / ours)
                                     : "about as fast";
  report.reason = fmt::format("{}; {}", speed, report.reason);
  if (is_slower && !is_wanted) report.verdict = Verdict::slower;
}

void verify_copies(const Migrant& migrant, Migration::Model& report) {
  constexpr double microseconds_for_rows = 200'000;
  VerifyOptions settings;
  settings.rows =
      static_cast<int>(std::clamp(microseconds_for_rows / *report.onnx_microseconds, 32.0, 512.0));
  for (const Migrant::Copy& copy : migrant.copies()) {
    try {
      const Verification result = verify(migrant.model(), migrant.source(), copy.options,
                                         copy.compilation, settings, Baseline::onnx_feature);
      if (result.passed()) continue;
      const auto& mismatch = result.first_mismatch;
      return keep(report, Verdict::differs,
                  !mismatch ? "it could not be verified"
                  : mismatch->deliberate.empty()
                      ? "the served score would change: it differs from ONNX Runtime"
                      : "the served score would change: it differs from ONNX Runtime on purpose",
                  result.failures());
    } catch (const Error& error) {
      if (error.fault() == Fault::usage) throw;  // There is no ONNX Runtime to verify any with.
      return keep(report, Verdict::differs, "it could not be verified", error.diagnostics());
    }
  }
}

class Planner {
 public:
  Planner(const fs::path& root, const MigrateOptions& options)
      : options_(options), application_(read_application(root)), names_(*application_) {
    migration_.root = root;
  }

  Migration run() && {
    require_readable();
    used_ = expr::find_onnx_models(*application_);
    require_named_models();
    migration_.models.reserve(used_.size());
    for (const expr::UsedModel& used : used_) consider(used);
    if (misfit_ && !has_judged_rows_) throw Error(*misfit_);
    if (const std::optional<MigratedPackage> package = assemble()) describe(*package);
    return std::move(migration_);
  }

 private:
  /// A file that cannot be read may hide a use.
  void require_readable() const {
    if (application_->schemas().empty()) {
      throw wrong_usage("there is no schema here")
          .with_hint("name the application package: the folder that has schemas/");
    }
    application_->sources().require_readable();
  }

  static bool is_called(const expr::UsedModel& used, const std::string& name) {
    return used.model.name == name ||
           (used.model.block.statement == nullptr && fs::path(used.model.paths[0]).stem() == name);
  }

  bool is_named(const expr::UsedModel& used) const {
    return std::ranges::any_of(options_.models,
                               [&](const std::string& name) { return is_called(used, name); });
  }

  void require_named_models() const {
    Strings names;
    for (const expr::UsedModel& used : used_) names.push_back(used.model.name);
    for (const std::string& name : options_.models) {
      const auto is_migrated = [&](const expr::Profile& profile) {
        return !profile.into.empty() &&
               (profile.name == name || profile.name.starts_with(name + '_'));
      };
      if (std::ranges::any_of(used_, [&](const auto& used) { return is_called(used, name); }) ||
          std::ranges::any_of(application_->profiles(), is_migrated))
        continue;
      throw wrong_usage("--model: there is no onnx-model or booster '{}'", name)
          .with_hint(names.empty() ? "" : expr::real_names("models", name, names));
    }
  }

  void consider(const expr::UsedModel& used) {
    Migration::Model& report =
        migration_.models.emplace_back(used.model.name, used.place().to_string(), fs::path(),
                                       Strings(used.readers.begin(), used.readers.end()));
    if (!options_.models.empty() && !is_named(used))
      return keep(report, Verdict::not_chosen, "--model does not name it");
    if (used.uses.empty() && !used.shared_use)
      return keep(report, Verdict::unused, "no profile uses it");
    if (options_.progress) options_.progress(report.name);
    const std::string* file = used.model.file(application_->sources());
    if (file == nullptr) return explain_unread(used.model, report);
    report.file = migration_.root / *file;
    const auto convert = [&] { migrants_.emplace_back(application_, used, report.file, names_); };
    if (!attempt(report, "it cannot be converted as it is bound", convert)) return;
    const Migrant& migrant = migrants_.back();
    if (migrant.is_booster()) {
      ScoreChanges changes;
      if (attempt(report, "Vespa's import cannot read it",
                  [&] { changes = changes_from_import(migrant, {}); })) {
        on_users_rows(changes, [&] { return changes_from_import(migrant, options_.data); });
        const bool is_wanted = options_.all || is_named(used);
        judge_booster(changes, migrant.model().booster.library, is_wanted, report);
        weigh_booster(migrant, is_wanted, report);
      }
    } else {
      judge_onnx_model(migrant, report);
    }
    if (report.verdict == Verdict::migrated)
      chosen_.push_back(&migrants_.back());
    else
      migrants_.pop_back();
  }

  void judge_onnx_model(const Migrant& migrant, Migration::Model& report) {
    weigh(migrant, options_.all, report);
    if (report.verdict <= Verdict::slower) note_gain_of_precomputing(migrant, report);
    if (report.verdict == Verdict::migrated) verify_copies(migrant, report);
    ScoreChanges changes;
    on_users_rows(changes, [&] { return changes_from_runtime(migrant, options_.data); });
    if (changes.has_any && report.verdict == Verdict::migrated)
      keep(report, Verdict::differs, "the served score would change on your rows");
    std::ranges::copy(changes.details, std::back_inserter(report.details));
  }

  /// The rows may have been logged for only some of the models.
  void on_users_rows(ScoreChanges& changes, const std::function<ScoreChanges()>& compare) {
    if (options_.data.empty()) return;
    try {
      changes = compare();
      has_judged_rows_ = true;
    } catch (const Error& error) {
      misfit_ = error;
      changes.details.push_back(
          error.within("it is not compared on your rows").diagnostic(Severity::warning));
    }
  }

  void explain_unread(const expr::OnnxModel& model, Migration::Model& report) const {
    if (model.paths.empty()) return keep(report, Verdict::obstacle, "its block names no file");
    const fs::path file = migration_.root / model.paths[0];
    if (!fs::exists(file))
      return keep(report, Verdict::obstacle, fmt::format("its file {} is missing", model.paths[0]));
    const std::string reason = fmt::format("its file {} cannot be read", model.paths[0]);
    if (attempt(report, reason, [&] { load(file, {}); }))
      keep(report, Verdict::obstacle, fmt::format("its file {} is too large", model.paths[0]));
  }

  Migration::Model& report_of(const Migrant& migrant) {
    return migration_.models[&migrant.used() - used_.data()];
  }

  /// If they do not go in together, each is tried with those before it.
  std::optional<MigratedPackage> assemble() {
    std::optional<MigratedPackage> package;
    const expr::Surroundings surroundings = surroundings_of(migration_.root, options_.project);
    const std::string reason = "the package would not deploy with it";
    if (Migration::Model together; chosen_.size() > 1 && attempt(together, reason, [&] {
                                     package.emplace(application_, chosen_, surroundings);
                                   }))
      return package;
    for (const Migrant* migrant : std::exchange(chosen_, {})) {
      chosen_.push_back(migrant);
      if (!attempt(report_of(*migrant), reason,
                   [&] { package = MigratedPackage(application_, chosen_, surroundings); }))
        chosen_.pop_back();
    }
    return package;
  }

  void describe(const MigratedPackage& package) {
    migration_.files = package.files;
    migration_.remarks = package.warnings;
    Strings renames;
    for (const Migrant* migrant : chosen_) {
      Migration::Model& report = report_of(*migrant);
      for (const Migrant::Copy& copy : migrant->copies()) {
        const Conversion& conversion = package.conversions.at(&copy);
        report.copies.push_back({copy.profile->schema->name, copy.options, conversion.program});
        report.copies.back().beyond =
            cost_beyond(conversion.program, *copy.options.schema, migration_.root);
        report.copies.back().options.schema.reset();
        for (const Diagnostic& remark : conversion.remarks) add_remark(report.details, remark);
      }
      std::ranges::copy(migrant->renames(), std::back_inserter(renames));
    }
    if (renames.empty()) return;
    migration_.remarks.push_back({.severity = Severity::warning,
                                  .message = "some names that clients may read change:",
                                  .hint = "let the clients take the new names before you deploy",
                                  .details = std::move(renames)});
  }

  const MigrateOptions& options_;
  std::shared_ptr<const expr::Application> application_;
  MigrationNames names_;
  std::vector<expr::UsedModel> used_;
  std::deque<Migrant> migrants_;
  std::vector<const Migrant*> chosen_;
  Migration migration_;
  std::optional<Error> misfit_;  ///< Why the user's rows did not suit some model.
  bool has_judged_rows_ = false;
};

}  // namespace

Migration plan_migration(const fs::path& application, const MigrateOptions& options) {
  const fs::path root = expr::package_root(application);
  if (fs::exists(Journal::file_in(root))) {
    throw wrong_usage("an earlier run was interrupted")
        .with_hint("run that command again, without --dry-run")
        .in_file(root);
  }
  Migration migration;
  report_for(root, [&] { migration = Planner(root, options).run(); });
  for (const Migration::File& file : migration.files) check_is_own(root, file.path);
  if (!options.project.empty() && !migration.files.empty())
    migration.files.push_back(project_after(options.project, migration));
  return migration;
}

void apply_migration(const Migration& migration) {
  if (migration.files.empty()) return;
  const PackageWriter writer(migration.root);
  std::vector<FileChange> changes;
  for (const Migration::File& file : migration.files) {
    if (state_of_file(migration.root / file.path) != state_of_text(file.after))
      changes.push_back(
          FileChange::of_text(file.path, file.before ? &*file.before : nullptr, file.after));
  }
  writer.write(changes);
}

}  // namespace onnx2expr
