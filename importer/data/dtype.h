#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "expr/values/type.h"

namespace onnx2expr::importer {

using Ints = std::vector<std::int64_t>;
using Shape = Ints;
using Axes = Ints;
using Strings = std::vector<std::string>;

/// ONNX's element types, with ONNX's numbers.
enum class DType : std::uint8_t {
  // clang-format off
  float32 = 1, uint8, int8, uint16, int16, int32, int64, string, boolean, float16, float64, uint32,
  uint64, complex64, complex128, bfloat16, float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz,
  uint4, int4, float4e2m1, float8e8m0, uint2, int2,
  // clang-format on
};

enum class Kind : std::uint8_t {
  floating,
  signed_integer,
  unsigned_integer,
  boolean,
  text,
  complex
};

/// A binary floating-point format.
struct FloatFormat {
  int mantissa_bits = 0;
  int min_exponent = 0;  ///< Of the smallest normal number.
  double max = 0;
  bool has_infinity = false;
};

struct DTypeInfo {
  std::string_view name;  ///< As ONNX's specification spells it, such as "float".
  Kind kind;
  int bits;
  FloatFormat format = {};
};

const DTypeInfo& info(DType dtype);
inline std::string_view to_string(DType dtype) { return info(dtype).name; }

/// Throws Error for a number that ONNX does not define.
DType dtype_numbered(std::int64_t number);
/// Ignores case.
std::optional<DType> dtype_named(std::string_view name);

inline bool is_float(DType dtype) { return info(dtype).kind == Kind::floating; }
/// Bool is not an integer here.
bool is_integer(DType dtype);

/// The range of an integer or bool type, or the finite range of a float type. The top of a 64-bit
/// integer is rounded up to a power of two.
double lowest(DType dtype);
double highest(DType dtype);

/// Float cells where they hold every value of the type, and double cells otherwise.
expr::CellType cell_type(DType dtype);

}  // namespace onnx2expr::importer
