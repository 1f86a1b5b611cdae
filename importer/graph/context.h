#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "expr/emit/emit.h"
#include "importer/failure.h"
#include "importer/graph/registry.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// What all graphs of one conversion share.
struct Context {
  std::string name;  ///< Of the profile.
  const model::Model& model;
  const Registry& registry;
  Builder& builder;
  std::optional<std::int64_t> max_length;

  std::int64_t nodes_lowered = 0;
  std::int64_t nesting = 0;
  std::vector<Diagnostic> remarks = {};
  expr::Comments comments = {};

  void count_node() {
    const std::int64_t limit = builder.limits().nodes;
    if (++nodes_lowered <= limit) return;
    throw invalid("the model is past the limit of {} nodes, with loops and functions unrolled",
                  limit)
        .with_hint("raise it with --limit nodes=N");
  }

  /// Records a warning or a note, once.
  void remark(Diagnostic diagnostic) {
    if (std::ranges::count(remarks, diagnostic) == 0) remarks.push_back(std::move(diagnostic));
  }
};

/// The function, or the model, that a graph belongs to.
struct Frame {
  const model::Opsets& opsets;
  /// The caller's attributes, which the body's nodes may refer to.
  model::Attributes arguments = {};
  /// Whether this is ONNX's definition of an operator, whose nodes mean nothing to the user.
  bool is_definition = false;
};

}  // namespace onnx2expr::importer
