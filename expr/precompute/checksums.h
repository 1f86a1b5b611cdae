#pragma once

#include <map>
#include <random>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// Dense cells that must be as they were when the document was fed.
struct Witness {
  enum class Scale : std::uint8_t {
    linear,       ///< Fast, but a large cell hides small changes in the others.
    logarithmic,  ///< Shows any change of a float, and takes NaN.
    wide,         ///< Also shows any change of a 64-bit integer.
  };

  Term cells;
  Scale scale;
  /// Whether it is computed, so that engines may differ in its last digits.
  bool is_loose = false;
};

/// Sums of the witnesses with random weights, in double. Each takes four stored cells: the three
/// of a double, and then by how much the sum may differ, since no two engines add in one order.
class Checksums {
 public:
  static constexpr std::int64_t cells_each = 4;
  static constexpr std::int64_t tolerance_cell = 3;

  /// The weights follow from `version`, so no other model's sums agree with these.
  Checksums(const std::vector<Witness>& witnesses, std::uint64_t version);

  std::int64_t cells() const { return cells_each * std::ssize(sums_); }
  /// What a document stores.
  std::vector<Term> stored() const;
  /// 1 if the field starts with that, and otherwise 0.
  Term agree_with(Term field) const;

 private:
  /// In the order in which they are stored.
  enum class Kind : std::uint8_t { linear, logarithmic, loose };

  struct Sum {
    std::vector<Term> products;
    /// The tolerance times this is taken from the sum, so that versions differ for zeros too.
    double mark = 0;
  };

  void add(const Witness& witness);
  double random_weight();
  static double precision_of(Kind kind);

  std::mt19937_64 random_;
  std::map<Kind, Sum> sums_;
};

}  // namespace onnx2expr::expr
