#include "importer/onnx/inner_values.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "expr/base/error.h"
#include "importer/onnx/proto.h"

namespace onnx2expr::importer {
namespace {

void fix_sizes(onnx::ValueInfoProto& proto, const Extents& extents) {
  onnx::TensorShapeProto& shape = *proto.mutable_type()->mutable_tensor_type()->mutable_shape();
  while (shape.dim_size() < std::ssize(extents)) shape.add_dim();
  for (int axis = 0; const Extent& extent : extents) {
    if (extent.size) shape.mutable_dim(axis)->set_dim_value(*extent.size);
    ++axis;
  }
}

}  // namespace

std::vector<model::InputDef> describe_values(std::string_view bytes, const Training& training,
                                             const Strings& names,
                                             const std::vector<model::InputDef>& inputs) {
  onnx::ModelProto proto = parse_proto(bytes, training).proto;
  for (onnx::ValueInfoProto& input : *proto.mutable_graph()->mutable_input()) {
    const auto known = std::ranges::find(inputs, input.name(), &model::InputDef::name);
    if (known != inputs.end() && known->shape && input.type().has_tensor_type())
      fix_sizes(input, *known->shape);
  }
  try {
    onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true));
  } catch (const std::exception& error) {
    throw invalid("the type of '{}' cannot be inferred: {}", names[0], error.what());
  }
  std::vector<model::InputDef> values;
  for (const std::string& name : names) {
    model::InputDef& value =
        values.emplace_back(model::InputDef{name, "", static_cast<int>(DType::float32), {}});
    for (const auto* list : {&proto.graph().value_info(), &proto.graph().output()}) {
      const auto found = std::ranges::find(*list, name, &onnx::ValueInfoProto::name);
      if (found != list->end() && found->has_type()) value = read_input(*found);
    }
    for (const onnx::TensorProto& stored : proto.graph().initializer()) {
      if (stored.name() == name)
        value = {name, "", stored.data_type(), Extents(stored.dims().begin(), stored.dims().end())};
    }
  }
  return values;
}

void cut_at(model::Model& model, const std::vector<model::InputDef>& values) {
  for (const model::InputDef& value : values) {
    for (model::NodeDef& node : model.graph.nodes)
      std::ranges::replace(node.outputs, value.name, value.name + unused_suffix);
    std::erase_if(model.graph.initializers,
                  [&](const auto& stored) { return stored.first == value.name; });
    model.graph.inputs.push_back(value);
    model.cut_values.push_back(value);
  }
}

}  // namespace onnx2expr::importer
