#include "importer/graph/symbolic_sizes.h"

#include <algorithm>
#include <numeric>

#include "expr/base/error.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

const Value& symbols_or_tensor(const Item& item) {
  return item.symbols ? *item.symbols : item.tensor();
}

/// One cell of a list of sizes: a number, or a multiple of some symbols.
struct SizeCell {
  std::int64_t value;
  std::int64_t symbols;

  bool is_fixed() const { return symbols == 1; }
  bool is_at_most(std::int64_t bound) const { return is_fixed() && value <= bound; }
};

/// Whether `op` gives the same kind of result for the ids as for any counts. `a` has a symbol.
bool holds_for_any_count(const std::string& op, SizeCell a, SizeCell b, bool is_swapped) {
  if (op == "Mul") return true;
  if (op == "Add") return b.value == 0;
  if (op == "Sub") return b.value == 0 && !is_swapped;
  if (op == "Div")
    return !is_swapped && b.is_fixed() && b.value != 0 && a.value / a.symbols % b.value == 0;
  if (a.value == b.value) return true;
  if (a.value < 0) return false;
  if (op == "Max") return b.is_at_most(0);
  if (op == "Min") return b.is_fixed() && b.value >= INT32_MAX;
  // No count is negative, and exporters compare a shape with -1 or 0.
  const bool tests_sign =
      is_swapped ? op == "Greater" || op == "LessOrEqual" : op == "Less" || op == "GreaterOrEqual";
  return b.is_at_most(tests_sign ? 0 : -1);
}

bool holds_in_each_cell(const std::string& op, const Item& left, const Item& right) {
  const Value& x = symbols_or_tensor(left);
  const Value& y = symbols_or_tensor(right);
  if (!is_integer(x.dtype()) || !is_integer(y.dtype())) return false;
  const OpenSizes& open = x.builder().open_sizes();
  const Shape shape = broadcast(x.shape(), y.shape());
  const Ints xs = broadcast_to(x, shape).integers();
  const Ints ys = broadcast_to(y, shape).integers();
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const SizeCell a{xs[i], open.symbols_in(xs[i])};
    const SizeCell b{ys[i], open.symbols_in(ys[i])};
    if (!a.is_fixed() && !holds_for_any_count(op, a, b, false)) return false;
    if (!b.is_fixed() && !holds_for_any_count(op, b, a, true)) return false;
    // A sum of fixed sizes must not pass for a symbol.
    if (a.is_fixed() && b.is_fixed() && (op == "Add" || op == "Sub"))
      x.builder().open_sizes().note_fixed(op == "Add" ? a.value + b.value : a.value - b.value);
  }
  return true;
}

bool is_in_list(const std::string& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op) > 0;
}

/// The symbols in the shape of an item, or among its cells, as one product.
std::int64_t symbols_of(const Item& item, const OpenSizes& open) {
  Ints sizes = item.symbols ? cast(*item.symbols, DType::int64).integers() : Ints();
  for (const Value& tensor : item.tensors())
    std::ranges::copy(tensor.shape(), std::back_inserter(sizes));
  std::int64_t all = 1;
  for (const std::int64_t size : sizes) all = std::lcm(all, open.symbols_in(size));
  return all;
}

}  // namespace

Item sizes_item(const Value& sizes) {
  const OpenSizes& open = sizes.builder().open_sizes();
  if (open.empty() ||
      std::ranges::all_of(cast(sizes, DType::int64).integers(),
                          [&](std::int64_t size) { return open.symbols_in(size) == 1; }))
    return sizes;
  Item item = open.at_run_time(sizes);
  item.symbols = sizes;
  return item;
}

bool keeps_symbols(const std::string& op, std::span<const Item* const> inputs) {
  const auto has_symbols = [](const Item* input) { return input->symbols.has_value(); };
  const auto is_known = [](const Item* input) {
    return input->is_absent() || (input->is_tensor() && symbols_or_tensor(*input).is_constant());
  };
  if (std::ranges::none_of(inputs, has_symbols) || !std::ranges::all_of(inputs, is_known))
    return false;
  bool keeps = false;
  if (is_in_list(op, {"Abs", "Cast", "CastLike", "Expand", "Flatten", "Gather", "Identity",
                      "ReduceProd", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"}))
    keeps = std::ranges::none_of(inputs.subspan(1), has_symbols);
  else if (op == "Concat" || op == "Where")
    keeps = true;
  else if (is_in_list(op, {"Add", "Div", "Equal", "Greater", "GreaterOrEqual", "Less",
                           "LessOrEqual", "Max", "Min", "Mul", "Sub"}))
    keeps = inputs.size() == 2 && holds_in_each_cell(op, *inputs[0], *inputs[1]);
  const auto is_listed = [](const Item* input) { return !input->is_absent() && !input->symbols; };
  for (const Item* input : inputs) {
    if (!keeps || !is_listed(input)) continue;
    const Value& numbers = input->tensor();
    // A size that is merged with fractions can only be computed with.
    if (is_float(numbers.dtype()) && op != "CastLike") return false;
    for (const std::int64_t size : cast(numbers, DType::int64).integers())
      numbers.builder().open_sizes().note_fixed(size);
  }
  return keeps;
}

Item with_open_axes(Item result, std::span<const Item* const> inputs) {
  if (!result.is_tensor()) return result;
  const Value& x = result.tensor();
  OpenSizes& open = x.builder().open_sizes();
  Axes rows;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t symbols = open.symbols_in(x.dim(axis));
    const auto brings_it = [&](const Item* input) {
      return std::gcd(symbols_of(*input, open), symbols) > 1;
    };
    if (symbols == 1 || std::ranges::none_of(inputs, brings_it)) {
      open.note_fixed(x.dim(axis));
    } else if (x.is_constant() ? x.varies(axis) || !open.is_open(x.dim(axis))
                               : !x.varies(axis) && !open.is_open(x.dim(axis))) {
      throw unsupported("the model cannot take any number of rows: it repeats or numbers them")
          .with_hint("fix the number of rows with --dim or --shape");
    } else if (!x.varies(axis)) {
      rows.push_back(axis);
    }
  }
  if (rows.empty()) return result;
  const expr::Names names = name_varying_axes({&x, 1}, rows);
  result.content = Value(x.builder(), x.dtype(), place_fully(x, names), x.shape(), names)
                       .with_vocabulary(x.vocabulary());
  return result;
}

}  // namespace onnx2expr::importer
