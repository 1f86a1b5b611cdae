#pragma once

#include "expr/emit/emit.h"
#include "importer/bind/inputs.h"
#include "importer/compile/interface.h"
#include "importer/compile/score.h"
#include "importer/graph/scope.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// The values that get functions which users call: outputs, their lengths, exposed values and the
/// score.
class Outputs {
 public:
  /// Resolves them all. Throws Error.
  Outputs(Scope& scope, const Options& options, const ScoreText& text, Inputs& inputs);

  const expr::Ids& roots() const { return roots_; }
  const Strings& labels() const { return labels_; }
  /// With the same values, in which an open size may have become a mapped dimension.
  void replace_roots(expr::Ids roots);

  /// The score, or with none all roots.
  expr::Ids ranked_by() const { return score_ ? expr::Ids{roots_[*score_]} : roots_; }
  /// Lists one more node in match-features.
  void expose(const expr::Root& root) { exposed_.push_back(add_root(root.id, root.label)); }

  /// The positions of the roots that ranking computes, or none if that may be all.
  std::vector<std::size_t> served() const;
  /// Whether only the backend will compute them.
  bool run_in_backend() const;

  /// `functions` are those of the roots.
  Interface interface(const expr::Names& functions) const;
  /// The program that computes them with `code`, in their phase. Throws Error.
  expr::Program program(Declarations declarations, expr::Code code) const;

 private:
  struct Entry {
    expr::Output output;
    std::size_t root = 0;
    std::optional<std::size_t> length_root = {};
  };

  std::size_t add_root(expr::Id id, const std::string& label);
  Entry add_value(const std::string& name, const Item& item);
  void add_score(const Score& score, const Item& item);
  /// `items` are those of its terms.
  void add_blend(const ScoreText& score, std::span<const Item> items, Inputs& inputs);
  /// The one that was asked for. Only a profile of our own has one by default.
  Phase phase() const {
    return options_.phase.value_or(options_.into.empty() ? Phase::first : Phase::none);
  }
  Phase checked_phase(const std::vector<expr::Input>& inputs) const;
  static std::vector<expr::Output> named(const std::vector<Entry>& entries,
                                         const expr::Names& functions);

  Context& context_;
  const Options& options_;
  expr::Ids roots_;
  Strings labels_;
  std::vector<Entry> outputs_;
  std::vector<std::size_t> exposed_;
  std::vector<Entry> inner_values_;  ///< The exposed values that are not outputs.
  std::optional<std::size_t> score_;
  std::optional<Interface::Score> scored_cell_;
  std::vector<Interface::Term> terms_;
};

/// A failure as an obstacle at the node that makes the value `name`.
Error blame(Context& context, const std::string& name, const Error& error);

}  // namespace onnx2expr::importer
