#include "importer/migrate/migration_names.h"

#include <algorithm>
#include <ranges>

#include "expr/syntax/names.h"

namespace onnx2expr::importer {

std::string MigrationNames::claim(const std::string& wanted, const expr::SchemaModel& schema) {
  const std::string valid = expr::to_identifier(wanted, "model");
  std::string name = valid;
  for (int number = 1; !is_free(name, schema); ++number)
    name = valid + "_expr" + (number == 1 ? "" : std::to_string(number));
  claimed_.emplace(name, &schema);
  return name;
}

bool MigrationNames::is_free(const std::string& name, const expr::SchemaModel& schema) const {
  const auto is_related = [&](const expr::SchemaModel& other) {
    return schema.has_profiles_of(other) || other.has_profiles_of(schema);
  };
  const auto has_prefix = [&](const expr::Key& key) {
    return (key.first == expr::Part::function || key.first == expr::Part::constant) &&
           key.second.starts_with(name + '_');
  };
  const auto takes_it = [&](const expr::Profile& profile) {
    return is_related(*profile.schema) &&
           (profile.name == name ||
            std::ranges::any_of(std::views::keys(profile.own), has_prefix) ||
            std::ranges::any_of(std::views::keys(profile.schema->shared), has_prefix));
  };
  const auto has_claimed_it = [&](const auto& claim) {
    return claim.first == name && is_related(*claim.second);
  };
  return !expr::is_reserved(name) && name != "expression" &&
         application_.sources().find(fmt::format("schemas/{}/{}.profile", schema.name, name)) ==
             nullptr &&
         std::ranges::none_of(application_.profiles(), takes_it) &&
         std::ranges::none_of(claimed_, has_claimed_it);
}

}  // namespace onnx2expr::importer
