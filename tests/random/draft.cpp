#include "tests/random/draft.h"

#include <cmath>
#include <set>

#include "expr/base/error.h"
#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"

namespace onnx2expr::test::random {
namespace {

constexpr std::int64_t max_cells = 400;
constexpr double max_magnitude = 1000;

std::string declare(const Known& known) {
  std::string text = fmt::format("{}{} {}", to_string(known.dtype()),
                                 known.rank() == 0 ? "" : to_string(known.shape()), known.name);
  if (!known.is_stored) return text;
  std::vector<double> cells;
  for (std::int64_t i = 0; i < known.value.size(); ++i) cells.push_back(known.value.at(i).number());
  return fmt::format("{} = {{{}}}", text, fmt::join(cells, ","));
}

bool has_many_digits(const Known& known) {
  return known.any(
      [](double cell) { return std::isfinite(cell) && cell * 64 != std::round(cell * 64); });
}

Precision precision_of(const Known& result, Precision of_inputs, Effect effect) {
  if (!is_float(result.dtype())) return Precision::exact;
  if (effect == Effect::approximates || of_inputs == Precision::loose) return Precision::loose;
  if (of_inputs == Precision::exact && !has_many_digits(result)) return Precision::exact;
  return effect == Effect::rounds ? Precision::rounded : Precision::loose;
}

}  // namespace

bool Known::any(const std::function<bool(double)>& predicate) const {
  for (std::int64_t i = 0; i < value.size(); ++i) {
    if (predicate(value.at(i).number())) return true;
  }
  return false;
}

bool Known::has_infinity() const {
  return any([](double cell) { return std::isinf(cell); });
}

bool Known::has_nan() const {
  return any([](double cell) { return std::isnan(cell); });
}

bool Known::is_clear_of_zero() const {
  return !any([](double cell) { return std::fabs(cell) < 0.05; });
}

Draft::Draft(std::uint64_t seed) : random_(seed), seed_(seed) {
  opset = pick<int>({7, 9, 10, 11, 11, 12, 13, 13, 14, 15, 16, 17, 18, 18, 19, 20, 21, 22, 23});
}

std::int64_t Draft::below(std::int64_t count) {
  return static_cast<std::int64_t>(random_() % std::max<std::int64_t>(count, 1));
}

Ints Draft::numbers(std::int64_t count, std::int64_t low, std::int64_t high) {
  Ints result(count);
  for (std::int64_t& each : result) each = between(low, high);
  return result;
}

Axes Draft::permutation(std::int64_t rank) {
  Axes order = importer::axes_between(0, rank);
  for (std::int64_t i = 1; i < rank; ++i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

std::int64_t Draft::axis_of(const Known& x) {
  const std::int64_t axis = below(x.rank());
  return opset >= 11 && chance(0.4) ? axis - x.rank() : axis;
}

Shape Draft::shape() {
  const bool is_long = chance(0.05);
  Shape sizes(is_long ? between(11, 12) : below(5));
  for (std::int64_t& size : sizes)
    size = is_long ? 1 + (chance(0.3) ? 1 : 0) : chance(0.025) ? 0 : between(1, 4);
  // The optimiser leaves small tensors alone.
  if (sizes.size() == 2 && chance(0.4)) sizes = {between(1, 2), between(16, 80)};
  return sizes;
}

Shape Draft::like(Shape sizes) {
  if (chance(0.4)) sizes.erase(sizes.begin(), sizes.begin() + between(0, std::ssize(sizes)));
  for (std::int64_t& size : sizes) size = size == 1 && chance(0.15) ? 2 : chance(0.25) ? 1 : size;
  return sizes;
}

Known Draft::leaf(Array value, bool is_stored) {
  Known& known = leaves.emplace_back(fmt::format("x{}_{}", leaves.size(), seed_), std::move(value));
  known.is_stored = is_stored && !known.is_empty();
  if (has_many_digits(known)) known.precision = Precision::rounded;
  return known;
}

Known Draft::list(const Ints& values) {
  return leaf(integers({values.begin(), values.end()}), true);
}

Known Draft::number(DType dtype, double value, double chance_of_stored) {
  return leaf(array(dtype, {}, {value}), chance(chance_of_stored));
}

Known Draft::indices(const Shape& sizes, std::int64_t low, std::int64_t high) {
  const Ints cells = numbers(importer::cell_count(sizes), low, high);
  return leaf(integers(sizes, {cells.begin(), cells.end()}), chance(0.4));
}

Known Draft::fresh(DType dtype, const Shape& sizes, double chance_of_stored) {
  const bool is_stored = chance(chance_of_stored);
  const bool is_wild = is_float(dtype) && !is_stored && chance(0.15);
  const auto special = pick<double>({inf, -inf, nan, nan});
  const double divisor = !is_float(dtype) ? 1 : chance(0.25) ? 10 : 4;
  const bool has_all_digits = is_float(dtype) && chance(0.15);
  Array value(dtype, sizes);
  for (std::int64_t i = 0; i < value.size(); ++i) {
    const auto whole = static_cast<double>(below(17) - (lowest(dtype) < 0 ? 8 : 0));
    value.set(i, dtype == DType::boolean  ? whole < 8
                 : is_wild && chance(0.2) ? (chance(0.8) ? special : -inf)
                                          : (whole + (has_all_digits ? fraction() : 0)) / divisor);
  }
  return leaf(value, is_stored);
}

Known Draft::weights(DType dtype, const Shape& sizes) {
  Array value(dtype, sizes);
  const bool has_all_digits = is_float(dtype) && chance(0.25);
  for (std::int64_t i = 0; i < value.size(); ++i) {
    const auto whole =
        static_cast<double>(between(lowest(dtype) < 0 ? -4 : 0, dtype == DType::boolean ? 1 : 4));
    value.set(i, has_all_digits ? (2 * fraction()) - 1 : whole / (is_float(dtype) ? 4 : 1));
  }
  return leaf(value, chance(0.8));
}

Known Draft::partner(const Known& x) {
  const Known other = pick(pool);
  return other.dtype() == x.dtype() && chance(0.4) ? other : fresh(x.dtype(), like(x.shape()));
}

std::string Draft::text(const Knowns& inputs, const std::vector<std::string>& outputs,
                        const std::string& nodes) const {
  std::set<std::string> seen = {""};
  std::array<std::vector<std::string>, 2> parts;
  for (const Known& each : inputs) {
    if (seen.insert(each.name).second) parts[each.is_stored ? 1 : 0].push_back(declare(each));
  }
  return model_text(fmt::format("({}) => ({}) <{}> {{\n{}}}", fmt::join(parts[0], ", "),
                                fmt::join(outputs, ", "), fmt::join(parts[1], ", "), nodes),
                    opset);
}

bool Draft::add_nodes(const std::string& nodes, const Knowns& inputs, Effect effect, int outputs) {
  const std::string prefix = fmt::format("v{}_{}_", next_node_++, seed_);
  std::string named;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    named += nodes[i] == '$'   ? prefix
             : nodes[i] == '@' ? inputs.at(nodes[++i] - '0').name
                               : std::string(1, nodes[i]);
  }
  named += '\n';
  std::vector<std::string> names;
  while (std::ssize(names) < outputs) names.push_back(prefix + std::to_string(names.size()));
  Arrays values;
  Precision of_inputs = Precision::exact;
  for (const Known& input : inputs) {
    if (!input.is_stored && !input.name.empty()) values.emplace(input.name, input.value);
    of_inputs = std::max(of_inputs, input.precision);
  }
  // Outside the try, since text that does not parse is a fault of the step.
  const std::string written = text(inputs, names, named);
  const std::string alone = importer::serialize_with_outputs(written, {});
  INFO(written);  // For when ONNX Runtime crashes.
  try {
    values = importer::Runtime(alone).run(values);
  } catch (const Error&) {
    return false;
  }
  Knowns results;
  for (const auto& [name, value] : values) {
    Known& result = results.emplace_back(name, value);
    result.precision = precision_of(result, of_inputs, effect);
    const auto is_large = [](double cell) {
      return std::isfinite(cell) && std::fabs(cell) > max_magnitude;
    };
    if (value.size() > max_cells || result.any(is_large)) return false;
  }
  pool.insert(pool.end(), results.begin(), results.end());
  nodes_ += named;
  return true;
}

bool Draft::add(const std::string& op, const Knowns& inputs, Effect effect, int outputs) {
  std::int64_t given = std::ssize(inputs);
  while (inputs[given - 1].name.empty()) --given;
  return add_nodes(
      fmt::format("${} = {} (@{})", fmt::join(importer::axes_between(0, outputs), ", $"),
                  op.substr(0, op.find("<>")), fmt::join(importer::axes_between(0, given), ", @")),
      inputs, effect, outputs);
}

bool Draft::add_listed(const std::string& op, const std::string& attributes, const Known& x,
                       const char* key, const Ints& values, int first_opset, Effect effect,
                       int outputs) {
  if (opset >= first_opset)
    return add(fmt::format("{} <{}>", op, attributes), {x, list(values)}, effect, outputs);
  return add(fmt::format("{} <{}{}{}: ints = {}>", op, attributes, attributes.empty() ? "" : ", ",
                         key, to_string(values)),
             {x}, effect, outputs);
}

Known Draft::take_newest() {
  Known newest = std::move(pool.back());
  pool.pop_back();
  return newest;
}

}  // namespace onnx2expr::test::random
