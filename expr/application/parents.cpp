#include "expr/application/parents.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "expr/application/rank_features.h"
#include "expr/application/resolver.h"
#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"

namespace onnx2expr::expr {
namespace {

using Profiles = std::vector<const Profile*>;

/// A bound feature, with a definition that only a profile can give it.
struct Need {
  std::string feature;
  Key key;
};

class ParentChooser {
 public:
  ParentChooser(const Application& application, const SchemaModel& schema, const std::string& name)
      : application_(application), name_(name), schema_(schema) {
    const auto exclude = [&](const Profile& profile) {
      for (const Profile* below : application.descendants(profile)) below_ours_.insert(below);
    };
    if (const Profile* earlier = schema.find_profile(name)) exclude(*earlier);
    for (auto [orphan, end] = schema.orphans.equal_range(name); orphan != end; ++orphan)
      exclude(*orphan->second);
  }

  Profiles choose(std::span<const FeatureRef> features) const {
    std::vector<Need> needs;
    for (const FeatureRef& feature : features) add_needs(feature.to_string(), feature, needs);
    if (needs.empty()) return {};
    if (const Profiles all = candidates(needs); !all.empty()) return {only_choice(all, needs)};
    Profiles parents;
    for (const Need& need : needs) {
      const Profile* parent = only_choice(candidates({&need, 1}), {&need, 1});
      if (std::ranges::any_of(parents,
                              [&](const Profile* p) { return p->is_or_inherits(*parent); }))
        continue;
      std::erase_if(parents, [&](const Profile* p) { return parent->is_or_inherits(*p); });
      parents.push_back(parent);
    }
    return parents;
  }

 private:
  static bool defines(const Profile& profile, const Key& key) {
    const auto found = profile.own.find(key);
    return found != profile.own.end() && !found->second.is_stand_in();
  }

  const Profile* definer_of(const Key& key) const {
    for (const Profile* profile : schema_.definers_of(key)) {
      if (profile->name != name_ && defines(*profile, key)) return profile;
    }
    return nullptr;
  }

  void add_needs(const std::string& feature, const FeatureRef& reference,
                 std::vector<Need>& needs) const {
    std::vector<Key> keys = {{Part::function, reference.name}};
    if (reference.is_bare()) keys.emplace_back(Part::constant, reference.name);
    if (reference.kind() == FeatureRef::Kind::constant)
      keys = {{Part::constant, reference.arguments[0].name}};
    if (!reference.arguments.empty() && reference.name.starts_with("onnx"))
      keys.emplace_back(Part::model, reference.arguments[0].name);
    const RankFeature* built_in = find_rank_feature(reference.name);
    bool reads_arguments = built_in != nullptr && built_in->reads_features();
    for (const Key& key : keys) {
      const Profile* definer = schema_.shared.contains(key) ? nullptr : definer_of(key);
      if (definer == nullptr) continue;
      const bool is_hidden =
          key.first != Part::function || (built_in == nullptr && !is_reserved(reference.name)) ||
          definer->own.at(key).statement->all(Role::parameter).size() == reference.arguments.size();
      if (!is_hidden) continue;
      needs.push_back({feature, key});
      reads_arguments = key.first == Part::function;
      break;
    }
    if (!reads_arguments) return;
    for (const FeatureRef& argument : reference.arguments) add_needs(feature, argument, needs);
  }

  /// The profiles that have all that is needed. One of ours counts only for its own functions.
  Profiles candidates(std::span<const Need> needs) const {
    Profiles found;
    for (const Profile* profile : application_.descendants(schema_.definers_of(needs[0].key))) {
      if (schema_.find_profile(profile->name) != profile) continue;
      const auto is_own = [&](const Need& need) { return defines(*profile, need.key); };
      if (below_ours_.contains(profile) || !profile->into.empty() ||
          (profile->is_generated && std::ranges::none_of(needs, is_own))) {
        continue;
      }
      const Definitions& visible = application_.resolver(*profile).visible();
      if (std::ranges::all_of(needs, [&](const Need& need) {
            const auto definition = visible.find(need.key);
            return definition != visible.end() && !definition->second.is_stand_in();
          })) {
        found.push_back(profile);
      }
    }
    return found;
  }

  /// Nothing if a needed feature is broken there.
  std::optional<std::vector<std::size_t>> fingerprints(const Profile& profile,
                                                       std::span<const Need> needs) const {
    std::vector<std::size_t> all;
    try {
      for (const Need& need : needs)
        all.push_back(application_.resolver(profile).meaning(need.feature).fingerprint);
    } catch (const Problem&) {
      return std::nullopt;
    }
    return all;
  }

