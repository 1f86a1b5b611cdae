#include <algorithm>
#include <atomic>
#include <iostream>
#include <ranges>
#include <set>

#include <thread>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/progress.h"
#include "apps/cli/project.h"
#include "apps/cli/summary.h"
#include "expr/base/files.h"
#include "importer/package/package_draft.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;

struct Task {
  Job job;
  fs::path package;  ///< The same for all tasks of one package.
  std::optional<Conversion> conversion = {};
  std::optional<Error> error = {};
  int status = 0;
  Json verification = nullptr;
};

using Tasks = std::vector<Task*>;

/// Two models of one name would overwrite each other.
void check_names(const fs::path& project, const std::vector<Task>& tasks) {
  std::set<std::tuple<fs::path, std::string, std::string>> targets;
  for (const Task& task : tasks) {
    const std::string& name = task.job.options.name;
    if (targets.emplace(task.package, task.job.destination.schema, name).second) continue;
    throw Error(Fault::usage, project.string(),
                fmt::format("two models would both be called '{}'", name), "give each a 'name'");
  }
}

template <typename Work>
void in_parallel(const Tasks& tasks, Work work) {
  std::atomic<std::size_t> next = 0;
  const auto run = [&] {
    for (std::size_t i = next++; i < tasks.size(); i = next++) {
      try {
        work(*tasks[i]);
      } catch (const Error& error) {
        tasks[i]->error = error;
      } catch (const fs::filesystem_error& error) {
        tasks[i]->error.emplace(Fault::output, error.path1().string(), error.code().message());
      } catch (const std::exception& error) {
        tasks[i]->error = internal_error(tasks[i]->job.model, error);
      }
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() <
         std::min<std::size_t>(std::max(std::thread::hardware_concurrency(), 1U), tasks.size()))
    workers.emplace_back(run);
}

std::vector<PackagedModel> models_of(const Tasks& tasks) {
  std::vector<PackagedModel> models;
  for (const Task* task : tasks)
    models.push_back({&task->conversion->program, task->job.destination});
  return models;
}

/// Converts the models of one package, none of which sees its own or another's earlier output.
class PackageBuild {
 public:
  PackageBuild(Tasks tasks, bool verify, Reporter& reporter)
      : pending_(std::move(tasks)), verify_(verify), reporter_(reporter) {}

  /// Returns those that succeed, each after the models that it reads. A model that needs another
  /// fails or waits until that one is there, so most projects take one round.
  Tasks run() && {
    while (!pending_.empty()) {
      PackageDraft draft(pending_[0]->job.destination.root);
      for (const Task* task : pending_)
        draft.forget(task->job.destination.schema, task->job.options.name);
      draft.add(models_of(done_));
      Schemas schemas;
      for (Task* task : pending_) read_schema_for(*task, draft, schemas);
      in_parallel(pending_, [&](Task& task) { convert_one(task, schemas); });
      if (!settle(draft)) break;
    }
    return std::move(done_);
  }

 private:
  using Schemas = std::map<std::string, expr::Schema>;

  static void read_schema_for(Task& task, PackageDraft& draft, Schemas& schemas) {
    const std::string& name = task.job.destination.schema;
    task.error.reset();
    try {
      check_usage(task.job);
      if (!name.empty() && !schemas.contains(name)) schemas.emplace(name, draft.schema(name));
    } catch (const Error& error) {
      task.error = error;
    }
  }

  void convert_one(Task& task, const Schemas& schemas) const {
    if (task.error) return;
    const Job& job = task.job;

    Options options = job.options;
    options.stateless = job.format == Format::model;
    if (!job.destination.schema.empty()) options.schema = schemas.at(job.destination.schema);
    {
      Progress progress(job.model, reporter_);
      task.conversion = convert(Source(job.model), progress.watching(options));
    }
    if (!verify_) return;
    task.verification = verify_job(job, options, reporter_);
    task.status = task.verification["passed"] == true ? 0 : found_difference;
  }

  /// Returns whether another round can give anything new.
  bool settle(PackageDraft& draft) {
    Tasks waiting;
    Tasks ready;
    for (Task* task : pending_) {
      const bool may_succeed_later =
          task->error ? task->error->fault() == Fault::usage
                      : task->status == 0 && draft.inherits_forgotten(task->conversion->program,
                                                                      task->job.destination.schema);
      (may_succeed_later ? waiting : ready).push_back(task);
    }
    const bool has_progress = !ready.empty();
    for (Task* task : has_progress ? ready : waiting) {
      if (!task->error && task->status == 0) done_.push_back(task);
    }
    pending_ = std::move(waiting);
    return has_progress;
  }

  Tasks pending_;
  Tasks done_;
  bool verify_;
  Reporter& reporter_;
};

void print_verification(const Task& task) {
  if (task.verification.is_null()) return;
  std::cout << task.job.model << '\n';
  const std::string text = task.verification["text"];
  for (std::string_view rest = text; !rest.empty();) std::cout << "  " << take_line(rest) << '\n';
}

/// Reports on a task, and settles its status.
void conclude(Task& task, Reporter& reporter) {
  try {
    if (task.error) throw Error(*task.error);
    if (task.status != 0) return;
    reporter.report(task.job.model, task.conversion->remarks);
    check_costs(task.job, task.conversion->program, reporter);
  } catch (const Error& error) {
    task.status = reporter.fail(error);
  }
}

void warn_of_others(const PackageUpdate& update, const Tasks& all, Reporter& reporter) {
  std::set<fs::path> names;
  for (const Task* task : all) {
    if (task->status != 0 || task->job.check != all[0]->job.check)
      names.insert(task->job.options.name);
  }
  for (const fs::path other : update.others) {
    if (names.contains(other.stem())) continue;
    reporter.report(
        (package_root(all[0]->job.destination.root) / other).string(),
        {.severity = Severity::warning,
         .message = "onnx2expr wrote this file, but for no model of this project",
         .hint = "if its model was renamed or removed, delete it and its constants, and let "
                 "each profile that inherits it inherit its parents instead"});
  }
}

}  // namespace

