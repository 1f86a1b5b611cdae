#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnx2expr::expr {

enum class CellType : std::uint8_t { float64, float32, bfloat16, int8 };

std::string_view to_string(CellType cell);
std::optional<CellType> cell_type_named(std::string_view name);

constexpr std::int64_t bytes_in(CellType cell) { return 8 >> static_cast<int>(cell); }

/// What a cell of this type holds after `value` is stored in it.
double store_in(CellType cell, double value);

struct Dimension {
  static constexpr std::int64_t mapped = -1;

  std::string name;
  std::int64_t size = mapped;

  bool is_mapped() const { return size == mapped; }
  auto operator<=>(const Dimension&) const = default;
};

using Names = std::vector<std::string>;

/// A Vespa value type. Dimensions are sorted by name, which is also the order of storage.
/// Each derivation follows the C++ backend, and throws Error where the backend has no type.
class Type {
 public:
  Type() = default;  ///< A scalar, which is always double.
  Type(CellType cell, std::vector<Dimension> dimensions);

  CellType cell() const { return cell_; }
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  Names names() const;
  /// Of the indexed dimensions.
  std::vector<std::int64_t> sizes() const;
  Names mapped_names() const;
  const Dimension* find(std::string_view name) const;
  bool is_scalar() const { return dimensions_.empty(); }
  bool is_dense() const;

  /// The number of cells in one dense block.
  std::int64_t size() const;
  /// The distance between neighbours along an indexed dimension; 0 if the type lacks it.
  std::int64_t stride(std::string_view name) const;

  Type dense_part() const;
  Type decayed() const;
  Type with_cell(CellType cell) const;
  Type without(const Names& names) const;
  Type renamed(const Names& from, const Names& to) const;
  static Type join(const Type& left, const Type& right);
  static Type concat(const Type& left, const Type& right, const std::string& dimension);

  std::string to_string() const;
  auto operator<=>(const Type&) const = default;

 private:
  CellType cell_ = CellType::float64;
  std::vector<Dimension> dimensions_;
};

}  // namespace onnx2expr::expr
