#include "importer/interface/inputs.h"

#include <algorithm>
#include <set>

#include "expr/base/error.h"
#include "expr/base/failure.h"
#include "expr/emit/model_calls.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

using Form = Binding::Form;

expr::Feature feature_of_type(const std::string& name, const std::string& type) {
  if (type == "string") return {name, {}, true};
  try {
    return {name, expr::parse_type(type)};
  } catch (const expr::Error& error) {
    throw wrong_usage("{} is of type {}, which is not a number, a string or a tensor ({})", name,
                      type, error.what());
  }
}

std::string type_text(const expr::Feature& feature) {
  return feature.is_string ? "string" : feature.type.to_string();
}

/// A feature of the type that an input has when nothing else is known.
expr::Feature natural_feature(const std::string& name, const Wanted& wanted) {
  if (wanted.dtype == DType::string && cell_count(wanted.shape) == 1) return {name, {}, true};
  return {name, interface_type(wanted.dtype, wanted.shape)};
}

bool can_be_tensor(const std::string& feature) {
  return feature.starts_with("query(") || feature.starts_with("attribute(") ||
         feature.starts_with("constant(") || expr::is_identifier(feature);
}

bool is_reserved_in_model_file(std::string_view name) {
  return expr::is_reserved(name) || !expr::can_name_model_input(name);
}

Failure mismatch(const std::string& source, const expr::Feature& feature, const Wanted& wanted) {
  return wrong_usage("{} is {}, but the input is {} of shape {}, or {}", source, type_text(feature),
                     to_string(wanted.dtype), to_string(wanted.shape),
                     type_text(natural_feature("", wanted)));
}

}  // namespace

Inputs::Inputs(Context& context, const Options& options)
    : context_(context), options_(options), sizes_(context.model.graph.inputs, options) {
  const std::vector<model::Input>& inputs = context.model.graph.inputs;
  for (const auto& [feature, type] : options.types) {
    const std::string name = parse_feature(feature);
    stated_[name] = feature_of_type(name, type);
  }
  for (const auto& [name, text] : options.bindings) {
    find_input(inputs, name, "--bind");
    if (options.constants.contains(name))
      throw wrong_usage("the input '{}' is both bound and constant", name);
    bindings_[name] = parse_binding(text);
  }
  // Names that are valid as they stand have the first choice.
  expr::NameTable names(options.stateless ? is_reserved_in_model_file : expr::is_reserved_in_query);
  for (const bool valid : {true, false}) {
    for (const model::Input& input : inputs) {
      if (expr::is_identifier(input.name) != valid || bindings_.contains(input.name)) continue;
      const std::string name = names.claim(expr::to_identifier(input.name, "input"));
      bindings_[input.name].features = {options.stateless ? name : "query(" + name + ")"};
    }
  }
}

