#include "expr/application/schema.h"

#include <algorithm>

#include "expr/application/application.h"
#include "expr/base/files.h"

namespace onnx2expr::expr {
namespace {

/// Adds those that are not there yet.
void declare(const SchemaModel& schema, std::vector<Schema::Declaration>& declarations) {
  std::set<std::pair<std::string, std::string>> known;
  for (const Schema::Declaration& each : declarations) known.emplace(each.feature, each.profile);
  const auto add = [&](Schema::Declaration declaration) {
    if (known.emplace(declaration.feature, declaration.profile).second)
      declarations.push_back(std::move(declaration));
  };
  for (const auto& [name, attribute] : schema.fields.attributes) {
    const std::string type = type_name(attribute.type);
    add({"attribute(" + name + ")",
         attribute.is_collection ? "array<" + attribute.type + ">" : type, ""});
  }
  for (const Profile* profile : schema.reachable_profiles()) {
    for (const auto& [key, definition] : profile->own) {
      if (key.first == Part::function && !definition.is_stand_in())
        add({key.second, "", profile->name});
      if (key.first == Part::input)
        add({"query(" + key.second + ")", type_name(definition.statement->first(Role::type)),
             profile->name});
    }
  }
}

}  // namespace

Schema Schema::of(std::shared_ptr<const Application> application, const std::string& name) {
  Schema schema{name, {}, std::move(application)};
  declare(schema.application->schema(name), schema.declarations);
  return schema;
}

std::vector<std::string> Schema::scan(std::string_view text) {
  text = without_byte_order_mark(text);
  Sources sources = application ? application->sources() : Sources{{}, true};
  const SourceFile as_schema("scanned.sd", std::string(text));
  std::string scanned;
  if (!as_schema.problem) {
    scanned = as_schema.tree.body[0].first(Role::name);
    if (!application) name = scanned;
    sources.put("schemas/" + scanned + ".sd", std::string(text));
  } else {
    text.remove_prefix(std::min(text.find("rank-profile"), text.size()));
    if (name.empty()) name = "doc";
    if (!application)
      sources.put("schemas/" + name + ".sd", "schema " + name + " inherits unknown {}");
    sources.put(fmt::format("schemas/{}/{}.profile", name, sources.files.size()),
                std::string(text));
  }
  application = std::make_shared<const Application>(std::move(sources));
  const std::map<std::string, SchemaModel>& schemas = application->schemas();
  if (schemas.contains(name)) declare(schemas.at(name), declarations);
  return schemas.contains(scanned) ? schemas.at(scanned).parent_names : std::vector<std::string>();
}

const Schema::Declaration* Schema::find(std::string_view feature, std::string_view except) const {
  const auto found = std::ranges::find_if(declarations, [&](const Declaration& declaration) {
    return declaration.feature == feature && declaration.profile != except;
  });
  return found == declarations.end() ? nullptr : &*found;
}

std::vector<std::string> Schema::attributes() const {
  std::vector<std::string> names;
  for (const Declaration& declaration : declarations) {
    if (declaration.profile.empty()) names.push_back(declaration.feature);
  }
  return names;
}

}  // namespace onnx2expr::expr
