// Uses every name of the C++ API of release 0.1.0, and must keep working as it is.
// It takes a copy of testdata/released/0.1.0, and prints each expectation that fails.

#include <algorithm>
#include <iostream>
#include <sstream>

#include <onnx2expr.h>
#include <onnx2expr_operators.h>

namespace {

namespace fs = std::filesystem;
using namespace onnx2expr;

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) std::cout << "failed: " << what << '\n';
  failures += holds ? 0 : 1;
}
#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

Source model(const std::string& graph) {
  return Source::from_bytes(R"(<ir_version: 8, opset_import: ["": 18, "acme": 1]> g )" + graph,
                            "m");
}

template <typename Write>
bool writes(const Write& write, std::string_view part) {
  std::ostringstream out;
  write(out);
  return out.view().find(part) != std::string_view::npos;
}

Options every_option() {
  Options options;
  options.name = "own";
  options.dims["n"] = 12;
  options.shapes["x"] = {1, 12};
  options.constants = {};
  options.max_length = 4;
  options.bindings["x"] = "query(q)";
  options.types["query(q)"] = "tensor<float>(x[12])";
  options.cut_rows = true;
  options.outputs = {"y"};
  options.exposed = {"r"};
  options.score = "y[0]";
  options.phase = Phase::second;
  options.rerank_count = 10;
  options.inherits = {"base"};
  options.stateless = false;
  options.optimize = true;
  options.limits = Limits{.file_size = 1 << 20,
                          .tensor_cells = 1000,
                          .folded_cells = 10000,
                          .nodes = 1000,
                          .nesting = 8,
                          .output_size = 1 << 20};
  return options;
}

void converting(const Source& source) {
  const auto [program, remarks] = convert(source, every_option());
  EXPECT(program.name == "own" && profile_name(source, {}) == "net" && !source.bytes);
  EXPECT(program.inherits == std::vector<std::string>{"base"} && program.rerank_count == 10);
  EXPECT(to_string(program.phase) == "second" && program.score_function == "own_rank_score");
  EXPECT(program.match_features == std::vector<std::string>{"own_r"});
  EXPECT(!program.use_fast_forest && !Program().is_backend_only);
  const expr::Input& input = program.inputs.at(0);
  EXPECT(input.name == "x" && input.dtype == "float" && input.source == "query(q)");
  EXPECT(input.type.to_string() == "tensor<float>(d0[1],d1[12])");
  const expr::Feature& feature = program.features.at(0);
  EXPECT(feature.name == "query(q)" && !feature.is_string);
  EXPECT(feature.type == expr::Type(expr::CellType::float32, {expr::Dimension{"x", 12}}));
  const expr::Constant& constant = program.constants.at(0);
  EXPECT(constant.name.starts_with("own_") && constant.cells.holds_floats());
  EXPECT(std::cmp_equal(constant.cells.size(), constant.type.size()));
  const expr::Function& function = program.functions.at(0);
  EXPECT(function.name == "own_x" && function.expression == "query(q)");
  EXPECT(function.type == feature.type && function.comment.empty() && !function.is_forest);
  const expr::Output& output = program.outputs.at(0);
  EXPECT(output.name == "y" && output.dtype == "float" && output.function == "own_y");
  EXPECT(output.type.size() == 1 && output.labels == std::vector<expr::Label>{});
  EXPECT(output.length_function.empty());
  EXPECT(remarks.at(0).severity == Severity::warning && to_string(Severity::note) == "note");

  const Program& result = program;
  const expr::ConstantFiles files = {{constant.name, "w.json"}};
  EXPECT(writes([&](auto& out) { write_profile(out, result); }, "rank-profile own inherits base"));
  EXPECT(writes([&](auto& out) { write_profile(out, result, files); }, "file:w.json"));
  EXPECT(writes([&](auto& out) { write_json(out, result); }, "\"format_version\": 1"));
  EXPECT(writes([&](auto& out) { write_expressions(out, result); }, "own_x = query(q)"));
  EXPECT(writes([&](auto& out) { expr::write_constant(out, constant, ConstantFormat::json); },
                "\"values\""));
  const std::vector<expr::PackageFile> parts =
      expr::profile_files(program, "doc", ConstantFormat::binary);
  EXPECT(parts.back().path == "schemas/doc/own.profile");
  EXPECT(writes(parts.back().write, expr::authorship));
  EXPECT(expr::is_constant_file(fs::path(parts.front().path).filename().string(), "own"));

  Options stateless;
  stateless.stateless = true;
  const Conversion plain = convert(model("(float[2] x) => (y) { y = Neg(x) }"), stateless);
  EXPECT(writes([&](auto& out) { write_model(out, plain.program); }, "model m {"));
  EXPECT(expr::model_files(plain.program).back().path == "models/m.model");
}

