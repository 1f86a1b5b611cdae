#include "expr/cost/estimate.h"
#include "tests/support/fields.h"

namespace onnx2expr::test {
namespace {

const std::vector<std::string> id_fields = {"sku type string", "number type long",
                                            "skus type array<string>", "numbers type array<int>"};

/// The sum of the looked-up rows, of which row i holds 10 to the power of i.
Source row_sum(int ids, const std::string& type = "int64") {
  return model(fmt::format(
      "({}[{}] item) => (y) <float[4] t = {{1, 10, 100, 1000}}> {{ i = Cast <to = 7> (item) "
      "rows = Gather(t, i) y = ReduceSum(rows) }}",
      type, ids));
}

class IdOptions {
 public:
  Options operator()(const std::string& source, const std::string& labels,
                     std::optional<std::int64_t> unknown = {}) const {
    Options options;
    options.bindings["item"] = source;
    folder_.write("ids.txt", labels);
    if (!labels.empty()) options.vocabularies["item"] = folder_.path() / "ids.txt";
    if (unknown) options.unknown_ids["item"] = *unknown;
    return options;
  }

 private:
  TemporaryFolder folder_;
};

}  // namespace

TEST_CASE("Line N of a vocabulary stands for id N, as text or as a number", "[java]") {
  const IdOptions options;
  const std::string numbers = "0\r\n<unk>\r\n7\r\n-12\r\n\r\n";
  for (const char* type : {"int64", "int32", "float"}) {
    const Fielded texts(row_sum(1, type), id_fields, options("attribute(sku)", numbers, 1));
    CHECK_SCORE(texts.score(R"({"sku": "-12"})"), 1000);
    CHECK_SCORE(texts.score(R"({"sku": "07"})"), 10);
    CHECK_SCORE(texts.score("{}"), 10);
    CHECK(texts.verify() == "");
  }
  const Fielded whole(row_sum(1), id_fields, options("attribute(number)", numbers, 1));
  CHECK_SCORE(whole.score(R"({"number": 0})"), 1);
  CHECK_SCORE(whole.score(R"({"number": 7})"), 100);
  CHECK_SCORE(whole.score(R"({"number": 2})"), 10);
  CHECK_SCORE(whole.score("{}"), 10);
  CHECK(whole.verify() == "");
  const Fielded strict(row_sum(1), id_fields, options("attribute(sku)", "a\nb\nc\nå\n"));
  CHECK_SCORE(strict.score(R"({"sku": "å"})"), 1000);
  CHECK_SCORE(strict.score(R"({"sku": "d"})"), nan);
  CHECK_SCORE(strict.score("{}"), nan);
}

TEST_CASE("The unknown id pads an array, and stands for an id outside the table", "[java]") {
  const IdOptions options;
  const Fielded texts(row_sum(3), id_fields, options("attribute(skus)", "a\n<pad>\nc\nd\n", 1));
  CHECK_SCORE(texts.score(R"({"skus": ["d", "x"]})"), 1020);
  const Fielded ids(row_sum(3), id_fields, options("attribute(numbers)", "", 2));
  CHECK_SCORE(ids.score(R"({"numbers": [0, 4]})"), 201);
  CHECK_SCORE(ids.score(R"({"numbers": [-1, 1, 1]})"), 1020);
  CHECK(ids.verify() == "");
}

TEST_CASE("A query that sends no id gets the unknown one", "[java]") {
  const App app(schema_with(""));
  app.write_beside("ids.onnxtxt", *row_sum(1).bytes);
  app.write_beside("ids.txt", "0\n<unk>\n7\n12\n");
  for (const char* options :
       {"", "--vocabulary item=ids.txt", "--vocabulary item=ids.txt --type 'query(item)=string'"}) {
    CAPTURE(options);
    app.add("ids", std::string("--unknown item=1 ") + options);
    CHECK(app.score() == 10);
  }
}

TEST_CASE("A vocabulary of ids that does not fit is refused with its line") {
  const IdOptions options;
  const Source source = row_sum(1);
  CHECK_HAS(refusal(source, options("query(q)", "a\nb\nc\nd\ne\nf\n")), "line 5: it lists 6");
  CHECK_HAS(refusal(source, options("query(q)", "a\nb\n")), "line 2: it lists 2");
  CHECK_HAS(refusal(source, options("query(q)", "a\nb\n\nc\nb\n")), "line 5: 'b' is on line 2");
  CHECK_HAS(refusal(source, options("query(q)", "", 4)), "only the ids 0 to 3");
  Options number = options("query(q)", "1\n2\nthree\n4\n");
  number.types["query(q)"] = "double";
  CHECK_HAS(refusal(source, number), "line 3: the source of 'item' is a number");
  CHECK_HAS(refusal(model("(float[1] item) => (y) { y = Relu(item) }"), options("query(q)", "", 0)),
            "does not choose rows");
}

TEST_CASE("A long array of bytes gets a warning and an estimate that show its cost") {
  Options options;
  options.bindings["x"] = "attribute(bytes)";
  const Fielded app(model("(float[512] x) => (y) { y = ReduceSum(x) }"), {"bytes type array<byte>"},
                    options);
  CHECK_HAS(app.remarks(), "tensor<int8>(x[512])");
  CHECK(expr::estimate(app.program()).nanoseconds_per_document > 80'000);
}

}  // namespace onnx2expr::test
