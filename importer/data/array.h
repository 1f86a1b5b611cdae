#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "importer/data/dtype.h"
#include "importer/data/scalar.h"
#include "importer/data/shape.h"

namespace onnx2expr::importer {

/// A dense row-major tensor in memory: stored weights, a folded value, or test data.
struct Array {
  /// All zeros.
  Array(DType element_type, Shape sizes);
  Array(Shape sizes, const Strings& strings);

  DType dtype;
  Shape shape;
  /// Floats for the types that have float cells, and otherwise doubles or 64-bit integers.
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::int64_t>> cells;
  /// For strings, the distinct ones. The cells are positions in this list.
  std::shared_ptr<const Strings> vocabulary;
  /// What a constant made from this array is called after.
  std::string name;
  /// For a sparse tensor, the zeros that its file does not hold.
  std::int64_t implied_cells = 0;

  std::int64_t size() const;
  Scalar at(std::int64_t offset) const;
  /// Integers wrap around. Floats narrower than 32 bits keep the precision of a float.
  void set(std::int64_t offset, const Scalar& number);
  const std::string& string_at(std::int64_t offset) const;
};

/// Tensors by name.
using Arrays = std::map<std::string, Array>;

}  // namespace onnx2expr::importer
