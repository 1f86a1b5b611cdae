// The part of Host that gives bound features their types.

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/application/problems.h"
#include "expr/application/rank_features.h"
#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"
#include "importer/bind/host.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using expr::Content;
using expr::Definition;
using expr::Feature;
using expr::FeatureRef;
using expr::Part;
using expr::Place;
using expr::Problem;
using expr::Role;

std::string declared_type(const Definition& input) {
  return expr::type_name(input.statement->first(Role::type));
}

Problem contradiction(const Place& place, const Feature& stated, const std::string& real) {
  return {place,
          fmt::format("--type says that {} is {}, but in the application it is {}", stated.name,
                      stated.type_text(), real),
          "leave out --type"};
}

/// A default in the old form, which is a rank property.
const Definition* default_property(const expr::Definitions& definitions, const std::string& input) {
  const Definition* property = find(definitions, Part::property, "query(" + input + ")");
  return property != nullptr ? property : find(definitions, Part::property, "$" + input);
}

/// How one profile declares a query input.
struct Declared {
  const Definition* input;
  const Definition* property;

  const Definition& any() const { return input != nullptr ? *input : *property; }
  std::string type() const { return input != nullptr ? declared_type(*input) : "double"; }
  std::string value() const {
    return (input != nullptr ? input->value() : "double") +
           (property != nullptr ? " and " + property->value() : "");
  }
  bool has_default() const { return property != nullptr || !expr::default_of(*input).empty(); }
};

/// One for each way in which the profiles declare it, but for the profile `except`.
std::vector<Declared> declarations_of(const expr::SchemaModel& schema, const std::string& input,
                                      const std::string& except) {
  std::vector<Declared> found;
  std::vector<const expr::Profile*> profiles;
  for (const expr::Key& key : {expr::Key(Part::input, input),
                               {Part::property, "query(" + input + ")"},
                               {Part::property, "$" + input}})
    std::ranges::copy(schema.definers_of(key), std::back_inserter(profiles));
  for (const expr::Profile* profile : profiles) {
    if (profile->name == except) continue;
    Declared declared{find(profile->own, Part::input, input),
                      default_property(profile->own, input)};
    for (const expr::Profile* above : profile->lineage()) {
      if (declared.input == nullptr) declared.input = find(above->own, Part::input, input);
      if (declared.property == nullptr) declared.property = default_property(above->own, input);
    }
    const auto is_same = [&](const Declared& other) {
      return other.value() == declared.value() &&
             other.any().owner->is_generated == declared.any().owner->is_generated;
    };
    if (std::ranges::none_of(found, is_same)) found.push_back(declared);
  }
  return found;
}

std::string listing(const std::vector<Declared>& declarations) {
  std::vector<std::string> places;
  for (const Declared& each : declarations) {
    places.push_back(fmt::format("{} in '{}' at {}", each.value(), each.any().owner->name,
                                 each.any().place().to_string()));
  }
  return fmt::format("{}", fmt::join(places, "; "));
}

}  // namespace

Feature feature_of_type(const FeatureRef& ref, const std::string& type) {
  if (type == "string") return {ref, {}, true};
  try {
    return {ref, expr::parse_type(type)};
  } catch (const Error& error) {
    throw wrong_usage("{} is of type {}, which is not a number, a string or a tensor ({})",
                      ref.to_string(), type, error.message());
  }
}

std::optional<Collection> Host::collection(const expr::FeatureRef& feature) const {
  if (!feature.is_whole(FeatureRef::Kind::attribute)) return std::nullopt;
  const auto stated = stated_collections_.find(feature.to_string());
  std::optional<Collection> given =
      stated == stated_collections_.end() ? std::nullopt : std::optional(stated->second);
  const std::string field = feature.subject();
  if (schema_ == nullptr || !schema_->fields.attributes.contains(field)) return given;
  const expr::Attribute& attribute = schema_->fields.attributes.at(field);
  const auto declared = schema_->fields.types.find(field);
  std::optional<Collection> real;
  if (attribute.is_collection)
    real = {declared != schema_->fields.types.end() && declared->second.starts_with("weightedset"),
            attribute.type};
  if (given && given != real)
    throw Problem(attribute.place,
                  fmt::format("--type contradicts the type of the field '{}'", field),
                  "leave out --type");
  return real;
}

bool Host::is_text(const expr::FeatureRef& attribute) const {
  if (const std::optional<Feature> given = stated(attribute.to_string())) return given->is_string;
  return resolver_ != nullptr && resolver_->meaning(attribute.to_string()).content == Content::text;
}

