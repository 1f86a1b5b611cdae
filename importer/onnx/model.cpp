#include "importer/onnx/model.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace onnx2expr::importer::model {

std::vector<const GraphDef*> NodeDef::subgraphs() const {
  std::vector<const GraphDef*> graphs;
  for (const auto& [key, attribute] : attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const GraphDef>>(&attribute))
      graphs.push_back(graph->get());
  }
  return graphs;
}

std::int64_t GraphDef::listed_items() const {
  std::int64_t count = 0;
  const auto add = [&](const auto& list) {
    if constexpr (requires { list.size(); }) count += std::ssize(list);
  };
  add(outputs);
  for (const NodeDef& node : nodes) {
    add(node.inputs);
    add(node.outputs);
    add(node.captures);
    for (const auto& [key, attribute] : node.attributes) std::visit(add, attribute);
  }
  return count;
}

std::set<std::string> GraphDef::needed_for(const Strings& values) const {
  std::unordered_map<std::string_view, const NodeDef*> producers;
  for (const NodeDef& node : nodes) {
    for (const std::string& output : node.outputs) producers[output] = &node;
  }
  std::set<std::string> needed;
  for (Strings pending = values; !pending.empty();) {
    const auto [name, is_new] = needed.insert(std::move(pending.back()));
    pending.pop_back();
    const auto producer = producers.find(*name);
    if (!is_new || name->empty() || producer == producers.end()) continue;
    for (const Strings* read : {&producer->second->inputs, &producer->second->captures})
      pending.insert(pending.end(), read->begin(), read->end());
  }
  return needed;
}

double GraphDef::bulk() const {
  constexpr double items_per_node = 8;
  return static_cast<double>(1 + inputs.size() + initializers.size() + nodes.size()) +
         (static_cast<double>(listed_items()) / items_per_node);
}

std::vector<const GraphDef*> Model::graphs() const {
  std::vector<const GraphDef*> all = {&graph};
  for (const auto& [key, function] : functions) all.push_back(&function.body);
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const NodeDef& node : all[i]->nodes)
      std::ranges::copy(node.subgraphs(), std::back_inserter(all));
  }
  return all;
}

}  // namespace onnx2expr::importer::model
