#include "importer/project/build.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "importer/package/import_costs.h"
#include "importer/package/package_draft.h"
#include "importer/project/project_file.h"
#include "importer/project/requests.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;
using Models = std::vector<Build::Model*>;

/// Runs `work`, and keeps what it throws as the model's error.
template <typename Work>
void attempt(Build::Model& model, Work work) {
  try {
    work();
  } catch (const Error& error) {
    model.error = error;
  } catch (const fs::filesystem_error& error) {
    model.error.emplace(Fault::output, error.path1().string(), error.code().message());
  } catch (const std::exception& error) {
    model.error = internal_error(model.request.model.file.string(), error);
  }
}

template <typename Work>
void in_parallel(const Models& models, Work work) {
  std::atomic<std::size_t> next = 0;
  const auto run = [&] {
    for (std::size_t i = next++; i < models.size(); i = next++) work(*models[i]);
  };
  const std::size_t threads =
      std::min<std::size_t>(std::thread::hardware_concurrency(), models.size());
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < threads) helpers.emplace_back(run);
  run();
}

std::string name_of(const Build::Model& model) {
  return profile_name(model.request.model, model.request.options);
}

std::vector<PackagedModel> packaged(const Models& models) {
  std::vector<PackagedModel> all;
  for (const Build::Model* model : models)
    all.push_back({&model->conversion->program, model->request.destination});
  return all;
}

void convert_model(Build::Model& model, const BuildOptions& options) {
  if (model.error) return;
  attempt(model, [&] {
    Request request = model.request;
    const std::shared_ptr<void> watcher = options.watch ? options.watch(request) : nullptr;
    model.conversion = convert(request.model, request.options);
    const expr::Program& program = model.conversion->program;
    if (request.options.schema && (request.max_cost || !request.check))
      model.beyond = importer::cost_beyond(program, *request.options.schema,
                                           package_root(request.destination.root));
    importer::check_budgets(request, program, model.beyond, model.conversion->remarks);
    if (options.verify)
      model.verification = verify(request.model, request.options, request.verification);
  });
}

/// Converts the models of one package, none of which sees its own or another's earlier output.
class PackageBuild {
 public:
  PackageBuild(const Models& models, const BuildOptions& options)
      : options_(options), stored_(models[0]->request.destination.root) {
    for (Build::Model* model : models) {
      Destination& destination = model->request.destination;
      if (!model->error && importer::needs_schema(model->request))
        attempt(*model, [&] { destination.schema = stored_.schema(destination.schema).name; });
      if (!model->error) attempt(*model, [&] { claim_name(*model); });
      if (!model->error) pending_.push_back(model);
    }
  }

  /// Returns those that succeed, each after the models that it reads. A model that needs another
  /// fails or waits until that one is there, so most projects take one round.
  Models run() && {
    while (!pending_.empty()) {
      PackageDraft draft = stored_;
      for (const Build::Model* model : pending_)
        draft.forget(model->request.destination.schema, name_of(*model));
      draft.add(packaged(done_));
      for (Build::Model* model : pending_) {
        Request& request = model->request;
        model->error.reset();
        if (importer::needs_schema(request))
          attempt(*model,
                  [&] { request.options.schema = draft.schema(request.destination.schema); });
      }
      in_parallel(pending_, [&](Build::Model& model) { convert_model(model, options_); });
      if (!settle(draft)) break;
    }
    return std::move(done_);
  }

 private:
  /// Two models of one name would overwrite each other.
  void claim_name(const Build::Model& model) {
    if (names_.emplace(model.request.destination.schema, name_of(model)).second) return;
    throw wrong_usage("two models would both be called '{}'", name_of(model))
        .with_hint("give each a 'name'")
        .about("file");
  }

  /// Whether the model may come out differently once the other pending models are there.
  bool may_need_another(const Build::Model& model, PackageDraft& draft) const {
    const expr::Program& program = model.conversion->program;
    // An input that reads the query for now may be named after another model's function.
    const auto is_awaited = [&](const Build::Model* other) {
      return other != &model &&
             std::ranges::any_of(program.features, [&](const expr::Feature& each) {
               return each.is_query_input() &&
                      each.ref.subject().starts_with(name_of(*other) + '_');
             });
    };
    return draft.inherits_forgotten(program, model.request.destination.schema) ||
           std::ranges::any_of(pending_, is_awaited);
  }

  /// Returns whether another round can give anything new.
  bool settle(PackageDraft& draft) {
    Models waiting;
    Models ready;
    for (Build::Model* model : pending_) {
      const bool may_succeed_later = model->error
                                         ? model->error->fault() == Fault::usage
                                         : model->status() == 0 && may_need_another(*model, draft);
      (may_succeed_later ? waiting : ready).push_back(model);
    }
    const bool has_progress = !ready.empty();
    for (Build::Model* model : has_progress ? ready : waiting) {
      if (model->status() == 0) done_.push_back(model);
    }
    pending_ = std::move(waiting);
    return has_progress;
  }