bool Host::has_function(std::string_view name, std::size_t arity) const {
  const Definition* function =
      resolver_ == nullptr ? nullptr : resolver_->find(Part::function, name);
  return function != nullptr && function->statement->all(Role::parameter).size() == arity;
}

void Host::give_default(Feature& input, const std::string& value) const {
  const std::string name = input.ref.subject();
  const Definition* declared = resolver_ == nullptr ? nullptr : resolver_->find(Part::input, name);
  const Definition* property =
      resolver_ == nullptr ? nullptr : default_property(resolver_->visible(), name);
  // Vespa's two engines take different ones of a property and a declaration.
  const Definition* rival = property != nullptr     ? property
                            : options_.into.empty() ? nullptr
                                                    : declared;
  if (rival != nullptr) {
    std::string own = rival == property ? std::string(property->statement->first(Role::value))
                                        : expr::default_of(*declared);
    std::erase(own, '"');
    if (own == value) return;
    throw Problem(
        rival->place(),
        fmt::format("the profile '{}' decides what {} is when it is not sent", rival->owner->name,
                    input.name),
        fmt::format("set the default there to {}, or leave out the option that asks for it",
                    value.empty() ? "\"\"" : value));
  }
  input.default_property.reset();
  if (input.is_string) {
    input.default_property = value;
  } else {
    input.is_inherited = false;
    input.default_value = value;
  }
}

std::optional<Feature> Host::stated(const std::string& feature) const {
  const auto found = stated_.find(feature);
  return found == stated_.end() ? std::nullopt : std::optional(found->second);
}

ResolvedFeature Host::resolve(const Feature& natural,
                              const std::optional<std::string>& unbound_input,
                              Remarks& remarks) const {
  const bool is_input = natural.ref.is_whole(FeatureRef::Kind::query);
  ResolvedFeature resolved = resolver_ == nullptr ? unchecked(natural, remarks)
                             : is_input           ? query_input(natural, unbound_input, remarks)
                                                  : other_feature(natural, remarks);
  // The container fails on a query's text, and ignores a default under the name `$input`.
  const bool has_old_default =
      resolver_ != nullptr &&
      resolver_->find(Part::property, "$" + natural.ref.subject()) != nullptr;
  if (is_input ? resolved.feature.is_string || has_old_default : natural.ref.has_quoted_key())
    resolved.feature.dependencies.add(expr::Dependency::backend);
  return resolved;
}

ResolvedFeature Host::unchecked(const Feature& natural, Remarks& remarks) const {
  const std::string& name = natural.name;
  const FeatureRef& ref = natural.ref;
  const bool is_query = natural.is_query_input();
  Feature feature = natural;
  if (stated_.contains(name)) {
    feature = stated_.at(name);
  } else if (ref.name.starts_with("tensorFrom") || (ref.name == "elementwise" && !ref.is_bare())) {
    feature.type = expr::type_of_rank_feature(ref);
    if (ref.origin().kind() == FeatureRef::Kind::query)
      feature.dependencies = expr::Dependency::query;
  } else if (!is_query && !options_.stateless && !natural.type.is_scalar()) {
    add_remark(remarks, {Severity::note,
                         fmt::format("{} is taken to be {}, and the score is wrong if it is not",
                                     name, natural.type_text()),
                         "name the package with -o and --schema, or state the type with --type"});
  }
  // A function that we cannot see may read anything that a global phase has.
  const expr::RankFeature* built_in = expr::find_rank_feature(ref.name);
  const bool may_need_container =
      built_in == nullptr ? ref.is_bare() : ref.name.starts_with("onnx");
  if ((built_in != nullptr && built_in->dependencies.has(expr::Dependency::container)) ||
      (may_need_container && is_for_global_phase()))
    feature.dependencies.add(expr::Dependency::container);
  if (ref.is_normalizer()) {
    expr::normalized_by(ref);
    feature.type = {};
  }
  return {feature, feature.is_string ? Content::text : Content::any,
          ref.kind() != FeatureRef::Kind::attribute && !options_.stateless};
}

