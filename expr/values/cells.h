#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace onnx2expr::expr {

/// The immutable cells of a dense constant, in row-major order. Copies share them.
class Cells {
 public:
  Cells() = default;
  explicit Cells(std::shared_ptr<const std::vector<float>> cells) : floats_(std::move(cells)) {}
  explicit Cells(std::vector<float> cells)
      : floats_(std::make_shared<const std::vector<float>>(std::move(cells))) {}
  explicit Cells(std::vector<double> cells)
      : doubles_(std::make_shared<const std::vector<double>>(std::move(cells))) {}

  bool holds_floats() const { return floats_ != nullptr; }
  std::size_t size() const { return floats_ ? floats_->size() : doubles_ ? doubles_->size() : 0; }
  double operator[](std::size_t i) const { return floats_ ? (*floats_)[i] : (*doubles_)[i]; }

  /// Calls `visitor` with the cells as a span of floats or of doubles.
  template <typename Visit>
  auto visit(Visit visitor) const {
    if (floats_) return visitor(std::span<const float>(*floats_));
    return visitor(doubles_ ? std::span<const double>(*doubles_) : std::span<const double>());
  }

  std::span<const std::byte> bytes() const {
    return visit([](auto cells) { return std::as_bytes(cells); });
  }

 private:
  std::shared_ptr<const std::vector<float>> floats_;
  std::shared_ptr<const std::vector<double>> doubles_;
};

}  // namespace onnx2expr::expr
