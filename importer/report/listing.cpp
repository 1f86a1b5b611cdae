#include <algorithm>

#include "expr/application/migration_edits.h"
#include "expr/application/onnx_uses.h"
#include "expr/base/files.h"
#include "expr/emit/marks.h"
#include "importer/package/import_costs.h"
#include "importer/package/leftovers.h"
#include "importer/package/read_application.h"
#include "importer/report/reports.h"

namespace onnx2expr {
namespace {

std::string file_in_header(std::string_view header) {
  const std::size_t mark = header.find(expr::model_mark);
  if (mark == std::string_view::npos) return {};
  header.remove_prefix(mark + expr::model_mark.size());
  const std::string_view line = take_line(header);
  return std::string(line.substr(0, line.rfind(", SHA-256")));
}

std::vector<Listing::Model> models_of(const expr::Application& application,
                                      const std::filesystem::path& root) {
  std::vector<Listing::Model> models;
  const auto add = [&](Listing::Model model) {
    const auto is_same = [&](const Listing::Model& other) {
      return other.name == model.name && other.schema == model.schema && other.file == model.file;
    };
    if (std::ranges::none_of(models, is_same)) models.push_back(std::move(model));
  };
  for (const expr::Profile& profile : application.profiles()) {
    if (!profile.is_generated) continue;
    const std::string migration = expr::migration_of(profile);
    add({migration.empty() ? profile.name : migration, "onnx2expr", profile.schema->name,
         file_in_header(profile.header)});
  }
  for (const std::filesystem::path& file : importer::files_under_models(root)) {
    const std::string text = file.extension() == ".model" ? contents(root / file) : "";
    if (text.find(expr::authorship) != std::string::npos)
      add({file.stem().string(), "onnx2expr", "", file_in_header(text)});
  }
  for (const expr::UsedModel& used : expr::find_onnx_models(application)) {
    const expr::OnnxModel& model = used.model;
    add({model.label(), model.booster_feature.empty() ? "onnx" : model.booster_feature,
         used.schema->name, model.paths.empty() ? "" : model.paths[0]});
  }
  return models;
}

void add_uses(const expr::Application& application, const expr::Profile& profile,
              const expr::ImportEstimator& estimator, std::vector<Listing::Use>& uses) {
  expr::Resolver& resolver = application.resolver(profile);
  for (const char* phase : {"first-phase", "second-phase", "global-phase"}) {
    if (resolver.find(expr::Part::phase, phase) == nullptr) continue;
    expr::CostWalk walk(application, resolver, estimator);
    walk.add_phase(phase);
    uses.push_back({profile.schema->name, profile.name, phase, walk.cost()});
  }
  for (const std::string_view list : expr::feature_lists) {
    expr::CostWalk walk(application, resolver, estimator);
    for (const auto& [name, place] : profile.features(list))
      walk.add_feature(std::string(place.at));
    if (!walk.cost().models.empty())
      uses.push_back({profile.schema->name, profile.name, std::string(list), walk.cost()});
  }
}

}  // namespace

Listing list_models(const std::filesystem::path& application) {
  const std::filesystem::path root = expr::package_root(application);
  Listing listing;
  report_for(root, [&] {
    const std::shared_ptr<const expr::Application> read = importer::read_application(root);
    read->sources().require_readable();
    listing.models = models_of(*read, root);
    if (read->schemas().empty() && listing.models.empty()) {
      throw wrong_usage("there is no schema here")
          .with_hint("name the application package: the folder that has schemas/");
    }
    const expr::ImportEstimator estimator = importer::import_estimator(root);
    for (const expr::Profile& profile : read->profiles()) {
      // Nobody ranks with the profile that adds a model to another.
      if (profile.into.empty()) add_uses(*read, profile, estimator, listing.uses);
    }
  });
  return listing;
}

}  // namespace onnx2expr
