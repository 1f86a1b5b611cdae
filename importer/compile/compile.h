#pragma once

#include <set>

#include "expr/cost/estimate.h"
#include "importer/compile/convert.h"
#include "importer/compile/interface.h"
#include "importer/graph/caveats.h"
#include "importer/graph/census.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

struct Compilation {
  Conversion conversion;
  std::set<Caveat> caveats;  ///< Those that touch the outputs that were converted.
  Interface interface;
  Census census;
  /// For one evaluation by Vespa's own feature for such a file.
  double nanoseconds_in_vespa;

  std::vector<expr::RuleSaving> savings;
  std::optional<expr::MissedSaving> missed;
  std::vector<expr::StorageChoice> storage;
};

/// To compare a model with its outputs, nobody need choose which class ranks first.
enum class Purpose : std::uint8_t { ranking, comparison };

/// The two halves of convert(), for those who also need the model. Both throw Error.

/// The inner values that `options` bind are inputs of this model.
model::Model load(const Source& source, const Options& options);
/// `source` only names the profile, and the file in messages.
Compilation compile(const model::Model& model, const Source& source, const Options& options,
                    Purpose purpose = Purpose::ranking);

/// Only that member of a compilation, which can be told even of a model that is too deep for Vespa.
double nanoseconds_in_vespa(const model::Model& model, const Options& options);

/// Throws Error.
std::string bytes_of(const Source& source, const Limits& limits);

/// What `precompute` would choose, if it is not set and would store something. Throws Error.
std::optional<expr::StorageChoice> gain_of_precomputing(const model::Model& model,
                                                        const Source& source, Options options);

}  // namespace onnx2expr::importer
