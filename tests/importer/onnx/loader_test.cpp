#include <onnx/onnx_pb.h>

#include "expr/base/files.h"
#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"
#include "tests/support/corpus.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

onnx::ModelProto proto_of(std::string_view graph, int opset = 18) {
  onnx::ModelProto proto;
  REQUIRE(proto.ParseFromString(importer::serialize_with_outputs(model_text(graph, opset), {})));
  return proto;
}

Source source_of(const onnx::ModelProto& proto) {
  return Source::from_bytes(proto.SerializeAsString(), "m");
}

/// A model that adds `w`, which is 8 bytes at `offset` of the file `location`.
std::string with_external_data(const std::string& location, const std::string& offset = "0") {
  onnx::ModelProto proto = proto_of("(float[2] x) => (y) <float[2] w = {0, 0}> { y = Add(x, w) }");
  onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(0);
  tensor.clear_float_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", location), {"offset", offset}}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto.SerializeAsString();
}

}  // namespace

TEST_CASE("Any name works, also where two become the same") {
  const std::vector<std::string> names = {"0",           "relu",        "/net/net.0/Gemm_output_0",
                                          "bm25(title)", "bm25_title",  "bm25 title",
                                          "query",       "input",       "if",
                                          "tensor",      "true",        "f",
                                          "max",         "unpack_bits", "in",
                                          "d0",          "}\n#",        "größe"};
  onnx::ModelProto proto = proto_of("(float[2] x) => (y) { y = Neg(x) }");
  onnx::GraphProto& graph = *proto.mutable_graph();
  const onnx::GraphProto pattern = graph;
  graph.Clear();
  Row row;
  for (const std::string& name : names) {
    (*graph.add_input() = pattern.input(0)).set_name(name);
    graph.add_output()->set_name(name + "'");
    onnx::NodeProto& node = *graph.add_node() = pattern.node(0);
    node.set_input(0, name);
    node.set_output(0, name + "'");
    const auto number = static_cast<double>(row.inputs.size());
    row.inputs.emplace(name, floats({number, 1}));
    row.expected.emplace(name + "'", floats({-number, -1}));
  }
  const expr::Program program = convert(source_of(proto)).program;
  CHECK(faults(program, {row}, no_tolerance) == "");
  CHECK(program.inputs[4].source == "query(bm25_title)");
  CHECK(program.inputs[6].source == "query(query)");
  Options stateless;
  stateless.stateless = true;
  CHECK(faults_in_evaluator(convert(source_of(proto), stateless).program, {row}, no_tolerance) ==
        "");
}

TEST_CASE("Opset imports may be missing, repeated or newer than the library") {
  onnx::ModelProto proto = proto_of("(float[1,1,2] x) => (y) { y = Softmax <axis = 1> (x) }", 11);
  const Arrays inputs = {{"x", floats({1, 1, 2}, {3, 3})}};
  const Arrays by_axis = {{"y", floats({1, 1, 2}, {1, 1})}};
  onnx::OperatorSetIdProto& again = *proto.add_opset_import();
  again.set_domain("ai.onnx");
  again.set_version(13);
  CHECK(against(source_of(proto), inputs, by_axis) == "");

  again.set_version(99);
  CHECK(against(source_of(proto), inputs, by_axis) == "");
  CHECK_HAS(convert(source_of(proto)).remarks[0].message, "opset 99 of ai.onnx is newer");

  proto.clear_opset_import();
  CHECK_HAS(convert(source_of(proto)).remarks[0].message, "imports no opset");
  proto.set_ir_version(2);
  CHECK(against(source_of(proto), inputs, {{"y", floats({1, 1, 2}, {0.5, 0.5})}}) == "");
}

