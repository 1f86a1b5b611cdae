#pragma once

#include <map>
#include <set>

#include "expr/ir/term.h"

/// Any number of rows. A model is first built with the id of a symbol for each open size. Its dense
/// dimensions of those sizes then become mapped ones, which is sound for what only maps and reduces
/// along them.
namespace onnx2expr::expr {

/// The labels that the tensors along one open size have.
struct RowSet {
  Id rows;  ///< Any of those tensors.
  /// If its labels are ids: how many there may be.
  std::int64_t id_count = 0;
};

struct OpenRows {
  std::map<std::int64_t, RowSet> sets;  ///< By the id of their size.
  /// For each reference that stands for an input, a term of the same dimension names. One that is
  /// the same for all rows may lack the mapped dimension.
  std::map<Id, Id> inputs;
  std::set<Id> ids;  ///< The references that stand for the labels themselves.
};

/// A node for which it is not sound.
struct RowsObstacle {
  std::string label;
  std::string reason;
  bool is_look_up = false;  ///< Whether the node would be sound if the labels were its ids.
};

struct Lifted {
  Ids roots;
  std::vector<RowsObstacle> obstacles;  ///< The roots mean nothing unless there are none.
};

Lifted lift_rows(Graph& graph, const Ids& roots, const OpenRows& rows);

/// The rows of the shortest table in which `ids` are looked up; 0 if there is none.
std::int64_t count_of_ids(Graph& graph, const Ids& roots, Id ids);

}  // namespace onnx2expr::expr
