#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "expr/syntax/environment.h"
#include "expr/values/feature.h"

namespace onnx2expr::expr {

/// What an argument of a rank feature must be.
enum class Parameter : std::uint8_t {
  text,
  number,
  feature,     ///< A feature or a function, which it reads.
  source,      ///< `attribute(NAME)` or `query(NAME)`.
  field_word,  ///< The word `field`.
  label_word,  ///< The word `label`.
  // The rest are fields.
  searchable,
  primitive,  ///< A searchable one that is no tensor.
  index,
  single_index,
  attribute,
  primitive_attribute,
  unindexed_attribute,
  numeric_attribute,
  position,
  point,  ///< A position or a dense tensor.
  rows,   ///< A tensor with mapped dimensions and one other.
};

/// One way to call a rank feature.
struct FeatureForm {
  Parameter at(std::size_t position) const {
    return parameters[std::min(position, parameters.size() - 1)];
  }

  std::vector<Parameter> parameters;
  /// With none, they depend on the arguments or on the rank properties.
  std::vector<std::string> outputs;
  bool repeats = false;   ///< Whether the last parameter may come any number of times, or never.
  bool is_later = false;  ///< Whether Vespa has it only after `checked_release`.
};

/// The release whose blueprints the table was taken from, and tested against.
inline constexpr std::string_view checked_release = "8.700.24";

/// One of Vespa's built-in rank features, other than `attribute`, `query` and `constant`.
struct RankFeature {
  /// Whether its name alone is a feature.
  bool needs_no_arguments() const;
  bool reads_features() const;
  /// The form that has as many parameters as the feature has arguments; null if there is none.
  const FeatureForm* form_of(const FeatureRef& feature) const;

  std::string_view name;
  Dependencies dependencies;
  std::vector<FeatureForm> forms;
};

/// Null if there is none of that name.
const RankFeature* find_rank_feature(std::string_view name);
std::vector<std::string> rank_feature_names();

bool is_numeral(const FeatureRef& argument);

/// Whether deployment replaces the feature by an expression. It does not do so inside a tensor's
/// cells.
bool is_expanded_by_deployment(const FeatureRef& feature);

/// The arguments of a normaliser that it ranks or scales. Throws Error for any that Vespa refuses.
std::span<const FeatureRef> normalized_by(const FeatureRef& normalizer);

/// The type of a built-in feature that its text decides: a scalar for all but a few. Throws Error.
Type type_of_rank_feature(const FeatureRef& feature);

}  // namespace onnx2expr::expr
