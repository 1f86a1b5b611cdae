#include "importer/report/reports.h"
#include "tests/support/fields.h"

namespace onnx2expr::test {
namespace {

const std::vector<std::string> collection_fields = {"ids type array<long>",
                                                    "levels type array<float>",
                                                    "words type array<string>",
                                                    "tags type weightedset<int>",
                                                    "names type weightedset<string>",
                                                    "sparse type tensor<bfloat16>(t{})",
                                                    "rows type tensor<float>(t{},x[2])",
                                                    "others type tensor<float>(u{},x[2])",
                                                    "packed type tensor<int8>(t{},x[1])"};

Options bound_to(std::map<std::string, std::string> bindings, bool cut_rows = false) {
  Options options;
  options.bindings = std::move(bindings);
  options.cut_rows = cut_rows;
  return options;
}

Array multi_hot(std::int64_t width, const std::map<std::int64_t, double>& entries) {
  Array cells(DType::float32, {1, width});
  for (const auto& [position, value] : entries) cells.set(position, value);
  return cells;
}

Source layer_over(std::int64_t width) {
  return model(fmt::format(
      "(float[1,{}] x) => (y) <{}, {}> {{ h = MatMul(x, w) a = Tanh(h) y = MatMul(a, v) }}", width,
      weights("w", {width, 3}), weights("v", {3, 1})));
}

Source over_rows(const std::string& nodes, const std::string& inputs = "",
                 const std::string& constants = "") {
  return model(fmt::format(
      "(float[1,n,2] x{}) => (y) <int64[1] one = {{1}}, int64[1] two = {{2}}, {}{}> {{ {} }}",
      inputs, weights("w", {2, 4}), constants, nodes));
}

std::string refusal_of_rows(const Source& source) {
  Options options = bound_to({{"x", "attribute(rows)"}});
  options.types["attribute(rows)"] = "tensor<float>(t{},x[2])";
  return refusal(source, options);
}

}  // namespace

TEST_CASE("An array is padded, and gives the mask and the length") {
  const Source pooled = model(
      fmt::format("(int64[1,3] ids, float[1,3] mask, float[1] length) => (y) <{}> {{ e = Gather(t, "
                  "ids) s = MatMul(mask, e) all = ReduceSum(s) y = Add(all, length) }}",
                  weights("t", {9, 8})));
  const std::map<std::string, std::string> bindings = {{"ids", "attribute(ids)"},
                                                       {"mask", "present(attribute(ids))"},
                                                       {"length", "attribute(ids).count"}};
  const Fielded app(pooled, collection_fields, bound_to(bindings));
  const auto expected = [&](const std::vector<double>& ids, const std::vector<double>& mask,
                            double length) {
    return app.runtime({{"ids", integers({1, 3}, ids)},
                        {"mask", floats({1, 3}, mask)},
                        {"length", floats({length})}});
  };
  CHECK_SCORE(app.score(R"({"ids": [8, 8]})"), expected({8, 8, 0}, {1, 1, 0}, 2));
  CHECK_SCORE(app.score(R"({"ids": null})"), expected({0, 0, 0}, {0, 0, 0}, 0));
  CHECK_SCORE(app.score(R"({"ids": [1, 2, 3, 4]})"), nan);
  CHECK_SCORE(app.score(R"({"ids": [9]})"), nan);
  CHECK_SCORE(Fielded(pooled, collection_fields, bound_to(bindings, true))
                  .score(R"({"ids": [1, 2, 3, 4]})"),
              expected({1, 2, 3}, {1, 1, 1}, 3));
  CHECK(app.verify() == "");
  CHECK(app.verify("{\"ids\": [4]}\n{\"attribute(ids)\": []}\n{\"ids\": [4, 0, 0], \"mask\": [1, "
                   "1, 0], \"length\": 2}") == "");
  CHECK_HAS(app.verify(R"({"ids": [1, 2, 3, 4]})"),
            "attribute(ids).count is 4, but the model has room for 3");
}

TEST_CASE(
    "A default is the padding of an array, and an array of strings is padded with empty ones") {
  Options options = bound_to({{"x", "attribute(levels)"}});
  options.defaults["attribute(levels)"] = "-1";
  const Fielded levels(layer_over(3), collection_fields, options);
  CHECK_SCORE(levels.score(R"({"levels": [0.5, 0]})"),
              levels.runtime({{"x", floats({1, 3}, {0.5, 0, -1})}}));
  CHECK(levels.verify() == "");
  const Fielded words(
      model(
          R"((string[1,3] x) => (y) { v = ai.onnx.ml.LabelEncoder <keys_strings = ["a", ""], values_floats = [7.0, 100.0]> (x) y = ReduceSum(v) })"),
      collection_fields, bound_to({{"x", "attribute(words)"}}));
  CHECK_SCORE(words.score(R"({"words": ["a", "b"]})"),
              words.runtime({{"x", Array({1, 3}, {"a", "b", ""})}}));
  CHECK(words.verify() == "");
}

TEST_CASE("A set, an array of labels and a mapped tensor are multi-hot inputs") {
  for (const auto& [source, document, second] :
       {std::tuple("attribute(tags)", R"({"tags": {"3": 1, "99": -2}})", -2),
        {"attribute(sparse)", R"({"sparse": {"3": 1, "99": 4}})", 4},
        {"present(attribute(tags))", R"({"tags": {"3": 5, "99": 6}})", 1},
        {"tensorFromLabels(attribute(ids), k)", R"({"ids": [99, 3, 3]})", 1}}) {
    const Fielded app(layer_over(100), collection_fields, bound_to({{"x", source}}), "",
                      second == 4 ? ConstantFormat::binary : ConstantFormat::json);
    CHECK_SCORE(app.score(document), app.runtime({{"x", multi_hot(100, {{3, 1}, {99, second}})}}));
    CHECK_SCORE(app.score("{}"), app.runtime({{"x", multi_hot(100, {})}}));
    CHECK(app.verify() == "");
    CHECK(app.verify(document) == "");
  }
  const std::string unknown = R"({"tags": {"3": 1, "100": 1}})";
  CHECK_SCORE(Fielded(layer_over(100), collection_fields, bound_to({{"x", "attribute(tags)"}}))
                  .score(unknown),
              nan);
  const Fielded cut(layer_over(100), collection_fields, bound_to({{"x", "attribute(tags)"}}, true));
  CHECK_SCORE(cut.score(unknown), cut.runtime({{"x", multi_hot(100, {{3, 1}})}}));
}

TEST_CASE("The profile of a multi-hot input does not grow with its width") {
  const auto size_for = [](std::int64_t width) {
    return Fielded(layer_over(width), collection_fields, bound_to({{"x", "attribute(tags)"}}))
        .profile()
        .size();
  };
  CHECK(size_for(100) == size_for(5000));
}

TEST_CASE("A multi-hot input stays sparse through scaling, norms, concatenation and trees") {
  for (const auto& [nodes, stays_sparse] : std::initializer_list<std::pair<const char*, bool>>{
           {"a = Abs(x) b = Sqrt(a) c = Mul(b, s) y = ReduceMean(c)", true},
           {"a = Sub(x, s) b = Mul(a, s) c = MatMul(b, w) d = Tanh(c) y = ReduceSum(d)", true},
           {"n = ai.onnx.ml.Normalizer <norm = \"L2\"> (x) c = MatMul(n, w) y = ReduceSum(c)",
            true},
           {"n = ReduceL1(x) a = Div(x, n) c = MatMul(a, w) y = ReduceSum(c)", true},
           {"a = Concat <axis = 1> (q, x, q) b = Sigmoid(a) c = MatMul(b, v) y = ReduceSum(c)",
            true},
           {"a = Mul(x, other) y = ReduceSum(a)", true},
           {"y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1, nodes_treeids = [0, 0, 0], "
            "nodes_nodeids = [0, 1, 2], nodes_featureids = [3, 0, 0], "
            "nodes_values = [0.5, 0.0, 0.0], nodes_modes = [\"BRANCH_LEQ\", \"LEAF\", \"LEAF\"], "
            "nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], "
            "target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0], target_weights "
            "= [1.0, 2.0]> (x)",
            true},
           {"a = Softmax(x) c = MatMul(a, w) y = ReduceSum(c)", false}}) {
    CAPTURE(nodes);
    const Source source = model(
        fmt::format("(float[1,70] x, float[1,70] other, float[1,1] q) => (y) <{}, {}, {}> {{ {} }}",
                    weights("s", {70}), weights("w", {70, 3}), weights("v", {72, 3}), nodes));
    const Fielded app(source, collection_fields,
                      bound_to({{"x", "attribute(tags)"}, {"other", "attribute(sparse)"}}, true));
    CHECK(has(app.remarks(), "needs all 70 cells") != stays_sparse);
    const auto expected = [&](const std::map<std::int64_t, double>& tags) {
      return app.runtime({{"x", multi_hot(70, tags)},
                          {"other", multi_hot(70, {{3, 2}})},
                          {"q", floats({1, 1}, {2})}});
    };
    CHECK_SCORE(
        app.score(
            R"j({"tags": {"3": 4, "8": -1, "70": 9}, "sparse": {"3": 2, "70": 1}, "query(q)": [2]})j"),
        expected({{3, 4}, {8, -1}}));
    CHECK_SCORE(app.score(R"j({"sparse": {"3": 2}, "query(q)": [2]})j"), expected({}));
    CHECK(app.verify() == "");
  }
}

TEST_CASE("The labels of a multi-hot input are those of a DictVectorizer, or of a file") {
  const auto vectorizer = [](const char* then) {
    return model(fmt::format(R"((map(string, float) x) => (y) <float[3,1] w = {{1, 10, 100}}> {{
      row = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "Malmö {{", "c"]> (x) {} y = MatMul(r, w) }})",
                             then));
  };
  for (const char* then : {"r = Identity(row)", "s = Softmax(row) r = Mul(s, row)"}) {
    const Fielded app(vectorizer(then), collection_fields, bound_to({{"x", "attribute(names)"}}));
    CHECK_SCORE(app.score(R"({"names": {"Malmö {": 200, "unknown": 1}})"), 2000);
    CHECK_SCORE(app.score("{}"), 0);
    CHECK(app.verify() == "");
  }
  CHECK_SCORE(
      Fielded(vectorizer("r = Identity(row)"), {}, bound_to({{"x", "[1, attribute(price), 0]"}}))
          .score(R"({"price": 2})"),
      21);

  const TemporaryFolder folder;
  Options options = bound_to({{"x", "attribute(words)"}});
  CHECK_HAS(Fielded(layer_over(3), collection_fields, options).remarks(), "--vocabulary x=FILE");
  options.vocabularies["x"] =
      folder.write("labels.txt", "\xef\xbb\xbfred\r\n\r\nlight blue \r\ngreen\r\n").string();
  const Fielded app(layer_over(3), collection_fields, options);
  CHECK_SCORE(app.score(R"({"words": ["light blue"]})"),
              app.runtime({{"x", floats({1, 3}, {0, 1, 0})}}));
  CHECK_SCORE(app.score(R"({"words": ["Red"]})"), nan);
  CHECK_THROWS_AS(Fielded(layer_over(4), collection_fields, options), Error);
}

