#pragma once

#include <optional>
#include <string>
#include <vector>

#include "importer/onnx/model.h"

namespace onnx {
class OpSchema;
}

namespace onnx2expr::importer {

/// The type and shape of an input. An input that is omitted, or is no tensor, has none.
struct Signature {
  DType dtype;
  Shape shape;
};
using Signatures = std::vector<std::optional<Signature>>;

/// What the ONNX library knows about one version of one operator.
class OperatorSchema {
 public:
  /// The version that is in force in `opset`.
  static std::optional<OperatorSchema> find(const std::string& domain, const std::string& name,
                                            int opset);
  /// Every version of every operator, sorted.
  static std::vector<OperatorSchema> all();
  /// Nothing for a domain that ONNX does not define.
  static std::optional<int> latest_opset(const std::string& domain);

  const std::string& domain() const;
  const std::string& name() const;
  int since_version() const;

  std::optional<model::Attribute> default_of(const std::string& attribute) const;

  /// These throw Error if the node breaks the schema.
  void check_form(const model::NodeDef& node) const;
  void check_types(const Signatures& inputs) const;

  /// The operator's definition in terms of others, for a node with these attributes and inputs.
  std::optional<model::Function> expand(const model::NodeDef& node,
                                        const model::Attributes& attributes,
                                        const Signatures& inputs, int opset) const;

 private:
  explicit OperatorSchema(const onnx::OpSchema& schema) : schema_(&schema) {}

  const onnx::OpSchema* schema_;
};

}  // namespace onnx2expr::importer
