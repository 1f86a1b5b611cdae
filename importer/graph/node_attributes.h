#pragma once

#include "importer/graph/context.h"
#include "importer/onnx/schema.h"

namespace onnx2expr::importer {

/// A node's attributes, completed from its schema and from the function that it is in.
class NodeAttributes {
 public:
  NodeAttributes(const Frame& frame, const model::NodeDef& definition, int opset)
      : schema(OperatorSchema::find(definition.domain, definition.op_type, opset)),
        frame_(frame),
        definition_(definition) {}

  /// Null if the node has none of that name, and the schema no default.
  const model::Attribute* find(std::string_view name);

  template <typename T>
  bool has(std::string_view name) {
    return std::get_if<T>(find(name)) != nullptr;
  }

  /// Null only if it is absent and not required. Throws Error for one of another type.
  template <typename T>
  const T* get(std::string_view name, bool required) {
    const model::Attribute* attribute = find(name);
    if (attribute == nullptr && !required) return nullptr;
    if (const T* value = std::get_if<T>(attribute)) return value;
    throw invalid("its attribute '{}' is {}", name,
                  attribute == nullptr ? "missing" : "of the wrong type");
  }

  /// Those that the node itself has.
  model::Attributes all();

  const std::optional<OperatorSchema> schema;

 private:
  const Frame& frame_;
  const model::NodeDef& definition_;
  model::Attributes defaults_;
};

}  // namespace onnx2expr::importer
