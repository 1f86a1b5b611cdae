#include "importer/onnx/runtime_copy.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include <onnx/defs/parser.h>
#include "importer/onnx/inner_values.h"
#include "importer/onnx/plain_locale.h"
#include "importer/onnx/proto.h"

namespace onnx2expr::importer {
namespace {

template <typename Proto, typename Predicate>
void remove_from(google::protobuf::RepeatedPtrField<Proto>& field, Predicate is_unwanted) {
  field.erase(std::remove_if(field.begin(), field.end(), is_unwanted), field.end());
}

/// Leaves of `graph` what `outputs` need in a model that has been cut.
void cut_like(const model::Model& cut, const Strings& outputs, onnx::GraphProto& graph) {
  const std::set<std::string> needed = cut.graph.needed_for(outputs);
  const auto is_cut = [&](const std::string& name) {
    return std::ranges::count(cut.cut_values, name, &model::InputDef::name) > 0;
  };
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (std::string& output : *node.mutable_output())
      output += is_cut(output) ? unused_suffix : "";
  }
  remove_from(*graph.mutable_node(), [&](const onnx::NodeProto& node) {
    return std::ranges::none_of(node.output(), [&](const std::string& name) {
      return !name.empty() && needed.contains(name);
    });
  });
  const auto is_unwanted = [&](const auto& value) {
    return is_cut(value.name()) || !needed.contains(value.name());
  };
  remove_from(*graph.mutable_input(), is_unwanted);
  remove_from(*graph.mutable_initializer(), is_unwanted);
  graph.clear_value_info();
  for (const model::InputDef& value : cut.cut_values) {
    if (!needed.contains(value.name)) continue;
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(value.name);
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(value.element_type));
    for (std::size_t axis = 0; value.shape && axis < value.shape->size(); ++axis)
      type.mutable_shape()->add_dim();
  }
}

void count_axes_from_front(onnx::ModelProto& model) {
  onnx::ModelProto inferred = model;
  try {
    onnx::shape_inference::InferShapes(inferred, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true));
  } catch (const std::exception&) {
    return;  // ONNX Runtime will say what is wrong with it.
  }
  std::map<std::string, int> ranks;
  for (const auto* values :
       {&inferred.graph().input(), &inferred.graph().value_info(), &inferred.graph().output()}) {
    for (const onnx::ValueInfoProto& value : *values)
      ranks[value.name()] = value.type().tensor_type().shape().dim_size();
  }
  onnx::GraphProto& graph = *model.mutable_graph();
  for (int i = graph.node_size(); i-- > 0;) {
    onnx::NodeProto& node = *graph.mutable_node(i);
    const int rank =
        node.op_type().starts_with("Reduce") && node.input_size() > 0 ? ranks[node.input(0)] : 0;
    if (rank == 0) continue;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      for (std::int64_t& axis : *attribute.mutable_ints()) axis += axis < 0 ? rank : 0;
    }
    if (node.input_size() < 2 || node.input(1).empty()) continue;
    onnx::TensorProto& divisor = *graph.add_initializer();
    divisor.set_name(node.output(0) + " (rank)");
    divisor.set_data_type(onnx::TensorProto::INT64);
    divisor.add_int64_data(rank);
    onnx::NodeProto& remainder = *graph.add_node();
    remainder.set_op_type("Mod");
    remainder.add_input(node.input(1));
    remainder.add_input(divisor.name());
    remainder.add_output(node.output(0) + " (axes)");
    node.set_input(1, remainder.output(0));
  }
}

/// Gives the specification's zeros to each query that its mask lets see no key.
void zero_blind_queries(onnx::GraphProto& graph) {
  // Of 2, a bool keeps only 1. That tells whether 0 or minus infinity forbids a key.
  constexpr const char* correction = R"({
      two = Constant <value_float = 2.0> ()  zero = Sub(two, two)  lowest = Log(zero)
      kept = CastLike(two, mask)  kept_number = Cast <to = 1> (kept)  is_bool = Less(kept_number, two)
      forbidding = Where(is_bool, zero, lowest)  last = Constant <value_ints = [-1]> ()
      cells = Cast <to = 1> (mask)  best = ReduceMax(cells, last)  is_blind = Equal(best, forbidding)
      none = CastLike(zero, raw)  y = Where(is_blind, none, raw) })";
  for (int i = graph.node_size(); i-- > 0;) {
    onnx::NodeProto& node = *graph.mutable_node(i);
    const bool has_heads =
        std::ranges::count(node.attribute(), "q_num_heads", &onnx::AttributeProto::name) == 0;
    if (node.op_type() != "Attention" || !node.domain().empty() || !has_heads ||
        node.input_size() < 4 || node.input(3).empty() || node.output_size() == 0)
      continue;
    const std::string y = node.output(0);
    const std::string mask = node.input(3);
    const auto renamed = [&](const std::string& name) {
      return name == "y" ? y : name == "mask" ? mask : fmt::format("{} ({})", y, name);
    };
    node.set_output(0, renamed("raw"));
    onnx::NodeList added;
    const PlainLocale locale;
    if (!onnx::OnnxParser::Parse(added, correction).IsOK())
      throw std::logic_error("the correction of Attention is malformed");
    for (onnx::NodeProto& each : added) {
      for (auto* names : {each.mutable_input(), each.mutable_output()})
        std::ranges::transform(*names, names->begin(), renamed);
      *graph.add_node() = std::move(each);
    }
  }
}

}  // namespace

std::string serialize_with_outputs(std::string_view bytes, const Strings& outputs,
                                   const RuntimeEdits& edits, const Training& training) {
  onnx::ModelProto proto = parse_proto(bytes, training).proto;

  if (edits.cut != nullptr && !edits.cut->cut_values.empty())
    cut_like(*edits.cut, outputs.empty() ? edits.cut->graph.outputs : outputs,
             *proto.mutable_graph());
  for (onnx::ValueInfoProto& input : *proto.mutable_graph()->mutable_input()) {
    const onnx::TensorShapeProto& shape = input.type().tensor_type().shape();
    if (shape.dim_size() > 0 && shape.dim(0).has_dim_value() && shape.dim(0).dim_value() == 0)
      input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->Clear();
  }
  if (edits.corrects_attention) zero_blind_queries(*proto.mutable_graph());
  if (edits.may_have_no_rows) count_axes_from_front(proto);
  // ONNX Runtime infers the types of outputs that declare none.
  if (!outputs.empty()) proto.mutable_graph()->clear_output();
  for (const std::string& name : outputs) proto.mutable_graph()->add_output()->set_name(name);
  return proto.SerializeAsString();
}

}  // namespace onnx2expr::importer
