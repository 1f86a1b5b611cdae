#pragma once

#include "expr/application/onnx_models.h"
#include "expr/base/error.h"
#include "importer/rows/rows.h"

/// The names under which Vespa lists features, and what they are to a model.
namespace onnx2expr::importer {

using expr::listed_name;

/// What the listed `name` may be the served value of. `listed` are all the names of its hit.
struct Candidates {
  Candidates(const Columns& columns, const std::string& name, const Strings& listed);

  std::vector<const expr::Output*> functions;
  /// Whether the name says which. Otherwise only the size can, since an alias may be any word.
  bool is_certain = false;
  /// Whether it is an `onnx()` feature that the user may expect to be compared.
  bool may_be_ours = false;
};

/// For a row that lacks `missing`, with the block that would list all that is needed.
Error missing_features(const Columns& columns, const Strings& missing);

}  // namespace onnx2expr::importer
