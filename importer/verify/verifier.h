#pragma once

#include "importer/compile/compile.h"
#include "importer/verify/verify.h"

namespace onnx2expr::importer {

/// What ONNX Runtime is given of a random row.
enum class Baseline : std::uint8_t {
  model,        ///< The ids as they are drawn, so that a field that cannot hold them shows.
  onnx_feature  ///< What the features hold, as Vespa's `onnx()` would be.
};

/// verify() for a model that has been compiled with `options`. Throws Error.
Verification verify(const model::Model& model, const Source& source, const Options& options,
                    const Compilation& compilation, const VerifyOptions& settings,
                    Baseline baseline);

}  // namespace onnx2expr::importer
