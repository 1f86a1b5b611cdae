#include "importer/verify/random_fields.h"

#include <ranges>

#include "expr/syntax/literals.h"
#include "expr/syntax/parser.h"
#include "importer/rows/bound_input.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t most_labels = 12;

bool is_source(const expr::Program& program, const std::string& feature) {
  return std::ranges::any_of(program.inputs, [&](const expr::Input& input) {
    return input.wiring.count == feature ||
           std::ranges::count(input.wiring.sources, feature, &expr::InputSource::text) > 0;
  });
}

}  // namespace

bool reads_fields(const expr::Program& program) {
  const auto is_special = [&](const expr::Feature& feature) {
    return !feature.when_unset.empty() || !feature.type.is_dense();
  };
  const auto is_array = [](const expr::Input& input) { return !input.wiring.count.empty(); };
  return !program.bound_expressions.empty() || std::ranges::any_of(program.features, is_special) ||
         std::ranges::any_of(program.inputs, is_array);
}

RandomFields::RandomFields(const expr::Program& program,
                           const std::map<std::string, DType>& whole_features, Strings words,
                           std::uint64_t seed)
    : program_(program), whole_(whole_features), words_(std::move(words)), engine_(seed) {
  for (const std::string& text : std::views::keys(program.bound_expressions)) {
    expr::visit_parts(expr::parse(text), [&](const expr::Ast& part) {
      if (part.kind == expr::Ast::Kind::text) words_.push_back(expr::unquoted(part.source));
      if (part.kind == expr::Ast::Kind::address)
        labels_.push_back(expr::unquoted(part.operands[0].source));
      return true;
    });
  }
  std::ranges::sort(labels_);
  labels_.erase(std::ranges::unique(labels_).begin(), labels_.end());
}

/// Positive, as prices and counts are, and of sizes from a tenth to a thousand.
expr::Tensor RandomFields::drawn(const expr::Feature& feature) {
  if (feature.is_string) return expr::Tensor::scalar(expr::hash_of(words_[below(words_.size())]));
  expr::Tensor tensor = expr::Tensor::zeros(feature.type);
  for (const std::string& label : labels_) {
    if (!feature.type.is_dense() && below(4) > 0)
      tensor.labels.emplace_back(feature.type.mapped_names().size(), label);
  }
  if (!feature.type.is_dense()) tensor.cells.resize(tensor.labels.size() * feature.type.size());
  const auto whole = whole_.find(feature.name);
  const double scale = feature.type.cell() == expr::CellType::int8 ? 100
                       : feature.type.is_scalar() && below(4) == 0 ? 1000
                                                                   : 4;
  for (double& cell : tensor.cells) {
    cell = static_cast<double>(25 + below(975)) / 1000 * scale;
    if (whole != whole_.end()) cell = std::fmod(std::floor(cell), highest(whole->second) + 1);
  }
  return std::move(tensor).stored();
}

void RandomFields::shorten_array(const expr::Wiring& wiring, std::int64_t size,
                                 expr::Values& features) {
  const std::size_t length = below(size + 1);
  features[wiring.count] = expr::Tensor::scalar(static_cast<double>(length));
  for (std::size_t i = length; i < wiring.sources.size(); ++i)
    features[wiring.sources[i].text] = expr::Tensor::scalar(0);
}

void RandomFields::keep_few_labels(expr::Tensor& tensor) {
  const std::size_t count = std::min(tensor.labels.size(), 1 + below(most_labels));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t other = i + below(tensor.labels.size() - i);
    std::swap(tensor.labels[i], tensor.labels[other]);
    std::swap(tensor.cells[i], tensor.cells[other]);
  }
  tensor.labels.resize(count);
  tensor.cells.resize(count);
}

expr::Values RandomFields::varied(expr::Values features) {
  const bool is_unset_row = ++rows_ % 8 == 6;
  for (const std::string& text : std::views::keys(program_.bound_expressions)) features.erase(text);
  for (const expr::Feature& feature : program_.features) {
    if (features.contains(feature.name) && !is_source(program_, feature.name))
      features[feature.name] = drawn(feature);
  }
  std::set<std::string> arrays;
  for (const expr::Input& input : program_.inputs) {
    const expr::Wiring& wiring = input.wiring;
    if (!wiring.count.empty()) arrays.insert(wiring.sources[0].ref.origin().to_string());
    if (!wiring.count.empty() && wiring.form == expr::Wiring::Form::cells)
      shorten_array(wiring, input.type.size(), features);
    if (wiring.keys && features.contains(wiring.sources[0].text))
      keep_few_labels(features.at(wiring.sources[0].text));
  }
  for (const expr::Feature& feature : program_.features) {
    // A number with no default is NaN. InterestingValues decides whether that is worth trying.
    const expr::FeatureRef origin = feature.ref.origin();
    const bool is_field = origin.kind() == expr::FeatureRef::Kind::attribute &&
                          (!feature.type.is_scalar() || arrays.contains(origin.to_string()));
    if (is_unset_row && features.contains(feature.name) &&
        (is_field || !feature.when_unset.empty()))
      features[feature.name] = unset_value(feature);
  }
  return features;
}

}  // namespace onnx2expr::importer
