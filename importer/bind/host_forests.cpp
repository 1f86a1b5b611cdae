// The part of Host that knows whether a model's trees can have Vespa's fast forest.

#include "importer/bind/host.h"

namespace onnx2expr::importer {

std::optional<bool> Host::stated_fast_forest(expr::Resolver& resolver) {
  const expr::Definition* set = resolver.find(expr::Part::property, expr::fast_forest_property);
  if (set == nullptr || set->owner->is_generated) return std::nullopt;
  return expr::canonical(set->statement->first(expr::Role::value)) == "true";
}

std::vector<const expr::Profile*> Host::heirs() const {
  std::vector<const expr::Profile*> first;
  if (!options_.into.empty()) first = {&expr::host_of(resolver_->profile())};
  // A child may name the model's profile before that is written.
  for (const expr::Profile* each : schema_->reachable_profiles()) {
    if (each->statement != nullptr &&
        std::ranges::count(each->statement->all(expr::Role::parent), name_) > 0)
      first.push_back(each);
  }
  return application_->descendants(first);
}

/// The property holds for all forests of a profile, and rounds their inputs to float. A profile
/// with two parents also needs them to have the same properties.
const expr::Profile* Host::harmed_by_fast_forest() const {
  if (options_.into.empty() && inherited().has_trees) return new_profile_.get();
  for (const expr::Profile* heir : heirs()) {
    expr::Resolver& resolver = application_->resolver(*heir);
    if (!stated_fast_forest(resolver) &&
        (heir->parents.size() > 1 || meaning_of_all(resolver).has_trees))
      return heir;
  }
  return nullptr;
}

expr::FastForest Host::fast_forest() const {
  using enum expr::FastForest;
  if (resolver_ == nullptr) return offered;
  const std::optional<bool> setting = stated_fast_forest(*resolver_);
  if (setting ? !*setting : harmed_by_fast_forest() != nullptr) return off;
  const auto turns_it_off = [&](const expr::Profile* heir) {
    return stated_fast_forest(application_->resolver(*heir)) == false;
  };
  if (std::ranges::any_of(heirs(), turns_it_off)) return offered;
  return setting ? stated : fixed;
}

void Host::remark_on_fast_forest(Remarks& remarks) const {
  if (stated_fast_forest(*resolver_)) return;
  const expr::Profile* harmed = harmed_by_fast_forest();
  add_remark(remarks, {Severity::note,
                       fmt::format("the trees would be faster with Vespa's fast-forest evaluator, "
                                   "which is left off since it could change {}",
                                   harmed == new_profile_.get()
                                       ? "your own trees"
                                       : fmt::format("the profile '{}' at {}", harmed->name,
                                                     harmed->place().to_string())),
                       fmt::format("add '{}: true' to the rank-properties of your profile",
                                   expr::fast_forest_property)});
}

}  // namespace onnx2expr::importer