ResolvedFeature Host::query_input(const Feature& natural,
                                  const std::optional<std::string>& unbound_input,
                                  Remarks& remarks) const {
  const std::string input = natural.ref.subject();
  const std::optional<Feature> given = stated(natural.name);
  ResolvedFeature resolved{given.value_or(natural)};
  const Definition* declared = resolver_->find(Part::input, input);
  const std::string* typed = application_->query_profile_type(input);
  if (declared != nullptr || typed != nullptr) {
    const std::string type = declared != nullptr ? declared_type(*declared) : *typed;
    if (given && given->type_text() != type)
      throw contradiction(declared != nullptr ? declared->place() : Place(), *given, type);
    resolved.feature = feature_of_type(natural.ref, type);
    resolved.feature.is_inherited = declared != nullptr;
  } else if (default_property(resolver_->visible(), input) != nullptr ||
             inherited().undeclared_inputs.contains(input)) {
    // The profile reads it as it is, and a declaration of ours must not change what it is there.
    if (!given && natural.type.size() > 1) {
      throw wrong_usage("the profile reads {} as a number, since nothing declares it", natural.name)
          .with_hint(
              "declare its type among the profile's inputs, or bind a query input of another name");
    }
    if (!given) resolved.feature.type = {};
  } else {
    adopt_declaration(resolved, unbound_input, remarks);
  }
  resolved.content = resolved.feature.is_string ? Content::text : Content::any;

  resolved.reads_query = true;
  return resolved;
}

/// Our profile declares the input. Clients already send it as other profiles declare it.
void Host::adopt_declaration(ResolvedFeature& resolved,
                             const std::optional<std::string>& unbound_input,
                             Remarks& remarks) const {
  Feature& feature = resolved.feature;
  const std::string name = feature.name;
  const std::vector<Declared> all = declarations_of(*schema_, feature.ref.subject(), name_);
  std::vector<Declared> usable = all;
  const bool is_decided = feature.is_stated || unbound_input;
  std::erase_if(usable, [&](const Declared& each) {
    return each.any().owner->is_generated || (is_decided && each.type() != feature.type_text());
  });
  const auto has_other_type = [&](const Declared& each) {
    return each.type() != feature.type_text();
  };
  if (!usable.empty() && !is_decided) {
    feature = feature_of_type(feature.ref, usable[0].type());
    if (std::ranges::any_of(usable, has_other_type)) {
      throw wrong_usage("the profiles give {} different types: {}", name, listing(usable))
          .with_hint("choose a profile with --inherits or --into, or state the type with --type");
    }
  }
  if (const auto other = std::ranges::find_if(all, has_other_type); other != all.end()) {
    const std::string input = unbound_input.value_or("INPUT");
    add_remark(remarks,
               {Severity::warning,
                fmt::format("the profile '{}' declares {} as {}, and this one as {}",
                            other->any().owner->name, name, other->type(), feature.type_text()),
                fmt::format("give it a name of its own: --bind '{}=query({}_{})'", input, name_,
                            expr::to_identifier(input, "input"))});
  }
  if (std::ranges::none_of(usable, &Declared::has_default)) return;
  if (!options_.inherits.empty() || !options_.into.empty()) {
    return add_remark(remarks,
                      {Severity::note,
                       fmt::format("{} has no default in this profile, though it has elsewhere: {}",
                                   name, listing(usable))});
  }
  if (usable.size() > 1) {
    throw wrong_usage("the profiles give {} different defaults: {}", name, listing(usable))
        .with_hint("choose a profile with --inherits or --into");
  }
  if (usable[0].input != nullptr) feature.default_value = expr::default_of(*usable[0].input);
  if (usable[0].property != nullptr) {
    std::erase(feature.default_property.emplace(usable[0].property->statement->first(Role::value)),
               '"');
  }
}

void Host::check_attribute(const expr::FeatureRef& feature) const {
  if (!feature.is_whole(FeatureRef::Kind::attribute)) return;
  const std::string field = feature.subject();
  const auto found = schema_->fields.attributes.find(field);
  if (found == schema_->fields.attributes.end()) return;
  const expr::Attribute& attribute = found->second;
  if (attribute.is_collection) {
    throw Problem(
        attribute.place,
        fmt::format("'{}' is a collection, for which {} is always 0", field, feature.to_string()),
        fmt::format("bind it alone to an input, or read attribute({0},0), "
                    "attribute({0}).count or tensorFromLabels(attribute({0}),x)",
                    field));
  }
  if (attribute.type == "raw" || attribute.type == "predicate" ||
      attribute.type.starts_with("reference"))
    throw Problem(attribute.place, fmt::format("'{}' is of type {}, which ranking cannot read",
                                               field, attribute.type));
}

