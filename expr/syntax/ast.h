#pragma once

#include <ranges>
#include <string_view>
#include <vector>

#include "expr/values/builtin.h"

namespace onnx2expr::expr {

/// The syntax tree of a ranking expression, before names and types are known. Its views point into
/// the parsed text.
struct Ast {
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
    set,        ///< `in [operands]`, which stands in a chain.
    peek,       ///< A tensor and its addresses.
    address,    ///< `name: operand`. With no dimension, `name` is `[` or `{`.
    lambda,     ///< Its parameters and its body.
    generator,  ///< `name` is the type, with its keyword. `range`, `diag` and `random` have no
                ///< body.
    array,      ///< `name:[operands]`, where `name` is the type. Nested arrays are flattened.
    cells,      ///< `name:{...}`, with the cells' values as operands, each with its `key`.
    cases,      ///< A switch: the value, each case and its result, and the default.
    unparsed,   ///< An `if` that parse_outline() has skipped.
  };

  Kind kind = Kind::number;
  Builtin joined_by = Builtin::add;
  double number = 0;
  std::string_view name = {};
  std::string_view source = {};
  std::vector<Ast> operands = {};
  std::string_view key = {};  ///< Of a cell: `label` or `{dimension:label, ...}`.
};

/// Calls `visit` for each part from the left, and goes into those for which it returns true.
template <typename Visit>
void visit_parts(const Ast& whole, Visit visit) {
  for (std::vector<const Ast*> pending = {&whole}; !pending.empty();) {
    const Ast& part = *pending.back();
    pending.pop_back();
    if (!visit(part)) continue;
    for (const Ast& operand : std::views::reverse(part.operands)) pending.push_back(&operand);
  }
}

}  // namespace onnx2expr::expr
