#include "importer/project/model_names.h"

#include "expr/syntax/parser.h"
#include "importer/compile/compile.h"
#include "importer/project/requests.h"

namespace onnx2expr::importer {

ModelNames::ModelNames(Request request, SchemaCache& schemas) : request_(std::move(request)) {
  try {
    model_ = load(request_.model, request_.options);
    std::optional<Schema>& schema =
        schemas[{request_.destination.root, request_.destination.schema}];
    request_.options.stateless |= request_.format == Format::model;
    if (needs_schema(request_) && !schema) schema = with_schema(request_).options.schema;
    request_.options.schema = schema;
    rule_.emplace(*model_, profile_name(request_.model, request_.options), request_.options);
  } catch (const Error&) {
    rule_.reset();  // Converting the model reports the same error, in its place.
  }
  // A project holds the names of all its models at once, and those need only the inputs.
  if (!model_) return;
  model_->graph = {std::move(model_->graph.inputs), {}, {}, {}};
  model_->functions.clear();
}

bool ModelNames::has(Option::Entry kind, const std::string& name) const {
  if (!model_) return true;
  const std::vector<model::InputDef>& inputs = model_->graph.inputs;
  if (kind == Option::Entry::symbol) {
    return std::ranges::any_of(inputs, [&](const model::InputDef& input) {
      return input.shape && std::ranges::count(*input.shape, name, &Extent::symbol) > 0;
    });
  }
  if (kind == Option::Entry::feature) {
    const std::optional<expr::FeatureRef> wanted = expr::as_feature(name);
    return !rule_ || (wanted && is_among(*wanted, rule_->features_read()));
  }
  if (!rule_) return std::ranges::count(inputs, name, &model::InputDef::name) > 0;
  const bool is_in_bound_row = request_.options.bindings.contains(rule_->row()) &&
                               std::ranges::count(rule_->columns(), name) > 0;
  return rule_->has_input(name) && !is_in_bound_row;
}

}  // namespace onnx2expr::importer
