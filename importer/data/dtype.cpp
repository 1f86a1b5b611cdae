#include "importer/data/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "expr/base/error.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

// In the order of the enumeration.
constexpr std::array<DTypeInfo, 26> table = {{
    {"float", Kind::floating, 32, {23, -126, std::numeric_limits<float>::max(), true}},
    {"uint8", Kind::unsigned_integer, 8},
    {"int8", Kind::signed_integer, 8},
    {"uint16", Kind::unsigned_integer, 16},
    {"int16", Kind::signed_integer, 16},
    {"int32", Kind::signed_integer, 32},
    {"int64", Kind::signed_integer, 64},
    {"string", Kind::text, 64},
    {"bool", Kind::boolean, 8},
    {"float16", Kind::floating, 16, {10, -14, 65504, true}},
    {"double", Kind::floating, 64, {52, -1022, std::numeric_limits<double>::max(), true}},
    {"uint32", Kind::unsigned_integer, 32},
    {"uint64", Kind::unsigned_integer, 64},
    {"complex64", Kind::complex, 64},
    {"complex128", Kind::complex, 128},
    {"bfloat16", Kind::floating, 16, {7, -126, 0x1.fep127, true}},
    {"float8e4m3fn", Kind::floating, 8, {3, -6, 448, false}},
    {"float8e4m3fnuz", Kind::floating, 8, {3, -7, 240, false}},
    {"float8e5m2", Kind::floating, 8, {2, -14, 57344, true}},
    {"float8e5m2fnuz", Kind::floating, 8, {2, -15, 57344, false}},
    {"uint4", Kind::unsigned_integer, 4},
    {"int4", Kind::signed_integer, 4},
    {"float4e2m1", Kind::floating, 4, {1, 0, 6, false}},
    {"float8e8m0", Kind::floating, 8, {0, -127, 0x1p127, false}},
    {"uint2", Kind::unsigned_integer, 2},
    {"int2", Kind::signed_integer, 2},
}};

}  // namespace

const DTypeInfo& info(DType dtype) { return table.at(static_cast<std::size_t>(dtype) - 1); }

DType dtype_numbered(std::int64_t number) {
  if (number < 1 || number > std::ssize(table)) {
    throw unsupported("the element type {} is unknown", number);
  }
  return static_cast<DType>(number);
}

std::optional<DType> dtype_named(std::string_view name) {
  const std::string wanted = expr::lower_case(name);
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (table.at(i).name == wanted) return static_cast<DType>(i + 1);
  }
  return std::nullopt;
}

bool is_integer(DType dtype) {
  return info(dtype).kind == Kind::signed_integer || info(dtype).kind == Kind::unsigned_integer;
}

double lowest(DType dtype) {
  if (is_float(dtype)) return -info(dtype).format.max;
  return info(dtype).kind == Kind::signed_integer ? -std::ldexp(1, info(dtype).bits - 1) : 0;
}

double highest(DType dtype) {
  if (is_float(dtype)) return info(dtype).format.max;
  return dtype == DType::boolean ? 1 : std::ldexp(1, info(dtype).bits) + lowest(dtype) - 1;
}

expr::CellType cell_type(DType dtype) {
  const bool narrow = dtype == DType::float32 || info(dtype).bits <= 16;
  return narrow ? expr::CellType::float32 : expr::CellType::float64;
}

}  // namespace onnx2expr::importer
