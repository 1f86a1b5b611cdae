// The part of Resolver that knows rank features.

#include <algorithm>
#include <ranges>

#include "expr/application/feature_parameters.h"
#include "expr/application/onnx_models.h"
#include "expr/application/rank_features.h"
#include "expr/application/resolver.h"
#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

/// Nothing for a tensor type that the backend does not have, such as one of unbound size.
std::optional<Type> declared_type(std::string_view declared) {
  if (!declared.starts_with("tensor")) return Type();
  try {
    return parse_type(declared);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Content content_of(std::string_view type) {
  if (type == "string" || type == "uri") return Content::text;
  if (type == "bool") return Content::flag;
  if (type == "byte") return Content::int8;
  if (type == "int") return Content::int32;
  if (type == "long") return Content::int64;
  if (type == "float") return Content::float32;

  return type.empty() ? Content::any : Content::number;
}

std::size_t hash_of_value(const Definition* definition) {
  return definition == nullptr ? 0 : std::hash<std::string>()(definition->value());
}

}  // namespace

MaybeId Resolver::feature(const FeatureRef& reference) {
  const std::string& name = reference.name;
  switch (reference.kind()) {
    case FeatureRef::Kind::attribute: return attribute(reference);
    case FeatureRef::Kind::query: return query(reference);
    case FeatureRef::Kind::constant: return constant(reference, reference.subject());
    default: break;
  }
  if (name == "rankingExpression" && !reference.arguments.empty()) {
    const std::string function = reference.subject();
    return is_function(function, 0) ? call(function, {}) : unknown(reference.arguments[0]);
  }
  const Definition* same = reference.is_bare() ? find(Part::constant, name) : nullptr;
  if (same == nullptr) return built_in(reference);
  if (!same->statement->first(Role::path).empty()) {
    current().absorb(
        {.problems = {Problem(
             place(),
             fmt::format("the backend does not know the constant '{}' by its name alone", name),
             fmt::format("write constant({})", name), Problem::Kind::unknown_name)}});
  }
  return constant(reference, name);
}

MaybeId Resolver::attribute(const FeatureRef& reference) {
  current().dependencies.add(Dependency::field);
  const SchemaModel& schema = *profile_.schema;
  const std::string field = reference.subject();
  const bool is_whole = reference.arguments.size() == 1 && reference.output.empty();
  const auto found = schema.fields.attributes.find(field);
  if (found == schema.fields.attributes.end()) {
    if (!schema.is_complete) return is_whole ? std::nullopt : leaf(reference, Type(), Content::any);
    std::vector<std::string> known;
    for (const std::string& each : std::views::keys(schema.fields.attributes))
      known.push_back("attribute(" + each + ")");
    const std::string wanted = "attribute(" + field + ")";
    std::string hint =
        known.empty() ? "it has no attributes" : real_names("attributes", wanted, known);
    const auto fields = std::views::keys(schema.fields.attributes);
    if (schema.fields.types.contains(field))
      hint = fmt::format("add 'attribute' to the indexing of the field '{}'; {}", field, hint);
    else if (const std::string near = suggestion(field, {fields.begin(), fields.end()});
             !near.empty())
      hint = near + " Otherwise, " + hint;
    const Problem problem(place(), fmt::format("the schema '{}' has no {}", schema.name, wanted),
                          hint, is_whole ? Problem::Kind::fatal : Problem::Kind::unknown_name);
    if (is_whole) throw Problem(problem);
    current().absorb({.problems = {problem}});
    return leaf(reference, Type(), Content::any);
  }
  check_use(reference);
  // The backend names a match feature without its quotes.
  if (reference.has_quoted_key())
    current().absorb({.container_fault = reference.to_string() +
                                         ", whose quoted key the container does not find"});
  const std::string& type = found->second.type;
  if (!reference.output.empty() && reference.output != "value")
    return leaf(reference, Type(), reference.output == "contains" ? Content::flag : Content::int32);
  // In streaming mode, a bool that is not set is NaN.
  const bool is_streamed_flag =
      type == "bool" && is_whole && application_.sources().streaming.contains(schema.name);
  return leaf(reference, is_whole ? declared_type(type) : Type(),
              is_streamed_flag ? Content::flag_or_unset : content_of(type));
}

MaybeId Resolver::query(const FeatureRef& reference) {
  const std::string name = reference.subject();
  const Definition* declared = find(Part::input, name);
  const std::string* typed = application_.query_profile_type(name);
  const std::string type = declared != nullptr ? type_name(declared->statement->first(Role::type))
                           : typed != nullptr  ? *typed
                                               : "";
  Meaning own{.dependencies = Dependency::query};
  // An input that is a plain number means the same whether or not it is declared.
  if (declared != nullptr && declared->value() != "double")
    own.fingerprint = hash_of_value(declared);
  for (const std::string& key : {"query(" + name + ")", "$" + name})
    own.fingerprint += hash_of_value(find(Part::property, key));
  if (type == "string")
    own.container_fault = reference.to_string() + ", and the container fails on text";
  if (type.empty()) {
    const Definition* strict = find(Part::setting, "strict");
    if (strict != nullptr && strict->statement->first(Role::value) == "true") {
      throw Problem(place(),
                    fmt::format("query({}) is not declared, and the profile is strict", name),
                    "add it to the profile's inputs");
    }
    own.undeclared_inputs.insert(name);
  }
  current().absorb(own);
  return leaf(reference, declared_type(type), content_of(type));
}

MaybeId Resolver::constant(const FeatureRef& reference, const std::string& name) {
  const Definition* declared = find(Part::constant, name);
  if (declared == nullptr) {
    if (!profile_.schema->is_complete) return std::nullopt;
    throw Problem(place(), fmt::format("constant({}) is not defined", name),
                  suggestion(name, names_of(visible_, Part::constant)));
  }
  current().absorb({.fingerprint = hash_of_value(declared)});
  const std::string_view type = declared->statement->first(Role::type);
  // The old form may leave the type to its value.
  if (type.empty() && declared->statement->first(Role::value).starts_with('{')) return std::nullopt;
  return leaf(reference, declared_type(type), Content::number);
}

MaybeId Resolver::read_argument(const FeatureRef& argument) {
  if (!is_identifier(argument.name)) return std::nullopt;
  if (!argument.output.empty() || !is_function(argument.name, argument.arguments.size()))
    return feature(argument);
  std::vector<Argument> passed;
  for (const FeatureRef& each : argument.arguments)
    passed.push_back(each.is_bare() && is_identifier(each.name) ? Argument(each.name)
                                                                : read_argument(each));
  return call(argument.name, passed);
}

void Resolver::check_use(const FeatureRef& reference) {
  const SchemaModel& schema = *profile_.schema;
  const bool is_streaming = application_.sources().streaming.contains(schema.name);
  std::optional<Problem> problem = misuse_of(reference, schema.fields, is_streaming, place());
  if (problem) current().absorb({.problems = {std::move(*problem)}});
}

void Resolver::check_field(const FeatureRef& reference, std::string field) {
  const SchemaModel& schema = *profile_.schema;
  std::erase(field, '"');
  // Vespa adds fields for the members of a struct, and for `rank: literal`.
  const std::string stem = field.substr(0, std::min(field.find('.'), field.rfind("_literal")));
  if (schema.fields.types.contains(stem) || schema.fields.types.contains(field) ||
      schema.fields.attributes.contains(field) || !schema.is_complete)
    return;
  const auto fields = std::views::keys(schema.fields.types);
  const std::string near = suggestion(field, {fields.begin(), fields.end()});
  // A schema that indexes nothing may be a sketch, whose text fields are yet to come.
  const bool is_certain = schema.fields.has_index || !near.empty();
  Problem problem(place(),
                  fmt::format("{} needs the field '{}', which the schema '{}' does not have",
                              reference.to_string(), field, schema.name),
                  near, is_certain ? Problem::Kind::unknown_name : Problem::Kind::doubt);
  current().absorb({.problems = {std::move(problem)}});
}

MaybeId Resolver::built_in(const FeatureRef& reference) {
  const RankFeature* known = find_rank_feature(reference.name);
  if (known == nullptr || (reference.arguments.empty() && !known->needs_no_arguments()))
    return unknown(reference);
  current().dependencies.add(known->dependencies);
  if (reference.name.starts_with("onnx")) return onnx(reference);
  if (reference.is_normalizer()) return normalizer(reference);
  current().has_trees |= reference.name == "xgboost" || reference.name == "lightgbm";
  for (const std::string& field : fields_named_by(reference)) check_field(reference, field);
  check_use(reference);
  const FeatureForm* form = known->form_of(reference);
  if (form == nullptr) return leaf(reference, Type(), Content::any);
  if (form->is_later) current().later_features.insert(reference.to_string());
  for (std::size_t i = 0; i < reference.arguments.size(); ++i) {
    if (form->at(i) == Parameter::feature || form->at(i) == Parameter::source)
      read_argument(reference.arguments[i]);
  }
  if (reference.name != "closest")
    return leaf(reference, type_of_rank_feature(reference), Content::number);
  const MaybeId field = attribute({"attribute", {reference.arguments[0]}});
  if (!field) return std::nullopt;
  const Type& type = graph_.type(*field);
  return leaf(reference, type.without(type.dense_part().names()), Content::number);
}

MaybeId Resolver::normalizer(const FeatureRef& reference) {
  for (const FeatureRef& argument : normalized_by(reference)) {
    Meaning own;
    frames_.push_back({place(), &own});
    const MaybeId value = read_argument(argument);
    frames_.pop_back();
    if (own.has_normalizer)
      throw Problem(place(),
                    fmt::format("in {}, '{}' reads a normalised value itself, which Vespa refuses",
                                reference.to_string(), argument.to_string()));
    if (value && !graph_.type(*value).is_scalar())
      throw bad_expression("in {}, '{}' is not a number", reference.to_string(),
                           argument.to_string());
    current().absorb(own);
  }
  current().has_normalizer = true;
  return leaf(reference, Type(), Content::number);
}

MaybeId Resolver::onnx(const FeatureRef& reference) {
  if (reference.name == "onnx_vespa") return std::nullopt;
  current().runs_model |=
      std::ranges::none_of(std::views::keys(match_features_), [&](const std::string& listed) {
        const FeatureRef other = to_feature(parse(listed));
        return other.name.starts_with("onnx") && other.subject() == reference.subject();
      });
  const std::optional<OnnxModel> model = OnnxModel::named_by(reference, visible_);
  if (!model) {
    if (!profile_.schema->is_complete) return std::nullopt;
    const std::string& name = reference.arguments[0].name;
    throw Problem(place(), fmt::format("there is no onnx-model '{}'", name),
                  profile_.is_generated ? "put the feature in a function, and bind that"
                                        : suggestion(name, names_of(visible_, Part::model)));
  }
  const auto read = [&](const std::string& source) -> std::optional<Type> {
    const FeatureRef input = to_feature(parse(source));
    const bool is_a_model = input.name == "onnx" || input.name == "onnxModel";
    const MaybeId id = is_a_model ? std::nullopt : read_argument(input);
    return id ? std::optional(graph_.type(*id)) : std::nullopt;
  };
  const std::string* file = model->file(application_.sources());
  const auto signature = file == nullptr ? nullptr : application_.sources().read_signature(*file);
  if (!signature) {
    for (const std::string& source : std::views::values(model->sources)) read(source);
    return std::nullopt;
  }
  std::vector<std::optional<Type>> inputs;
  for (const ModelSignature::Value& input : signature->inputs)
    inputs.push_back(read(model->source_of(input.name)));
  const ModelSignature::Value* output = model->output_for(reference, *signature);
  if (output == nullptr)
    throw bad_expression("{} is not an output of the model", reference.to_string());
  return leaf(reference, type_of_output(*output, *signature, inputs), Content::number);
}

MaybeId Resolver::unknown(const FeatureRef& reference) {
  current().dependencies.add(Dependency::match);
  if (!profile_.schema->is_complete && reference.is_bare()) return std::nullopt;
  std::vector<std::string> known = names_of(visible_, Part::function);
  std::ranges::copy(rank_feature_names(), std::back_inserter(known));
  known.insert(known.end(), {"attribute", "query", "constant"});
  std::erase(known, reference.name);
  std::string hint = suggestion(reference.name, std::move(known));
  if (const Definition* other = find(Part::function, reference.name))
    hint = fmt::format("the function of that name takes {} argument(s)",
                       other->statement->all(Role::parameter).size());
  else if (profile_.schema->fields.attributes.contains(reference.name))
    hint = fmt::format("did you mean 'attribute({})'?", reference.name);
  else if (find(Part::input, reference.name) != nullptr)
    hint = fmt::format("did you mean 'query({})'?", reference.name);
  Problem problem(
      place(), fmt::format("'{}' is neither a function nor a rank feature", reference.to_string()),
      std::move(hint), Problem::Kind::unknown_name);
  problem.subject = reference;
  current().absorb({.problems = {std::move(problem)}});
  return leaf(reference, Type(), Content::any);  // As Java takes it.
}

}  // namespace onnx2expr::expr
