#pragma once

#include "expr/ir/graph.h"

/// How a global phase divides a model between the content nodes and the container.
///
/// The container gets the result of any call with an argument from the backend, but only if that is
/// a number. So a small tensor passes cell by cell, and the container computes a large one itself.
namespace onnx2expr::expr {

class Division {
 public:
  /// A global phase may read any of `roots`.
  Division(const Graph& graph, const Ids& roots);

  /// Whether the container computes the node when a global phase reads a root above it.
  bool may_be_in_container(Id id) const { return is_marked(id, Reach::optional); }
  /// Whether the backend never does, since it is part of what only the container can compute.
  bool is_in_container(Id id) const { return is_marked(id, Reach::certain); }
  /// Whether the backend computes it for the container.
  bool is_passed(Id id) const { return id < is_passed_.size() && is_passed_[id]; }
  /// Whether the container may compute an operation on tensors that the backend could have.
  bool has_shared_tensors() const { return has_shared_tensors_; }

 private:
  enum class Reach : std::uint8_t {
    none,
    optional,  ///< Under a large root, which the backend computes for the other phases.
    cells,     ///< A small tensor that is put together from its cells.
    certain,
  };

  bool is_marked(Id id, Reach least) const { return id < reach_.size() && reach_[id] >= least; }
  void pass(const Graph& graph, Id id);
  void follow(const Graph& graph, const Node& user, Reach reach, Id operand);

  std::vector<Reach> reach_;
  std::vector<bool> is_passed_;
  bool has_shared_tensors_ = false;
};

}  // namespace onnx2expr::expr
