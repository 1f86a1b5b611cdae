#include "expr/mapped/forms.h"

#include <numeric>

#include "expr/eval/interpreter.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

Term labelled(Graph& graph, const Type& type, std::vector<double> cells, const std::string& name,
              const Names& labels) {
  return {graph, graph.constant(type, Tensor{type, std::move(cells)}.to_cells(), name, labels)};
}

}  // namespace

Names numbered_labels(std::int64_t count) {
  Names labels;
  while (std::ssize(labels) < count) labels.push_back(std::to_string(labels.size()));
  return labels;
}

Term with_labels(Term known, const std::string& axis, const std::string& name,
                 const Names& labels) {
  Graph& graph = known.graph();
  Tensor blocks = value_of(with_names(known, {{axis, ""}}));  // With this name it is the outermost.
  const Type block = blocks.type.without({""});
  blocks.cells.resize(labels.size() * block.size());
  std::vector<Dimension> dimensions = block.dimensions();
  dimensions.push_back({name});
  while (!known->children.empty() && known->op != Op::literal) known = known.operand();
  return labelled(graph, {blocks.type.cell(), dimensions}, std::move(blocks.cells),
                  graph.label(known.id()), labels);
}

Term positions_of(Graph& graph, const Names& labels, const std::string& name, CellType cell) {
  std::vector<double> positions(labels.size());
  std::iota(positions.begin(), positions.end(), 0);
  return labelled(graph, {cell, {{name}}}, std::move(positions), "positions", labels);
}

Term ones_for(Graph& graph, const Names& labels, const std::string& name, CellType cell) {
  return labelled(graph, {cell, {{name}}}, std::vector<double>(labels.size(), 1), "labels", labels);
}

Term keys_of(Term mapped) {
  Graph& graph = mapped.graph();
  const Term ones = mapped.at((mapped.type().sizes().empty()
                                   ? graph.map(mapped.id(), graph.number(1))
                                   : graph.map_subspaces(mapped.id(), graph.number(1))));
  return ones.at(cast_cells(graph, ones.id(), CellType::float32));
}

Term count_of_labels(Term mapped) {
  const Term cells = mapped.at(mapped.graph().reduce(mapped.id(), Aggregator::count, {}));
  const auto each = static_cast<double>(mapped.type().size());
  return each == 1 ? cells : cells / each;
}

Term labels_missing_from(Term others, Term mapped) {
  // The backend has a kernel for the count of a product.
  return count_of_labels(mapped) - count_of_labels(mapped * others);
}

Term with_names(Term tensor, const std::map<std::string, std::string>& names) {
  Names all = tensor.type().names();
  for (std::string& name : all) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  }
  return tensor.at(rename_to(tensor.graph(), tensor.id(), all));
}

}  // namespace onnx2expr::expr
