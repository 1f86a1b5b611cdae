#include "importer/onnx/model.h"

#include <algorithm>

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
