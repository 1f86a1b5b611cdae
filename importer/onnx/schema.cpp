#include "importer/onnx/schema.h"

#include <algorithm>
#include <set>

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include "expr/base/error.h"
#include "importer/onnx/plain_locale.h"
#include "importer/onnx/proto.h"

namespace onnx2expr::importer {
namespace {

onnx::NodeProto to_proto(const model::NodeDef& node, const model::Attributes& attributes) {
  onnx::NodeProto proto;
  proto.set_op_type(node.op_type);
  proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
  for (const auto& [name, attribute] : attributes) {
    const auto add = [&]<typename T>(const T* value) {
      if (value != nullptr) *proto.add_attribute() = onnx::MakeAttribute(name, *value);
    };
    add(std::get_if<std::int64_t>(&attribute));
    add(std::get_if<float>(&attribute));
    add(std::get_if<std::string>(&attribute));
    add(std::get_if<Ints>(&attribute));
    add(std::get_if<std::vector<float>>(&attribute));
    add(std::get_if<Strings>(&attribute));
  }
  return proto;
}

std::vector<onnx::TypeProto> to_protos(const Signatures& inputs) {
  std::vector<onnx::TypeProto> types;
  for (const std::optional<Signature>& input : inputs) {
    types.emplace_back();
    if (!input) continue;
    onnx::TypeProto::Tensor& tensor = *types.back().mutable_tensor_type();
    tensor.set_elem_type(static_cast<int>(input->dtype));
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (const std::int64_t size : input->shape) shape.add_dim()->set_dim_value(size);
  }
  return types;
}

/// The newest body that is no newer than the model, or else the oldest.
int body_version(const std::vector<int>& versions, int opset) {
  const auto newer = std::ranges::upper_bound(versions, opset);
  return newer == versions.begin() ? *newer : *std::prev(newer);
}

}  // namespace

std::optional<OperatorSchema> OperatorSchema::find(const std::string& domain,
                                                   const std::string& name, int opset) {
  const PlainLocale locale;  // ONNX builds its schemas on first use.
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Instance()->GetSchema(name, opset, domain);
  return schema == nullptr ? std::nullopt : std::optional(OperatorSchema(*schema));
}

std::vector<OperatorSchema> OperatorSchema::all() {
  const PlainLocale locale;
  std::set<std::tuple<std::string, std::string, int>> keys;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    keys.emplace(schema.domain(), schema.Name(), schema.since_version());
  }
  std::vector<OperatorSchema> schemas;
  for (const auto& [domain, name, version] : keys) {
    if (const std::optional<OperatorSchema> schema = find(domain, name, version))
      schemas.push_back(*schema);
  }
  return schemas;
}

std::optional<int> OperatorSchema::latest_opset(const std::string& domain) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto found = ranges.find(domain);
  return found == ranges.end() ? std::nullopt : std::optional(found->second.second);
}

const std::string& OperatorSchema::domain() const { return schema_->domain(); }
const std::string& OperatorSchema::name() const { return schema_->Name(); }
int OperatorSchema::since_version() const { return schema_->since_version(); }

std::optional<model::Attribute> OperatorSchema::default_of(const std::string& attribute) const {
  const auto found = schema_->attributes().find(attribute);
  if (found == schema_->attributes().end() || !found->second.default_value.has_type()) {
    return std::nullopt;
  }
  onnx::AttributeProto proto = found->second.default_value;
  return take_attribute(proto, {});
}

void OperatorSchema::check_form(const model::NodeDef& node) const {
  const auto check_count = [](std::string_view what, const Strings& names, int least, int most) {
    if (std::ssize(names) < least) {
      throw invalid("it needs at least {} {}(s), but has {}", least, what, names.size());
    }
    if (std::ssize(names) > most) {
      throw invalid("it takes at most {} {}(s), but has {}", most, what, names.size());
    }
  };
  check_count("input", node.inputs, schema_->min_input(), schema_->max_input());
  check_count("output", node.outputs, schema_->min_output(), schema_->max_output());
  for (const auto& [attribute, value] : node.attributes) {
    // Ignoring an attribute could change the result. Those with two underscores are private notes.
    if (!schema_->attributes().contains(attribute) && !attribute.starts_with("__")) {
      throw invalid("version {} of this operator has no attribute '{}'", since_version(),
                    attribute);
    }
  }
}

void OperatorSchema::check_types(const Signatures& inputs) const {
  std::vector<std::pair<std::string_view, DType>> bound;
  const auto& formals = schema_->inputs();
  for (std::size_t i = 0; i < inputs.size() && !formals.empty(); ++i) {
    const std::optional<Signature>& input = inputs[i];
    if (!input) continue;
    const onnx::OpSchema::FormalParameter& formal = formals[std::min(i, formals.size() - 1)];
    const std::string type = fmt::format("tensor({})", to_string(input->dtype));
    if (std::ranges::none_of(formal.GetTypes(), [&](const auto* each) { return *each == type; })) {
      throw invalid("its input '{}' cannot be of type {}", formal.GetName(),
                    to_string(input->dtype));
    }
    if (!formal.GetIsHomogeneous()) continue;
    const auto earlier = std::ranges::find_if(
        bound, [&](const auto& binding) { return binding.first == formal.GetTypeStr(); });
    if (earlier == bound.end()) {
      bound.emplace_back(formal.GetTypeStr(), input->dtype);
    } else if (earlier->second != input->dtype) {
      throw invalid("its inputs must be of one type, but are {} and {}", to_string(earlier->second),
                    to_string(input->dtype));
    }
  }
}

std::optional<model::Function> OperatorSchema::expand(const model::NodeDef& node,
                                                      const model::Attributes& attributes,
                                                      const Signatures& inputs, int opset) const {
  const PlainLocale locale;
  onnx::FunctionProto body;
  if (schema_->HasContextDependentFunction()) {
    const onnx::NodeProto proto = to_proto(node, attributes);
    const onnx::FunctionBodyBuildContextImpl context(proto, to_protos(inputs));
    const int version = body_version(schema_->context_dependent_function_opset_versions(), opset);
    try {
      if (!schema_->BuildContextDependentFunction(context, body, version)) return std::nullopt;
    } catch (const std::exception& error) {
      throw invalid("ONNX cannot define the operator for these operands: {}", error.what());
    }
  } else if (schema_->HasFunction()) {
    body = *schema_->GetFunction(body_version(schema_->function_opset_versions(), opset));
  } else {
    return std::nullopt;
  }
  return take_function(body, {});
}

}  // namespace onnx2expr::importer