/// The resolver knows only one profile, but the function that was meant may be in another.
void Host::fail(const Problem& problem) const {
  if (!problem.subject) throw Problem(problem);
  const std::string& wanted = problem.subject->name;
  if (wanted.starts_with(name_ + '_') && !problem.path.empty()) {
    throw problem.with_hint(
        "if it is this model's own result, the model would read itself: a cycle");
  }
  std::vector<std::string> names;
  for (const expr::Profile* profile : schema_->reachable_profiles()) {
    if (profile->name == name_) continue;
    std::ranges::copy(names_of(profile->own, Part::function), std::back_inserter(names));
    const Definition* function = find(profile->own, Part::function, wanted);
    if (function == nullptr || function->is_stand_in() ||
        resolver_->find(Part::function, wanted) != nullptr)
      continue;
    throw problem.with_hint(
        fmt::format("it is defined at {}, in the profile '{}', which this one does not inherit",
                    function->place().to_string(), profile->name));
  }
  // It may be in a file that could not be read.
  for (const Problem& unreadable : schema_->problems) {
    if (unreadable.fault() == Fault::invalid) throw Problem(unreadable);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  std::string hint = expr::suggestion(wanted, names);
  if (hint.empty()) hint = problem.hint();
  if (hint.empty() && !problem.subject->is_bare())
    hint = "if a later Vespa has this feature, state its type with --type";
  if (hint.empty() && !names.empty()) hint = expr::real_names("functions", wanted, names);
  throw problem.with_hint(hint);
}

bool Host::is_vouched_for(const FeatureRef& feature) const {
  if (feature.arguments.empty()) return false;
  if (stated_.contains(feature.to_string())) return true;
  // A function of another profile, or a misspelling, is not made right by being there already.
  if (!schema_->definers_of({Part::function, feature.name}).empty() ||
      expr::find_rank_feature(feature.name) != nullptr ||
      !expr::suggestion(feature.name, expr::rank_feature_names()).empty())
    return false;
  return std::ranges::any_of(schema_->reachable_profiles(), [&](const expr::Profile* profile) {
    return !profile->is_generated &&
           std::ranges::any_of(problems_of(*application_, *profile),
                               [&](const Problem& problem) { return problem.subject == feature; });
  });
}

ResolvedFeature Host::other_feature(const Feature& natural, Remarks& remarks) const {
  const std::string& name = natural.name;
  const std::optional<Feature> given = stated(name);
  check_attribute(natural.ref);
  expr::Meaning meaning = resolver_->meaning(name);
  std::vector<std::string> vouched;
  for (const Problem& problem : meaning.problems) {
    // The others depend on the phase, and are found in the check of the package.
    if (problem.kind != Problem::Kind::unknown_name) continue;
    if (!problem.subject || !is_vouched_for(*problem.subject)) fail(problem);
    meaning.later_features.insert(vouched.emplace_back(problem.subject->to_string()));
    if (given) meaning.type.reset();
  }
  for (const std::string& later : meaning.later_features) {
    add_remark(remarks,
               {Severity::note,
                fmt::format("Vespa {} does not have {}, so it is taken to be from a later release",
                            expr::checked_release, later)});
  }
  if (!meaning.type && !given) {
    throw wrong_usage("the type of {} cannot be known from the package", name)
        .with_hint(fmt::format("state it, as in --type '{}={}'", name, natural.type_text()));
  }
  Feature feature = given.value_or(natural);
  if (meaning.type) {
    // A function may give the hash of a string, in ways that we cannot follow.
    const bool may_be_text = meaning.content == Content::any && meaning.type->is_scalar();
    const Feature real{natural.ref, *meaning.type,
                       meaning.content == Content::text || (may_be_text && feature.is_string)};
    if (given && given->type_text() != real.type_text()) {
      const Definition* function = resolver_->find(Part::function, natural.ref.name);
      const auto attribute = schema_->fields.attributes.find(natural.ref.subject());
      throw contradiction(function != nullptr                             ? function->place()
                          : attribute != schema_->fields.attributes.end() ? attribute->second.place
                                                                          : Place(),
                          *given, real.type_text());
    }
    feature = real;
  }
  feature.vouched = std::move(vouched);
  feature.dependencies = meaning.type ? meaning.dependencies : expr::Dependencies::unknown();
  if (!meaning.container_fault.empty()) feature.dependencies.add(expr::Dependency::backend);
  // A model that the user runs in the container stays there, where it may have a GPU.
  if (meaning.needs_container() || (meaning.runs_model && is_for_global_phase()))
    feature.dependencies.add(expr::Dependency::container);
  return {feature, meaning.content, meaning.dependencies.has(expr::Dependency::query)};
}

}  // namespace onnx2expr::importer