TEST_CASE("The keys of a set are the ids of a bag of embeddings, and its weights the weights") {
  const Source bag =
      model(fmt::format("(int64[1,n] ids, float[1,n] weights) => (y) <{}, int64 zero = {{0}}> {{ e "
                        "= Gather(t, ids) real = Greater(ids, zero) f = Cast <to = 1> (real) "
                        "k = Mul(weights, f) s = MatMul(k, e) a = Tanh(s) y = ReduceSum(a) }}",
                        weights("t", {9, 4})));
  for (const auto& [field, name] :
       {std::pair("attribute(tags)", "tags"), {"attribute(sparse)", "sparse"}}) {
    const Fielded app(bag, collection_fields, bound_to({{"ids", field}, {"weights", field}}));
    CHECK_SCORE(app.score(fmt::format(R"({{"{}": {{"0": 3, "8": -1, "2": 2}}}})", name)),
                app.runtime({{"ids", integers({1, 3}, {0, 8, 2})},
                             {"weights", floats({1, 3}, {3, -1, 2})}}));
    CHECK_SCORE(app.score("{}"),
                app.runtime({{"ids", integers({1, 0}, {})}, {"weights", floats({1, 0}, {})}}));
    CHECK_SCORE(app.score(fmt::format(R"({{"{}": {{"9": 1}}}})", name)), nan);
    CHECK(app.verify() == "");
  }
  const Source mean =
      model(fmt::format("(int64[n] ids) => (y) <{}> {{ e = Gather(t, ids) y = ReduceMean(e) }}",
                        weights("t", {9, 4})));
  const Fielded cut(mean, collection_fields, bound_to({{"ids", "labels(attribute(ids))"}}, true));
  CHECK_SCORE(cut.score(R"({"ids": [1, 7, 9]})"), cut.runtime({{"ids", integers({1, 7})}}));
  CHECK_THROWS_AS(Fielded(mean, collection_fields, bound_to({{"ids", "attribute(sparse)"}})),
                  Error);
}

