#include <cmath>
#include <random>

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

std::string reduce_faults(const std::string& op, const Array& x, const Array& expected,
                          const std::string& attributes = "keepdims = 0") {
  const std::string graph =
      fmt::format("({}{} x) => (y) <int64[1] axes = {{-1}}> {{ y = Reduce{} <{}> (x, axes) }}",
                  to_string(x.dtype), importer::to_string(x.shape), op, attributes);
  return against(model(graph, 20), {{"x", x}}, {{"y", expected}});
}

/// The definition of a scan: one cell after another.
Array scanned(const Array& x, std::int64_t axis, bool is_product, bool exclusive, bool reverse) {
  const std::int64_t size = x.shape[axis];
  const std::int64_t stride = importer::cell_count({x.shape.begin() + axis + 1, x.shape.end()});
  Array y = x;
  for (std::int64_t start = 0; start < x.size(); ++start) {
    if (start / stride % size != 0) continue;
    double total = is_product ? 1 : 0;
    for (std::int64_t i = 0; i < size; ++i) {
      const std::int64_t at = start + (stride * (reverse ? size - 1 - i : i));
      const double before = total;
      total = is_product ? total * x.at(at).number() : total + x.at(at).number();
      y.set(at, exclusive ? before : total);
    }
  }
  return y;
}

}  // namespace

TEST_CASE("A reduction over no cells gives its identity") {
  const Array empty(DType::float32, {2, 0});
  for (const auto& [op, identity] : std::map<std::string, double>{{"Sum", 0},
                                                                  {"L1", 0},
                                                                  {"L2", 0},
                                                                  {"SumSquare", 0},
                                                                  {"Prod", 1},
                                                                  {"Max", -inf},
                                                                  {"Min", inf},
                                                                  {"LogSum", -inf},
                                                                  {"LogSumExp", -inf}}) {
    CAPTURE(op);
    CHECK(reduce_faults(op, empty, floats({identity, identity})) == "");
  }
  CHECK(reduce_faults("Max", Array(DType::int8, {1, 0}), array(DType::int8, {1}, {-128})) == "");
  CHECK(reduce_faults("Min", Array(DType::boolean, {1, 0}), array(DType::boolean, {1}, {1})) == "");
}

TEST_CASE("LogSumExp neither overflows nor trips over infinity") {
  CHECK(reduce_faults("LogSumExp", floats({4, 2}, {1000, 1000, -inf, -inf, -inf, 1, inf, 1}),
                      floats({1000 + std::log(2), -inf, 1, inf})) == "");
}

TEST_CASE("An integer mean truncates") {
  CHECK(reduce_faults("Mean", integers({2, 2}, {1, 2, -1, -2}), integers({1, -1})) == "");
  CHECK(reduce_faults("Mean", array(DType::int32, {1, 2}, {2e9, 2e9}),
                      array(DType::int32, {1, 1}, {2e9}), "keepdims = 1") == "");
}

TEST_CASE("Empty axes reduce everything, or with the flag nothing but still square") {
  const Arrays inputs = {{"x", floats({-3, 4})}};
  const char* graph =
      "(float[2] x) => (y) <int64[0] axes = {{}}> {{ y = ReduceSumSquare <noop_with_empty_axes = "
      "{}> (x, axes) }}";
  CHECK(against(model(fmt::format(fmt::runtime(graph), 0)), inputs, {{"y", floats({25})}}) == "");
  CHECK(against(model(fmt::format(fmt::runtime(graph), 1)), inputs, {{"y", floats({9, 16})}}) ==
        "");
}

