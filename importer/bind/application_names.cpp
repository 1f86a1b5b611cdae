#include "importer/bind/application_names.h"

#include <algorithm>
#include <ranges>

#include "expr/application/rank_features.h"
#include "expr/base/text.h"
#include "expr/syntax/parser.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using expr::Ast;
using expr::FeatureRef;
using expr::Part;

/// Nothing unless the text is one feature that a model may read.
std::optional<FeatureRef> readable_feature(std::string_view text) {
  const std::optional<FeatureRef> feature = expr::as_feature(text);
  try {
    return feature ? std::optional(checked(feature->unwrapped())) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_built_in(const FeatureRef& feature) {
  const expr::RankFeature* found = expr::find_rank_feature(feature.name);
  if (found == nullptr) return feature.kind() != FeatureRef::Kind::named;
  return !feature.arguments.empty() || found->needs_no_arguments();
}

bool may_be_tensor(const FeatureRef& feature) {
  try {
    return expr::find_rank_feature(feature.name) == nullptr || feature.name == "closest" ||
           feature.name.starts_with("onnx") || !expr::type_of_rank_feature(feature).is_scalar();
  } catch (const Error&) {
    return false;
  }
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// With one underscore for each run of punctuation: `fieldMatch(a).b` becomes `fieldMatch_a_b`.
std::string spelling_of(std::string_view text) {
  std::string spelling;
  for (const char c : text) {
    const bool is_kept = is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                         static_cast<unsigned char>(c) > '~';
    if (is_kept || !spelling.ends_with('_')) spelling += is_kept ? c : '_';
  }
  return spelling;
}

void add_once(Features& features, const FeatureRef& feature) {
  if (std::ranges::count(features, feature) == 0) features.push_back(feature);
}

/// Adds the text of each part that may be a feature.
void collect_features(const Ast& expression, std::set<std::string>& texts) {
  expr::visit_parts(expression, [&](const Ast& part) {
    if (part.kind == Ast::Kind::unparsed) collect_features(expr::parse(part.source), texts);
    const Ast& call = part.kind == Ast::Kind::output ? part.operands[0] : part;
    const bool is_feature =
        call.kind == Ast::Kind::call && (call.name == "attribute" || call.name == "query" ||
                                         expr::find_rank_feature(call.name) != nullptr);
    if (is_feature) texts.emplace(part.source);
    return true;
  });
}

}  // namespace

std::string_view without_collectors_prefix(std::string_view name) {
  for (const std::string_view prefix : {"match_", "rank_", "summary_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

bool is_feature_by_accident(const FeatureRef& feature) {
  return feature.is_bare() &&
         (feature.name == "random" || feature.name == "now" || feature.name == "match");
}

ApplicationNames::ApplicationNames(const std::optional<Schema>& schema,
                                   const std::string& own_profile) {
  if (!schema) return;
  application_ = schema->application.get();
  schema_ = &application_->schema(schema->name);
  for (const expr::Profile* profile : schema_->reachable_profiles()) {
    if (profile->is_generated && profile->name == own_profile) continue;
    if (!profile->is_generated) users_profiles_.push_back(profile);
    for (const auto& [key, definition] : profile->own) {
      const auto& [part, name] = key;
      if (part == Part::function && !definition.is_stand_in())
        functions_.emplace(name, &definition);
      if (profile->is_generated) continue;
      if (part == Part::input) query_inputs_.insert(name);
      // A rank property is the old way to give a query input a default.
      const auto property = part == Part::property ? expr::as_feature(name) : std::nullopt;
      if (property && property->is_whole(FeatureRef::Kind::query))
        query_inputs_.insert(property->subject());
    }
  }
}

Features ApplicationNames::meanings(const std::string& name, bool is_number) const {
  Features found = as_written(name, is_number);
  if (found.empty()) found = as_collected(name, is_number);
  if (found.empty()) found = as_mangled(name, is_number);
  return found;
}

Features ApplicationNames::as_written(const std::string& name, bool is_number) const {
  const std::optional<FeatureRef> feature = readable_feature(name);
  if (feature && !feature->arguments.empty())
    return is_number || may_be_tensor(*feature) ? as_spelled_out(*feature) : Features();
  const auto takes_nothing = [](const auto& entry) {
    return entry.second->statement->first(expr::Role::parameter).empty();
  };
  const auto [first, last] = functions_.equal_range(feature ? feature->to_string() : name);
  const bool is_function = std::any_of(first, last, takes_nothing);
  const bool is_wrapped = feature && name.find('(') != std::string::npos;
  if (is_wrapped) return is_function || schema_ == nullptr ? Features{*feature} : Features();

  Features found;
  if (schema_ != nullptr && schema_->fields.attributes.contains(name))
    found.push_back(FeatureRef::attribute(name));
  if (query_inputs_.contains(name) ||
      (application_ != nullptr && application_->query_profile_type(name) != nullptr))
    found.push_back(FeatureRef::query(name));
  if (is_function && found.size() == 1 && only_forwards(name, found[0])) return found;
  if (feature && (is_function || (is_number && is_built_in(*feature)))) found.push_back(*feature);
  return found;
}

/// LightGBM allows no comma in a name, so `closeness(field_a)` may stand for `closeness(field,a)`.
Features ApplicationNames::as_spelled_out(const FeatureRef& feature) const {
  if (!is_built_in(feature) && !functions_.contains(feature.name)) return {};
  const bool is_exact = feature.kind() == FeatureRef::Kind::query ||
                        (feature.kind() == FeatureRef::Kind::attribute && schema_ != nullptr &&
                         schema_->fields.attributes.contains(feature.subject()));
  if (is_exact || feature.subject().find('_') == std::string::npos) return {feature};
  Features found;
  const auto [first, last] = usage().by_spelling.equal_range(spelling_of(feature.to_string()));
  for (const auto& [spelling, used] : std::ranges::subrange(first, last)) {
    if (used == feature) return {feature};
    if (used.name == feature.name) add_once(found, used);
  }
  if (found.empty() || is_field(feature.subject())) found.push_back(feature);
  return found;
}

Features ApplicationNames::as_collected(const std::string& name, bool is_number) const {
  const std::string rest(without_collectors_prefix(name));
  if (rest == name) return {};
  const std::optional<FeatureRef> feature = readable_feature(rest);
  if (feature && usage().listed.contains(feature->to_string())) return {*feature};
  if (feature && feature->is_bare() && is_number && is_built_in(*feature)) return {*feature};
  if (feature && rest.find('(') != std::string::npos) return as_written(rest, is_number);
  Features found = as_mangled(rest, is_number);
  std::erase_if(found, [&](const FeatureRef& each) {
    return each.is_bare() && spelling_of(rest) == spelling_of(each.name) &&
           !usage().listed.contains(each.name);
  });
  return found;
}

Features ApplicationNames::as_mangled(const std::string& name, bool is_number) const {
  const std::string spelling = spelling_of(name);
  if (schema_ == nullptr || spelling.find('_') == std::string::npos) return {};
  Features found;
  const auto [first, last] = usage().by_spelling.equal_range(spelling);
  for (const auto& [key, feature] : std::ranges::subrange(first, last)) {
    // `query_embedding` is an ordinary name for a tensor, and no spelling of `query(embedding)`.
    if (is_number || spelling == spelling_of(feature.to_string())) add_once(found, feature);
  }
  if (const auto feature = unmangled_rank_feature(name); found.empty() && is_number && feature)
    found.push_back(*feature);
  return found;
}

/// Vespa's dump of rank features has many that no profile lists. skl2onnx writes an underscore for
/// each sign, so `fieldTermMatch(title,0).weight` arrives as `fieldTermMatch_title_0__weight`.
std::optional<FeatureRef> ApplicationNames::unmangled_rank_feature(std::string_view name) const {
  const std::size_t open = name.find('_');
  const std::size_t close = name.ends_with('_') ? name.size() - 1 : name.rfind("__");
  if (close == std::string_view::npos || close <= open + 1 ||
      expr::find_rank_feature(name.substr(0, open)) == nullptr)
    return std::nullopt;
  std::string arguments(name.substr(open + 1, close - open - 1));
  const std::size_t last = arguments.rfind('_');
  if (!is_field(arguments) && !std::ranges::all_of(arguments, is_digit)) {
    if (last == std::string::npos || !is_field(arguments.substr(0, last)) ||
        !std::ranges::all_of(arguments.substr(last + 1), is_digit))
      return std::nullopt;
    arguments[last] = ',';
  }
  const std::string_view output = name.substr(std::min(close + 2, name.size()));
  return readable_feature(fmt::format("{}({}){}{}", name.substr(0, open), arguments,
                                      output.empty() ? "" : ".", output));
}

bool ApplicationNames::is_field(const std::string& name) const {
  return schema_ != nullptr && schema_->fields.types.contains(name);
}

bool ApplicationNames::only_forwards(const std::string& function, const FeatureRef& feature) const {
  const auto [first, last] = functions_.equal_range(function);
  try {
    return std::all_of(first, last, [&](const auto& entry) {
      return expr::as_feature(application_->expression(*entry.second).ast.source) == feature;
    });
  } catch (const expr::Problem&) {
    return false;  // The check of the package reports it.
  }
}

const ApplicationNames::Usage& ApplicationNames::usage() const {
  if (usage_) return *usage_;
  Usage& usage = usage_.emplace();
  if (schema_ == nullptr) return usage;
  std::set<std::string> texts;
  for (const expr::Profile* profile : users_profiles_) {
    for (const std::string_view list : expr::feature_lists) {
      for (const auto& [text, place] : profile->features(list)) {
        if (const auto feature = readable_feature(text)) usage.listed.insert(feature->to_string());
      }
    }
    for (const auto& [key, definition] : profile->own) {
      try {
        if (key.first == Part::function || key.first == Part::phase)
          collect_features(application_->expression(definition).ast, texts);
      } catch (const Error&) {
        continue;  // The check of the package reports it.
      }
    }
  }
  texts.insert(usage.listed.begin(), usage.listed.end());
  for (const std::string& field : std::views::keys(schema_->fields.attributes))
    texts.insert(FeatureRef::attribute(field).to_string());
  for (const std::string& input : query_inputs_) texts.insert(FeatureRef::query(input).to_string());
  for (const std::string& function : std::views::keys(functions_))
    texts.insert({function, fmt::format("rankingExpression({})", function)});
  for (const std::string& text : texts) {
    const std::optional<FeatureRef> feature = readable_feature(text);
    if (!feature) continue;
    const std::string spelling = spelling_of(text);
    usage.by_spelling.emplace(spelling, *feature);
    // Some tools leave out the sign for the last bracket.
    if (text.ends_with(')'))
      usage.by_spelling.emplace(spelling.substr(0, spelling.size() - 1), *feature);
  }
  return usage;
}

std::optional<FeatureRef> ApplicationNames::near_miss(const std::string& name) const {
  std::map<std::string, FeatureRef> known;
  if (schema_ != nullptr) {
    for (const std::string& field : std::views::keys(schema_->fields.attributes))
      known.emplace(field, FeatureRef::attribute(field));
  }
  for (const std::string& function : std::views::keys(functions_))
    known.emplace(function, FeatureRef{function});
  for (const std::string& input : query_inputs_) known.emplace(input, FeatureRef::query(input));
  const std::string rest(without_collectors_prefix(name));
  if (known.contains(rest)) return known.at(rest);
  const auto names = std::views::keys(known);
  const auto nearest = expr::nearest_names(name, {names.begin(), names.end()}, 1);
  if (!nearest.empty() && expr::is_misspelling(name, nearest[0])) return known.at(nearest[0]);
  std::optional<FeatureRef> feature = expr::as_feature(name);
  if (!feature || feature->arguments.empty()) return std::nullopt;
  const std::string built_in = expr::nearest_names(feature->name, expr::rank_feature_names(), 1)[0];
  if (!expr::is_misspelling(feature->name, built_in)) return std::nullopt;
  feature->name = built_in;
  return feature;
}

}  // namespace onnx2expr::importer
