#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/ir/cells.h"
#include "expr/ir/type.h"

namespace onnx2expr::expr {

/// An input of the model, and where its value comes from.
struct Input {
  std::string name;
  std::string dtype;   ///< The element type in the model, such as "float" or "string".
  std::string source;  ///< The binding, such as "query(dense)".
  Type type;           ///< With the model's axes as d0, d1, ...
};

/// A rank feature that the expressions read.
struct Feature {
  std::string name;
  Type type;
  bool is_string = false;
};

struct Constant {
  std::string name;
  Type type;
  Cells cells;
};

struct Function {
  std::string name;
  Type type;
  std::string expression;  ///< One line.
  std::string comment = {};
  bool is_forest = false;
};

/// A class of a classifier.
using Label = std::variant<std::int64_t, std::string>;

struct Output {
  std::string name;
  std::string dtype;  ///< The element type in the model.
  std::string function;
  Type type;
  std::vector<Label> labels = {};
  /// For an output padded to a maximum length, the function that gives its true length.
  std::string length_function = {};
};

enum class Phase : std::uint8_t { none, first, second, global };

inline std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, 4> names = {"none", "first", "second", "global"};
  return names.at(static_cast<std::size_t>(phase));
}

inline constexpr const char* fast_forest_property = "vespa.eval.use_fast_forest";

/// A converted model: everything that the writers need, and nothing of how it was made.
struct Program {
  std::string name;
  std::vector<std::string> inherits;
  std::vector<Input> inputs;
  std::vector<Feature> features;
  std::vector<Constant> constants;
  std::vector<Function> functions;  ///< Each comes after those that it calls.
  std::vector<Output> outputs;

  Phase phase = Phase::none;
  std::string score_function;  ///< The scalar to rank by, if there is one.
  std::optional<int> rerank_count;
  std::vector<std::string> match_features;
  bool use_fast_forest = false;
  /// Whether some activations take a form that loses NaN in the container.
  bool is_backend_only = false;
};

}  // namespace onnx2expr::expr
