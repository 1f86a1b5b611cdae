#include "importer/bind/lowered_inputs.h"

namespace onnx2expr::importer {
namespace {

std::map<expr::Id, const expr::Feature*> by_reference(const LoweredInputs& lowered) {
  std::map<expr::Id, const expr::Feature*> features;
  for (const auto& [id, resolved] : lowered.features) features[id] = &resolved.feature;
  return features;
}

}  // namespace

DType delivered_as(const ResolvedFeature& resolved, DType wanted) {
  if (wanted != DType::boolean && !is_integer(wanted)) return wanted;
  if (!resolved.feature.type.is_scalar()) {
    const expr::CellType cell = resolved.feature.type.cell();
    return cell == expr::CellType::int8      ? DType::int8
           : cell == expr::CellType::float64 ? DType::float64
                                             : DType::float32;
  }
  switch (resolved.content) {
    case expr::Content::flag: return DType::boolean;
    case expr::Content::int8: return DType::int8;
    case expr::Content::int32: return DType::int32;
    case expr::Content::int64: return DType::int64;
    default: return DType::float64;
  }
}

std::vector<expr::FedInput> LoweredInputs::fed_inputs(expr::FedFeatures& fed) const {
  const auto feature_at = by_reference(*this);
  // The order decides the stored field's layout, so it goes by name and survives a new export.
  std::map<std::string_view, const Input*> by_name;
  for (const Input& each : inputs) by_name[each.input.name] = &each;
  std::vector<expr::FedInput> found;
  for (const Input* made : std::views::values(by_name)) {
    for (const expr::Id id : made->references) {
      std::optional<expr::FedInput> input = fed.find(*feature_at.at(id));
      if (!input) continue;
      input->reference = id;
      input->holds_integers = is_integer(made->dtype) || made->dtype == DType::boolean;
      input->holds_text = made->dtype == DType::string || feature_at.at(id)->is_string;
      found.push_back(std::move(*input));
    }
  }
  return found;
}

Declarations LoweredInputs::declarations(const expr::Ids& nodes) const {
  auto undeclared = by_reference(*this);
  Declarations result;
  const auto is_read = [&](expr::Id id) { return std::ranges::binary_search(nodes, id); };
  const auto declare = [&](expr::Id id) {
    if (const auto feature = undeclared.extract(id); feature && is_read(id))
      result.features.push_back(*feature.mapped());
  };
  for (const auto& [input, references, dtype] : inputs) {
    std::ranges::for_each(references, declare);
    if (references.empty() || std::ranges::any_of(references, is_read))
      result.inputs.push_back(input);
  }
  std::ranges::for_each(std::views::keys(features), declare);
  return result;
}

std::map<std::string, DType> LoweredInputs::whole_features() const {
  std::map<std::string, DType> found;
  for (const ResolvedFeature& resolved : std::views::values(features)) {
    const DType held = delivered_as(resolved, DType::int64);
    if (resolved.feature.type.is_scalar() && !is_float(held))
      found.emplace(resolved.feature.name, held);
  }
  return found;
}

}  // namespace onnx2expr::importer
