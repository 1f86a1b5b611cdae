#pragma once

#include <map>
#include <set>

#include "importer/builder/value.h"

namespace onnx2expr::importer {

/// The symbols of the sizes that are known only at run time; see expr/mapped/rows.h.
///
/// A symbol's id is a prime that divides no fixed size of the model. A shape can therefore hold it
/// like a number, and a product such as `2 * n` still shows its symbols. An id never becomes a
/// cell: whatever computes with a size reads the symbol's count.
class OpenSizes {
 public:
  static constexpr std::string_view label = "number_of_rows";  ///< Of each count's node.

  /// An id that is not in use, for which add() is to give the count.
  std::int64_t new_id() const;
  void add(std::int64_t id, const Value& count) { counts_.insert_or_assign(id, count); }
  void clear() { counts_.clear(); }

  bool empty() const { return counts_.empty(); }
  /// Whether the size is one symbol, and nothing else.
  bool is_open(std::int64_t size) const { return counts_.contains(size); }
  /// The product of the symbols in a size, which is 1 for a fixed one.
  std::int64_t symbols_in(std::int64_t size) const;
  const Value& count_of(std::int64_t id) const { return counts_.at(id); }
  /// The cells of a constant of sizes, as they are at run time.
  Value at_run_time(const Value& sizes) const;
  /// The size as a number for a formula. Throws Error if it has a symbol.
  double fixed(std::int64_t size) const;

  /// Records a size that owes nothing to a symbol, so that no later id divides it.
  void note_fixed(std::int64_t size);
  /// Whether an id divides such a size, so that the model must be lowered again with others.
  bool has_clash() const;
  /// Gives up the ids that are in use for good.
  void retire_ids();

 private:
  /// Too large for a look-up to be written row by row.
  static constexpr std::int64_t smallest_id = 521;

  bool divides_fixed_size(std::int64_t id) const;

  std::map<std::int64_t, Value> counts_;
  std::set<std::int64_t> fixed_;
};

}  // namespace onnx2expr::importer
