#pragma once

#include <cstdint>

#include "expr/base/limits.h"

namespace onnx2expr::importer {

/// What a conversion may still do within its limits. Work is paid for before it is done, so that a
/// refusal is quick and takes little memory. Each `spend` throws Error.
class Budget {
 public:
  explicit Budget(const Limits& limits);

  /// What a file holds entitles it to some multiple of that in work, so that the limits bind only
  /// a model that asks for far more than its size suggests.
  void allow_for_cells(std::int64_t cells);
  void allow_for_nodes(double nodes);

  /// For cells that are folded, or for work that costs about as much.
  void spend_cells(std::int64_t cells, double weight = 1);
  /// For nodes that are lowered, or for work that costs about as much.
  void spend_nodes(double nodes);
  void spend_characters(double characters);

 private:
  Limits limits_;
  // Doubles, since any limit may be the largest integer.
  double cells_;
  double nodes_;
  double characters_;
};

}  // namespace onnx2expr::importer
