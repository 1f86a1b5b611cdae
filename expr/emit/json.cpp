#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include <nlohmann/json.hpp>

#include "expr/emit/header.h"
#include "expr/emit/writers.h"
#include "expr/syntax/cell_text.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_item(std::ostream& out, const Input& input) {
  out << dump({{"name", input.name},
               {"dtype", input.dtype},
               {"source", input.source},
               {"type", input.type.to_string()}});
}

void write_item(std::ostream& out, const Feature& feature) {
  Json json = {{"name", feature.name}, {"type", feature.type_text()}};
  if (feature.is_inherited) json["inherited"] = true;
  if (!feature.default_value.empty()) json["default"] = feature.default_value;
  out << dump(json);
}

// Weights are streamed, because a JSON document of them would be many times their size.
void write_item(std::ostream& out, const Constant& constant, const ConstantFiles& files) {
  out << R"({"name":)" << dump(constant.name) << R"(,"type":)" << dump(constant.type.to_string());
  if (files.contains(constant.name)) {
    out << R"(,"file":)" << dump(files.at(constant.name)) << '}';
    return;
  }
  if (!constant.type.is_dense()) out << R"(,"labels":)" << dump(constant.labels);
  out << R"(,"values":)";
  const std::array sizes = {static_cast<std::int64_t>(constant.cells.size())};
  write_cells(out, constant.cells, sizes, NumberSyntax::json, " ");
  out << '}';
}

void write_item(std::ostream& out, const Function& function) {
  Json json = {{"name", function.name},
               {"type", function.type.to_string()},
               {"expression", function.expression}};
  for (const Relay& relay : function.relays) {
    Json& written =
        json["relays"].emplace_back(Json{{"name", relay.name}, {"parameters", relay.parameters}});
    if (!relay.expression.empty()) written["expression"] = relay.expression;
  }
  if (!function.comment.empty()) json["comments"].push_back(function.comment);
  for (const std::string& reason : function.reasons) json["comments"].push_back(reason);
  out << dump(json);
}

void write_item(std::ostream& out, const Output& output) {
  Json json = {{"name", output.name},
               {"dtype", output.dtype},
               {"function", output.function},
               {"type", output.type.to_string()}};
  for (const Label& label : output.labels) {
    json["labels"].push_back(std::visit([](const auto& value) { return Json(value); }, label));
  }
  if (!output.length_function.empty()) json["length_function"] = output.length_function;
  out << dump(json);
}

template <typename Item>
void write_array(std::ostream& out, std::string_view name, const std::vector<Item>& items,
                 const auto&... context) {
  out << ",\n \"" << name << "\": [";
  std::string_view separator = "\n  ";
  for (const Item& item : items) {
    out << std::exchange(separator, ",\n  ");
    write_item(out, item, context...);
  }
  out << ']';
}

/// Without the relays, only a match feature makes the backend compute a function for a global
/// phase. These are the ones that the phase reads, and that are not listed already.
Names read_by_global_phase(const Program& program) {
  if (program.phase != Phase::global) return {};
  std::set<std::string, std::less<>> read = {program.score_function};
  Names names;
  for (const Function& function : std::views::reverse(program.functions)) {
    if (!read.contains(function.name)) continue;
    if (function.is_in_container) {
      visit_parts(parse(function.expression), [&](const Ast& part) {
        read.emplace(part.name);
        return true;
      });
    } else if (std::ranges::count(program.match_features, function.name) == 0) {
      names.push_back(function.name);
    }
  }
  return names;
}

}  // namespace

void write_json(std::ostream& out, const Program& program, const Placement& placement) {
  out << R"({"format_version": )" << format_version << R"(, "name": )" << dump(program.name);
  write_array(out, "inputs", program.inputs);
  write_array(out, "features", program.features);
  write_array(out, "constants", program.constants, placement.files);
  write_array(out, "functions", program.functions);
  write_array(out, "outputs", program.outputs);
  Json ranking = {{"phase", to_string(program.phase)}};
  if (!program.score_function.empty()) ranking["score_function"] = program.score_function;
  if (program.rerank_count) ranking["rerank_count"] = *program.rerank_count;
  if (!program.inherits.empty()) ranking["inherits"] = program.inherits;
  const Names for_phase = read_by_global_phase(program);
  for (const Names* names : {&program.match_features, &for_phase}) {
    for (const std::string& name : *names) ranking["match_features"].push_back(name);
  }
  if (!for_phase.empty()) ranking["for_global_phase"] = for_phase;
  if (!program.into.empty()) ranking["into"] = program.into;
  if (!program.inherited_match_features.empty())
    ranking["inherited_match_features"] = program.inherited_match_features;
  for (const auto& [name, value] : program.rank_properties)
    ranking["rank_properties"][name] = value;
  if (program.use_fast_forest) ranking["rank_properties"][fast_forest_property] = "true";
  if (program.is_backend_only) ranking["backend_only"] = true;
  if (const auto& stored = program.precomputation) {
    ranking["precomputed"] = {
        {"field", stored->field}, {"type", stored->type.to_string()}, {"function", stored->guard}};
  }
  if (program.provenance) ranking["header"] = profile_header(program, placement);
  for (const auto& member : ranking.items())
    out << ",\n " << dump(member.key()) << ": " << dump(member.value());
  out << "}\n";
}

}  // namespace onnx2expr::expr
