#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "expr/base/error.h"
#include "expr/emit/emit.h"
#include "importer/builder/builder.h"
#include "importer/graph/caveats.h"
#include "importer/graph/census.h"
#include "importer/graph/operator.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// What all graphs of one conversion share.
struct Context {
  std::string name;  ///< Of the profile.
  const model::Model& model;
  const Registry& registry;
  Builder& builder;
  std::optional<std::int64_t> max_length;

  bool needs_score = false;  ///< Whether something is to rank by the model.
  std::int64_t nesting = 0;
  std::vector<Diagnostic> remarks = {};
  std::set<Caveat> caveats = {};
  Census census = {};
  expr::Comments comments = {};
  /// The bound features that may hold text from the query.
  std::set<expr::Id> query_texts = {};

  /// Records a warning or a note, once.
  void remark(Diagnostic diagnostic) { add_remark(remarks, std::move(diagnostic)); }
};

/// The function, or the model, that a graph belongs to.
struct Frame {
  const model::Opsets& opsets;
  /// The caller's attributes, which the body's nodes may refer to.
  model::Attributes arguments = {};
  /// Whether this is ONNX's definition of an operator, whose nodes mean nothing to the user.
  bool is_definition = false;
  const model::Function* function = nullptr;
  const Frame* caller = nullptr;
};

}  // namespace onnx2expr::importer
