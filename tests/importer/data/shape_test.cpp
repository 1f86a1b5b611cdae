#include "expr/base/error.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("Known shapes are projected, reduced, widened and broadcast") {
  using namespace importer;
  const Shape shape = {2, 3, 4};
  CHECK(project(shape, {-1, 0}) == Shape{4, 2});
  CHECK(remove_axes(shape, {-1, 0}, false) == Shape{3});
  CHECK(remove_axes(shape, {-1, 0}, true) == Shape{1, 3, 1});
  CHECK(insert_axes(shape, {-1, 1}) == Shape{2, 1, 3, 4, 1});
  CHECK(broadcast(Shape{2, 1, 0}, Shape{3, 1}) == Shape{2, 3, 0});
  CHECK_THROWS_AS(broadcast(shape, Shape{2}), Error);
  CHECK_THROWS_AS(remove_axes(shape, {1, -2}, false), Error);
  CHECK_THROWS_AS(insert_axes(shape, {4}), Error);
  CHECK_THROWS_AS(cell_count({1LL << 40, 0, 1LL << 40}), Error);
}

TEST_CASE("Partly known shapes keep what is known") {
  using namespace importer;
  const PartialShape shape = Extents{Extent("batch"), 1, Extent()};
  const PartialShape unknown;
  CHECK(to_string(project(shape, {2, 0})) == "[?,batch]");
  CHECK(to_string(remove_axes(shape, {0}, true)) == "[1,1,?]");
  CHECK(to_string(insert_axes(shape, {0})) == "[1,batch,1,?]");
  CHECK(to_string(broadcast(shape, PartialShape(Extents{Extent("batch"), Extent("n"), 5}))) ==
        "[batch,n,5]");
  CHECK(to_string(broadcast(shape, PartialShape(Extents{Extent("other"), 1, 1}))) == "[?,1,?]");
  CHECK(to_string(project(unknown, {0, 1})) == "[?,?]");
  CHECK(!remove_axes(unknown, {0}, false));
  CHECK(!insert_axes(unknown, {0}));
  CHECK(!broadcast(shape, unknown));
}

TEST_CASE("Open sizes are reported, and bound") {
  using namespace importer;
  const Source source = test::model(
      "(float[batch,n] x, float[batch,n] y, float[?,?] z) => (s, t) { s = Add(x, y) t = Relu(z) }");
  const std::string open = refusal(source);
  CHECK_HAS(open, "2: ");
  CHECK_HAS(open, "add --dim n=N");
  CHECK_HAS(open, "add --shape z=1xN");

  Options options;
  options.shapes = {{"x", {2, 3}}, {"z", {1, 5}}};
  CHECK(convert(source, options).program.inputs[1].type.to_string() ==
        "tensor<float>(d0[2],d1[3])");
  options.shapes["y"] = {2, 4};
  CHECK_HAS(refusal(source, options), "the size 'n' is 3 by the input 'x', but 4 by the input 'y'");
  options.shapes = {{"w", {1}}};
  CHECK_HAS(refusal(source, options), "the inputs are 'x', 'y', 'z'");
  options = {};
  options.dims = {{"n", 2}};
  options.outputs = {"s"};
  CHECK(convert(source, options).program.inputs.size() == 2);
}

TEST_CASE("Axes beyond the tenth keep their places, although d10 sorts before d2") {
  using namespace importer;
  const Shape shape = {1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 3, 2};
  CHECK(against_runtime(
            test::model(
                "(float[1,1,2,1,1,1,1,1,1,1,3,2] x) => (y, z) { y = Flatten(x) z = Relu(x) }"),
            {{{"x", some_floats(shape)}}}) == "");
}

}  // namespace onnx2expr::test
