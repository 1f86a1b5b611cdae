#include "expr/application/fed_features.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "expr/base/error.h"
#include "expr/emit/emit.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

/// Whether the feed filter can compute this form of an attribute from the field's value.
bool can_reproduce(const FeatureRef& reference, bool is_collection, bool is_set) {
  if (!is_collection) return reference.is_whole(FeatureRef::Kind::attribute);
  if (reference.arguments.size() != 2) return reference.output == "count";
  if (is_set) return reference.output == "weight" || reference.output == "contains";
  return reference.is_element() &&
         reference.arguments[1].name.find_first_not_of("0123456789") == std::string::npos;
}

/// Whether each of its cells comes from the operands' cells at one place.
bool keeps_cells_apart(Term term) {
  return term->is_cellwise() || term->op == Op::concat || term->op == Op::literal ||
         term->op == Op::rename || term->op == Op::cell_cast;
}

}  // namespace

FedFeatures::FedFeatures(const Application* application, Resolver* resolver)
    : application_(application), resolver_(resolver) {}

bool FedFeatures::is_function(std::string_view name, std::size_t arity) {
  const Definition* function = resolver_->find(Part::function, name);
  return function != nullptr && function->statement->all(Role::parameter).size() == arity;
}

MaybeId FedFeatures::call(std::string_view function, const std::vector<Argument>& arguments) {
  const Definition* definition = resolver_->find(Part::function, function);
  // Another model's, which may change without this one.
  if (definition->owner->is_generated)
    return arguments.empty() ? feature({std::string(function)}) : std::nullopt;
  const std::pair key(definition, arguments);
  if (const auto known = calls_.find(key); known != calls_.end()) return known->second;
  Arguments parameters;
  auto argument = key.second.begin();
  for (const std::string_view parameter : definition->statement->all(Role::parameter))
    parameters.emplace(parameter, *argument++);
  return calls_[key] = lower(graph_, application_->expression(*definition).ast, *this,
                             Engine::deployment, parameters);
}

MaybeId FedFeatures::feature(const FeatureRef& reference) {
  const std::string subject = reference.arguments.empty() ? reference.name : reference.subject();
  if (reference.name == "rankingExpression" && is_function(subject, 0)) return call(subject, {});
  const std::optional<Type> type = resolver_->meaning(reference.to_string()).type;
  if (!type) return std::nullopt;
  MaybeId known;
  if (reference.kind() == FeatureRef::Kind::attribute) known = attribute(reference, *type);
  if (reference.kind() == FeatureRef::Kind::constant || reference.is_bare())
    known = inline_constant(subject);
  return known && graph_.type(*known) == *type
             ? known
             : graph_.reference(reference.to_string(), *type, Dependency::match);
}

MaybeId FedFeatures::attribute(const FeatureRef& reference, const Type& type) {
  const Fields& fields = resolver_->profile().schema->fields;
  const auto found = reference.arguments.empty() ? fields.attributes.end()
                                                 : fields.attributes.find(reference.subject());
  if (found == fields.attributes.end() || found->second.fed_field.empty()) return std::nullopt;
  const Attribute& own = found->second;
  const bool is_set = fields.types.at(own.fed_field).starts_with("weightedset");
  if (!can_reproduce(reference, own.is_collection, is_set)) return std::nullopt;
  const bool is_text = (own.type == "string" || own.type == "uri") && reference.output.empty();
  const Id id = graph_.reference(reference.to_string(), type, Dependency::fed);
  attributes_[id] = {{reference, type, is_text}, own.fed_field, own.type, own.is_computed};
  return id;
}

MaybeId FedFeatures::inline_constant(const std::string& name) {
  const Definition* constant = resolver_->find(Part::constant, name);
  const std::string value = constant == nullptr ? "" : default_of(*constant);
  if (value.empty()) return std::nullopt;
  const std::string_view type = constant->statement->first(Role::type);
  const std::string text = type.starts_with("tensor") ? fmt::format("{}:{}", type, value) : value;
  try {
    return lower(graph_, parse(text), *this);
  } catch (const Error&) {
    return std::nullopt;  // A form that only a schema has.
  }
}