Item Inputs::make(const model::Input& input) {
  Builder& builder = context_.builder;
  if (std::shared_ptr<const Array> constant = sizes_.constant(input))
    return builder.stored(std::move(constant));
  const Wanted wanted{element_type(input), sizes_.shape(input)};
  try {
    builder.admit(wanted.shape);
    if (cell_count(wanted.shape) == 0) return builder.filled(wanted.shape, 0, wanted.dtype);
    if (info(wanted.dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");
    if (is_integer(wanted.dtype) && info(wanted.dtype).bits == 64)
      context_.caveats.insert(Caveat::wide_integer);
    Made& made = made_[input.name];
    made.input = {input.name, std::string(to_string(wanted.dtype)),
                  bindings_.at(input.name).to_string(), natural_feature("", wanted).type};
    return bind(input, wanted, made.references);
  } catch (const Failure& failure) {
    throw failure.within(fmt::format("the input '{}'", input.name));
  }
}

Item Inputs::bind(const model::Input& input, const Wanted& wanted, expr::Ids& references) {
  Builder& builder = context_.builder;
  const Binding& binding = bindings_.at(input.name);
  if (binding.form == Form::row) return bind_row(binding, wanted, references);

  const std::string& name = binding.features[0];
  const bool is_default = !options_.bindings.contains(input.name);
  const expr::Feature feature = feature_for(
      can_be_tensor(name) ? natural_feature(name, wanted) : expr::Feature{name, {}}, is_default);
  const bool holds_hashes = feature.is_string || (feature.type.cell() == expr::CellType::float64 &&
                                                  !feature.type.is_scalar());
  if (wanted.dtype == DType::string ? !holds_hashes && can_be_tensor(name) : feature.is_string) {
    throw mismatch(name, feature, wanted);
  }
  references.push_back(reference(feature));
  const expr::Id source = builder.graph().function(references.back());
  const expr::ScopedLabel label(builder.graph(), input.name + "_cells");
  const auto convert = binding.form == Form::unpacked  ? adapt_bits
                       : binding.form == Form::present ? adapt_presence
                                                       : adapt;
  const std::optional<Value> value = convert(builder, source, wanted);
  if (!value) {
    throw mismatch(name, feature, wanted)
        .with_hint(binding.form == Form::feature
                       ? ""
                       : "name the schema with --schema, or state the type with --type");
  }
  // Vespa may deliver more digits than the model's type has.
  Item item = feature.type.is_scalar() || !is_default ? loosely_rounded(*value) : *value;
  if (!feature.type.is_dense() && !options_.cut_rows) {
    const std::int64_t rows =
        binding.form == Form::present
            ? value->size()
            : row_count(feature.type, value->size() / (binding.form == Form::unpacked ? 8 : 1));
    item.overflow = has_rows_beyond(builder, source, rows);
    context_.remark(
        {.severity = Severity::note,
         .message = fmt::format("the score is NaN where {} has a label other than 0 to {}", name,
                                rows - 1),
         .hint = "add --cut-rows to ignore such rows"});
  }
  return item;
}

Value Inputs::bind_row(const Binding& binding, const Wanted& wanted, expr::Ids& references) {
  if (std::ssize(binding.features) != cell_count(wanted.shape)) {
    throw wrong_usage("it has {} cells, but {} features are bound to it", cell_count(wanted.shape),
                      binding.features.size());
  }
  const bool strings = wanted.dtype == DType::string;
  Values cells;
  for (const std::string& name : binding.features) {
    const expr::Feature feature = feature_for({name, {}, strings}, false);
    if (!feature.type.is_scalar() || feature.is_string != strings)
      throw mismatch(name, feature, {wanted.dtype, {}});
    references.push_back(reference(feature));
    cells.push_back(
        loosely_rounded({context_.builder, wanted.dtype, references.back(), {1}, {""}}));
  }
  return reshape(concat(cells, 0), wanted.shape);
}

expr::Feature Inputs::feature_for(expr::Feature assumed, bool is_default) const {
  const std::string& name = assumed.name;
  if (const auto stated = stated_.find(name); stated != stated_.end()) return stated->second;
  if (!options_.schema) return assumed;
  const expr::Schema& schema = *options_.schema;
  const expr::Schema::Declaration* declared = schema.find(name, context_.name);
  if (declared == nullptr) {
    if (!name.starts_with("attribute(") || name.find_first_of(",.") != std::string::npos)
      return assumed;
    throw wrong_usage("the schema '{}' has no {}", schema.name, name)
        .with_hint(real_names("attributes", name, schema.attributes()) +
                   "; for an imported field, add --type");
  }
  if (declared->type.empty()) return assumed;
  expr::Feature feature = feature_of_type(name, declared->type);
  if (!is_default) return feature;
  if (type_text(feature) != type_text(assumed)) {
    const std::string& input = context_.builder.graph().current_label();
    context_.remark(
        {.severity = Severity::warning,
         .message = fmt::format("the profile '{}' declares {} as {}, and this one as {}",
                                declared->profile, name, type_text(feature), type_text(assumed)),
         .hint = fmt::format("give it a name of its own: --bind '{}=query({}_{})'", input,
                             context_.name, expr::to_identifier(input, "input"))});
  }
  return assumed;
}

expr::Id Inputs::reference(const expr::Feature& feature) {
  if (options_.stateless && !feature.type.is_scalar() &&
      !expr::can_name_model_input(feature.name)) {
    throw wrong_usage("Vespa cannot load a .model file with a tensor called {}", feature.name)
        .with_hint("bind it to another plain name, or leave it unbound");
  }
  const expr::Feature& known = features_.try_emplace(feature.name, feature).first->second;
  if (type_text(known) != type_text(feature)) {
    throw wrong_usage("{} would be both {} and {}", feature.name, type_text(known),
                      type_text(feature));
  }
  return context_.builder.graph().reference(feature.name, feature.type);
}

void Inputs::declare(std::span<const expr::Id> roots, expr::Program& program) const {
  const expr::Graph& graph = context_.builder.graph();
  const expr::Ids live = expr::reachable(graph, roots);
  std::set<expr::Id> declared;
  for (const model::Input& input : context_.model.graph.inputs) {
    const auto made = made_.find(input.name);
    if (made == made_.end()) continue;
    bool is_used = false;
    for (const expr::Id id : made->second.references) {
      if (!std::ranges::binary_search(live, id)) continue;
      is_used = true;
      if (declared.insert(id).second) program.features.push_back(features_.at(graph[id].names[0]));
    }
    if (is_used) program.inputs.push_back(made->second.input);
  }
  // Vespa checks each profile by itself, so it must inherit the functions that it calls.
  for (const expr::Feature& feature : program.features) {
    if (!options_.schema || !options_.inherits.empty() || !expr::is_identifier(feature.name))
      continue;
    const expr::Schema::Declaration* function = options_.schema->find(feature.name, program.name);
    if (function != nullptr && std::ranges::count(program.inherits, function->profile) == 0) {
      program.inherits.push_back(function->profile);
    }
  }
}

}  // namespace onnx2expr::importer
