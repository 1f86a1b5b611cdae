#pragma once

#include <functional>

#include "importer/bind/rank_inputs.h"

namespace onnx2expr::importer {

/// Gives a feature, which is of the type that is passed unless more is known.
using FeatureReader = std::function<Bound(const expr::Feature&)>;

/// A user's ranking expression, typed, and in the forms that are safe in both engines. Throws
/// Error.
expr::Term lower_expression(expr::Graph& graph, const std::string& text, const Host& host,
                            const FeatureReader& read);

}  // namespace onnx2expr::importer