void failing() {
  try {
    convert(model("(float[2,2] x) => (y) { [det] y = Det(x) }"));
    EXPECT(!"Det is refused");
  } catch (const Error& error) {
    const Diagnostic& diagnostic = error.diagnostics().at(0);
    EXPECT(error.fault() == Fault::unsupported && error.file() == "m");
    EXPECT(diagnostic.node == "det" && diagnostic.op_type == "Det" && diagnostic.opset == 18);
    EXPECT(diagnostic.to_string().find(diagnostic.message) != std::string::npos);
  }
  EXPECT(Error(Fault::usage, "f", "message", "hint").diagnostics().at(0).hint == "hint");
  EXPECT(static_cast<int>(Fault::usage) == 2 && static_cast<int>(Fault::invalid) == 4 &&
         static_cast<int>(Fault::output) == 5);
  try {
    expr::evaluate("1 +");
    EXPECT(!"the expression is refused");
  } catch (const Error& error) {
    EXPECT(*error.what() != '\0');
  }
}

void packages(const fs::path& folder) {
  const fs::path root = folder / "app";
  Options options;
  options.name = "own";
  options.bindings["x"] = "[quality, attribute(price)]";
  options.schema = read_schema(root, "doc");
  const expr::Schema::Declaration* price = options.schema->find("attribute(price)", "own");
  EXPECT(options.schema->name == "doc" && options.schema->attributes().size() == 2);
  EXPECT(price != nullptr && price->type == "double" && price->profile.empty());
  EXPECT(options.schema->find("quality", "own")->profile == "base");
  const Program program = convert(folder / "pair.onnxtxt", options).program;
  EXPECT(program.inherits == std::vector<std::string>{"base"});
  const Destination destination{root, "doc", ConstantFormat::json, false};
  const StaleFile stale = check_package(program, destination).at(0);
  EXPECT(stale.path == "schemas/doc/own.profile" && stale.state == "is missing");
  EXPECT(write_package(program, destination).back() == stale.path);
  EXPECT(check_package(program, destination).empty());
  EXPECT(std::cmp_equal(package_size(program, destination), fs::file_size(root / stale.path)));

  expr::Schema scanned{"doc"};
  EXPECT(scanned.scan("schema doc { document doc inherits item { field price type int { indexing: "
                      "attribute } } }") == std::vector<std::string>{"item"});
  scanned.scan("rank-profile a { function quality() { expression: 2 } }");
  options.schema = scanned;
  EXPECT(convert(folder / "pair.onnxtxt", options).program.inherits.at(0) == "a");

  options.schema = expr::Schema{"doc", {{"attribute(price)", "double", ""}, {"quality", "", "b"}}};
  EXPECT(options.schema->declarations.at(1).feature == "quality");
  EXPECT(convert(folder / "pair.onnxtxt", options).program.inherits.at(0) == "b");
}

