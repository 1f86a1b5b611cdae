#pragma once

#include "expr/emit/emit.h"
#include "importer/graph/scope.h"
#include "importer/interface/interface.h"
#include "importer/interface/options.h"

namespace onnx2expr::importer {

/// The values that get functions which users call: outputs, their lengths, exposed values and the
/// score.
class Outputs {
 public:
  /// Resolves them all. Throws Obstacles or Failure.
  Outputs(Scope& scope, const Options& options);

  /// Their nodes, which optimisation replaces.
  expr::Ids& roots() { return roots_; }

  /// Lists one more node in match-features.
  void expose(const expr::Root& root) { exposed_.push_back(add_root(root.id, root.label)); }

  /// Whether only the backend will compute them.
  bool run_in_backend() const;

  /// Emits their functions, and completes the program with its outputs and its phase.
  Interface emit(expr::Program& program) const;

 private:
  struct Entry {
    expr::Output output;
    std::size_t root = 0;
    std::optional<std::size_t> length_root = {};
  };

  std::size_t add_root(expr::Id id, const std::string& label);
  Entry add_value(const std::string& name, const Item& item);
  /// The one that was asked for. Only a profile of our own has one by default.
  Phase phase() const {
    return options_.phase.value_or(options_.into.empty() ? Phase::first : Phase::none);
  }
  void choose_phase(expr::Program& program) const;

  Scope& scope_;
  const Options& options_;
  expr::Ids roots_;
  Strings labels_;
  std::vector<Entry> outputs_;
  std::vector<std::size_t> exposed_;
  std::vector<Entry> inner_values_;  ///< The exposed values that are not outputs.
  std::optional<std::size_t> score_;
  std::optional<Interface::Score> scored_cell_;
};

}  // namespace onnx2expr::importer
