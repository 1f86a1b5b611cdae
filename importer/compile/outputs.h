#pragma once

#include "importer/bind/inputs.h"
#include "importer/compile/interface.h"
#include "importer/graph/scope.h"

namespace onnx2expr::importer {

/// The values that get functions which users call: outputs, their lengths, exposed values and the
/// score. Each is known by its position in `roots`.
struct Outputs {
  struct Entry {
    expr::Output output;
    std::size_t root = 0;
    std::optional<std::size_t> length_root = {};
  };

  std::size_t add_root(expr::Id id, const std::string& label);
  /// The same values as other nodes, in which an open size may have become a mapped dimension.
  Outputs with_roots(const expr::Graph& graph, expr::Ids others) const;

  expr::Ids roots;
  Strings labels;  ///< One for each root.
  std::vector<Entry> outputs;
  std::vector<std::size_t> exposed;
  std::vector<Entry> inner_values;  ///< The exposed values that are not outputs.
  std::optional<std::size_t> score;
  std::optional<Interface::Score> scored_cell;
  std::vector<Interface::Term> terms;
};

/// Lowers all that the options ask for. Throws an Error that names every node in the way.
Outputs lower_outputs(Scope& scope, const Options& options, const ScoreText& score, Inputs& inputs);

/// An error as an obstacle at the node that makes the value `name`.
Error blame(Context& context, const std::string& name, const Error& error);

}  // namespace onnx2expr::importer
