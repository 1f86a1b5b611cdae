// The part of Host that places the model among the profiles.

#include "importer/bind/host.h"

#include <algorithm>
#include <ranges>

#include "expr/application/change.h"
#include "expr/application/parents.h"
#include "expr/application/splice.h"
#include "expr/base/text.h"
#include "expr/optimize/target.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {

using expr::Part;
using expr::Problem;

namespace {

/// For an expression that cannot be typed, as when it reads a model that is yet to be converted.
bool may_have_trees(const expr::Application& application, const expr::Definition& definition) {
  bool found = false;
  try {
    expr::visit_parts(application.expression(definition).ast, [&](const expr::Ast& part) {
      found |= part.kind == expr::Ast::Kind::call &&
               (part.name == "if" || part.name == "lightgbm" || part.name == "xgboost");
      return !found;
    });
  } catch (const Problem&) {
    return false;  // The check of the package reports it.
  }
  return found;
}

}  // namespace

expr::Meaning Host::meaning_of_all(expr::Resolver& resolver) const {
  expr::Meaning all;
  for (const auto& [key, definition] : resolver.visible()) {
    if (definition.owner == nullptr || definition.owner->is_generated) continue;
    try {
      if (key.first == Part::phase) all.absorb(resolver.meaning(definition));
      if (key.first == Part::function && definition.statement->first(expr::Role::parameter).empty())
        all.absorb(resolver.meaning(expr::Ast{.kind = expr::Ast::Kind::name, .name = key.second}));
    } catch (const Problem&) {
      all.has_trees |= may_have_trees(*application_, definition);
    }
  }
  return all;
}

Host::Host(const Options& options, const std::string& name,
           std::span<const expr::FeatureRef> features)
    : options_(options), name_(name) {
  for (const auto& [text, type] : options.types) {
    const expr::FeatureRef feature = parse_feature(text);
    const std::optional<Collection> whole = Collection::of_type(type);
    if (whole && feature.kind() == expr::FeatureRef::Kind::attribute)
      stated_collections_[feature.to_string()] = *whole;
    else
      (stated_[feature.to_string()] = feature_of_type(feature, type)).is_stated = true;
  }
  check_stated_types(features);
  if (!options.schema || options.stateless) return;
  application_ = options.schema->application;
  const expr::Profile* earlier = application_->schema(options.schema->name).find_profile(name);
  // A new profile never sees the one that it replaces, but the user's profile would.
  if (!options.into.empty() && earlier != nullptr && earlier->is_generated &&
      !earlier->own.empty()) {
    expr::Change change(application_);
    change.forget(options.schema->name, name);
    application_ = change.application();
  }
  schema_ = &application_->schema(options.schema->name);
  choose_place(features);
}

void Host::choose_place(std::span<const expr::FeatureRef> features) {
  if (!options_.into.empty()) {
    resolver_ = &application_->resolver(expr::require_target(*schema_, options_.into));
    return;
  }
  *new_profile_ = {.name = name_, .schema = schema_, .is_generated = true};
  if (options_.inherits.empty())
    new_profile_->parents = expr::choose_parents(*application_, *schema_, name_, features);
  const expr::Profile* earlier = schema_->find_profile(name_);
  for (const std::string& name : options_.inherits) {
    if (!schema_->is_complete && schema_->find_profile(name) == nullptr) continue;
    const expr::Profile& parent = expr::require_profile(*schema_, name, "--inherits");
    if (earlier != nullptr && earlier->schema == schema_ && parent.is_or_inherits(*earlier)) {
      throw Problem(
          parent.place(),
          fmt::format("'{}' is or inherits '{}', so inheriting it would be a cycle", name, name_),
          fmt::format("to use the model there, write --into {} instead", name));
    }
    if (!parent.into.empty()) {
      throw Problem(parent.place(),
                    fmt::format("'{}' works only as a part of '{}'", name, parent.into),
                    fmt::format("write --inherits {}", parent.into));
    }
    new_profile_->parents.push_back(&parent);
  }
  for (const expr::Conflict& conflict : expr::conflicts_of(*new_profile_)) {
    // The profile is yet to get its phase and its match-features, which may settle those.
    if (conflict.key.first != Part::phase && conflict.key.first != Part::setting)
      throw Problem(conflict.problem);
  }
  own_resolver_ = std::make_unique<expr::Resolver>(*application_, *new_profile_);
  resolver_ = own_resolver_.get();
  const auto is_only_in_namesake = [&](const expr::FeatureRef& feature) {
    return find(earlier->own, Part::function, feature.name) != nullptr &&
           resolver_->find(Part::function, feature.name) == nullptr;
  };
  if (earlier != nullptr && !earlier->is_generated &&
      std::ranges::any_of(features, is_only_in_namesake))
    throw expr::name_is_taken(*earlier);
}

