#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

#include "expr/values/builtin.h"

namespace onnx2expr::expr {

/// An expression as people write it in a schema, before names and types are known. Its views point
/// into the parsed text.
struct Written {
  enum class Kind : std::uint8_t {
    number,
    text,       ///< A string, whose hash is `number`.
    name,       ///< A name alone.
    call,       ///< `name(operands)`: an operation, a function or a rank feature.
    output,     ///< `operand.name`
    query,      ///< `$name`
    group,      ///< `(operands)`
    chain,      ///< Operands, each after the first with the operator that it is `joined_by`.
    prefix,     ///< `name` is `-` or `!`.
    member,     ///< `first in [rest]`
    peek,       ///< A tensor and its addresses.
    address,    ///< `name: operand`. With no dimension, `name` is `[` or `{`.
    lambda,     ///< Its parameters and its body.
    generator,  ///< `name` is the type, with its keyword. `range`, `diag` and `random` have no
                ///< body.
    array,      ///< `name:[operands]`, where `name` is the type. Nested arrays are flattened.
    cells,      ///< `name:{...}`, with the cells' values as operands, each with its `key`.
    cases,      ///< A switch: the value, each case and its result, and the default.
  };

  Kind kind = Kind::number;
  Builtin joined_by = Builtin::add;
  double number = 0;
  std::string_view name = {};
  std::string_view source = {};
  std::vector<Written> operands = {};
  std::string_view key = {};  ///< Of a cell: `label` or `{dimension:label, ...}`.
};

/// Calls `visit` for each part from the left, and goes into those for which it returns true.
template <typename Visit>
void visit_parts(const Written& whole, Visit visit) {
  for (std::vector<const Written*> pending = {&whole}; !pending.empty();) {
    const Written& part = *pending.back();
    pending.pop_back();
    if (!visit(part)) continue;
    for (const Written& operand : std::views::reverse(part.operands)) pending.push_back(&operand);
  }
}

/// These read what Vespa's deployment reads, and throw Error.

Written parse_written(std::string_view text);
/// If `text` is nothing but trees over bare names: the sum of those names, which has the same type
/// and reads the same. It takes little time and memory, but does not check the syntax.
std::optional<Written> outline_of_trees(std::string_view text);
/// The entries of `match-features` and the like.
std::vector<Written> parse_feature_list(std::string_view text);

}  // namespace onnx2expr::expr
