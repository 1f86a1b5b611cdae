#pragma once

#include <map>
#include "expr/ir/term.h"

/// What is said of tensors with one mapped dimension.
namespace onnx2expr::expr {

/// "0", "1", ...
Names numbered_labels(std::int64_t count);

/// A known term as a constant in which `axis` is the mapped dimension `name`, with these labels.
Term with_labels(Term known, const std::string& axis, const std::string& name, const Names& labels);
/// The constant that has each label's position, or else 1 for each, along `name`.
Term positions_of(Graph& graph, const Names& labels, const std::string& name, CellType cell);
Term ones_for(Graph& graph, const Names& labels, const std::string& name, CellType cell);

/// Float cells of 1, for each label.
Term keys_of(Term mapped);
Term count_of_labels(Term mapped);
/// A number that is not 0 if `mapped` has a label that `others` lacks.
Term labels_missing_from(Term others, Term mapped);

/// The same cells under other dimension names. Those of which `names` says nothing stay.
Term with_names(Term tensor, const std::map<std::string, std::string>& names);

}  // namespace onnx2expr::expr
