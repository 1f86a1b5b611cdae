#include "importer/trees/growing_forest.h"

#include "importer/builder/builder.h"

namespace onnx2expr::importer {

std::uint32_t GrowingForest::slot(expr::Id feature) {
  return slots.try_emplace(feature, static_cast<std::uint32_t>(slots.size())).first->second;
}

expr::Ids GrowingForest::features() const {
  expr::Ids all(slots.size());
  for (const auto& [id, position] : slots) all[position] = id;
  return all;
}

std::uint32_t GrowingForest::add(const expr::Forest::Split& split) {
  forest.splits.push_back(split);
  return static_cast<std::uint32_t>(forest.splits.size() - 1);
}

expr::Id GrowingForest::finish(expr::Graph& graph) && {
  expr::Ids tested = features();
  return graph.forest(std::move(forest), std::move(tested));
}

expr::Id tested_feature(const Value& features, std::int64_t index) {
  expr::Graph& graph = features.graph();
  const expr::Id cell = place(out_of_row(row(features, 0, index)), {});
  // A forest among floats is a search for steps, which are floats already.
  if (graph[cell].op == expr::Op::forest) return cell;
  const bool has_name =
      graph[cell].op == expr::Op::function || graph[cell].op == expr::Op::reference;
  return has_name && features.dtype() == DType::float64 ? cell : graph.function(graph.exact(cell));
}

}  // namespace onnx2expr::importer
