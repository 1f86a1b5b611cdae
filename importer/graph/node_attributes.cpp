#include "importer/graph/node_attributes.h"

namespace onnx2expr::importer {

const model::Attribute* NodeAttributes::find(std::string_view name) {
  const auto look_in = [](const model::Attributes& attributes, std::string_view key) {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : &found->second;
  };
  const model::Attribute* own = look_in(definition_.attributes, name);
  if (const auto* reference = std::get_if<model::Reference>(own)) {
    if (frame_.function == nullptr)
      throw invalid("its attribute '{}' refers to a function's, but it is in no function", name);
    own = look_in(frame_.arguments, reference->name);
  }
  if (own != nullptr || !schema) return own;
  std::optional<model::Attribute> fallback = schema->default_of(std::string(name));
  return fallback ? &defaults_.try_emplace(std::string(name), std::move(*fallback)).first->second
                  : nullptr;
}

model::Attributes NodeAttributes::all() {
  model::Attributes own;
  for (const auto& [name, unresolved] : definition_.attributes) {
    if (const model::Attribute* attribute = find(name)) own.emplace(name, *attribute);
  }
  return own;
}

}  // namespace onnx2expr::importer
