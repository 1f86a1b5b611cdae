#pragma once

#include "expr/emit/cut.h"
#include "expr/precompute/precompute.h"
#include "importer/compile/lower.h"

/// The stages between lowering and printing. They throw Error.
namespace onnx2expr::importer {

/// The roots as they are to be printed, divided into functions.
struct Plan {
  expr::Optimized optimized;
  expr::Cuts cuts;  ///< If something is stored, its guard is the last root.
  expr::Storage storage = {};
};

/// Where the model will run, and so what the optimiser may do.
expr::Target target_for(const expr::Graph& graph, const Lowered& lowered, const Host& host,
                        const Options& options);

/// If optimising makes the model too deep, it is converted without that.
Plan optimize(Context& context, const Lowered& lowered, const expr::Target& target);

/// What `--precompute` makes of a plan. It is the same plan if nothing is worth storing, or if
/// precomputing would make the model too deep.
Plan precompute(Context& context, Plan whole, const Lowered& lowered, const expr::Target& target,
                const Host& host, const Options& options);

}  // namespace onnx2expr::importer