void judging(const Source& source) {
  const Inspection open = inspect(source);
  const Inspection::Input& input = open.inputs.at(0);
  EXPECT(input.name == "x" && input.dtype == "float" && input.shape == "[batch,n]");
  EXPECT(input.open_sizes.at(0) == "n" && !open.conversion && open.obstacles.size() == 1);
  const Inspection whole = inspect(source, every_option());
  EXPECT(whole.outputs.at(0) == "y" && whole.opsets.at("ai.onnx") == 18);
  EXPECT(whole.operators.at("MatMul") == 2 && whole.caveats.size() + whole.advice.size() > 0);
  const expr::Estimate estimate = expr::estimate(whole.conversion->program);
  EXPECT(estimate.nanoseconds_per_query == whole.estimate.nanoseconds_per_query);
  EXPECT(estimate.nanoseconds_per_document == 0 && estimate.chained_functions <= estimate.levels);
  const expr::FunctionCost& cost = estimate.functions.at(1);
  EXPECT(cost.side == expr::Side::query && cost.is_needed && cost.nanoseconds > 0);
  EXPECT(cost.calls.at(0) == "own_x" && !to_string(cost.kernels.at(0)).empty());

  const VerifyOptions settings{.data = {},
                               .reference = source.file,
                               .rows = 3,
                               .seed = 2,
                               .relative_tolerance = 1e-3,
                               .absolute_tolerance = 1e-3};
  const Verification verified = verify(source, every_option(), settings);
  const Verification::Output& output = verified.outputs.at(0);
  const std::optional<Verification::Mismatch>& mismatch = verified.first_mismatch;
  EXPECT(verified.passed() && verified.finite_cells > 0 && verified.remarks.empty());
  EXPECT(output.name == "y" && output.rows == 3 && output.wrong_rows == 0);
  EXPECT(output.worst_error < 1e-3 && !mismatch);
  const Verification::Mismatch made{.row = "1", .output = "y", .difference = "", .first_node = {}};
  EXPECT(!made.first_node);

  std::istringstream in(
      R"(<ir_version: 8, opset_import: ["": 18]> g (float x) => (y) { y = Neg(x) })");
  const Source streamed = Source::from_stream(in, Limits());
  const expr::Tensor value = evaluate(streamed, {}, {{"x", "3"}}).at(0).second;
  EXPECT(value.cells.at(0) == -3 && value.type.is_scalar() && value.labels.empty());
  const expr::Evaluator evaluator(convert(streamed).program);
  const expr::Values functions = evaluator.run({{"query(x)", expr::Tensor::scalar(4)}});
  EXPECT(functions.at("model_y").to_string() == "-4" && evaluator.hazards().empty());
}

/// The cube of a vector, by way of most of what an operator may use.
importer::Results cube(Node& n) {
  using namespace importer;
  if (n.has("refuse")) throw unsupported("as asked").with_hint("do not ask");
  if (n.input_count() != 1 || !n.has_input(0) || n.output_count() != 1) throw invalid("arity");
  const Value x = n.input(0);
  const Value squared =
      join(x, x, x.dtype(), [](const Scalar& a, const Scalar& b) { return a * b; });
  const Value matrix = transpose(unsqueeze(squared * n.real("scale", 1), {0}), {1, 0});
  const Value one = n.builder().filled({1, 1}, 1, DType::float32);
  const Value same = reshape(reduce(matmul(matrix, one), Aggregator::sum, {1}), x.shape());
  const Value joined = concat({slice(same, 0, 0, 1), slice(flip(flip(same, 0), 0), 0, 1, 1)}, 0);
  const Value picked = take(joined, 0, n.builder().iota(x.dim(0)));
  return cast(where(compare(Builtin::less, x, 0), picked * x, x * picked), DType::float32);
}

void operators() {
  Options options;
  options.add_operators = [](Registry& registry) {
    Registry::Domain acme = registry.domain("acme");
    acme.add("Cube", 1, cube, importer::Padding::refused);
    acme.cellwise("Next", 1, [](Node& n) {
      return map(n.input(0), [](const Scalar& a) { return select(a > 0, a + 1, fabs(a)); });
    });
    acme.refuse({"Never"}, "by design");
  };
  const Source source = model("(float[2] x) => (y) { c = acme.Cube(x) y = acme.Next(c) }");
  EXPECT(evaluate(source, options, {{"x", "[2, -3]"}}).at(0).second.cells ==
         std::vector<double>{9, 27});
  EXPECT(std::ranges::any_of(list_operators(), [](const OperatorInfo& info) {
    return info.domain.empty() && info.name == "Relu" && !info.versions.empty() &&
           info.refusal.empty();
  }));
  EXPECT(!version().empty());
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const fs::path folder = argv[1];
  converting(folder / "net.onnxtxt");
  failing();
  packages(folder);
  judging(folder / "net.onnxtxt");
  operators();
  return failures;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