TEST_CASE("A model that only maps and reduces along an axis takes any number of rows") {
  for (const char* nodes :
       {"h = MatMul(x, w) m = ReduceMax(h, one) y = ReduceSum(m)",
        "h = MatMul(x, w) m = ReduceMin(h, one) p = ReduceProd(h, one) s = Tanh(m) both = Add(s, "
        "p) y = ReduceMean(both)",
        "k = Concat <axis = 2> (x, x) a = Softmax <axis = 1> (k) h = MatMul(x, w) p = Mul(a, h) y "
        "= ReduceSum(p)",
        "h = MatMul(x, w) s = Constant <value_ints = [0, 0, 2, 2]> () r = Reshape(h, s) t = "
        "Transpose <perm = [0, 2, 1, 3]> (r) u = Transpose <perm = [0, 2, 3, 1]> (r) "
        "l = MatMul(t, u) a = Softmax(l) o = MatMul(a, t) y = ReduceSum(o)",
        "c = Slice(x, one, two, two) s = Shape(x) n = Gather(s, one) f = Cast <to = 1> (n) t = "
        "ReduceSum(c) y = Add(t, f)"}) {
    CAPTURE(nodes);
    const Fielded app(over_rows(nodes), collection_fields, bound_to({{"x", "attribute(rows)"}}));
    CHECK_SCORE(app.score(R"({"rows": {"a": [1, -2], "70": [0.5, 3], "c": [0, 1]}})"),
                app.runtime({{"x", floats({1, 3, 2}, {1, -2, 0.5, 3, 0, 1})}}));
    if (has(nodes, "Reshape")) continue;  // ONNX Runtime takes no empty batch of products.
    CHECK_SCORE(app.score("{}"), app.runtime({{"x", floats({1, 0, 2}, {})}}));
    CHECK(app.verify() == "");
  }
}

