#pragma once

#include "expr/eval/evaluator.h"
#include "importer/compile/interface.h"
#include "importer/verify/runtime.h"

namespace onnx2expr::importer {

/// Adds what a score that is an expression should be, if `expected` has all that it reads.
void add_expected_blend(const Interface& interface, expr::Values features, Arrays& expected);

}  // namespace onnx2expr::importer
