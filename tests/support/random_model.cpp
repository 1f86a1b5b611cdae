#include "tests/support/random_model.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "importer/failure.h"
#include "importer/onnx/loader.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

using importer::Axes;
using importer::Ints;
using importer::is_float;

constexpr std::int64_t max_cells = 300;
constexpr double max_magnitude = 2000;

struct Known {
  std::string name;
  Array value;
  bool is_exact = true;  ///< Whether every engine computes the same bits.
  bool is_stored = false;

  std::int64_t rank() const { return std::ssize(value.shape); }
  template <typename Predicate>
  bool any(Predicate predicate) const {
    for (std::int64_t i = 0; i < value.size(); ++i) {
      if (predicate(value.at(i).number())) return true;
    }
    return false;
  }
  bool is_finite() const {
    return !any([](double cell) { return !std::isfinite(cell); });
  }
};

std::string declare(const Known& known) {
  const Shape& shape = known.value.shape;
  std::string text = fmt::format("{}{} {}", to_string(known.value.dtype),
                                 shape.empty() ? "" : importer::to_string(shape), known.name);
  if (!known.is_stored) return text;
  std::vector<double> cells;
  for (std::int64_t i = 0; i < known.value.size(); ++i) cells.push_back(known.value.at(i).number());
  return fmt::format("{} = {{{}}}", text, fmt::join(cells, ","));
}

/// Grows a model by nodes that ONNX Runtime accepts and computes, one at a time.
class Grower {
 public:
  explicit Grower(std::uint64_t seed)
      : random_(seed), opset_(pick<int>({11, 12, 13, 14, 17, 18, 20, 21})) {}

  RandomModel grow() {
    const DType dtype = pick<DType>({DType::float32, DType::float32, DType::float32, DType::float64,
                                     DType::int64, DType::int32, DType::int8, DType::uint8});
    pool_.push_back(fresh(dtype, shape(), false));
    const std::array steps = {&Grower::unary,     &Grower::binary,    &Grower::binary,
                              &Grower::cast,      &Grower::reduction, &Grower::scan,
                              &Grower::reshaping, &Grower::slicing,   &Grower::gathering,
                              &Grower::product,   &Grower::product,   &Grower::ordering};
    for (std::int64_t tries = 3 + below(8); tries > 0; --tries) {
      const Known x = chance(0.7) ? pool_.back() : pick(pool_);
      (this->*steps.at(static_cast<std::size_t>(below(steps.size()))))(x);
    }
    RandomModel result;
    for (const Known& known : pool_) {
      const bool is_wanted = &known == &pool_.back() || chance(0.15);
      if (is_wanted && known.name.starts_with('v') && known.value.size() > 0)
        result.row.expected.emplace(known.name, known.value);
    }
    std::vector<std::string> outputs;
    for (const auto& [name, value] : result.row.expected) outputs.push_back(name);
    for (const Known& leaf : leaves_) {
      if (leaf.is_stored) continue;
      result.row.inputs.emplace(leaf.name, leaf.value);
      if (chance(0.5)) result.options.bindings[leaf.name] = "attribute(" + leaf.name + ")";
    }
    result.text = text_of(leaves_, fmt::format("{}", fmt::join(outputs, ",")), nodes_);
    return result;
  }

