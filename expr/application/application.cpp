#include "expr/application/application.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include <fmt/ranges.h>

#include "expr/application/resolver.h"
#include "expr/application/schema_models.h"
#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t long_expression = 1000;
// Each looks through all profiles.
constexpr int max_hints = 100;

/// Drops each link that closes a cycle, so that every walk up ends.
void break_cycles(std::deque<Profile>& profiles) {
  std::unordered_map<const Profile*, Profile*> editable;
  for (Profile& profile : profiles) editable[&profile] = &profile;
  std::unordered_map<const Profile*, bool> is_finished;
  for (Profile& start : profiles) {
    if (!is_finished.try_emplace(&start, false).second) continue;
    for (std::vector<std::pair<Profile*, std::size_t>> path = {{&start, 0}}; !path.empty();) {
      auto& [profile, next] = path.back();
      if (next == profile->parents.size()) {
        is_finished[profile] = true;
        path.pop_back();
        continue;
      }
      const Profile* parent = profile->parents[next];
      const auto [state, is_new] = is_finished.try_emplace(parent, false);
      if (is_new) {
        path.emplace_back(editable.at(parent), 0);
      } else if (state->second) {
        ++next;
      } else {
        profile->problems.emplace_back(
            profile->place(),
            fmt::format("the profile '{}' inherits '{}', which inherits it: a cycle", profile->name,
                        parent->name),
            "to use a model in the profile whose functions it reads, add it with --into");
        profile->parents.erase(profile->parents.begin() + static_cast<std::ptrdiff_t>(next));
      }
    }
  }
}

/// Whether Vespa reads this file as a profile of the schema.
bool is_profile_of(const std::string& path, const std::string& schema) {
  const std::string old_folder = "searchdefinitions/" + schema + '/';
  return path.ends_with(".profile") &&
         (path.starts_with("schemas/" + schema + '/') ||
          (path.starts_with(old_folder) && path.find('/', old_folder.size()) == std::string::npos));
}

}  // namespace

std::string type_name(std::string_view declared) {
  if (declared == "string") return "string";
  if (!declared.starts_with("tensor")) return "double";
  try {
    return parse_type(declared).to_string();
  } catch (const Error&) {
    return std::string(declared);
  }
}

std::string suggestion(std::string_view wrong, std::vector<std::string> names) {
  const std::vector<std::string> nearest = nearest_names(wrong, std::move(names), 1);
  if (nearest.empty() || !is_misspelling(wrong, nearest[0])) return {};
  return fmt::format("did you mean '{}'?", nearest[0]);
}

std::vector<const SchemaModel*> SchemaModel::lineage() const {
  std::vector<const SchemaModel*> found;
  for (std::vector<const SchemaModel*> pending = {this}; !pending.empty();) {
    const SchemaModel* schema = pending.back();
    pending.pop_back();
    if (std::ranges::count(found, schema) > 0) continue;
    found.push_back(schema);
    pending.insert(pending.end(), schema->parents.rbegin(), schema->parents.rend());
  }
  return found;
}

bool SchemaModel::has_profiles_of(const SchemaModel& other) const {
  return &other == this || (base != nullptr && base->has_profiles_of(other));
}

const Profile* SchemaModel::find_profile(const std::string& profile) const {
  for (const SchemaModel* schema : lineage()) {
    if (const auto found = schema->profiles.find(profile); found != schema->profiles.end())
      return found->second;
  }
  return nullptr;
}

std::vector<const Profile*> SchemaModel::reachable_profiles() const {
  std::vector<const Profile*> found;
  std::unordered_set<std::string_view> names;
  for (const SchemaModel* schema : lineage()) {
    for (const Profile* profile : std::views::values(schema->profiles)) {
      if (names.insert(profile->name).second) found.push_back(profile);
    }
  }
  return found;
}

std::vector<const Profile*> SchemaModel::definers_of(const Key& key) const {
  std::vector<const Profile*> found;
  for (const SchemaModel* schema : lineage()) {
    for (auto [entry, end] = schema->definers.equal_range(key); entry != end; ++entry) {
      if (find_profile(entry->second->name) == entry->second) found.push_back(entry->second);
    }
  }
  return found;
}

Application::Application(Sources sources)
    : sources_(std::move(sources)),
      schemas_(read_schema_models(sources_)),
      query_types_(read_query_profile_types(sources_)) {
  for (auto& [name, schema] : schemas_) add_profiles(schema);
  for (Profile& profile : profiles_) link_parents(profile);
  break_cycles(profiles_);
  for (const Profile& profile : profiles_) {
    for (const Profile* parent : profile.parents) children_.emplace(parent, &profile);
  }
}

Application::~Application() = default;

void Application::add_profile(SchemaModel& schema, const SourceFile& file, const Statement& block,
                              const Profile* outer) {
  const std::string name =
      (outer == nullptr ? "" : outer->name + '.') + std::string(block.first(Role::name));
  if (const auto taken = schema.profiles.find(name); taken != schema.profiles.end()) {
    schema.problems
        .emplace_back(file.place(block), fmt::format("two profiles are called '{}'", name),
                      "the other is at " + taken->second->place().to_string())
        .subject = FeatureRef{name};
    return;
  }
  Profile& profile = profiles_.emplace_back(Profile{name, &schema, &file, &block, outer});
  profile.read();
  schema.profiles[name] = &profile;
  for (const Key& key : std::views::keys(profile.own)) schema.definers.emplace(key, &profile);
  for (const Statement& item : block.body) {
    if (item.kind == Statement::Kind::profile) add_profile(schema, file, item, &profile);
  }
}

