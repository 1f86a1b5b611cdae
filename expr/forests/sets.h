#pragma once

#include <map>

#include "expr/forests/growing_forest.h"
#include "expr/forests/odds.h"

namespace onnx2expr::expr {

/// Rewrites the tests for membership of one forest for an engine.
///
/// Each feature first becomes a small integer, its code. The fast forest then reads a flag for each
/// set from a table. The tree interpreter scans the set. For the compiler a set is a mask of bits,
/// 50 to a word: the word plus a half, times 2^(-1 - bit), has a fraction above a half just if that
/// bit is set. The power is read from a table, and is 0 for all other words.
class SetTests {
 public:
  SetTests(const Forest& forest, const Odds& odds, std::vector<Term> features);

  /// Whether the engine can take all the sets.
  bool suit(Forest::Engine engine) const;
  /// The same decision in `to`, whose children `split` has already. Without `uses_tables`,
  /// the test stays one for membership.
  Forest::Split rewritten(Forest::Split split, bool uses_tables, GrowingForest& to);

 private:
  /// The codes of one feature's values.
  struct Coding {
    std::size_t code_of(double member) const;

    std::vector<std::uint32_t> sets;
    /// In the order of their codes, from 1. It is empty if each member is its own code.
    std::vector<double> listed;
    std::size_t size = 0;  ///< Of own codes, the last two are for all other numbers and for NaN.
    Ids columns;           ///< The flags or the powers, once they are needed.
  };

  struct Rewritten {
    Forest::Split test;
    bool is_opposite = false;
  };

  Term code(std::uint32_t feature, double factor = 1) const;
  /// One function for each row of a table, which reads the cell at the feature's code.
  Ids columns(std::uint32_t feature, const std::vector<double>& table, std::string_view name) const;
  Rewritten as_flag(const Forest::Split& split, GrowingForest& to);
  Rewritten as_bits(const Forest::Split& split, GrowingForest& to);
  Rewritten as_list(const Forest::Split& split, double factor, GrowingForest& to) const;

  Graph& graph_;
  const Forest& forest_;
  const Odds& odds_;
  std::vector<Term> features_;
  std::map<std::uint32_t, Coding> codings_;  ///< By feature.
  std::map<std::uint32_t, Rewritten> done_;  ///< By set.
};

}  // namespace onnx2expr::expr