 private:
  std::int64_t below(std::uint64_t count) {
    return static_cast<std::int64_t>(random_() % std::max<std::uint64_t>(count, 1));
  }
  bool chance(double probability) { return static_cast<double>(below(1000)) < probability * 1000; }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }
  std::string name(const std::vector<std::string>& names) { return pick(names); }
  std::int64_t axis_of(const Known& x) { return below(x.rank()) - (chance(0.4) ? x.rank() : 0); }
  std::int64_t size_at(const Known& x, std::int64_t axis) const {
    return x.value.shape[(axis + x.rank()) % x.rank()];
  }

  Shape shape() {
    const bool is_long = chance(0.04);
    Shape sizes(static_cast<std::size_t>(is_long ? 11 + below(2) : below(5)));
    for (std::int64_t& size : sizes)
      size = is_long ? 1 + (chance(0.3) ? 1 : 0) : chance(0.02) ? 0 : 1 + below(4);
    if (sizes.size() == 2 && chance(0.3)) sizes = {1 + below(2), 16 + below(24)};
    return sizes;
  }

  /// A shape that broadcasts with `sizes`.
  Shape like(Shape sizes) {
    if (chance(0.4)) sizes.erase(sizes.begin(), sizes.begin() + below(sizes.size() + 1));
    for (std::int64_t& size : sizes) size = size == 1 && chance(0.15) ? 2 : chance(0.25) ? 1 : size;
    return sizes;
  }

  Known leaf(Array value, bool is_stored) {
    return leaves_.emplace_back(fmt::format("x{}", leaves_.size()), std::move(value), true,
                                is_stored);
  }
  Known list(const Ints& values) { return leaf(integers({values.begin(), values.end()}), true); }

  Known fresh(DType dtype, const Shape& sizes, bool is_stored) {
    Array value(dtype, sizes);
    const bool is_wild = is_float(dtype) && !is_stored && chance(0.15);
    for (std::int64_t i = 0; i < value.size(); ++i) {
      const auto number = static_cast<double>(below(17) - (lowest(dtype) < 0 ? 8 : 0));
      value.set(i, dtype == DType::boolean  ? number < 8
                   : is_wild && chance(0.2) ? pick<double>({inf, -inf, nan})
                   : is_float(dtype)        ? number / 4
                                            : number);
    }
    return leaf(value, is_stored && value.size() > 0);
  }

  Known partner(const Known& x) {
    const Known other = pick(pool_);
    return other.value.dtype == x.value.dtype && chance(0.4)
               ? other
               : fresh(x.value.dtype, like(x.value.shape), chance(0.5));
  }

  std::string text_of(const std::vector<Known>& leaves, const std::string& outputs,
                      const std::string& nodes) const {
    std::set<std::string> seen;
    std::array<std::vector<std::string>, 2> parts;
    for (const Known& each : leaves) {
      if (seen.insert(each.name).second) parts[each.is_stored ? 1 : 0].push_back(declare(each));
    }
    return model_text(fmt::format("({}) => ({}) <{}> {{\n{}}}", fmt::join(parts[0], ", "), outputs,
                                  fmt::join(parts[1], ", "), nodes),
                      opset_);
  }

  /// Adds `op` if ONNX Runtime can compute it. `rounds` is whether its result depends on rounding.
  void add(const std::string& op, const std::vector<Known>& inputs, bool rounds = false,
           int outputs = 1) {
    std::vector<std::string> input_names;
    Arrays values;
    for (const Known& input : inputs) {
      input_names.push_back(input.name);
      if (!input.is_stored) values.emplace(input.name, input.value);
      rounds |= !input.is_exact;
    }
    std::vector<std::string> names;
    while (std::ssize(names) < outputs) names.push_back(fmt::format("v{}", next_value_++));
    const std::string node =
        fmt::format("{} = {} ({})\n", fmt::join(names, ","), op, fmt::join(input_names, ","));
    try {
      const std::string single = text_of(inputs, fmt::format("{}", fmt::join(names, ",")), node);
      std::vector<Known> results;
      for (const auto& [result, value] :
           importer::Runtime(importer::serialize_with_outputs(single, {})).run(values)) {
        const Known& known = results.emplace_back(result, value, !rounds || !is_float(value.dtype));
        if (value.size() > max_cells || known.any([](double cell) {
              return std::isfinite(cell) && std::fabs(cell) > max_magnitude;
            }))
          return;
        if (known.any([](double cell) {
              return std::isfinite(cell) && cell * 64 != std::round(cell * 64);
            }))
          results.back().is_exact = false;
      }
      pool_.insert(pool_.end(), results.begin(), results.end());
      nodes_ += node;
    } catch (const importer::Failure&) {
      return;  // The operator does not take these operands.
    }
  }

  /// Adds a node that has `values` as an input from `first_opset` on, and before that as an
  /// attribute.
  void add_listed(const std::string& op, const std::string& attributes, const Known& x,
                  const char* key, const Ints& values, int first_opset, bool rounds = false,
                  int outputs = 1) {
    if (opset_ >= first_opset)
      return add(fmt::format("{} <{}>", op, attributes), {x, list(values)}, rounds, outputs);
    add(fmt::format("{} <{}{}{}: ints = {}>", op, attributes, attributes.empty() ? "" : ",", key,
                    importer::to_string(values)),
        {x}, rounds, outputs);
  }

  void unary(const Known& x) {
    if (chance(0.4))
      return add(name({"Relu", "Relu", "Neg", "Abs", "Identity", "Not", "LeakyRelu <alpha = 0.25>",
                       "BitwiseNot"}),
                 {x});
    if (chance(0.6)) {
      // ONNX Runtime's approximations of these do not all keep NaN and infinity.
      if (x.is_finite() && is_float(x.value.dtype))
        add(name({"Sigmoid", "Tanh", "Erf", "Softplus", "Elu", "Selu", "Gelu", "Softsign",
                  "HardSigmoid", "Atan", "Asinh"}),
            {x}, true);
    } else if (x.is_exact) {
      add(name({"Floor", "Ceil", "Round", "IsNaN", "IsInf", "Sqrt", "Log", "Exp"}), {x});
    }
  }

  void binary(const Known& x) {
    const Known y = partner(x);
    const bool has_nan = x.any([](double cell) { return std::isnan(cell); }) ||
                         y.any([](double cell) { return std::isnan(cell); });
    if (chance(0.55)) {
      // A value that is zero in one engine and tiny in another would make a difference to infinity.
      const bool is_safe = (x.is_exact && y.is_exact) || (x.is_finite() && y.is_finite());
      if (is_safe)
        add(name({"Add", "Add", "Sub", "Mul", "Mul"}),
            chance(0.7) ? std::vector{x, y} : std::vector{y, x});
    } else if (chance(0.25)) {
      add("Where", {fresh(DType::boolean, like(x.value.shape), chance(0.3)), x, y});
    } else if (chance(0.25) && !has_nan) {
      add(name({"Max", "Min", "PRelu"}), {x, y});
    } else if (x.is_exact && y.is_exact && chance(0.5)) {
      add(name({"Less", "Greater", "Equal", "LessOrEqual", "And", "Or", "Xor", "BitwiseAnd",
                "BitwiseXor"}),
          {x, y});
    } else if (x.is_exact && y.is_exact && !y.any([](double cell) { return cell == 0; })) {
      add(name({"Div", "Mod <fmod = 1>", is_float(x.value.dtype) ? "Div" : "Mod"}), {x, y});
    }
  }

  void cast(const Known& x) {
    const DType to =
        pick<DType>({DType::float32, DType::float32, DType::float64, DType::int64, DType::int32,
                     DType::int8, DType::uint8, DType::uint16, DType::boolean});
    const bool is_undefined =
        is_float(x.value.dtype) && importer::is_integer(to) &&
        x.any([&](double cell) { return !(cell >= lowest(to) && cell <= highest(to)); });
    if (!is_undefined && (x.is_exact || is_float(to)))
      add(fmt::format("Cast <to = {}>", static_cast<int>(to)), {x});
  }

  void reduction(const Known& x) {
    const std::string op = name({"Sum", "Sum", "Mean", "Max", "Min", "Prod", "SumSquare", "L1",
                                 "L2", "LogSum", "LogSumExp"});
    const bool is_log = op.starts_with("Log");
    // The edges have tests of their own, by the specification.
    if (x.value.size() == 0 || (!x.is_finite() && op != "Sum" && op != "L1") ||
        (is_log && !(x.is_exact && is_float(x.value.dtype))))
      return;
    Axes axes = importer::axes_between(0, x.rank());
    std::erase_if(axes, [&](auto) { return chance(0.5); });
    for (std::int64_t& axis : axes) axis -= chance(0.4) ? x.rank() : 0;
    const std::string keep = fmt::format("keepdims = {}", below(2));
    if (axes.empty())
      return add(fmt::format("Reduce{} <{}>", op, keep), {x}, is_log || op == "Mean");
    if (op != "Prod" || x.value.size() <= 12)
      add_listed("Reduce" + op, keep, x, "axes", axes, op == "Sum" ? 13 : 18,
                 is_log || op == "Mean");
  }

  void scan(const Known& x) {
    if (x.rank() == 0) return;
    if (chance(0.4) && x.is_finite())
      return add(fmt::format("{} <axis = {}>", name({"Softmax", "LogSoftmax"}), axis_of(x)), {x},
                 true);
    const std::string op = fmt::format("CumSum <exclusive = {}, reverse = {}>", below(2), below(2));
    add(op, {x, leaf(array(DType::int64, {}, {static_cast<double>(axis_of(x))}), true)});
  }

  void reshaping(const Known& x) {
    Axes order = importer::axes_between(0, x.rank());
    for (std::int64_t i = 1; i < x.rank(); ++i) std::swap(order[i], order[below(i + 1)]);
    Ints repeats = order;
    for (std::int64_t& count : repeats) count = chance(0.3) ? 2 : 1;
    switch (below(7)) {
      case 0:
      case 1:
        return add(x.rank() == 0 ? "Transpose"
                                 : fmt::format("Transpose <perm = {}>", importer::to_string(order)),
                   {x});
      case 2:
        return add("Reshape", {x, list(chance(0.5) ? importer::project(x.value.shape, order)
                                                   : Ints{1 + below(4), -1})});
      case 3: return add(fmt::format("Flatten <axis = {}>", below(x.rank() + 1)), {x});
      case 4: return add_listed("Unsqueeze", "", x, "axes", {below(x.rank() + 1)}, 13);
      case 5:
        return add("Expand",
                   {x, list(importer::concatenated({1 + below(2)}, like(x.value.shape)))});
      default: return add("Tile", {x, list(repeats)});
    }
  }

  void slicing(const Known& x) {
    if (x.rank() == 0) return;
    const std::int64_t axis = axis_of(x);
    const std::int64_t size = size_at(x, axis);
    Shape sizes = x.value.shape;
    sizes[(axis + x.rank()) % x.rank()] = 1 + below(3);
    Ints pads(2 * sizes.size());
    for (std::int64_t& amount : pads) amount = chance(0.3) ? 1 : 0;
    const std::int64_t cut = below(size + 1);
    switch (below(5)) {
      case 0:
        return add("Slice", {x, list({below(7) - 3}),
                             list({chance(0.5) ? below(9) - 4 : pick<std::int64_t>({-99, 99})}),
                             list({axis}), list({pick<std::int64_t>({1, 1, 2, -1, -2})})});
      case 1:
        return add_listed("Split", fmt::format("axis = {}", axis), x, "split", {cut, size - cut},
                          13, false, 2);
      case 2:
        if (x.value.size() > 0)
          add(fmt::format(R"(Pad <mode = "{}">)", name({"constant", "edge"})), {x, list(pads)});
        return;
      default:
        return add(fmt::format("Concat <axis = {}>", axis),
                   {x, fresh(x.value.dtype, sizes, chance(0.2)), x});
    }
  }

  void gathering(const Known& x) {
    if (x.rank() == 0 || x.value.size() == 0) return;
    const std::int64_t axis = axis_of(x);
    const std::int64_t size = size_at(x, axis);
    const bool by_element = chance(0.4);
    Array indices(DType::int64, by_element
                                    ? x.value.shape
                                    : Shape(static_cast<std::size_t>(below(3)), 1 + below(3)));
    for (std::int64_t i = 0; i < indices.size(); ++i)
      indices.set(i, static_cast<double>(below(2 * size) - size));
    const Known chosen = leaf(indices, chance(0.4));
    if (by_element && chance(0.4) && opset_ >= 16)
      return add(fmt::format(R"(ScatterElements <axis = {}, reduction = "add">)", axis),
                 {x, chosen, x});
    add(fmt::format("{} <axis = {}>", by_element ? "GatherElements" : "Gather", axis), {x, chosen});
  }

  void product(const Known& x) {
    if (x.rank() == 0 || x.value.size() == 0 || !x.is_finite()) return;
    Shape sizes = chance(0.7) || x.rank() < 3
                      ? Shape()
                      : like({x.value.shape.begin(), x.value.shape.end() - 2});
    sizes.push_back(x.value.shape.back());
    if (sizes.size() > 1 || chance(0.8)) sizes.push_back(chance(0.2) ? 20 : 1 + below(4));
    const Known w = fresh(x.value.dtype, sizes, chance(0.7));
    if (!w.is_finite()) return;
    if (x.rank() != 2 || sizes.size() != 2 || chance(0.5)) return add("MatMul", {x, w});
    add("Gemm <alpha = 0.5, beta = 2.0>", {x, w, fresh(x.value.dtype, {sizes[1]}, true)});
  }

  void ordering(const Known& x) {
    if (x.rank() == 0 || x.value.size() == 0 || !x.is_exact ||
        x.any([](double cell) { return std::isnan(cell); }))
      return;
    const std::int64_t axis = axis_of(x);
    if (chance(0.4))
      return add(fmt::format("TopK <axis = {}, largest = {}>", axis, below(2)),
                 {x, list({1 + below(size_at(x, axis))})}, false, 2);
    add(fmt::format("{} <axis = {}, keepdims = {}{}>", name({"ArgMax", "ArgMin"}), axis, below(2),
                    chance(0.4) ? ", select_last_index = 1" : ""),
        {x});
  }

  std::mt19937_64 random_;
  int opset_;
  std::vector<Known> leaves_;
  std::vector<Known> pool_;
  std::string nodes_;
  int next_value_ = 0;
};

}  // namespace

RandomModel random_model(std::uint64_t seed) { return Grower(seed).grow(); }

}  // namespace onnx2expr::test