MaybeId FedFeatures::definition_of(const Feature& feature) {
  if (resolver_ != nullptr) return lower(graph_, parse(feature.name), *this);
  if (!feature.ref.is_whole(FeatureRef::Kind::attribute)) return std::nullopt;
  const Id id = graph_.reference(feature.name, feature.type, Dependency::fed);
  attributes_[id] = {feature, feature.ref.subject(), feature.type_text()};
  return id;
}

/// A form that the graph has no node for is a reference too, though to no attribute.
bool FedFeatures::is_fed(Term term) const {
  const Ids nodes = reachable(graph_, std::array{term.id()});
  return std::ranges::none_of(nodes, [&](Id id) {
    const bool is_other = graph_[id].op == Op::reference && !attributes_.contains(id);
    return is_other || (id != term.id() && !graph_.type(id).is_dense());
  });
}

Term FedFeatures::fed_part(Term term, double number, bool as_mask, std::map<Id, Id>& done) const {
  if (done.contains(term.id())) return term.at(done.at(term.id()));
  Graph& graph = term.graph();
  const auto filled = [&](double cell) {
    const Type type = as_mask ? term.type().with_cell(CellType::float64) : term.type();
    return type.is_scalar() ? graph.number(cell) : graph.generate(type, graph.number(cell));
  };
  const auto is_dense = [&](Id id) { return graph.type(id).is_dense(); };
  if (is_fed(term)) return as_mask ? term.at(filled(0)) : term;
  if (term.type().is_scalar() || !keeps_cells_apart(term) ||
      !std::ranges::all_of(term->operands(), is_dense))
    return term.at(filled(number));
  Ids children = term->children;
  for (Id& operand : std::span(children).first(term->operands().size()))
    operand = fed_part(term.at(operand), number, as_mask, done).id();
  const Id last = children[term->operands().size() - 1];
  return term.at(done[term.id()] = as_mask && (term->is_cellwise() || term->op == Op::cell_cast)
                                       ? graph.call(Builtin::add, {children[0], last})
                                       : graph.with_children(term.id(), children));
}

std::optional<FedInput> FedFeatures::find(const Feature& feature) {
  const MaybeId whole = feature.is_query_input() ? std::nullopt : definition_of(feature);
  if (!whole || graph_.type(*whole) != feature.type) return std::nullopt;
  Term definition(graph_, *whole);
  FedInput input{0, {}, !attributes_.contains(*whole)};
  if (input.is_computed && !feature.type.is_dense()) return std::nullopt;
  if (!is_fed(definition)) {
    if (std::ranges::count_if(feature.type.sizes(), [](auto size) { return size > 1; }) != 1)
      return std::nullopt;
    std::map<Id, Id> done;
    const Tensor mask = value_of(fed_part(definition, 1, true, done));
    for (std::int64_t i = 0; i < std::ssize(mask.cells); ++i) {
      if (mask.cells[i] == 0) input.cells.push_back(i);
    }
    if (input.cells.empty()) return std::nullopt;
    definition = fed_part(definition, 0, false, done = {});
  }
  for (const Id id : reachable(graph_, std::array{definition.id()})) {
    if (attributes_.contains(id)) input.attributes.push_back(attributes_.at(id).feature);
  }
  if (input.attributes.empty()) return std::nullopt;
  definitions_[feature.name] = definition.id();
  return input;
}

void FedFeatures::explain(Precomputation& precomputation) {
  Ids roots;
  Names names;
  for (const Feature& feature : precomputation.values.features) {
    if (!definitions_.contains(feature.name)) continue;
    roots.push_back(definitions_.at(feature.name));
    names.push_back(feature.name);
  }
  precomputation.bindings = program_of(graph_, roots, names);
  for (const Id id : reachable(graph_, roots)) {
    if (attributes_.contains(id)) precomputation.attributes.push_back(attributes_.at(id));
  }
  if (resolver_ == nullptr) return;
  for (const auto& [name, schema] : application_->schemas()) {
    if (std::ranges::count(schema.lineage(), resolver_->profile().schema) > 0)
      precomputation.document_types.push_back(name);
  }
}

}  // namespace onnx2expr::expr
