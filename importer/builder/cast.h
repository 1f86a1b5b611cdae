#pragma once

#include "importer/builder/value.h"

namespace onnx2expr::importer {

struct CastRules {
  enum class Rounding : std::uint8_t { up, down, nearest };

  /// Whether a float8 takes its largest value in place of infinity or NaN when it overflows.
  bool saturate = true;
  /// Whether the float8 types with no infinity and no negative zero saturate an infinity too.
  bool saturate_infinity_in_fnuz = true;
  /// How float8e8m0, which holds only powers of two, rounds.
  Rounding rounding = Rounding::up;
};

/// ONNX's Cast. Throws Error for complex numbers, and for strings other than numerals.
Value cast(const Value& x, DType to, const CastRules& rules = {});

}  // namespace onnx2expr::importer
