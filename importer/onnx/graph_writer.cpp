#include "importer/onnx/graph_writer.h"

#include <fmt/format.h>

namespace onnx2expr::importer {
namespace {

onnx::TensorProto tensor_of(const std::vector<double>& cells, DType type, const Shape& shape) {
  onnx::TensorProto made;
  made.set_data_type(static_cast<int>(type));
  made.mutable_dims()->Add(shape.begin(), shape.end());
  if (type == DType::float64)
    made.mutable_double_data()->Add(cells.begin(), cells.end());
  else if (type == DType::float32)
    made.mutable_float_data()->Add(cells.begin(), cells.end());
  else if (type == DType::int64)
    made.mutable_int64_data()->Add(cells.begin(), cells.end());
  else
    made.mutable_int32_data()->Add(cells.begin(), cells.end());
  return made;
}

}  // namespace

GraphWriter::GraphWriter(onnx::GraphProto& graph, DType type) : graph_(graph), type_(type) {
  for (const onnx::ValueInfoProto& input : graph.input()) taken_.insert(input.name());
  for (const onnx::TensorProto& stored : graph.initializer()) taken_.insert(stored.name());
  for (const onnx::NodeProto& node : graph.node())
    taken_.insert(node.output().begin(), node.output().end());
}

void GraphWriter::input(const std::string& name, DType type) {
  taken_.insert(name);
  onnx::ValueInfoProto& added = *graph_.add_input();
  added.set_name(name);
  added.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(type));
  added.mutable_type()->mutable_tensor_type()->mutable_shape();
}

std::string GraphWriter::fresh(const std::string& wanted) {
  std::string name = wanted;
  for (int& count = repeats_[wanted]; !taken_.insert(name).second;)
    name = fmt::format("{}_{}", wanted, ++count + 1);
  return name;
}

std::string GraphWriter::node(const char* op, const Strings& inputs, const std::string& name,
                              Attributes attributes, const char* domain) {
  onnx::NodeProto& added = *graph_.add_node();
  added.set_op_type(op);
  added.set_domain(domain);
  added.mutable_input()->Add(inputs.begin(), inputs.end());
  added.add_output(fresh(name));
  if (added.op_type() == "TopK") added.add_output(fresh(name + " order"));
  for (onnx::AttributeProto& attribute : attributes) *added.add_attribute() = std::move(attribute);
  return added.output(0);
}

std::string GraphWriter::constant(const Reals& cells, const Shape& shape,
                                  std::optional<DType> type) {
  onnx::TensorProto& added = *graph_.add_initializer() =
      tensor_of(cells, type.value_or(type_), shape);
  added.set_name(fresh("constant"));
  return added.name();
}

std::string GraphWriter::indices(const Ints& cells) {
  return constant({cells.begin(), cells.end()}, {std::ssize(cells)}, DType::int64);
}

std::string GraphWriter::cast(const std::string& x, DType type, const std::string& name) {
  return node("Cast", {x}, name, {integer("to", static_cast<int>(type))});
}

std::string GraphWriter::columns(const std::string& row, const Ints& positions,
                                 const std::string& name) {
  return node("Gather", {row, indices(positions)}, name, {integer("axis", 1)});
}

std::string GraphWriter::side_by_side(const Strings& rows, const std::string& name) {
  return node("Concat", rows, name, {integer("axis", 1)});
}

std::string GraphWriter::look_up(const std::string& x, onnx::AttributeProto keys,
                                 const Reals& values, double fallback, const std::string& name) {
  return node("LabelEncoder", {x}, name,
              {std::move(keys), list("values_tensor", values, DType::float64),
               list("default_tensor", {fallback}, DType::float64)},
              "ai.onnx.ml");
}

onnx::AttributeProto GraphWriter::list(const char* name, const Reals& cells, DType type) {
  return onnx::MakeAttribute(name, tensor_of(cells, type, {std::ssize(cells)}));
}

}  // namespace onnx2expr::importer