TEST_CASE("MaxSim takes packed tokens, with any number of them on either side") {
  const Source max_sim = model(
      "(float[1,n,8] q, float[1,n,8] d) => (y) { t = Transpose <perm = [0, 2, 1]> (d) s = "
      "MatMul(q, t) m = ReduceMax <axes = [2]> (s) y = ReduceSum(m) }",
      17);
  Options options = bound_to({{"d", "unpack_bits(attribute(packed))"}, {"q", "query(q)"}});
  options.types["query(q)"] = "tensor<float>(qt{},x[8])";
  const Fielded app(max_sim, collection_fields, options);
  const std::string query =
      R"j("query(q)": {"0": [1, 2, 3, 4, 5, 6, 7, 8], "1": [1, 0, 0, 0, 0, 0, 0, -1]})j";
  CHECK_SCORE(app.score("{" + query + R"(, "packed": {"0": [-128], "1": [3], "2": [0]}})"), 16);
  CHECK_SCORE(app.score("{" + query + "}"), -inf);
  CHECK_SCORE(app.score("{}"), 0);
  CHECK(app.verify() == "");
  const Inspection inspection = inspect(max_sim, [&] {
    options.types["attribute(packed)"] = "tensor<int8>(t{},x[1])";
    return options;
  }());
  CHECK(inspection.inputs[1].open_sizes.empty());
  CHECK_HAS(inspection.advice.at(0), "any number of rows");
}