TEST_CASE("A broken graph names the node") {
  CHECK_HAS(refusal(model("(float x) => (y) { [first] a = Add(x, y) y = Relu(a) }")),
            "4: m: 'first' (Add, opset 18): the graph has a cycle");
  CHECK_HAS(refusal(model("(float x) => (y) { y = Add(x, z) }")),
            "4: m: 'y' (Add, opset 18): its input 'z' is not defined");
  CHECK_HAS(refusal(model("(float[2] x, float[3] z) => (y) { y = Add(x, z) }")),
            "4: m: 'y' (Add, opset 18): the shapes [2] and [3] do not broadcast");
  CHECK_HAS(refusal(model("(float x, int64 z) => (y) { y = Add(x, z) }")), "must be of one type");
  CHECK_HAS(refusal(model("(float x) => (y) { y = Relu <alpha = 1.0> (x) }")),
            "has no attribute 'alpha'");
  CHECK_HAS(refusal(model("(float[2] x) => (y) { y = ReduceSum <keepdims = 2> (x) }")),
            "'keepdims' is 2, but must be 0 or 1");
  CHECK_HAS(refusal(model("(float[2] x) => (y) { y = Softmax <axis: int = @outer> (x) }")),
            "it is in no function");
  CHECK_HAS(
      refusal(model("(float[1,1,1] x) => (y) { y = ConvTranspose <output_shape = [9]> (x, x) }")),
      "is too large for its input");
  CHECK_HAS(
      refusal(model(
          R"((float[2] x) => (y) <int64[4] p = {1, 1, 1, 1}, int64[2] a = {0, -1}> { y = Pad(x, p, "", a) })")),
      "axis 0 is named twice");
  CHECK_HAS(
      refusal(model(
          "(float[2,2] x, int64[2] n) => (y) { y = ReverseSequence <batch_axis = 0> (x, n) }")),
      "must be 0 and 1");
  CHECK_HAS(
      refusal(model("(float[1,1,1] x) => (y) { y = ConvTranspose <output_padding = [1]> (x, x) }")),
      "less than its stride");
  CHECK_HAS(refusal(model("(float x) => (y) { y = Relu(x) y = Neg(x) }")), "'y' is defined twice");
  CHECK_HAS(refusal(model("(float[3] x) => (y) <float[3] w = {1, 2}> { y = Add(x, w) }")),
            "the tensor 'w': its shape [3] needs 3 values, but it holds 2");
}

TEST_CASE("Every node in the way is named in one run, and dead nodes are not") {
  const std::string message =
      refusal(model(R"((float[4] x, string s) => (y, t) <float[9] broken = {1}> {
    [one] a = RandomUniformLike(x) b = Relu(a) [two] c = local.Mystery(b) y = Neg(c) [three] t, n = StringSplit(s) [dead] d = Det(broken) })",
                    20));
  CHECK_HAS(message, "3: m: 3 nodes cannot be converted\n  'one' (RandomUniformLike, opset 20)");
  CHECK_HAS(message, "'two' (Mystery");
  CHECK_HAS(message, "'three' (StringSplit, opset 20): ranking expressions cannot process text");
  CHECK(!has(message, "dead"));
}