void Application::add_profiles(SchemaModel& schema) {
  for (const Statement& top : schema.file->tree.body) {
    for (const Statement& item : top.body) {
      if (item.kind == Statement::Kind::profile) add_profile(schema, *schema.file, item, nullptr);
    }
  }
  for (const auto& [path, file] : sources_.files) {
    if (!is_profile_of(path, schema.name)) continue;
    if (file->problem)
      schema.problems.push_back(*file->problem);
    else
      add_profile(schema, *file, file->tree.body[0], nullptr);
  }
  for (const char* name : {"default", "unranked"}) {
    if (!schema.profiles.contains(name))
      schema.profiles[name] = &profiles_.emplace_back(Profile{name, &schema});
  }
  // It holds a rank setting for each field.
  Profile& standard = *schema.profiles.at("default");
  standard.own.emplace(Key(Part::rank_setting, "default"), Definition{.owner = &standard});
}

void Application::link_parents(Profile& profile) {
  if (profile.statement == nullptr) return;
  const std::vector<std::string_view> written = profile.statement->all(Role::parent);
  const Profile* outer = profile.outer;
  if (outer != nullptr && std::ranges::count(written, outer->statement->first(Role::name)) == 0) {
    profile.problems.emplace_back(
        profile.place(),
        fmt::format("the nested profile '{}' must inherit the one around it", profile.name));
  }
  const std::string prefix =
      outer != nullptr && outer->outer != nullptr ? outer->outer->name + '.' : "";
  for (const std::string_view text : written) {
    const std::string name = prefix + std::string(text);
    if (name == "default" && profile.name == name) continue;
    const Profile* parent = profile.schema->find_profile(name);
    // A profile may extend the one of its name in a parent schema.
    for (const SchemaModel* above : profile.schema->parents) {
      if (parent == &profile && above->find_profile(name) != nullptr)
        parent = above->find_profile(name);
    }
    if (parent != nullptr) {
      profile.parents.push_back(parent);
      continue;
    }
    schemas_.at(profile.schema->name).orphans.emplace(name, &profile);
    const auto known = std::views::keys(profile.schema->profiles);
    const bool is_worth_a_hint = ++unknown_parents_ < max_hints;
    profile.problems.emplace_back(
        Place{profile.file, text},
        fmt::format("the profile '{}' inherits '{}', which does not exist", profile.name, name),
        is_worth_a_hint ? suggestion(name, {known.begin(), known.end()}) : "",
        profile.schema->is_complete ? Problem::Kind::fatal : Problem::Kind::doubt);
  }
}

const SchemaModel& Application::schema(const std::string& name) const {
  const auto found = schemas_.find(name);
  if (found == schemas_.end()) {
    throw wrong_usage("the package has no schemas/{}.sd", name)
        .with_hint(schemas_.empty() ? "name the folder that has services.xml and schemas/"
                                    : fmt::format("its schemas are {}",
                                                  fmt::join(std::views::keys(schemas_), ", ")));
  }
  for (const SchemaModel* schema : found->second.lineage()) {
    if (schema->file->problem) throw Problem(*schema->file->problem);
  }
  return found->second;
}

std::vector<const Profile*> Application::descendants(std::vector<const Profile*> profiles) const {
  std::vector<const Profile*> found = std::move(profiles);
  std::unordered_set<const Profile*> seen(found.begin(), found.end());
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (auto [child, end] = children_.equal_range(found[i]); child != end; ++child) {
      if (seen.insert(child->second).second) found.push_back(child->second);
    }
  }
  return found;
}

const std::string* Application::query_profile_type(const std::string& name) const {
  const auto found = query_types_.find(name);
  return found == query_types_.end() ? nullptr : &found->second;
}

const Expression& Application::expression(const Definition& definition) const {
  const std::scoped_lock lock(mutex_);
  const Statement& holder = *definition.statement;
  if (const auto known = expressions_.find(&holder); known != expressions_.end())
    return known->second;
  Place place{definition.file, (holder.body.empty() ? holder : holder.body[0]).first(Role::value)};
  if (constexpr std::string_view prefix = "file:"; place.at.starts_with(prefix)) {
    std::string name(trimmed(place.at.substr(prefix.size())));
    if (!name.ends_with(".expression")) name += ".expression";
    const SourceFile* file = sources_.find("schemas/" + name);
    if (file == nullptr) file = sources_.find("searchdefinitions/" + name);
    if (file == nullptr) throw Problem(place, "there is no file schemas/" + name);
    if (file->problem) throw Problem(*file->problem);
    place = {file, file->text};
  }
  try {
    // A forest of ours may be megabytes, and is known to be well formed.
    const bool may_be_a_forest =
        definition.owner->is_generated && place.at.size() > long_expression;
    std::optional<Ast> written = may_be_a_forest ? outline_of_trees(place.at) : std::nullopt;
    if (!written) written = parse(place.at);
    return expressions_.emplace(&holder, Expression{place.file, std::move(*written)}).first->second;
  } catch (const Error& error) {
    throw Problem(place, error.message());
  }
}

Resolver& Application::resolver(const Profile& profile) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Resolver>& resolver = resolvers_[&profile];
  if (!resolver) resolver = std::make_unique<Resolver>(*this, profile);
  return *resolver;
}

}  // namespace onnx2expr::expr
