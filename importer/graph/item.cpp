#include "importer/graph/operator.h"

#include "expr/base/error.h"

namespace onnx2expr::importer {

Item Item::sequence(Values elements) {
  Item item;
  item.content = std::move(elements);
  return item;
}

const Value& Item::tensor() const {
  if (const auto* value = std::get_if<Value>(&content)) return *value;
  throw invalid("a tensor is needed where there is {}", is_absent() ? "nothing" : "a sequence");
}

std::span<const Value> Item::tensors() const {
  if (is_absent()) return {};
  return is_tensor() ? std::span(&tensor(), 1) : std::span(elements());
}

const Values& Item::elements() const {
  if (const auto* values = std::get_if<Values>(&content)) return *values;
  throw invalid("a sequence is needed where there is {}", is_absent() ? "nothing" : "a tensor");
}

}  // namespace onnx2expr::importer
