#pragma once

#include <optional>
#include <string>

#include "expr/ir/pattern.h"
#include "expr/optimize/rewrite_context.h"

namespace onnx2expr::expr {

/// How the result of a rule may differ from what it replaces. Some kinds include others.
enum class Changes : std::uint8_t {
  nothing = 0,
  nan_in_container = 1,
  rounding = 2,
  constants = 4 | rounding,      ///< Also that of new constants which it makes from the old ones.
  small_values = 8 | constants,  ///< Those near 0 keep only their absolute error.
  infinities = 16 | constants,   ///< Of a result that is not finite, only that much is kept.
  small_values_and_nan = small_values | nan_in_container,
};

constexpr bool includes(Changes changes, Changes kind) {
  return (static_cast<unsigned>(changes) & static_cast<unsigned>(kind)) ==
         static_cast<unsigned>(kind);
}

/// Proposes other terms of the same values. The driver decides whether to take them.
struct Rule {
  std::string name;
  Changes changes;
  /// Most rules replace one term of these kinds.
  std::vector<Op> ops;
  std::function<std::optional<Term>(Term, RewriteContext&)> propose = {};
  /// One that pays only if it is applied in several places at once gives new roots instead: the
  /// proposal of that number, unless it has no more.
  std::function<std::optional<Ids>(RewriteContext&, std::size_t)> rebuild = {};
};

using Rules = std::vector<Rule>;

/// `condition` is an expression of numbers.
Rule rule(std::string name, Changes changes, const Pattern& pattern, const Pattern& condition,
          const Pattern& replacement);

// The stages. stages() has their order.

Rules activation_rules();
Rules convolution_rules();
Rules folding_rules();
Rules forest_rules();
Rules fusion_rules();
Rules integer_product_rules();
Rules layout_rules();
Rules merging_rules();
Rules narrowing_rules();
Rules pooling_rules();
Rules quantizer_rules();
Rules reading_rules();
Rules reassociation_rules();
Rules series_rules();
Rules small_table_rules();
Rules splitting_rules();
Rules table_rules();

}  // namespace onnx2expr::expr