  /// A child in which the features mean what they do in its parent is no other choice.
  const Profile* only_choice(const Profiles& all, std::span<const Need> needs) const {
    if (all.empty()) throw only_below(needs[0]);
    std::unordered_map<const Profile*, std::vector<std::size_t>> meanings;
    for (const Profile* profile : all) {
      if (auto meaning = fingerprints(*profile, needs)) meanings[profile] = std::move(*meaning);
    }
    if (meanings.empty()) return all[0];  // Reading the features there will say what is broken.
    Profiles choices;
    for (const Profile* profile : all) {
      if (!meanings.contains(profile)) continue;
      const Profiles lineage =
          profile->parents.size() == 1 && meanings.contains(profile->parents[0])
              ? profile->parents
              : profile->lineage();
      const auto means_the_same = [&](const Profile* above) {
        return above != profile && meanings.contains(above) &&
               meanings.at(above) == meanings.at(profile);
      };
      if (std::ranges::none_of(lineage, means_the_same)) choices.push_back(profile);
    }
    if (choices.size() == 1) return choices[0];
    std::size_t i = 0;
    const auto agrees = [&](const Profile* p) {
      return meanings.at(p)[i] == meanings.at(choices[0])[i];
    };
    while (i < needs.size() && std::ranges::all_of(choices, agrees)) ++i;
    throw ambiguity(choices, needs[i % needs.size()].key, i < needs.size());
  }

  Problem only_below(const Need& need) const {
    const Profile& definer = *definer_of(need.key);
    return {definer.own.at(need.key).place(),
            fmt::format("'{}' is defined in the profile '{}', which inherits '{}': inheriting it "
                        "would be a cycle",
                        need.key.second, definer.name, name_),
            fmt::format("add --into {}", definer.into.empty() ? definer.name : definer.into)};
  }

  Error ambiguity(Profiles choices, const Key& key, bool differ) const {
    constexpr std::size_t max_listed = 12;
    constexpr std::size_t max_excerpt = 60;
    const auto definition_in = [&](const Profile* profile) -> const Definition& {
      return application_.resolver(*profile).visible().at(key);
    };
    std::ranges::sort(choices, {}, [](const Profile* p) {
      return std::pair(std::string_view(p->file->path), p->statement->keyword().data());
    });
    Problem problem(
        {},
        fmt::format(
            "{} profiles have '{}'{}", choices.size(), key.second,
            differ ? ", and it means different things in them" : ", and none inherits another"),
        fmt::format("choose one, as in --inherits {0}, or --into {0}", choices.back()->name));
    choices.resize(std::min(choices.size(), max_listed));
    Names places;
    for (const Profile* profile : choices) {
      const Definition& definition = definition_in(profile);
      const Statement& statement = *definition.statement;
      std::string_view text =
          statement.body.empty() ? statement.text() : statement.body[0].first(Role::value);
      const bool is_own = definition.owner == profile;
      places.push_back(fmt::format(
          "{}  {}  {}", (is_own ? definition.place() : profile->place()).to_string(), profile->name,
          is_own ? take_line(text).substr(0, max_excerpt) : "inherits it"));
    }
    return problem.with_details(places);
  }

  const Application& application_;
  const std::string& name_;
  const SchemaModel& schema_;
  std::unordered_set<const Profile*> below_ours_;
};

}  // namespace

Profiles choose_parents(const Application& application, const SchemaModel& schema,
                        const std::string& name, std::span<const FeatureRef> features) {
  return ParentChooser(application, schema, name).choose(features);
}

const Profile& require_profile(const SchemaModel& schema, const std::string& name,
                               std::string_view flag) {
  if (const Profile* profile = schema.find_profile(name)) return *profile;
  // It may be in a file that could not be read.
  for (const Problem& problem : schema.problems) {
    if (problem.fault() == Fault::invalid) throw Problem(problem);
  }
  std::vector<std::string> names;
  for (const Profile* profile : schema.reachable_profiles()) names.push_back(profile->name);
  const std::string near = suggestion(name, names);
  throw Problem({}, fmt::format("{}: {} has no profile '{}'", flag, schema.file->path, name),
                near.empty() ? real_names("profiles", name, names) : near)
      .about(flag);
}

const Profile& require_target(const SchemaModel& schema, const std::string& name) {
  const Profile& target = require_profile(schema, name, "--into");
  if (target.statement == nullptr) {
    throw Problem(
        {}, fmt::format("--into: {} does not declare the profile '{}'", schema.file->path, name),
        fmt::format("add 'rank-profile {} {{}}' to it", name));
  }
  if (target.schema != &schema) {
    throw Problem(
        target.place(),
        fmt::format("the profile '{}' belongs to the schema '{}'", name, target.schema->name),
        fmt::format("add the model with --schema {}, or use --inherits {}", target.schema->name,
                    name));
  }
  if (target.is_generated) {
    throw Problem(target.place(),
                  fmt::format("onnx2expr writes the profile '{}', and would lose the edit", name),
                  "name a profile of your own, which may inherit it");
  }
  return target;
}

}  // namespace onnx2expr::expr