TEST_CASE("Every reduction works in every version, on scalars and on broadcast axes") {
  const int opset = GENERATE(1, 11, 12, 13, 18, 20);
  std::string outputs;
  std::string nodes = "wide = Add(x, zeros)\n";
  for (const char* op :
       {"Sum", "Mean", "Max", "Min", "Prod", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"}) {
    outputs += fmt::format("{1}a{0}, b{0}", op, outputs.empty() ? "" : ", ");
    nodes += fmt::format("a{0} = Reduce{0}(s) b{0} = Reduce{0} <keepdims = 0> (wide)\n", op);
  }
  const auto in = [&](int version) {
    const std::string widen = version < 8 ? "zeros = Sub(x, x)" : "zeros = ConstantOfShape(shape)";
    return model(
        fmt::format("(float[2] x, float s) => ({}) <int64[2] shape = {{{}, 2}}> {{ {} {} }}",
                    outputs, opset == 1 ? 1 : 3, widen, nodes),
        version);
  };
  const Arrays inputs = {{"x", floats({0.5, 1.5})}, {"s", floats({}, {2})}};
  // ONNX Runtime has no kernels for opset 1, whose reductions mean the same as those of opset 7.
  const Row row = runtime_rows(in(std::max(opset, 7)), {}, {inputs})[0];
  CHECK(against(in(opset), inputs, row.expected) == "");
}

TEST_CASE("An axis out of range is an error that gives the rank") {
  CHECK_HAS(refusal(model("(float[2,3] x) => (y) { y = ReduceMax <axes = [2]> (x) }", 13)),
            "4: m: 'y' (ReduceMax, opset 13): axis 2 is out of range for rank 2");
}

TEST_CASE("ArgMax and ArgMin give an index, with ties to the first or the last") {
  const Source source = model(
      "(float[2,3] x) => (a, b, c) { a = ArgMax <axis = 1> (x) b = ArgMax <axis = -1, "
      "select_last_index = 1, keepdims = 0> (x) c = ArgMin(x) }");
  CHECK(against(source, {{"x", floats({2, 3}, {-inf, -inf, -inf, 5, -inf, 5})}},
                {{"a", integers({2, 1}, {0, 0})},
                 {"b", integers({2, 2})},
                 {"c", integers({1, 3}, {0, 0, 0})}}) == "");
}

TEST_CASE("Scans equal their definition, and a special value reaches only the cells after it") {
  std::mt19937 random(4);
  for (int trial = 0; trial < 48; ++trial) {
    const bool is_product = trial % 2 == 1;
    const bool exclusive = trial / 2 % 2 == 1;
    const bool reverse = trial / 4 % 2 == 1;
    const DType dtype = std::array{DType::float32, DType::int64, DType::float64}.at(trial / 8 % 3);
    Shape shape(1 + (random() % 3));
    for (std::int64_t& size : shape) size = 1 + static_cast<std::int64_t>(random() % 7);
    const auto axis = static_cast<std::int64_t>(random() % shape.size());
    Array x(dtype, shape);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      x.set(i, dtype != DType::int64 && random() % 8 == 0
                   ? std::array{inf, -inf, nan}.at(random() % 3)
                   : static_cast<double>(random() % 7) - 3);
    }
    const std::string graph = fmt::format(
        "({}{} x) => (y) <int64 axis = {{{}}}> {{ y = Cum{} <exclusive = {:d}, reverse = {:d}> (x, "
        "axis) }}",
        to_string(dtype), importer::to_string(shape), axis - std::ssize(shape),
        is_product ? "Prod" : "Sum", exclusive, reverse);
    CAPTURE(graph);
    CHECK(against(model(graph, 26), {{"x", x}},
                  {{"y", scanned(x, axis, is_product, exclusive, reverse)}}, no_tolerance) == "");
  }
  CHECK(against(model("(float[4] x) => (y) <int64 axis = {0}> { y = CumProd(x, axis) }", 26),
                {{"x", floats({1, 0, 1e30, 1e30})}}, {{"y", floats({1, 0, 0, 0})}}) == "");
}

TEST_CASE("A scan takes a logarithmic number of steps") {
  const std::string text =
      expressions(model("(float[4096] x) => (y) <int64 axis = {0}> { y = CumSum(x, axis) }"));
  CHECK(occurrences(text, "concat(") == 12);
  CHECK(text.size() < 2500);
}

}  // namespace onnx2expr::test
