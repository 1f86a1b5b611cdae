#include <numeric>

#include <fmt/ranges.h>

#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

Source encoder(const char* type, const char* attribute, const importer::Strings& keys) {
  std::vector<std::size_t> values(keys.size());
  std::iota(values.begin(), values.end(), 1);
  return model(
      fmt::format("({}[1] x) => (y) {{ y = ai.onnx.ml.LabelEncoder <keys_{} = [{}], "
                  "values_int64s = [{}], default_int64 = -7> (x) }}",
                  type, attribute, fmt::join(keys, ", "), fmt::join(values, ", ")));
}

}  // namespace

TEST_CASE("Many texts are looked up by a hash, also those that a query sends as numbers") {
  importer::Strings keys = {R"("")", R"("10001")", R"("1e3")", R"("Malmö")"};
  std::vector<Arrays> rows;
  for (int i = 0; i < 3000; ++i) keys.push_back(fmt::format(R"("sku{}")", i));
  for (const char* text : {"", "10001", "1e3", "Malmö", "10002", "sku"})
    rows.push_back({{"x", Array({1}, {text})}});
  for (int i = 0; i < 3300; i += 11) rows.push_back({{"x", Array({1}, {fmt::format("sku{}", i)})}});
  const Source source = encoder("string", "strings", keys);
  CHECK(against_runtime(source, rows, no_tolerance) == "");
  CHECK_HAS(expressions(source), "ldexp");
}

TEST_CASE("Integers of any pattern are looked up by a hash") {
  for (const std::int64_t step : {1LL, 2LL, 1000LL, 1LL << 20, 1LL << 40}) {
    for (const std::int64_t first : {-100 * step, (1L << 52) - 5}) {
      importer::Strings keys;
      std::vector<Arrays> rows;
      for (std::int64_t i = 0; i < 2000; ++i) keys.push_back(std::to_string(first + (i * step)));
      for (std::int64_t i = -2; i < 2020; i += 17) {
        for (const std::int64_t off : {0, 1})
          rows.push_back({{"x", integers({static_cast<double>(first + (i * step) + off)})}});
      }
      CAPTURE(step, first);
      const Source source = encoder("int64", "int64s", keys);
      CHECK(against_runtime(source, rows, no_tolerance) == "");
      CHECK_HAS(expressions(source), "ldexp");
    }
  }
}

TEST_CASE("Floats that are no key, or not finite, get the default from a hash") {
  importer::Strings keys;
  for (int i = -20; i < 20; ++i) keys.push_back(fmt::format("{:.2f}", i * 0.15));
  std::vector<Arrays> rows;
  for (const double x : {0.15, -0.0, 0.0, -2.85, 0.16, 1e-40, 3e38, nan, HUGE_VAL, -HUGE_VAL})
    rows.push_back({{"x", floats({1}, {x})}});
  CHECK(against_runtime(encoder("float", "floats", keys), rows, no_tolerance) == "");
}

TEST_CASE("TensorFlow's counts of categories and means of segments convert") {
  const auto exported = [](const char* name) { return Source(testdata / "tensorflow" / name); };
  const auto ids = [](const importer::Shape& shape, const std::vector<double>& cells) {
    return array(shape.size() == 1 ? DType::int32 : DType::int64, shape, cells);
  };
  std::vector<Arrays> rows;
  for (const std::vector<double>& x :
       {std::vector<double>{0, 0, 3}, {4, 1, 2}, {2, 2, 2}, {9, -1, 1}})
    rows.push_back({{"x", ids({1, 3}, x)}});
  for (const char* name : {"category_multi_hot.onnx", "category_count.onnx"})
    CHECK(against_runtime(exported(name), rows, float_tolerance) == "");

  rows.clear();
  for (const std::vector<double>& s :
       {std::vector<double>{0, 0, 1, 1, 2}, {0, 0, 0, 0, 0}, {0, 1, 1, 1, 1}})
    rows.push_back({{"x", ids({5}, {1, 7, 3, 3, 9})}, {"s", ids({5}, s)}});
  for (const char* name : {"sparse_segment_mean.onnx", "unsorted_segment_mean.onnx"})
    CHECK(against_runtime(exported(name), rows, float_tolerance) == "");
  CHECK_HAS(refusal(exported("segment_mean.onnx")), "--max-length");
  Options options;
  options.max_length = 4;
  CHECK(against_runtime(exported("segment_mean.onnx"), rows, float_tolerance, options) == "");
}

}  // namespace onnx2expr::test
