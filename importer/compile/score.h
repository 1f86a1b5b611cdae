#pragma once

#include <optional>
#include <string>

#include "importer/graph/scope.h"

/// Which cell of which value a profile ranks by.
namespace onnx2expr::importer {

struct Score {
  std::string value;
  std::int64_t offset = 0;  ///< In row-major order.
};

/// The only output of floats if it has one cell, or the positive class of a binary classifier.
std::optional<Score> obvious_score(const Scope& scope, const Strings& names, const Items& outputs);

/// The cell that `text` picks from that value. Throws Error.
Score chosen_score(const std::string& text, const std::string& name, const Item& item);

}  // namespace onnx2expr::importer
