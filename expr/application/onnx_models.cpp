#include "expr/application/onnx_models.h"

#include <algorithm>

#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

std::string unquoted(std::string_view text) {
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'');
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace

std::string default_name(std::string name) {
  const auto is_kept = [](char c) {
    return (c >= '0' && c <= '9') || (c >= '@' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '$';
  };
  std::ranges::replace_if(name, std::not_fn(is_kept), '_');
  return name;
}

std::string listed_name(std::string_view feature) {
  constexpr std::string_view wrapper = "rankingExpression(";
  if (feature.starts_with(wrapper) && feature.ends_with(')'))
    feature = feature.substr(wrapper.size(), feature.size() - wrapper.size() - 1);
  std::string name(feature);
  std::erase(name, ' ');
  return name;
}

std::optional<OnnxModel> OnnxModel::named_by(const FeatureRef& feature,
                                             const Definitions& definitions) {
  const std::string& written = feature.arguments.at(0).name;
  const std::string name = unquoted(written);
  if (feature.name == "lightgbm" || feature.name == "xgboost")
    return OnnxModel{
        .name = name, .block = {}, .paths = {"models/" + name}, .booster_feature = feature.name};
  const Definition* block = find(definitions, Part::model, default_name(name));
  if (block != nullptr) return of(*block);
  if (name == written) return std::nullopt;
  return OnnxModel{default_name(name), {}, {name, "models/" + name}};
}

OnnxModel OnnxModel::of(const Definition& block) {
  OnnxModel model{std::string(block.statement->first(Role::name)), block, {}};
  for (const Statement& item : block.statement->body) {
    if (item.keyword() == "file") model.paths = {std::string(item.first(Role::path))};
    if (item.keyword() == "gpu-device") model.uses_gpu = !item.first(Role::value).starts_with('-');
    if (item.keyword() != "input" && item.keyword() != "output") continue;
    const std::string_view line = item.first(Role::value);
    const std::size_t colon = line.rfind(':');
    if (colon == std::string_view::npos) continue;
    (item.keyword() == "input" ? model.sources
                               : model.aliases)[unquoted(trimmed(line.substr(0, colon)))] =
        trimmed(line.substr(colon + 1));
  }
  return model;
}

std::string OnnxModel::label() const {
  if (!booster_feature.empty()) return fmt::format("{}(\"{}\")", booster_feature, name);
  return block.statement == nullptr ? fmt::format("onnx(\"{}\")", paths.at(0))
                                    : fmt::format("onnx({})", name);
}

const std::string* OnnxModel::file(const Sources& files) const {
  const auto found = std::ranges::find_if(paths, [&](const std::string& path) {
    return files.read_signature && files.read_signature(path);
  });
  return found == paths.end() ? nullptr : &*found;
}

std::string OnnxModel::alias_of(const std::string& output) const {
  const auto found = aliases.find(output);
  return found == aliases.end() ? default_name(output) : found->second;
}

std::string OnnxModel::source_of(const std::string& input) const {
  const auto found = sources.find(input);
  return found == sources.end() ? default_name(input) : listed_name(found->second);
}

const ModelSignature::Value* OnnxModel::output_for(const FeatureRef& feature,
                                                   const ModelSignature& signature) const {
  const std::string wanted = !feature.output.empty() ? feature.output
                             : feature.arguments.size() > 1
                                 ? default_name(unquoted(feature.arguments.back().name))
                                 : "";
  const auto found =
      std::ranges::find_if(signature.outputs, [&](const ModelSignature::Value& output) {
        return wanted.empty() || wanted == alias_of(output.name);
      });
  return found == signature.outputs.end() ? nullptr : &*found;
}

std::optional<Type> type_of_output(const ModelSignature::Value& output,
                                   const ModelSignature& signature,
                                   const std::vector<std::optional<Type>>& inputs) {
  if (!output.shape) return std::nullopt;
  std::map<std::string, std::int64_t> symbols;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& shape = signature.inputs[i].shape;
    if (!inputs[i] || !shape || inputs[i]->sizes().size() != shape->size()) continue;
    for (std::size_t axis = 0; axis < shape->size(); ++axis) {
      const auto* symbol = std::get_if<std::string>(&(*shape)[axis]);
      if (symbol != nullptr && !symbol->empty()) symbols[*symbol] = inputs[i]->sizes()[axis];
    }
  }
  std::vector<Dimension> dimensions;
  for (const ModelSignature::Size& size : *output.shape) {
    const auto* symbol = std::get_if<std::string>(&size);
    if (symbol != nullptr && !symbols.contains(*symbol)) return std::nullopt;
    dimensions.push_back({"d" + std::to_string(dimensions.size()),
                          symbol != nullptr ? symbols.at(*symbol) : std::get<std::int64_t>(size)});
  }
  return Type(output.cell, std::move(dimensions));
}

}  // namespace onnx2expr::expr
