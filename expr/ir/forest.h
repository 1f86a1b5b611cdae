#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace onnx2expr::expr {

/// A sum of decision trees. It is one IR node, whose children are the features, because a forest
/// has up to millions of splits.
///
/// The importer makes it with the first four tests, as they would decide on doubles. It has no
/// engine until serve_forests() has rewritten it for one.
struct Forest {
  /// The backend's evaluators for forests take only `less`, `not_at_least` and `member`.
  enum class Test : std::uint8_t {
    leaf,
    less,          ///< `f < value`
    not_at_least,  ///< `!(f >= value)`, which NaN passes
    member,        ///< `f in sets[set]`. Without an engine, a set may have NaN and infinities.
    near,          ///< `coarse_key(f) in sets[set]`
    /// Whether a fraction above a half is left by the sum of `sets[set][i]` times the feature
    /// `feature + i`. See expr/forests/sets.h.
    has_bit,
  };

  enum class Engine : std::uint8_t { fast_forest, tree_interpreter, compiler };

  struct Split {
    bool is_leaf() const { return test == Test::leaf; }

    Test test = Test::leaf;
    std::uint32_t feature = 0;
    std::uint32_t set = 0;
    std::uint32_t if_true = 0;
    std::uint32_t if_false = 0;
    float rows = 0;    ///< How much of the training data came here, or 0 if that is not known.
    double value = 0;  ///< The threshold, or a leaf's score.
  };

  /// Multiplying by this, and taking the product away again, leaves 22 bits of a double.
  static constexpr double coarsening = 0x1p31 + 1;
  /// The backend hashes the last bits of a number in a set. This factor fills them.
  static constexpr double scattering = 0.7310585786300049;
  /// Adding this, and taking it away again, rounds to an integer.
  static constexpr double rounding = 0x1p52;

  /// It never falls as `x` rises, and about four floats in a row have the same.
  static double coarse_key(double x) {
    const volatile double product = coarsening * x;  // It must not be fused with the sum.
    return (product + (x - product)) * scattering;
  }

  std::vector<Split> splits;  ///< Children come before their parents.
  std::vector<std::vector<double>> sets;
  std::vector<std::uint32_t> roots;
  bool reads_floats = false;  ///< Whether every feature's value is a float.
  std::optional<Engine> engine = {};
  /// It ends the sum unless the engine is the fast forest, which it keeps away.
  double addend = 0;
  double nanoseconds = 0;  ///< In that engine.
};

}  // namespace onnx2expr::expr