  const BuildOptions& options_;
  PackageDraft stored_;                                  ///< The package as it is on disk.
  std::set<std::pair<std::string, std::string>> names_;  ///< With their schemas.
  Models pending_;
  Models done_;
};

/// Leaves in `others` only what no model of the build accounts for.
void drop_accounted_for(std::vector<std::string>& others, const Models& models,
                        const Models& updated) {
  for (const Build::Model* model : models) {
    if (std::ranges::count(updated, model) == 0)
      std::erase_if(others, [&](const fs::path& file) { return file.stem() == name_of(*model); });
  }
}

void build_packages(const std::map<fs::path, Models>& packages, const BuildOptions& options,
                    Build& result) {
  // By package, and by whether it is only checked.
  std::map<std::pair<fs::path, bool>, Models> updates;
  std::map<fs::path, Remarks> recoveries;
  for (const auto& [package, models] : packages) {
    if (std::ranges::any_of(models,
                            [](const Build::Model* model) { return !model->request.check; }))
      recoveries[package] = recover_package(package);
    for (Build::Model* model : PackageBuild(models, options).run())
      updates[{package, model->request.check}].push_back(model);
  }
  if (std::ranges::count(result.models, static_cast<int>(Fault::usage), &Build::Model::status) > 0)
    return;
  for (const auto& [key, models] : updates) {
    if (updates.size() > 1 && !key.second) update_package(packaged(models), UpdateMode::rehearse);
  }
  for (const auto& [key, models] : updates) {
    const auto& [package, is_check] = key;
    PackageUpdate update =
        update_package(packaged(models), is_check ? UpdateMode::check : UpdateMode::write);
    if (!is_check)
      update.remarks.insert(update.remarks.begin(), recoveries[package].begin(),
                            recoveries[package].end());
    drop_accounted_for(update.others, packages.at(package), models);
    result.packages.push_back({models[0]->request.destination.root, is_check, std::move(update)});
  }
}

/// An error about an option's value moves to the line of its key.
Error at_its_key(const Error& error, const importer::ProjectEntry& entry, const fs::path& project) {
  const std::string option = error.diagnostic().option;
  auto line = entry.lines.find(option);
  if (line == entry.lines.end()) line = entry.lines.find(option.substr(0, option.find('.')));
  if (line == entry.lines.end() || error.diagnostics().size() > 1) return error;
  const Error unplaced(error.fault(), "", error.diagnostics());
  return (error.file().empty() ? unplaced : unplaced.within(error.file()))
      .at_line(line->second)
      .in_file(project);
}

}  // namespace

int Build::Model::status() const {
  if (error) return static_cast<int>(error->fault());
  return verification && !verification->passed() ? found_difference : 0;
}

int Build::status() const {
  int worst = error ? static_cast<int>(error->fault()) : 0;
  for (const Model& model : models) worst = std::max(worst, model.status());
  for (const Package& package : packages) {
    if (package.is_check && !package.update.stale.empty())
      worst = std::max(worst, found_difference);
  }
  return worst;
}

Build build(std::vector<Request> requests, const BuildOptions& options) {
  Build result;
  for (Request& request : requests) result.models.push_back({std::move(request)});
  std::map<fs::path, Models> packages;
  Models unpackaged;
  for (Build::Model& model : result.models) {
    Request& request = model.request;
    request.check |= options.check;
    request.options.stateless |= request.format == Format::model;
    if (!options.data.empty()) request.verification.data = options.data;
    attempt(model, [&] {
      importer::check_usage(request);
      importer::check_place_of_file(request);
    });
    const fs::path& root = request.destination.root;
    (root.empty() ? unpackaged : packages[fs::weakly_canonical(package_root(root) / "")])
        .push_back(&model);
  }
  in_parallel(unpackaged, [&](Build::Model& model) { convert_model(model, options); });
  try {
    build_packages(packages, options, result);
  } catch (const Error& error) {
    result.error = error;
  } catch (const fs::filesystem_error& error) {
    result.error.emplace(Fault::output, error.path1().string(), error.code().message());
  }
  return result;
}

std::vector<Request> read_project(const fs::path& file) {
  std::vector<Request> requests;
  for (importer::ProjectEntry& entry : importer::read_entries(file))
    requests.push_back(std::move(entry.request));
  return requests;
}

Build build_project(const fs::path& file, const BuildOptions& options) {
  const std::vector<importer::ProjectEntry> entries = importer::read_entries(file);
  std::vector<Request> requests;
  for (const importer::ProjectEntry& entry : entries) {
    Request& request = requests.emplace_back(entry.request);
    request.destination.project = file;
    // The project says which model has which name, so the profile need not record its file.
    request.options.name = profile_name(request.model, request.options);
  }
  Build result = build(std::move(requests), options);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (std::optional<Error>& error = result.models[i].error)
      error = at_its_key(*error, entries[i], file);
  }
  return result;
}

}  // namespace onnx2expr
