#pragma once

#include "importer/graph/scope.h"

/// Which lowering a node gets.
namespace onnx2expr::importer {

/// The version of the node's domain. Warns of one that is missing, or newer than ONNX's library.
int opset_of(Context& context, const model::Opsets& opsets, const model::NodeDef& node);

/// A registered operator, or else a call to the model's own function of that name. Throws Error.
Operator find_operator(const Context& context, const model::NodeDef& node, int opset);

/// For a node that cannot be tried because an input failed: whether it, or any node in its
/// subgraphs or its function, would be refused whatever its inputs.
std::vector<Error> find_unknown_operators(Context& context, const model::Opsets& opsets,
                                          const model::NodeDef& node);

/// A node's failure, with a remedy. What is invalid in the known opsets may be valid in a newer
/// one.
Error obstacle_at(const model::NodeDef& node, int opset, const Error& error);

}  // namespace onnx2expr::importer
