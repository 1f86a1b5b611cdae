#include "expr/values/type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "expr/base/error.h"

namespace onnx2expr::expr {
namespace {

constexpr std::array<std::string_view, 4> cell_names = {"double", "float", "bfloat16", "int8"};

// The backend counts the cells of a dense block in 32 bits.
constexpr std::int64_t max_block_size = std::numeric_limits<std::uint32_t>::max();

CellType common_cell(const Type& left, const Type& right) {
  if (left.is_scalar()) return right.cell();
  if (right.is_scalar() || left.cell() == right.cell()) return left.cell();
  const bool wide = left.cell() == CellType::float64 || right.cell() == CellType::float64;
  return wide ? CellType::float64 : CellType::float32;
}

std::vector<Dimension> united(const Type& left, const Type& right, std::string_view except = {}) {
  std::vector<Dimension> result;
  for (const Dimension& dimension : left.dimensions()) {
    if (dimension.name != except) result.push_back(dimension);
  }
  for (const Dimension& dimension : right.dimensions()) {
    if (dimension.name == except) continue;
    const Dimension* other = left.find(dimension.name);
    if (other == nullptr) {
      result.push_back(dimension);
    } else if (other->size != dimension.size) {
      throw bad_expression("{} and {} disagree on the dimension {}", left.to_string(),
                           right.to_string(), dimension.name);
    }
  }
  return result;
}

}  // namespace

std::string_view to_string(CellType cell) { return cell_names.at(static_cast<std::size_t>(cell)); }

std::optional<CellType> cell_type_named(std::string_view name) {
  const auto* found = std::ranges::find(cell_names, name);
  if (found == cell_names.end()) return std::nullopt;
  return static_cast<CellType>(found - cell_names.begin());
}

double store_in(CellType cell, double value) {
  switch (cell) {
    case CellType::float64: return value;
    case CellType::float32: return static_cast<float>(value);
    case CellType::bfloat16:
      return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) &
                                  0xffff0000U);
    case CellType::int8:
      return std::fabs(value) < 1e9 ? static_cast<std::int8_t>(static_cast<int>(value)) : 0;
  }
  return value;
}

Type::Type(CellType cell, std::vector<Dimension> dimensions)
    : cell_(dimensions.empty() ? CellType::float64 : cell), dimensions_(std::move(dimensions)) {
  std::ranges::sort(dimensions_);
  const auto twice = std::ranges::adjacent_find(dimensions_, {}, &Dimension::name);
  if (twice != dimensions_.end())
    throw bad_expression("the dimension {} appears twice", twice->name);
  std::int64_t cells = 1;
  for (const Dimension& dimension : dimensions_) {
    if (dimension.is_mapped()) continue;
    if (dimension.size < 1) throw bad_expression("the dimension {} is empty", dimension.name);
    if (dimension.size > max_block_size / cells)
      throw bad_expression("{} is too large", to_string());
    cells *= dimension.size;
  }
}

Names Type::names() const {
  Names result;
  for (const Dimension& dimension : dimensions_) result.push_back(dimension.name);
  return result;
}

std::vector<std::int64_t> Type::sizes() const {
  std::vector<std::int64_t> result;
  for (const Dimension& dimension : dimensions_) {
    if (!dimension.is_mapped()) result.push_back(dimension.size);
  }
  return result;
}

Names Type::mapped_names() const { return without(dense_part().names()).names(); }

const Dimension* Type::find(std::string_view name) const {
  const auto found = std::ranges::find(dimensions_, name, &Dimension::name);
  return found == dimensions_.end() ? nullptr : &*found;
}

bool Type::is_dense() const { return std::ranges::none_of(dimensions_, &Dimension::is_mapped); }

std::int64_t Type::size() const {
  std::int64_t cells = 1;
  for (const Dimension& dimension : dimensions_) {
    if (!dimension.is_mapped()) cells *= dimension.size;
  }
  return cells;
}

std::int64_t Type::stride(std::string_view name) const {
  std::int64_t distance = size();
  for (const Dimension& dimension : dimensions_) {
    if (dimension.is_mapped()) continue;
    distance /= dimension.size;
    if (dimension.name == name) return distance;
  }
  return 0;
}

Type Type::dense_part() const {
  std::vector<Dimension> indexed = dimensions_;
  std::erase_if(indexed, [](const Dimension& dimension) { return dimension.is_mapped(); });
  return {cell_, std::move(indexed)};
}

Type Type::decayed() const {
  return cell_ == CellType::float64 ? *this : with_cell(CellType::float32);
}

Type Type::with_cell(CellType cell) const { return {cell, dimensions_}; }

Type Type::without(const Names& names) const {
  std::vector<Dimension> rest = dimensions_;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(rest, name, &Dimension::name);
    if (found == rest.end())
      throw bad_expression("{} has no dimension {} to remove", to_string(), name);
    rest.erase(found);
  }
  return {cell_, std::move(rest)};
}

Type Type::renamed(const Names& from, const Names& to) const {
  if (from.empty() || from.size() != to.size()) {
    throw bad_expression("rename needs as many new names as old ones");
  }
  std::vector<Dimension> result = without(from).dimensions_;
  for (std::size_t i = 0; i < from.size(); ++i) result.push_back({to[i], find(from[i])->size});
  return {cell_, std::move(result)};
}

Type Type::join(const Type& left, const Type& right) {
  return Type(common_cell(left, right), united(left, right)).decayed();
}

Type Type::concat(const Type& left, const Type& right, const std::string& dimension) {
  const auto extent = [&](const Type& type) {
    const Dimension* found = type.find(dimension);
    if (found != nullptr && found->is_mapped()) {
      throw bad_expression("cannot concatenate along the mapped dimension {}", dimension);
    }
    return found == nullptr ? 1 : found->size;
  };
  std::vector<Dimension> result = united(left, right, dimension);
  result.push_back({dimension, extent(left) + extent(right)});
  return {common_cell(left, right), std::move(result)};
}

std::string Type::to_string() const {
  if (is_scalar()) return "double";
  std::string text = "tensor";
  if (cell_ != CellType::float64) text += fmt::format("<{}>", expr::to_string(cell_));
  char separator = '(';
  for (const Dimension& dimension : dimensions_) {
    text += std::exchange(separator, ',') + dimension.name;
    text += dimension.is_mapped() ? "{}" : fmt::format("[{}]", dimension.size);
  }
  return text + ')';
}

}  // namespace onnx2expr::expr
