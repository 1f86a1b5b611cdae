#include "importer/data/array.h"

#include <unordered_map>

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

std::int64_t wrapped(Int128 value, const DTypeInfo& type) {
  const auto unused = static_cast<unsigned>(64 - type.bits);
  const std::uint64_t high = static_cast<std::uint64_t>(value) << unused;
  return type.kind == Kind::signed_integer ? static_cast<std::int64_t>(high) >> unused
                                           : static_cast<std::int64_t>(high >> unused);
}

}  // namespace

Array::Array(DType element_type, Shape sizes) : dtype(element_type), shape(std::move(sizes)) {
  if (info(dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");
  const auto count = static_cast<std::size_t>(cell_count(shape));
  if (cell_type(dtype) == expr::CellType::float32) {
    cells.emplace<std::vector<float>>(count);
  } else if (dtype == DType::float64) {
    cells.emplace<std::vector<double>>(count);
  } else {
    cells.emplace<std::vector<std::int64_t>>(count);
  }
}

Array::Array(Shape sizes, const Strings& strings) : Array(DType::string, std::move(sizes)) {
  Strings distinct;
  std::unordered_map<std::string_view, std::int64_t> positions;
  for (std::int64_t i = 0; i < size(); ++i) {
    const auto [entry, is_new] = positions.try_emplace(strings[i], std::ssize(distinct));
    if (is_new) distinct.push_back(strings[i]);
    set(i, Scalar::integer(entry->second));
  }
  vocabulary = std::make_shared<const Strings>(std::move(distinct));
}

std::int64_t Array::size() const {
  return std::visit([](const auto& stored) { return std::ssize(stored); }, cells);
}

Scalar Array::at(std::int64_t offset) const {
  if (const auto* floats = std::get_if<std::vector<float>>(&cells)) return (*floats)[offset];
  if (const auto* doubles = std::get_if<std::vector<double>>(&cells)) return (*doubles)[offset];
  const std::int64_t bits = std::get<std::vector<std::int64_t>>(cells)[offset];
  return Scalar::integer(dtype == DType::uint64 ? Int128{static_cast<std::uint64_t>(bits)} : bits);
}

void Array::set(std::int64_t offset, const Scalar& number) {
  if (auto* floats = std::get_if<std::vector<float>>(&cells)) {
    const DTypeInfo& type = info(dtype);
    // An int64 goes to float in one step, because a double on the way would round it twice.
    const bool is_wide_integer = number.number() >= 0x1p53 || number.number() <= -0x1p53;
    if (type.kind != Kind::floating) {
      (*floats)[offset] = static_cast<float>(wrapped(number.to_integer(), type));
    } else if (is_wide_integer && number.to_integer() != 0) {
      (*floats)[offset] = static_cast<float>(number.to_integer());
    } else {
      (*floats)[offset] = static_cast<float>(number.number());
    }
  } else if (auto* doubles = std::get_if<std::vector<double>>(&cells)) {
    (*doubles)[offset] = number.number();
  } else {
    std::get<std::vector<std::int64_t>>(cells)[offset] = wrapped(number.to_integer(), info(dtype));
  }
}

const std::string& Array::string_at(std::int64_t offset) const {
  return vocabulary->at(static_cast<std::size_t>(at(offset).to_integer()));
}

}  // namespace onnx2expr::importer
