#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/values/type.h"

namespace onnx2expr::expr {

/// The inputs and outputs that a model's file declares.
struct ModelSignature {
  /// A number, or else a symbol, which may be empty.
  using Size = std::variant<std::int64_t, std::string>;

  struct Value {
    std::string name;
    CellType cell;  ///< In the backend.
    std::optional<std::vector<Size>> shape;
  };

  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

/// Given a path from the package's root. Null if that file cannot be read. Any thread may call it.
using SignatureReader = std::function<std::shared_ptr<const ModelSignature>(const std::string&)>;

}  // namespace onnx2expr::expr
