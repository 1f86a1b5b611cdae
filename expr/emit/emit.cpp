#include "expr/emit/emit.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <set>

#include "expr/emit/reasons.h"
#include "expr/emit/relays.h"
#include "expr/syntax/names.h"
#include "expr/syntax/printer.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t max_label_length = 60;

std::string name_for(std::string_view prefix, std::string_view label) {
  // PyTorch ends the name of nearly every value this way.
  constexpr std::string_view noise = "_output_0";
  if (label.ends_with(noise)) label.remove_suffix(noise.size());
  if (label.size() > max_label_length) label.remove_prefix(label.size() - max_label_length);
  std::string plain = std::string(prefix) + '_' + std::string(label);
  if (is_identifier(plain)) return plain;
  // The prefix stays as it is, even with several underscores in a row.
  const std::string rest = to_identifier("p_" + std::string(label), "p").substr(1);
  return std::string(prefix) + (rest.empty() ? "_value" : rest);
}

/// The nodes in an order that retraining keeps. That of the graph follows the model's own, except
/// around trees, whose features are made as the splits meet them. Those go first, by name.
Ids in_lasting_order(const Graph& graph, const Cuts& cuts) {
  if (!graph.contains(Op::forest)) return cuts.nodes;
  Ids starts;
  for (const Id id : cuts.nodes) {
    if (graph[id].op == Op::forest)
      std::ranges::copy(graph[id].children, std::back_inserter(starts));
  }
  std::ranges::stable_sort(starts, [&](Id a, Id b) {
    return ::strverscmp(graph.label(a).c_str(), graph.label(b).c_str()) < 0;
  });
  starts.insert(starts.end(), cuts.roots.begin(), cuts.roots.end());
  Ids order;
  std::vector<bool> is_entered(graph.size());
  std::vector<std::pair<Id, bool>> pending;
  for (const Id start : std::views::reverse(starts)) pending.emplace_back(start, false);
  while (!pending.empty()) {
    const auto [id, is_ready] = pending.back();
    pending.pop_back();
    if (is_ready) order.push_back(id);
    if (is_entered[id]) continue;
    is_entered[id] = true;
    pending.emplace_back(id, true);
    for (const Id operand : std::views::reverse(graph[id].operands()))
      pending.emplace_back(operand, false);
  }
  return order;
}

}  // namespace

Code emit(Graph& graph, const Cuts& cuts, const Naming& naming) {
  const Ids& roots = cuts.roots;
  const Comments& comments = naming.comments;
  Code code;

  // Users refer to inputs and roots by name, so those have the first choice.
  NameTable names;
  for (const std::string& name : naming.taken) names.claim(name);
  References references;
  const auto claim = [&](std::string_view label) {
    return names.claim(name_for(naming.prefix, label));
  };
  for (const Id id : cuts.nodes) {
    if (graph[id].op == Op::function)
      code.marked[graph.label(id)] = references[id] = claim(graph.label(id));
  }
  for (std::size_t i = 0; i < roots.size(); ++i) {
    code.roots.push_back(claim(naming.root_labels[i]));
    if (graph[roots[i]].op != Op::constant) references.try_emplace(roots[i], code.roots.back());
  }

  code.constants.reserve(
      std::ranges::count(cuts.nodes, Op::constant, [&](Id id) { return graph[id].op; }));

  std::set<std::string_view> commented;
  Reasons reasons(graph, cuts);
  for (const Id id : in_lasting_order(graph, cuts)) {
    const Node& node = graph[id];
    if (node.op == Op::constant) {
      code.constants.push_back({claim(graph.label(id)), *node.type, node.cells(), node.names});
      references[id] = "constant(" + code.constants.back().name + ")";
    } else if (cuts.is_function[id]) {
      if (!references.contains(id)) references[id] = claim(graph.label(id));
      Function function{references[id], *node.type, print(graph, id, references)};
      const auto comment = comments.find(graph.label(id));
      if (comment != comments.end() && commented.insert(comment->first).second) {
        function.comment = comment->second;
      }
      function.reasons = reasons.first_in(id);
      function.is_in_container = cuts.division.is_in_container(id);
      function.is_input = node.op == Op::function;
      function.is_forest = node.op == Op::forest;
      if (cuts.division.is_passed(id)) function.relays = relays_for(function, names);
      if (function.is_forest) {
        function.is_for_fast_forest = node.forest().engine == Forest::Engine::fast_forest;
        function.forest_nanoseconds = node.forest().nanoseconds;
        code.use_fast_forest |= function.is_for_fast_forest;
      }
      code.functions.push_back(std::move(function));
    }
  }

  for (std::size_t i = 0; i < roots.size(); ++i) {
    const std::string& reference = references.at(roots[i]);
    if (reference == code.roots[i]) continue;
    code.functions.emplace_back(code.roots[i], graph.type(roots[i]), reference).is_in_container =
        cuts.division.is_in_container(roots[i]);
  }
  return code;
}

Program program_of(Graph& graph, const Ids& roots, const Names& outputs) {
  const Cuts cuts = cut(graph, roots);
  Program program;
  Names taken;
  for (const Id id : cuts.nodes) {
    if (graph[id].op != Op::reference) continue;
    taken.push_back(graph[id].names[0]);
    program.features.push_back({FeatureRef::of_text(taken.back()), graph.type(id)});
  }
  Code code = emit(graph, cuts, {"feed", outputs, taken, {}});
  program.constants = std::move(code.constants);
  program.functions = std::move(code.functions);
  for (std::size_t i = 0; i < roots.size(); ++i)
    program.outputs.push_back({outputs[i], "", code.roots[i], graph.type(roots[i])});
  return program;
}

}  // namespace onnx2expr::expr
