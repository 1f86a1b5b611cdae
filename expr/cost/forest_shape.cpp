#include "expr/cost/forest_shape.h"

#include <algorithm>

#include "expr/syntax/environment.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

/// `level` counts the operations above the node.
void measure(const Ast& node, int level, ForestShape& shape) {
  using Kind = Ast::Kind;
  shape.levels = std::max(shape.levels, level);
  if (node.kind == Kind::unparsed) return measure(parse(node.source), level, shape);
  const bool is_call = node.kind == Kind::call;
  const bool is_split = is_call && node.name == "if";
  if (node.kind == Kind::name || node.kind == Kind::output ||
      (is_call && !is_split && !is_keyword(node.name))) {
    auto known = shape.references.find(node.source);
    if (known == shape.references.end())
      known = shape.references.emplace(to_feature(node).to_string(), level).first;
    known->second = std::max(known->second, level);
    return;
  }
  const bool is_sign = node.kind == Kind::prefix && node.operands[0].kind == Kind::number;
  const bool is_operation = node.kind != Kind::group && !is_sign;
  if (node.kind == Kind::set) return;
  for (const Ast& operand : node.operands) measure(operand, level + (is_operation ? 1 : 0), shape);
}

}  // namespace

ForestShape ForestShape::of(std::string_view text) {
  ForestShape shape;
  measure(parse_outline(text), 0, shape);
  return shape;
}

}  // namespace onnx2expr::expr
