#include "tests/support/vespa.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/support/judge.h"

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

}  // namespace

Verdict ask_vespa(const Request& request) {
  json question = {{"root", request.root.string()},  {"profile", request.profile},
                   {"functions", request.functions}, {"stateless", request.stateless},
                   {"unsent", request.unsent},       {"schema", request.schema},
                   {"again", request.is_deployed},   {"rows", json::array()}};
  if (!request.query.empty()) question["query"] = request.query;
  for (const expr::Values& row : request.rows) {
    json& features = question["rows"].emplace_back(json::object());
    for (const auto& [name, tensor] : row) features[name] = to_json(tensor);
  }
  const json answer = ask_judge(question);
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
    const auto script_of = [&](const std::string& feature) {
      return verdict.properties.at(feature + ".rankingScript");
    };
    const auto holder = std::ranges::find(function.relays, "", &expr::Relay::expression);
    const bool is_moved = holder != function.relays.end();
    // A relay that only names another function has no text for deployment to change.
    if (is_moved || function.relays.empty())
      function.expression =
          script_of("rankingExpression(" + (is_moved ? holder->name : function.name) + ")");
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
