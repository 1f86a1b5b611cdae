#include "importer/onnx/segment_sums.h"

#include <algorithm>

#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

using model::NodeDef;

class SegmentSums {
 public:
  explicit SegmentSums(model::GraphDef& graph) : graph_(graph) {}

  /// Replaces the ReduceMax that gives the width of the table that this node fills.
  void widen(const NodeDef& scatter) {
    const NodeDef* table = producer(scatter, 0, "ConstantOfShape");
    const NodeDef* shape = table != nullptr ? producer(*table, 0, "Concat") : nullptr;
    const NodeDef* width = shape != nullptr ? producer(*shape, 1, "ReduceMax") : nullptr;
    const NodeDef* unique = width != nullptr ? producer(*width, 0, "Unique") : nullptr;
    if (unique == nullptr || unique->outputs.size() != 4 ||
        unique->outputs[3] != width->inputs[0] || producer(*unique, 0, "TopK") == nullptr ||
        shape->inputs.size() != 2 || !is_filled_with(table->outputs[0], -1))
      return;
    const auto feeds_only = [&](const NodeDef& node, const NodeDef& next) {
      return is_only_read(node, [&](const NodeDef& reader) { return &reader == &next; });
    };
    if (!feeds_only(*width, *shape) || !feeds_only(*shape, *table) ||
        !feeds_only(*table, scatter) ||
        !is_only_read(scatter, [&](const NodeDef& reader) { return is_summed_look_up(reader); }))
      return;
    NodeDef& replaced = graph_.nodes[width - graph_.nodes.data()];
    replaced.op_type = "Shape";
    replaced.inputs = {unique->inputs[0]};
    replaced.attributes.clear();
    Strings changed = {width->outputs[0], shape->outputs[0], table->outputs[0], scatter.outputs[0]};
    for (const NodeDef& node : graph_.nodes) {
      if (std::ranges::count(node.inputs, scatter.outputs[0]) > 0)
        changed.push_back(node.outputs[0]);
    }
    for (const std::string& name : changed) rename(name);
  }

 private:
  /// It is no longer the value that the file has under that name.
  void rename(const std::string& name) {
    for (NodeDef& node : graph_.nodes) {
      for (Strings* names : {&node.inputs, &node.outputs})
        std::ranges::replace(*names, name, name + " (widened)");
    }
  }

  const NodeDef* producer(const std::string& value) const {
    const auto found = std::ranges::find_if(graph_.nodes, [&](const NodeDef& node) {
      return node.domain.empty() && std::ranges::count(node.outputs, value) > 0;
    });
    return found == graph_.nodes.end() ? nullptr : &*found;
  }

  const NodeDef* producer(const NodeDef& node, std::size_t input, std::string_view op) const {
    const NodeDef* found = input < node.inputs.size() ? producer(node.inputs[input]) : nullptr;
    return found != nullptr && found->op_type == op ? found : nullptr;
  }

  bool is_only_read(const NodeDef& node,
                    const std::function<bool(const NodeDef&)>& is_right) const {
    if (node.outputs.size() != 1 || std::ranges::count(graph_.outputs, node.outputs[0]) > 0)
      return false;
    return std::ranges::all_of(graph_.nodes, [&](const NodeDef& reader) {
      const auto reads = std::ranges::count(reader.inputs, node.outputs[0]);
      return std::ranges::count(reader.captures, node.outputs[0]) == 0 &&
             (reads == 0 || (reads == 1 && is_right(reader)));
    });
  }

  bool is_filled_with(const std::string& value, double number) const {
    const NodeDef* node = producer(value);
    if (node != nullptr && node->op_type == "Unsqueeze" && !node->inputs.empty())
      node = producer(node->inputs[0]);
    const auto stored =
        std::ranges::find(graph_.initializers, value, [](auto& each) { return each.first; });
    const model::Weights* cells = stored != graph_.initializers.end() ? &stored->second
                                  : node != nullptr && node->op_type == "ConstantOfShape"
                                      ? node->find<model::Weights>("value")
                                      : nullptr;
    bool is_so = cells != nullptr && cells->get()->size() > 0;
    for (std::int64_t i = 0; is_so && i < cells->get()->size(); ++i)
      is_so = cells->get()->at(i).number() == number;
    return is_so;
  }

  bool is_summed_look_up(const NodeDef& gather) const {
    const NodeDef* rows = producer(gather, 0, "Concat");
    const auto sums_each_row = [&](const NodeDef& sum) {
      return sum.op_type == "ReduceSum" && sum.inputs[0] == gather.outputs[0] &&
             (sum.inputs.size() > 1 ? is_filled_with(sum.inputs[1], 1)
                                    : sum.attribute<Ints>("axes") == Ints{1});
    };
    return gather.op_type == "Gather" && gather.attribute<std::int64_t>("axis") == 0 &&
           rows != nullptr && !rows->inputs.empty() && rows->attribute<std::int64_t>("axis") == 0 &&
           is_filled_with(rows->inputs.back(), 0) && is_only_read(gather, sums_each_row);
  }

  model::GraphDef& graph_;
};

}  // namespace

void fix_width_of_segments(model::GraphDef& graph) {
  // Each search goes through all nodes, which only a model that has this form should pay for.
  if (std::ranges::count(graph.nodes, "Unique", &NodeDef::op_type) == 0) return;
  for (const NodeDef& node : graph.nodes) {
    if (node.op_type == "ScatterND") SegmentSums(graph).widen(node);
  }
}

}  // namespace onnx2expr::importer
