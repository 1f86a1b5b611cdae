#pragma once

#include <optional>

#include "expr/syntax/ast.h"
#include "expr/values/feature.h"

/// The one grammar of ranking expressions. It takes what either of Vespa's engines takes, and
/// leaves their differences to lowering.h. The functions throw Error for bad syntax.
namespace onnx2expr::expr {

Ast parse(std::string_view text);

/// The same, but each outermost `if` is parsed only when it is lowered. A forest of any size then
/// needs memory for the syntax of just one tree.
Ast parse_outline(std::string_view text);

/// If `text` is nothing but trees over names and plain features: the sum of those, which has the
/// same type and reads the same. It takes little time and memory, but does not check the syntax.
std::optional<Ast> outline_of_trees(std::string_view text);

/// The entries of `match-features` and the like.
std::vector<Ast> parse_feature_list(std::string_view text);

/// The rank feature or the call of a function that is all of `text`. Any other text gives nothing,
/// also if its syntax is bad.
std::optional<FeatureRef> as_feature(std::string_view text);

}  // namespace onnx2expr::expr
