#include "importer/rows/listed_names.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "expr/syntax/parser.h"

namespace onnx2expr::importer {
namespace {

struct OnnxFeature {
  std::string model;
  std::string output;  ///< Empty for the first.
};

std::optional<OnnxFeature> onnx_feature(std::string_view name) {
  const auto feature = name.starts_with("onnx") ? expr::as_feature(name) : std::nullopt;
  if (!feature || feature->arguments.empty() ||
      (feature->name != "onnx" && feature->name != "onnxModel"))
    return std::nullopt;
  return OnnxFeature{feature->subject(), feature->output};
}

}  // namespace

Candidates::Candidates(const Columns& columns, const std::string& name, const Strings& listed) {
  const auto choose = [&](auto projection, const std::string& wanted) {
    const auto found = std::ranges::find(columns.functions, wanted, projection);
    if (found != columns.functions.end()) functions = {&*found};
    is_certain = !functions.empty();
  };
  const std::optional<OnnxFeature> feature = onnx_feature(name);
  if (!feature) {
    choose(&expr::Output::function, name);
    return;
  }
  std::multiset<std::string> models;
  for (const std::string& each : listed) {
    if (const auto other = onnx_feature(each)) models.insert(other->model);
  }
  // A migration may add to the model's name, and a model with no block is named after its path.
  const auto is_ours = [&](const std::string& model) {
    if (models.contains(columns.model)) return model == columns.model;
    return columns.model.starts_with(model + '_') || model.ends_with(columns.model + "_onnx");
  };
  const bool is_alone = models.count(feature->model) == models.size();
  if (!is_ours(feature->model) && (columns.is_name_given || !is_alone)) {
    may_be_ours = std::ranges::none_of(models, is_ours);
    return;
  }
  for (const Column& output : columns.outputs) {
    if (!feature->output.empty() && expr::default_name(output.name) != feature->output) continue;
    choose(&expr::Output::name, output.name);
    return;
  }
  may_be_ours = true;
  for (const expr::Output& function : columns.functions) {
    if (!function.name.empty()) functions.push_back(&function);
  }
  if (functions.size() < models.count(feature->model)) functions.clear();
}

Error missing_features(const Columns& columns, const Strings& missing) {
  Strings block = {"match-features {"};
  for (const expr::Feature& feature : columns.features) block.push_back("    " + feature.name);
  const bool has_score = !columns.functions.empty() && columns.functions.back().type.is_scalar();
  if (has_score) block.push_back("    " + columns.functions.back().function);
  block.emplace_back("}");
  return invalid("the model reads {}, which the row does not list; add this to the profile:",
                 fmt::join(missing, ", "))
      .with_details(block)
      .with_hint("if it should read other features, name your package with -o, or use --bind");
}

}  // namespace onnx2expr::importer
