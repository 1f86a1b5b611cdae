#pragma once

#include <map>
#include <memory>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// The one dimension of a MultiHot's entries.
inline const std::string key_dimension = "key";

/// A vector that is 0 but for the entries of a mapped tensor.
struct MultiHot {
  Id entries;
  std::shared_ptr<const Names> labels;  ///< For each cell of the vector.
  /// Whether entries with other labels must be left out. Otherwise the result does not count.
  bool drops_others = false;
};

struct KeptSparse {
  Ids roots;
  /// For each vector that is written out in full after all, the label of a node that needs it so.
  std::map<Id, std::string> written_out;
};

/// Replaces the references that stand for such vectors, so that sums and products with weights take
/// time only for the entries.
KeptSparse keep_sparse(Graph& graph, const Ids& roots, const std::map<Id, MultiHot>& vectors);

}  // namespace onnx2expr::expr
