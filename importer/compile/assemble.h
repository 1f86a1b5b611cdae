#pragma once

#include "importer/compile/plan.h"

namespace onnx2expr::importer {

struct Assembled {
  expr::Program program;  ///< It has no place among the profiles yet.
  Interface interface;
};

/// Prints a plan, and gives the functions their roles. Throws Error.
Assembled assemble(Context& context, const Lowered& lowered, const Plan& plan,
                   const Options& options);

}  // namespace onnx2expr::importer
