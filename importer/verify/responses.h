#pragma once

#include "expr/eval/evaluator.h"
#include "importer/request/options.h"
#include "importer/rows/rows.h"

/// What Vespa's responses can and cannot tell about a model.
namespace onnx2expr::importer {

/// How many of a response's first hits must have the model's score as their relevance. That is none
/// unless the score is all of the profile's last phase.
std::int64_t hits_ranked_by(const expr::Program& program, const Options& options);

/// A response has `null` for NaN and for both infinities. This gives the features each of their
/// readings in turn, until `fits` accepts one. If it accepts none, they stay as they are.
void settle_nulls(expr::Values& features, const std::function<bool(const expr::Values&)>& fits);

}  // namespace onnx2expr::importer
