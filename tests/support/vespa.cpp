#include "tests/support/vespa.h"

#include <cmath>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "expr/emit/writers.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::test {
namespace {

using nlohmann::json;

constexpr std::string_view services = R"(<services version="1.0">
  <container id="default" version="1.0"><search/></container>
  <content id="content" version="1.0">
    <redundancy>1</redundancy>
    <documents><document type="doc" mode="index"/></documents>
    <nodes><node hostalias="node" distribution-key="0"/></nodes>
  </content>
</services>)";

json to_json(const expr::Tensor& tensor) {
  json cells = json::array();
  for (const double cell : tensor.cells) {
    cells.push_back(std::isfinite(cell) ? json(cell)
                                        : json(expr::Tensor::scalar(cell).to_string()));
  }
  return {{"type", tensor.type.to_string()}, {"cells", cells}, {"labels", tensor.labels}};
}

expr::Tensor to_tensor(const json& value) {
  expr::Tensor tensor{expr::parse_type(value["type"].get<std::string>()), {}};
  for (const json& cell : value["cells"]) {
    tensor.cells.push_back(cell.is_string() ? std::stod(cell.get<std::string>())
                                            : cell.get<double>());
  }
  return tensor;
}

}  // namespace

Verdict ask_vespa(const Request& request) {
  if (!has_java()) throw std::logic_error("a test that needs Vespa must have the tag [java]");
  static const std::string classes = (build_folder / "tests" / "judge").string();
  // Vespa imports a .model file in the working folder, and leaves files there if it is stopped.
  static Conversation judge({"java", "-XX:+UseSerialGC", "-Xms512m", "-classpath",
                             classes + ':' + classes + "/jars/*", "Judge"},
                            classes);
  json question = {{"root", request.root.string()},  {"profile", request.profile},
                   {"functions", request.functions}, {"stateless", request.stateless},
                   {"unsent", request.unsent},       {"schema", request.schema},
                   {"again", request.is_deployed},   {"rows", json::array()}};
  if (!request.query.empty()) question["query"] = request.query;
  for (const expr::Values& row : request.rows) {
    json& features = question["rows"].emplace_back(json::object());
    for (const auto& [name, tensor] : row) features[name] = to_json(tensor);
  }
  const json answer = json::parse(judge.ask(question.dump()));
  Verdict verdict;
  verdict.error = answer.value("error", "");
  verdict.warnings = answer.value("warnings", verdict.warnings);
  verdict.properties = answer.value("properties", verdict.properties);
  verdict.query_properties = answer.value("query", verdict.query_properties);
  if (!verdict.error.empty()) return verdict;
  for (const json& row : answer.value("rows", json::array())) {
    expr::Values& values = verdict.rows.emplace_back();
    for (const auto& [name, value] : row.items()) values[name] = to_tensor(value);
  }
  return verdict;
}

Verdict ask_backend(const std::string& evaluator, const expr::Program& program,
                    const expr::Values& features) {
  static Conversation backend({evaluator});
  std::ostringstream conversion;
  expr::write_json(conversion, program);
  json document = json::object();
  for (const auto& [name, tensor] : features) document[name] = to_json(tensor)["cells"];
  const TemporaryFolder folder;
  const json question = {
      {"conversions", json::array({folder.write("conversion.json", conversion.view()).string()})},
      {"documents", json::array({document})}};
  const json answer = json::parse(backend.ask(question.dump()));
  Verdict verdict;
  verdict.error = answer.value("error", "");
  if (!verdict.error.empty()) return verdict;
  expr::Values& values = verdict.rows.emplace_back();
  for (const expr::Output& output : program.outputs) {
    values[output.function] =
        to_tensor({{"type", output.type.to_string()},
                   {"cells", answer["conversions"][0]["outputs"][0][output.name]}});
  }
  return verdict;
}

void write_application(const TemporaryFolder& folder, const expr::Program& program) {
  constexpr std::string_view prefix = "attribute(";
  std::string fields;
  for (const expr::Feature& feature : program.features) {
    if (!feature.name.starts_with(prefix)) continue;
    fields +=
        fmt::format("    field {} type {} {{\n      indexing: attribute\n    }}\n",
                    feature.name.substr(prefix.size(), feature.name.size() - prefix.size() - 1),
                    feature.is_string ? "string" : feature.type.to_string());
  }
  folder.write("services.xml", services);
  folder.write("schemas/doc.sd",
               fmt::format("schema doc {{\n  document doc {{\n{}  }}\n}}\n", fields));
}

expr::Program as_deployed(expr::Program program, const Verdict& verdict) {
  for (expr::Function& function : program.functions) {
    function.expression =
        verdict.properties.at("rankingExpression(" + function.name + ").rankingScript");
  }
  for (expr::Constant& constant : program.constants) {
    // A constant that is written inline is printed again too.
    const auto value = verdict.properties.find("constant(" + constant.name + ").value");
    if (value != verdict.properties.end())
      constant.cells = expr::Cells(expr::evaluate(value->second).cells);
  }
  return program;
}

}  // namespace onnx2expr::test
