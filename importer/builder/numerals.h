#pragma once

#include "importer/builder/builder.h"

namespace onnx2expr::importer {

/// Integers that a model has cast to text. Vespa cannot write a number out, so the cells stay the
/// numbers, and the texts that they are compared with are turned into numbers instead.

Value as_numerals(const Value& integers);
bool has_numerals(const Value& x);
Value number_of_numerals(const Value& numerals);

/// 1 where a numeral is the text beside it. Throws Error unless the texts are numerals too, or
/// come from a vocabulary.
Value equal_numerals(const Value& numerals, const Value& texts, DType dtype);

Error cannot_read_numerals();

}  // namespace onnx2expr::importer