TEST_CASE("A mask of present rows falls away, and fields that share their rows must agree") {
  const Fielded masked(
      over_rows("u = Unsqueeze(mask, two) p = Mul(x, u) s = ReduceSum(p) c = ReduceSum(mask) least "
                "= Constant <value_float = 1.0> () n = Max(c, least) y = Div(s, n)",
                ", float[1,n] mask"),
      collection_fields,
      bound_to({{"x", "attribute(rows)"}, {"mask", "present(attribute(rows))"}}));
  CHECK_SCORE(masked.score(R"({"rows": {"a": [1, 2], "b": [3, 4]}})"), 5);
  CHECK_SCORE(masked.score("{}"), 0);
  CHECK(masked.verify(R"({"x": [[1, 2], [3, 4]], "mask": [1, 1]})") == "");
  const Fielded paired(over_rows("p = Mul(x, z) y = ReduceSum(p)", ", float[1,n,2] z"),
                       collection_fields,
                       bound_to({{"x", "attribute(rows)"}, {"z", "attribute(others)"}}));
  CHECK_SCORE(paired.score(R"({"rows": {"a": [1, 2]}, "others": {"a": [3, 4]}})"), 11);
  CHECK_SCORE(paired.score(R"({"rows": {"a": [1, 2]}, "others": {"a": [3, 4], "b": [1, 1]}})"),
              nan);
  CHECK(paired.verify() == "");
}

TEST_CASE("An output may have a cell for each row, which the score may reduce") {
  Options options = bound_to({{"x", "attribute(rows)"}});
  options.score = "sum(y) + query(b)";
  const Fielded app(over_rows("y = MatMul(x, w)"), collection_fields, options);
  CHECK(app.program().outputs[0].type.to_string() == "tensor<float>(d0[1],d1{},d2[4])");
  CHECK_SCORE(app.score(R"j({"query(b)": 2})j"), 2);
  CHECK(app.verify() == "");
}

TEST_CASE("A model that depends on the positions of its rows is refused by the node") {
  CHECK_HAS(refusal_of_rows(over_rows("first = Gather <axis = 1> (x, one) y = ReduceSum(first)")),
            "depends on the order or the positions");
  CHECK_HAS(refusal_of_rows(over_rows("k = Squeeze(one) c = CumSum(x, k) y = ReduceMax(c)")),
            "'c' (CumSum");
  CHECK_HAS(refusal_of_rows(over_rows("c = ArgMax <axis = 1> (x) y = ReduceMax(c)")),
            "'c' (ArgMax");
  CHECK_HAS(refusal_of_rows(over_rows("c = Slice(x, zero, many, one) y = ReduceSum(c)", "",
                                      ", int64[1] zero = {0}, int64[1] many = {9000}")),
            "'c' (Slice");
}

}  // namespace onnx2expr::test
