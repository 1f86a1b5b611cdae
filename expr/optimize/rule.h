#pragma once

#include <optional>
#include <string>

#include "expr/ir/pattern.h"

namespace onnx2expr::expr {

/// How the result of a rule may differ from what it replaces.
enum class Changes : std::uint8_t {
  nothing,
  rounding,
  constants,  ///< Rounding, also of new constants that it makes from the old ones.
  nan_in_container,
};

/// Proposes another term of the same value. The driver decides whether to take it.
struct Rule {
  using Propose = std::function<std::optional<Term>(Term, const Walk&)>;

  std::string name;
  Changes changes;
  Propose propose;
};

using Rules = std::vector<Rule>;

/// `condition` is an expression of numbers.
Rule rule(std::string name, Changes changes, const Pattern& pattern, const Pattern& condition,
          const Pattern& replacement);

// The stages, in their order. Each would hide from those before it what they look for.

Rules folding_rules();
Rules splitting_rules();
Rules activation_rules();
Rules fusion_rules();

}  // namespace onnx2expr::expr