int run_build(const Invocation& invocation, Reporter& reporter) {
  const fs::path project =
      invocation.job.model.empty() ? default_project : fs::path(invocation.job.model);
  std::vector<Task> tasks;
  for (Job& job : read_project(project)) {
    job.check |= invocation.job.check;
    job.destination.project = project;
    if (const fs::path& data = invocation.job.verification.data; !data.empty())
      job.verification.data = data;
    job.options.name = profile_name(Source(job.model), job.options);
    const fs::path package = fs::weakly_canonical(package_root(job.destination.root) / "");
    tasks.push_back({std::move(job), package});
  }
  check_names(project, tasks);
  std::map<fs::path, Tasks> packages;
  for (Task& task : tasks) packages[task.package].push_back(&task);

  std::map<std::pair<fs::path, bool>, Tasks> updates;
  std::map<fs::path, Tasks> converted;
  for (const auto& [package, all] : packages)
    converted[package] = PackageBuild(all, invocation.verify, reporter).run();
  const bool wants_json = invocation.report == Report::json;
  for (Task& task : tasks) {
    if (!wants_json) print_verification(task);
    conclude(task, reporter);
  }
  int status = std::ranges::max(tasks | std::views::transform(&Task::status));
  // A wrong request changes nothing, but a model that cannot be converted holds up no other.
  if (std::ranges::count(tasks, static_cast<int>(Fault::usage), &Task::status) > 0) return status;
  for (const auto& [package, all] : converted) {
    for (Task* task : all) {
      if (task->status == 0) updates[{package, task->job.check}].push_back(task);
    }
  }
  for (const auto& [key, all] : updates) {
    if (updates.size() > 1 && !key.second) update_package(models_of(all), UpdateMode::rehearse);
  }
  Summary summary;
  for (const auto& [key, all] : updates) {
    const PackageUpdate update =
        update_package(models_of(all), key.second ? UpdateMode::check : UpdateMode::write);
    status = std::max(status, report_update(all[0]->job, update, reporter));
    warn_of_others(update, packages.at(key.first), reporter);
    summary.add(all[0]->job, update);
  }
  if (invocation.quiet && !wants_json) return status;
  for (const Task& task : tasks) {
    if (task.status == 0 && (wants_json || !task.job.check))
      summary.add(task.job, task.conversion->program, task.verification);
  }
  std::cout << (wants_json ? to_text(summary.json(), 2) + '\n' : summary.text());
  return status;
}

}  // namespace onnx2expr::cli
