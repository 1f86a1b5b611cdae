// Vespa's rules for a profile with several parents.

#include <algorithm>
#include <ranges>

#include "expr/application/profile.h"

namespace onnx2expr::expr {
namespace {

std::string describe(const Key& key) {
  const auto& [part, name] = key;
  switch (part) {
    case Part::function: return fmt::format("the function '{}'", name);
    case Part::input: return fmt::format("query({}), with another type or default", name);
    case Part::constant: return fmt::format("the constant '{}'", name);
    case Part::model: return fmt::format("the onnx-model '{}'", name);
    case Part::property: return "rank-properties, which differ";
    default: return name == "default" ? "the settings of 'default'" : fmt::format("'{}'", name);
  }
}

std::map<std::string, std::string> properties_of(const Definitions& definitions) {
  std::map<std::string, std::string> properties;
  for (const std::string& name : names_of(definitions, Part::property))
    properties[name] = find(definitions, Part::property, name)->value();
  return properties;
}

class PairOfParents {
 public:
  PairOfParents(const Profile& child, const Profile& first, const Profile& second)
      : child_(child), first_(first), second_(second) {}

  void find_conflicts(std::vector<Conflict>& conflicts) const {
    const Definitions left = first_.visible();
    const Definitions right = second_.visible();
    for (const auto& [key, definition] : left) {
      const auto other = right.find(key);
      if (other != right.end() && clash(key, definition, other->second))
        conflicts.push_back(conflict(key, definition.place(), other->second.place()));
    }
    const auto ours = properties_of(left);
    const auto theirs = properties_of(right);
    if (!ours.empty() && !theirs.empty() && ours != theirs) {
      conflicts.push_back(conflict({Part::property, ""},
                                   find(left, Part::property, ours.begin()->first)->place(),
                                   find(right, Part::property, theirs.begin()->first)->place()));
    }
    for (const std::string_view list : feature_lists) {
      const auto some = first_.features(list);
      const auto others = second_.features(list);
      if (some.empty() || others.empty() || !child_.own_lists(list).empty() ||
          std::ranges::equal(std::views::keys(some), std::views::keys(others))) {
        continue;
      }
      conflicts.push_back(conflict({Part::setting, std::string(list)}, some.begin()->second,
                                   others.begin()->second));
    }
  }

 private:
  bool clash(const Key& key, const Definition& left, const Definition& right) const {
    const bool is_settled = child_.own.contains(key) || left.statement == right.statement;
    switch (key.first) {
      case Part::input: return left.value() != right.value();
      case Part::phase: return !is_settled;
      case Part::setting:
        // Vespa compares blocks by identity.
        return !is_settled && (left.value() != right.value() || key.second == "match-phase" ||
                               key.second == "diversity");
      case Part::property: return false;
      // `default` has those of the fields in place of its parents'.
      case Part::rank_setting: return child_.name != "default";
      default: return true;
    }
  }

  Conflict conflict(const Key& key, const Place& left, const Place& right) const {
    const bool can_be_settled = key.first == Part::phase || key.first == Part::setting;
    Problem problem(
        child_.is_generated ? Place() : child_.place(),
        fmt::format("the profile '{}' cannot inherit both '{}' and '{}': each gives {}",
                    child_.name, first_.name, second_.name, describe(key)),
        can_be_settled && !child_.is_generated
            ? fmt::format("give '{}' its own", child_.name)
            : "let one of them inherit the other, so that one parent is enough; --into does so "
              "for a model");
    std::vector<std::string> places;
    for (const auto& [place, parent] : {std::pair(left, &first_), {right, &second_}}) {
      if (place.file != nullptr)
        places.push_back(fmt::format("{}  through {}", place.to_string(), parent->name));
    }
    return {key, problem.described_by(problem.with_details(places))};
  }

  const Profile& child_;
  const Profile& first_;
  const Profile& second_;
};

}  // namespace

std::vector<Conflict> conflicts_of(const Profile& profile) {
  std::vector<Conflict> conflicts;
  for (std::size_t i = 0; i < profile.parents.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j)
      PairOfParents(profile, *profile.parents[j], *profile.parents[i]).find_conflicts(conflicts);
  }
  return conflicts;
}

}  // namespace onnx2expr::expr
