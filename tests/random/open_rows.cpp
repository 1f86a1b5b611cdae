#include "tests/random/open_rows.h"

#include <fmt/ranges.h>

#include "tests/random/dice.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

class RowsGenerator : Dice {
 public:
  RowsGenerator(unsigned seed, RandomRowsModel& result) : Dice(seed), result_(result) {}

  void run() {
    counts_ = {node(fmt::format("Gather({}, {})", node("Shape(x)"), number(1))), node("Size(x)")};
    for (int steps = 3 + below(8); steps > 0; --steps) {
      switch (below(8)) {
        case 0: counts_.push_back(count()); break;
        case 1: vectors_.push_back(by_count(pick(vectors_))); break;
        case 2: vectors_.push_back(pooled(pick(rows_))); break;
        case 3: rows_.push_back(by_count(pick(rows_))); break;
        case 4: rows_.push_back(chance(0.2) ? by_position() : from_shape()); break;
        default: rows_.push_back(over_rows());
      }
    }
    const std::string last =
        node(fmt::format("Add({}, {})", pooled(rows_.back()), by_count(vectors_.back())));
    result_.graph = fmt::format(
        "(float[1,n,3] x, float[1,1,3] q) => (y) <{}> {{\n{}y = ReduceSum <keepdims = 0> ({}) }}",
        fmt::join(constants_, ", "), nodes_, last);
  }

 private:
  std::string node(const std::string& call) {
    std::string name = fmt::format("v{}", ++names_);
    nodes_ += fmt::format("{} = {}\n", name, call);
    return name;
  }

  template <typename... Cells>
  std::string constant(std::string_view type, Cells... cells) {
    std::string name = fmt::format("c{}", ++names_);
    constants_.push_back(fmt::format("{} {} = {{{}}}", type, name,
                                     fmt::join(std::vector<std::int64_t>{cells...}, ", ")));
    return name;
  }
  std::string number(int value) { return constant("int64", value); }
  std::string list(std::int64_t value) { return constant("int64[1]", value); }
  std::string matrix(std::int64_t rows, std::int64_t columns) {
    std::string name = fmt::format("w{}", ++names_);
    constants_.push_back(weights(name, {rows, columns}, names_));
    return name;
  }

  /// Small numbers, and those near the sizes that an implementation may pick for its own use.
  std::string bound() {
    return number(chance(0.8) ? below(4) : std::stoi(pick({"520", "521", "523", "577", "1000"})));
  }

  std::string count() {
    const std::string op = pick({"Add", "Sub", "Mul", "Min", "Max", "Mod", "Div"});
    const bool divides = op == "Mod" || op == "Div";
    const std::string other = divides ? number(1 + below(3)) : chance(0.3) ? counts_[0] : bound();
    return node(fmt::format("{}({}, {})", op, chance(0.5) ? counts_.back() : counts_[0], other));
  }

  std::string by_count(const std::string& value) {
    const std::string count = chance(0.6) ? counts_.back() : pick(counts_);
    if (chance(0.4)) {
      const std::string real = node(fmt::format("Cast <to = 1> ({})", count));
      return node(fmt::format("Mul({}, {})", value, node(fmt::format("Softsign({})", real))));
    }
    const std::string test = node(fmt::format(
        "{}({}, {})", pick({"Equal", "Less", "Greater", "GreaterOrEqual"}), count, bound()));
    return node(fmt::format("Where({}, {}, {})", test, node(fmt::format("Cos({})", value)), value));
  }

  std::string pooled(const std::string& rows) {
    const std::string op = pick({"ReduceSum", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceL1"});
    return node(fmt::format("{}({}, {})", op, rows, list(1)));
  }

  std::string over_rows() {
    const std::string rows = rows_.back();
    switch (below(6)) {
      case 0:
        return node(fmt::format("{}({})", pick({"Tanh", "Relu", "Softmax <axis = 1> "}), rows));
      case 1:
        return node(fmt::format("{}({}, {})", pick({"Add", "Mul", "Max"}), rows,
                                pick(chance(0.5) ? rows_ : vectors_)));
      case 2: {
        const std::string scores =
            node(fmt::format("MatMul({}, {})", rows, node("Transpose <perm = [0, 2, 1]> (x)")));
        return node(fmt::format("MatMul({}, {})", node(fmt::format("Softmax({})", scores)), rows));
      }
      case 3: {
        const std::string wide =
            node(fmt::format("MatMul({}, {})", rows, matrix(3, chance(0.5) ? 518 : 520)));
        const std::string both = node(fmt::format("Concat <axis = 2> ({}, {})", wide, rows));
        return node(fmt::format("Mul({}, {})", rows,
                                node(fmt::format("ReduceMean({}, {})", both, list(2)))));
      }
      default: {
        const int width = std::stoi(pick({"2", "5", "521", "577"}));
        const std::string hidden = node(fmt::format("MatMul({}, {})", rows, matrix(3, width)));
        return node(
            fmt::format("Softsign({})",
                        node(fmt::format("MatMul({}, {})", node(fmt::format("Tanh({})", hidden)),
                                         matrix(width, 3)))));
      }
    }
  }

  /// As exporters assemble a shape from its parts.
  std::string from_shape() {
    const std::string length = node(fmt::format(
        "Unsqueeze({}, {})",
        chance(0.7) ? counts_[0] : node(fmt::format("Div({}, {})", counts_[1], number(3))),
        list(0)));
    const std::string shape =
        chance(0.4) ? node(fmt::format("Shape({})", pick(rows_)))
                    : node(fmt::format("Concat <axis = 0> ({}, {}, {})", list(1), length, list(3)));
    switch (below(5)) {
      case 0: return node(fmt::format("Expand({}, {})", pick(vectors_), shape));
      case 1: return node(fmt::format("Cos({})", node(fmt::format("ConstantOfShape({})", shape))));
      case 2: return node(fmt::format("Reshape <allowzero = 1> ({}, {})", rows_.back(), shape));
      case 3:
        return node(fmt::format("Slice({}, {}, {}, {})", rows_.back(), list(0), length, list(1)));
      default: {
        const std::string is_free = node(fmt::format("Equal({}, {})", shape, number(-1)));
        return node(fmt::format("Expand(q, {})",
                                node(fmt::format("Where({}, {}, {})", is_free, number(1), shape))));
      }
    }
  }

  std::string by_position() {
    result_.may_be_refused = true;
    const std::string rows = chance(0.5) ? from_shape() : rows_.back();
    const std::string flat = node(fmt::format("Reshape({}, {})", rows, list(-1)));
    const std::string total =
        pick({fmt::format("Slice({}, {}, {}, {})", rows, list(0),
                          list(std::stoi(pick({"2", "521", "600"}))), list(1)),
              fmt::format("Gather <axis = 1> ({}, {})", rows, list(-1)),
              fmt::format("CumSum({}, {})", rows, number(1)),
              fmt::format("Concat <axis = 1> ({}, q)", rows),
              fmt::format("Tile({}, {})", rows, constant("int64[3]", 1, 2, 1)),
              fmt::format("Cos({})", flat)});
    return node(fmt::format("Add({}, {})", rows,
                            node(fmt::format("ReduceSum <keepdims = 0> ({})", node(total)))));
  }

  RandomRowsModel& result_;
  int names_ = 0;
  std::string nodes_;
  Words constants_;
  Words rows_ = {"x"};
  Words vectors_ = {"q"};
  Words counts_;
};

}  // namespace

RandomRowsModel::RandomRowsModel(unsigned seed) { RowsGenerator(seed, *this).run(); }

}  // namespace onnx2expr::test