const expr::Meaning& Host::inherited() const {
  if (!inherited_) inherited_ = meaning_of_all(*resolver_);
  return *inherited_;
}

bool Host::is_for_global_phase() const {
  if (options_.wanted_phase() != Phase::none) return options_.phase == Phase::global;
  if (options_.into.empty() || resolver_ == nullptr) return false;
  const expr::Profile& target = resolver_->profile();
  const auto has_global_phase = [](const expr::Profile* profile) {
    return find(profile->own, Part::phase, "global-phase") != nullptr;
  };
  return std::ranges::any_of(application_->descendants(target), has_global_phase);
}

double Host::documents_per_query() const {
  const Phase phase = options_.stateless ? Phase::first : options_.wanted_phase();
  if (phase == Phase::first) return expr::Target().documents;
  std::optional<int> count = options_.rerank_count;
  if (!count && resolver_ != nullptr) count = resolver_->rerank_count(to_string(phase));
  return std::max(count.value_or(expr::default_rerank_count), 1);
}

void Host::check_later_phases(const expr::Program& program, Remarks& remarks) const {
  if (program.phase == Phase::none) return;
  const std::string own = fmt::format("{}-phase", to_string(program.phase));
  for (const Phase later : {Phase::global, Phase::second}) {
    const std::string name = fmt::format("{}-phase", to_string(later));
    const expr::Definition* expression = resolver_->find(Part::phase, name);
    if (later <= program.phase || expression == nullptr) continue;
    Problem problem(
        expression->place(),
        fmt::format("the model would rank in the {}, but the best hits are ranked again by the {} "
                    "of the profile '{}'",
                    own, name, expression->owner->name),
        fmt::format("add --phase {} to let the model decide their order", to_string(later)));
    if (!options_.phase)
      throw problem.with_hint(problem.hint() + ", or --phase first to keep it so");
    add_remark(remarks, {Severity::warning, problem.message(), problem.hint()});
  }
  if (const expr::Definition* limit =
          resolver_->find(Part::setting, own + " rank-score-drop-limit")) {
    add_remark(remarks,
               {Severity::warning,
                fmt::format("{}: hits that the model scores {} or less would be dropped by the "
                            "rank-score-drop-limit of the profile '{}'",
                            limit->place().to_string(), limit->statement->first(expr::Role::value),
                            limit->owner->name),
                "check that the limit suits the model's scores"});
  }
}

void Host::keep_match_features(expr::Program& program) const {
  if (program.match_features.empty()) return;
  for (const expr::Profile* parent : new_profile_->parents) {
    const auto features = parent->features("match-features");
    // A list cannot name a parent that has a dot in its name.
    if (parent->name.find('.') != std::string::npos)
      std::ranges::copy(std::views::keys(features), std::back_inserter(program.match_features));
    else if (!features.empty())
      program.inherited_match_features.push_back(parent->name);
  }
}

void Host::check_stated_types(std::span<const expr::FeatureRef> features) const {
  for (const auto& [name, stated] : stated_) {
    if (std::ranges::count(features, stated.ref) > 0) continue;
    for (const expr::FeatureRef& bound : features) {
      const std::string text = bound.to_string();
      const bool is_near = expr::lower_case(text) == expr::lower_case(name) ||
                           bound == expr::FeatureRef::query(name) ||
                           bound == expr::FeatureRef::attribute(name);
      if (is_near && !stated_.contains(text))
        throw wrong_usage("--type: nothing is bound to '{}'", name)
            .with_hint(fmt::format("did you mean '{}'?", text));
    }
  }
}

expr::Program Host::placed(expr::Program program, Remarks& remarks) const {
  program.into = options_.into;
  program.with_children = options_.with_children;
  program.inherits = options_.inherits;
  for (const expr::Feature& feature : program.features) {
    if (feature.default_property) program.rank_properties[feature.name] = *feature.default_property;
  }
  if (resolver_ != nullptr) {
    if (options_.inherits.empty()) {
      for (const expr::Profile* parent : new_profile_->parents)
        program.inherits.push_back(parent->name);
    }
    check_later_phases(program, remarks);
    keep_match_features(program);
  }
  return program;
}

}  // namespace onnx2expr::importer
