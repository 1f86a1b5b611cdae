#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "expr/syntax/program.h"
#include "importer/builder/value.h"
#include "importer/builder/words.h"

namespace onnx2expr::importer {

/// For a tensor whose size depends on the data: it is padded along `axis`, where only the first
/// `count` cells mean anything.
struct Length {
  std::int64_t axis;
  Value count;  ///< An int64 scalar, no greater than the padded size.
};

/// All digits of a 64-bit integer, of which a tensor has only the first 53.
struct WideInteger {
  Words words;
  /// Whether it was computed from a value that may have lost digits already.
  bool may_be_rounded = false;
  /// Whether it passes 2^63 as a matter of course, as a hash does.
  bool wraps = false;
};

/// Whatever a name in an ONNX graph can stand for.
struct Item {
  /// An omitted input, or an optional with no element.
  Item() = default;
  Item(Value tensor)
      : content(std::move(tensor)) {}  // NOLINT(*-explicit-*): most items are tensors
  Item(Value tensor, std::optional<Length> true_length)
      : content(std::move(tensor)), length(std::move(true_length)) {}
  static Item sequence(Values elements);

  bool is_absent() const { return std::holds_alternative<std::monostate>(content); }
  bool is_tensor() const { return std::holds_alternative<Value>(content); }
  /// These two throw Error if the item is something else.
  const Value& tensor() const;
  const Values& elements() const;

  std::variant<std::monostate, Value, Values> content;
  std::optional<Length> length;
  /// A scalar that is positive or NaN if something that this was computed from did not fit.
  std::optional<Value> overflow;
  std::shared_ptr<const WideInteger> wide;
  /// For a classifier's scores, the class of each column.
  std::vector<expr::Label> classes;
  /// Whether it comes from a field that may hold any id, or be unset. A look-up then tests it.
  bool may_hold_any_id = false;
};

using Items = std::vector<Item>;

/// A node's outputs, from whichever form an operator returns them in.
struct Results {
  // NOLINTBEGIN(*-explicit-*)
  Results(Value tensor) : items{Item(std::move(tensor))} {}
  Results(Item item) : items{std::move(item)} {}
  Results(const Values& tensors) : items(tensors.begin(), tensors.end()) {}
  Results(Items all) : items(std::move(all)) {}
  // NOLINTEND(*-explicit-*)

  Items items;
};

}  // namespace onnx2expr::importer
