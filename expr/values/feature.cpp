#include "expr/values/feature.h"

namespace onnx2expr::expr {

FeatureRef::Kind FeatureRef::kind() const {
  if (is_text) return Kind::text;
  if (arguments.empty()) return Kind::named;
  if (name == "query") return Kind::query;
  if (name == "attribute") return Kind::attribute;
  return name == "constant" ? Kind::constant : Kind::named;
}

bool FeatureRef::is_tensor_of_collection() const {
  return (name == "tensorFromLabels" || name == "tensorFromWeightedSet") && !arguments.empty();
}

bool FeatureRef::is_normalizer() const {
  return !arguments.empty() && (name == "normalize_linear" || name == "reciprocal_rank" ||
                                name == "reciprocal_rank_fusion");
}

std::string FeatureRef::key() const {
  std::string text = arguments.size() < 2 ? "" : arguments[1].to_string();
  std::erase(text, '"');
  return text;
}

FeatureRef FeatureRef::origin() const {
  if (is_tensor_of_collection()) return arguments[0];
  return kind() == Kind::attribute ? FeatureRef{name, {arguments[0]}} : *this;
}

const FeatureRef& FeatureRef::unwrapped() const {
  return name == "rankingExpression" && arguments.size() == 1 && output.empty() ? arguments[0]
                                                                                : *this;
}

Dependencies FeatureRef::dependencies() const {
  switch (kind()) {
    case Kind::constant: return {};
    case Kind::query: return Dependency::query;
    case Kind::attribute: return Dependency::field;
    default: return Dependencies::unknown();
  }
}

std::string FeatureRef::to_string() const {
  std::string text = name;
  for (const FeatureRef& argument : arguments)
    text += (&argument == arguments.data() ? '(' : ',') + argument.to_string();
  if (!arguments.empty()) text += ')';
  if (!output.empty()) text += '.' + output;
  return text;
}

}  // namespace onnx2expr::expr
