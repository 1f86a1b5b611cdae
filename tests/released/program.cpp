// Uses each name that the C++ manual of a release has shown, and must keep working as it is.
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

bool writes(void (*write)(std::ostream&, const Program&), const Program& program,
            std::string_view part) {
  std::ostringstream out;
  write(out, program);
  return out.view().find(part) != std::string_view::npos;
}

Options net_options() {
  Options options;
  options.name = "own";
  options.dims["n"] = 12;
  options.bindings["x"] = "query(q)";
  options.types["query(q)"] = "tensor<float>(x[12])";
  options.phase = Phase::second;
  return options;
}

void converting(const Source& source) {
  const auto [program, remarks] = convert(source, net_options());
  EXPECT(program.inputs.at(0).name == "x" && program.inputs.at(0).source == "query(q)");
  EXPECT(program.features.at(0).name == "query(q)" && program.constants.at(0).name == "own_w");
  EXPECT(program.functions.at(0).expression == "query(q)");
  EXPECT(program.outputs.at(0).function == "own_y");
  EXPECT(remarks.at(0).severity == Severity::warning);
  EXPECT(writes([](auto& out, auto& it) { write_profile(out, it); }, program, "rank-profile own"));
  EXPECT(
      writes([](auto& out, auto& it) { write_json(out, it); }, program, "\"format_version\": 1"));
  EXPECT(
      writes([](auto& out, auto& it) { write_expressions(out, it); }, program, "own_x = query(q)"));

  Options stateless;
  stateless.stateless = true;
  EXPECT(writes([](auto& out, auto& it) { write_model(out, it); },
                convert(model("(float[2] x) => (y) { y = Neg(x) }"), stateless).program,
                "model m {"));
}

void failing() {
  try {
    convert(model("(float[2,2] x) => (y) { [det] y = Det(x) }"));
    EXPECT(!"Det is refused");
  } catch (const Error& error) {
    EXPECT(error.fault() == Fault::unsupported && error.diagnostics().at(0).node == "det");
  }
}

void packages(const fs::path& folder) {
  const fs::path root = folder / "app";
  Options options;
  options.name = "own";
  options.bindings["x"] = "[quality, attribute(price)]";
  options.schema = read_schema(root, "doc");
  const Program program = convert(folder / "pair.onnxtxt", options).program;
  const Destination destination{root, "doc"};
  EXPECT(check_package(program, destination).at(0).path == "schemas/doc/own.profile");
  EXPECT(write_package(program, destination).back() == "schemas/doc/own.profile");
  const PackagedModel packaged{&program, destination};
  EXPECT(update_package({&packaged, 1}, UpdateMode::check).stale.empty());

  const Migration migration = plan_migration(root);
  EXPECT(migration.models.empty() && migration.files.empty());
  apply_migration(migration);

  std::istringstream in(R"({"put": "id:a:doc::1", "fields": {"price": 1}})");
  std::ostringstream out;
  EXPECT(feed({&program, 1}, in, out).operations == 1 && out.str() == in.str() + '\n');
}

void judging(const Source& source) {
  EXPECT(inspect(source).inputs.at(0).open_sizes.at(0) == "n");
  EXPECT(inspect(source, net_options()).estimate.nanoseconds_per_query > 0);
  EXPECT(verify(source, net_options()).passed());
  EXPECT(std::ranges::count(list_operators(), "Relu", &OperatorInfo::name) == 1);
}

void operators() {
  Options options;
  options.add_operators = [](Registry& registry) {
    auto ops = registry.domain("acme");
    ops.cellwise("Softsign", 1, [](Node& n) {
      return map(exact(n.input(0)), [](const Scalar& a) { return a / (fabs(a) + 1); });
    });
    ops.add("Mirror", 1, [](Node& n) -> Value {
      if (n.has("axis")) throw unsupported("it takes no axis");
      if (n.input(0).rank() != 1) throw invalid("it needs a vector");
      return importer::concat({flip(n.input(0), 0), n.input(0) * 2}, 0);
    });
    registry.domain("").expand("Softplus", 1);
  };
  const Source source = model("(float[2] x) => (y) { s = acme.Softsign(x) y = acme.Mirror(s) }");
  EXPECT(evaluate(source, options, {{"x", "[1, -3]"}}).at(0).second.cells ==
         std::vector<double>{-0.75, 0.5, 1, -1.5});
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
