#pragma once

#include "importer/data/dtype.h"
#include "importer/data/scalar.h"

/// Formulas that bring a double to a value of a narrower type, using only double arithmetic.
namespace onnx2expr::importer {

/// The nearest number with the format's precision, ties to even. It may be above the format's
/// largest number.
Scalar round_to_format(const Scalar& a, const FloatFormat& format);

/// Infinity in place of what is above the format's largest number.
Scalar overflow_to_infinity(const Scalar& a, const FloatFormat& format);

/// An integer wrapped around into the range of an integer type.
Scalar wrap_around(const Scalar& a, DType dtype);

}  // namespace onnx2expr::importer