TEST_CASE("What is not a model is named for what it is") {
  using namespace std::string_literals;
  const std::string real = read_file(CorpusModel("mlp_relu_ts13").file);
  for (const auto& [bytes, expected] : std::map<std::string, std::string>{
           {"", "empty"},
           {real.substr(0, real.size() / 2), "truncated"},
           {"hello", "not an ONNX model"},
           {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
           {"PK\x03\x04..archive/data.pkl", "PyTorch checkpoint"},
           {"PK\x03\x04", "zip"},
           {"\x80\x04\x95", "pickle"},
           {"\x1f\x8b\x08", "gzip"},
           {"\x14\0\0\0ORTM"s, ".ort"},
           {R"({"learner": {}})", "XGBoost"},
           {R"({"name": "tree", "num_tree_per_iteration": 1})", "not a model of LightGBM"},
           {"CBM1\x10\x02", "format='json'"},
           {"binf\0\0\0?"s, "xgboost.Booster(model_file="},
           {"<ir_version: 8> g (", "ONNX text"}}) {
    const TemporaryFolder folder;
    const std::string message = refusal(folder.write("m.onnx", bytes));
    CHECK_HAS(message, expected);
    CHECK(message.starts_with("4: " + (folder.path() / "m.onnx").string()));
  }
  CHECK_HAS(refusal(testdata), "this is a folder");
  CHECK_HAS(refusal(testdata / "absent.onnx"), "No such file");
}

TEST_CASE("External data must lie under the model's folder") {
  const TemporaryFolder folder;
  const fs::path outside = folder.write("secret", "12345678");
  folder.write("model/w.data", "12345678");
  fs::create_symlink(outside, folder.path() / "model" / "link");
  const auto outcome = [&](const std::string& location, const std::string& offset = "0") {
    return refusal(folder.write("model/m.onnx", with_external_data(location, offset)));
  };
  CHECK(outcome("w.data") == "converted");
  for (const std::string& location :
       {outside.string(), std::string("../secret"), std::string("link")}) {
    CHECK_HAS(outcome(location), "is outside the model's folder");
  }
  CHECK_HAS(outcome("w.data", "1"), "lie past the end");
  CHECK_HAS(outcome("gone.data"), "its data file 'gone.data' is missing");
}

TEST_CASE("External data counts against the file size, however often it is named") {
  const TemporaryFolder folder;
  folder.write("w.data", std::string(4000, '\0'));
  onnx::ModelProto proto;
  REQUIRE(proto.ParseFromString(with_external_data("w.data")));
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.mutable_initializer(0)->set_dims(0, 1000);
  (*graph.add_initializer() = graph.initializer(0)).set_name("x");
  const fs::path file = folder.write("m.onnx", proto.SerializeAsString());
  Options options;
  options.limits.file_size = 8000;
  CHECK(refusal(file, options) == "converted");
  options.limits.file_size = 7999;
  CHECK_HAS(refusal(file, options), "--limit file-size");
}

TEST_CASE("The zeros of sparse tensors count as folded cells") {
  onnx::ModelProto proto = proto_of("() => (y) { y = Add(a, b) }");
  for (const char* name : {"a", "b"}) {
    onnx::SparseTensorProto& tensor = *proto.mutable_graph()->add_sparse_initializer();
    tensor.add_dims(1000);
    REQUIRE(tensor.mutable_values()->ParseFromString(importer::serialize_tensor(floats({7}))));
    REQUIRE(tensor.mutable_indices()->ParseFromString(importer::serialize_tensor(integers({3}))));
    tensor.mutable_values()->set_name(name);
  }
  CHECK_HAS(expressions(source_of(proto)), "constant(");
  Options options;
  options.limits.folded_cells = 1500;
  CHECK_HAS(refusal(source_of(proto), options), "the limit of 1500 folded cells");
}

TEST_CASE("Subgraphs that nest without end are refused") {
  std::string text;
  for (int i = 0; i < 10'000; ++i) text += "y = If(c) <then_branch = g () => (y) {";
  CHECK_HAS(refusal(model("(bool c) => (y) {" + text)), "past the limit");

  std::string disguised;
  for (int i = 0; i < 10'000; ++i)
    disguised += R"x(y = If(c) <s = "\"}", then_branch = g () => (y) { # })x"
                 "\n";
  CHECK_HAS(refusal(model("(bool c) => (y) {" + disguised)), "past the limit");

  // Each level is a graph, a node and an attribute, each with its length in front.
  std::string bytes;
  const auto wrap = [&](char tag) {
    std::string head(1, tag);
    for (std::size_t size = bytes.size(); size > 0 || head.size() == 1; size >>= 7U)
      head += static_cast<char>((size & 0x7fU) | (size > 0x7f ? 0x80U : 0U));
    bytes.insert(0, head);
  };
  for (int i = 0; i < 10'000; ++i) {
    for (const char tag : {'\x32', '\x2a', '\x0a'}) wrap(tag);
  }
  wrap('\x3a');
  CHECK_HAS(refusal(Source::from_bytes("\x08\x0a" + bytes)), "nest past protobuf's limit");
}

}  // namespace onnx2expr::test
