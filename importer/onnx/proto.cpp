#include "importer/onnx/proto.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include <nlohmann/json.hpp>
#include "expr/base/error.h"
#include "importer/onnx/booster_graph.h"
#include "importer/onnx/segment_sums.h"

namespace onnx2expr::importer {
namespace {

model::GraphDef take_graph(onnx::GraphProto& proto, const Storage& storage);

std::string canonical(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

template <typename Container, typename Field>
Container take_all(Field* field) {
  Container result(std::make_move_iterator(field->begin()), std::make_move_iterator(field->end()));
  Field().Swap(field);
  return result;
}

/// The folder and the limits are larger than many a tensor.
using SharedStorage = std::shared_ptr<const Storage>;

template <typename Proto>
model::Weights defer(Proto& proto, const SharedStorage& storage,
                     Array (*decode)(const Proto&, const Storage&)) {
  return model::Weights([owned = std::make_shared<Proto>(std::move(proto)), storage, decode] {
    return decode(*owned, *storage);
  });
}

/// Calls `take` for each message, which is then freed, so that a graph is never held twice.
template <typename Proto, typename Take>
void take_each(google::protobuf::RepeatedPtrField<Proto>& field, Take take) {
  std::reverse(field.pointer_begin(), field.pointer_end());
  while (!field.empty()) take(*std::unique_ptr<Proto>(field.ReleaseLast()));
}

/// A domain that is imported twice has the higher of its versions.
model::Opsets read_opsets(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& list) {
  constexpr std::int64_t max_version = 1'000'000;
  model::Opsets opsets;
  for (const onnx::OperatorSetIdProto& opset : list) {
    if (opset.version() < 1 || opset.version() > max_version) {
      throw invalid("the opset version {} of the domain '{}' is not valid", opset.version(),
                    opset.domain());
    }
    int& version = opsets[canonical(opset.domain())];
    version = std::max(version, static_cast<int>(opset.version()));
  }
  return opsets;
}

/// Files of IR version 1 do not say which member of an attribute is in use.
onnx::AttributeProto::AttributeType type_of(const onnx::AttributeProto& attribute) {
  using Proto = onnx::AttributeProto;
  if (attribute.type() != Proto::UNDEFINED) return attribute.type();
  if (attribute.has_i()) return Proto::INT;
  if (attribute.has_f()) return Proto::FLOAT;
  if (attribute.has_s()) return Proto::STRING;
  if (attribute.has_t()) return Proto::TENSOR;
  if (attribute.has_g()) return Proto::GRAPH;
  if (attribute.floats_size() > 0) return Proto::FLOATS;
  return attribute.strings_size() > 0 ? Proto::STRINGS : Proto::INTS;
}

void add_free_names(const model::GraphDef& graph, std::set<std::string>& names) {
  std::set<std::string_view> defined = {""};
  for (const model::InputDef& input : graph.inputs) defined.insert(input.name);
  for (const auto& [name, weights] : graph.initializers) defined.insert(name);
  for (const model::NodeDef& node : graph.nodes)
    defined.insert(node.outputs.begin(), node.outputs.end());
  const auto use = [&](const Strings& used) {
    for (const std::string& name : used) {
      if (!defined.contains(name)) names.insert(name);
    }
  };
  for (const model::NodeDef& node : graph.nodes) {
    use(node.inputs);
    use(node.captures);
  }
  use(graph.outputs);
}

model::NodeDef take_node(onnx::NodeProto& proto, const Storage& storage) {
  model::NodeDef node{.name = proto.name(),
                      .domain = canonical(proto.domain()),
                      .op_type = proto.op_type(),
                      .overload = proto.overload(),
                      .inputs = take_all<Strings>(proto.mutable_input()),
                      .outputs = take_all<Strings>(proto.mutable_output()),
                      .attributes = {},
                      .captures = {}};
  for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
    if (attribute.has_t() && !node.outputs.empty())
      attribute.mutable_t()->set_name(node.outputs[0]);
    if (!node.attributes.try_emplace(attribute.name(), take_attribute(attribute, storage)).second) {
      throw invalid("the {} node '{}' has the attribute '{}' twice", node.op_type, node.name,
                    attribute.name());
    }
  }
  std::set<std::string> captures;
  for (const model::GraphDef* graph : node.subgraphs()) add_free_names(*graph, captures);
  node.captures.assign(captures.begin(), captures.end());
  return node;
}

std::vector<model::NodeDef> take_nodes(google::protobuf::RepeatedPtrField<onnx::NodeProto>& protos,
                                       const Storage& storage) {
  std::vector<model::NodeDef> nodes;
  nodes.reserve(static_cast<std::size_t>(protos.size()));
  take_each(protos, [&](onnx::NodeProto& proto) { nodes.push_back(take_node(proto, storage)); });
  return nodes;
}

/// From a JSON list of texts. Anything else is not ours to judge, and names nothing.
Strings listed_feature_names(const std::string& text) {
  // No list of texts has a second level.
  const auto is_shallow = [](int depth, auto /*event*/, auto& /*value*/) { return depth <= 1; };
  const auto list = nlohmann::json::parse(text, is_shallow, false);
  const bool has_texts = list.is_array() && std::ranges::all_of(list, &nlohmann::json::is_string);
  return has_texts ? list.get<Strings>() : Strings();
}

/// Some exporters write 0 for an open batch. Beside an input that has cells, it does mean empty.
void open_empty_batches(model::GraphDef& graph) {
  const auto has_empty_batch = [](const model::InputDef& input) {
    return input.shape && !input.shape->empty() && input.shape->front().size == 0;
  };
  if (!std::ranges::all_of(graph.inputs, has_empty_batch)) return;
  for (model::InputDef& input : graph.inputs) {
    if (input.shape) input.shape->front() = Extent(std::string());
  }
}

/// A map that only a DictVectorizer reads is that node's row, which the node then passes on.
void read_maps_as_rows(model::GraphDef& graph) {
  for (model::InputDef& input : graph.inputs) {
    if (input.form != "a map") continue;
    const auto reads_it = [&](const model::NodeDef& node) {
      return std::ranges::count(node.inputs, input.name) +
                 std::ranges::count(node.captures, input.name) >
             0;
    };
    const auto node = std::ranges::find_if(graph.nodes, reads_it);
    if (std::ranges::count_if(graph.nodes, reads_it) != 1 || node->op_type != "DictVectorizer")
      continue;
    const auto& texts = node->attribute<Strings>("string_vocabulary");
    const auto& numbers = node->attribute<Ints>("int64_vocabulary");
    Array keys = texts.empty() ? Array(DType::int64, {std::ssize(numbers)})
                               : Array({std::ssize(texts)}, texts);
    if (texts.empty()) keys.cells = numbers;
    input.form.clear();
    input.shape = Extents{1, keys.size()};
    input.keys = std::make_shared<const Array>(std::move(keys));
  }
}

model::GraphDef take_graph(onnx::GraphProto& proto, const Storage& storage) {
  model::GraphDef graph;
  const auto shared = std::make_shared<const Storage>(storage);
  graph.initializers.reserve(proto.initializer_size() + proto.sparse_initializer_size());
  take_each(*proto.mutable_initializer(), [&](onnx::TensorProto& tensor) {
    std::string name = tensor.name();
    graph.initializers.emplace_back(std::move(name), defer(tensor, shared, decode_tensor));
  });
  take_each(*proto.mutable_sparse_initializer(), [&](onnx::SparseTensorProto& tensor) {
    std::string name = tensor.values().name();
    graph.initializers.emplace_back(std::move(name), defer(tensor, shared, decode_sparse_tensor));
  });
  std::unordered_set<std::string_view> stored;
  for (const auto& [name, weights] : graph.initializers) stored.insert(name);
  for (const onnx::ValueInfoProto& input : proto.input()) {
    if (!stored.contains(input.name())) graph.inputs.push_back(read_input(input));
  }
  graph.nodes = take_nodes(*proto.mutable_node(), storage);
  for (const onnx::ValueInfoProto& output : proto.output()) {
    graph.outputs.push_back(output.name());
    graph.declared_outputs.push_back(read_input(output));
  }
  return graph;
}

}  // namespace

model::InputDef read_input(const onnx::ValueInfoProto& proto) {
  const onnx::TypeProto& type = proto.type();
  model::InputDef input{.name = proto.name(),
                        .form = type.has_tensor_type()     ? ""
                                : type.has_sequence_type() ? "a sequence"
                                : type.has_map_type()      ? "a map"
                                : type.has_optional_type() ? "an optional"
                                                           : "of no known type",
                        .element_type = type.tensor_type().elem_type(),
                        .shape = {}};
  if (type.has_map_type())
    input.element_type = type.map_type().value_type().tensor_type().elem_type();
  if (!type.tensor_type().has_shape()) return input;
  input.shape.emplace();
  for (const auto& dimension : type.tensor_type().shape().dim()) {
    // Some exporters write -1 for an open size.
    const bool known = dimension.has_dim_value() && dimension.dim_value() >= 0;
    input.shape->push_back(known ? Extent(dimension.dim_value()) : Extent(dimension.dim_param()));
  }
  return input;
}

model::Attribute take_attribute(onnx::AttributeProto& attribute, const Storage& storage) {
  using Proto = onnx::AttributeProto;
  if (!attribute.ref_attr_name().empty()) return model::Reference{attribute.ref_attr_name()};
  switch (type_of(attribute)) {
    case Proto::INT: return attribute.i();
    case Proto::FLOAT: return attribute.f();
    case Proto::STRING: return attribute.s();
    case Proto::INTS: return take_all<Ints>(attribute.mutable_ints());
    case Proto::FLOATS: return take_all<std::vector<float>>(attribute.mutable_floats());
    case Proto::STRINGS: return take_all<Strings>(attribute.mutable_strings());
    case Proto::TENSOR:
      return defer(*attribute.mutable_t(), std::make_shared<const Storage>(storage), decode_tensor);
    case Proto::SPARSE_TENSOR:
      return defer(*attribute.mutable_sparse_tensor(), std::make_shared<const Storage>(storage),
                   decode_sparse_tensor);
    case Proto::GRAPH:
      return std::make_shared<const model::GraphDef>(take_graph(*attribute.mutable_g(), storage));
    default: return {};
  }
}

model::Function take_function(onnx::FunctionProto& function, const Storage& storage) {
  model::Function result;
  for (const std::string& name : function.input()) result.body.inputs.emplace_back().name = name;
  result.body.nodes = take_nodes(*function.mutable_node(), storage);
  result.body.outputs = take_all<Strings>(function.mutable_output());
  result.opsets = read_opsets(function.opset_import());
  for (onnx::AttributeProto& attribute : *function.mutable_attribute_proto()) {
    result.defaults[attribute.name()] = take_attribute(attribute, storage);
  }
  return result;
}

model::Model take_model(onnx::ModelProto& model, const Storage& storage) {
  constexpr std::int64_t first_version_with_opsets = 3;
  model::Model result{
      take_graph(*model.mutable_graph(), storage), read_opsets(model.opset_import()), {}};
  for (const onnx::StringStringEntryProto& entry : model.metadata_props()) {
    if (entry.key() == feature_names_key)
      result.feature_names = listed_feature_names(entry.value());
  }
  open_empty_batches(result.graph);
  read_maps_as_rows(result.graph);
  fix_width_of_segments(result.graph);
  if (model.ir_version() < first_version_with_opsets) result.opsets.try_emplace("", 1);
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    model::Function taken = take_function(function, storage);
    taken.opsets.insert(result.opsets.begin(), result.opsets.end());
    result.functions[{canonical(function.domain()), function.name(), function.overload()}] =
        std::move(taken);
  }
  return result;
}

}  // namespace onnx2expr::importer
