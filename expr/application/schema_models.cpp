#include "expr/application/schema_models.h"

#include <algorithm>

#include <pugixml.hpp>

namespace onnx2expr::expr {
namespace {

using Kind = Statement::Kind;

constexpr int max_schema_depth = 256;

class SchemaLinker {
 public:
  explicit SchemaLinker(const Sources& sources) : may_inherit_(sources.may_inherit) {
    // A schema in both folders is taken from the old one, which sorts last.
    for (const auto& [path, file] : sources.files) {
      const std::string stem = std::filesystem::path(path).stem().string();
      if (path.ends_with(".sd") && !stem.starts_with('.')) schemas_[stem] = {stem, file.get()};
    }
    for (auto& [name, schema] : schemas_) survey(schema, schema.file->tree);
  }

  std::map<std::string, SchemaModel> run() && {
    for (auto& [name, schema] : schemas_) link(schema, 0);
    return std::move(schemas_);
  }

 private:
  void survey(SchemaModel& schema, const Statement& block) {
    for (const Statement& item : block.body) {
      const std::string_view name = item.first(Role::name);
      if (item.kind == Kind::structure) structures_.emplace(name, &item);
      if (item.kind == Kind::constant || item.kind == Kind::model) {
        schema.shared.try_emplace(
            {item.kind == Kind::model ? Part::model : Part::constant, std::string(name)},
            Definition{schema.file, &item});
      }
      if (item.kind != Kind::schema && item.kind != Kind::document) continue;
      if (block.kind == Kind::file && name != schema.name) {
        schema.problems.emplace_back(
            schema.file->place(item),
            fmt::format("the schema '{0}' must be in a file called {0}.sd", name));
      }
      if (item.kind == Kind::document)
        by_document_.emplace(name.empty() ? schema.name : name, &schema);
      for (const std::string_view parent : item.all(Role::parent)) {
        if (parent != "document" && std::ranges::count(schema.parent_names, parent) == 0)
          schema.parent_names.emplace_back(parent);
      }
      survey(schema, item);
    }
  }

  /// Null, with the schema marked as incomplete, if the other cannot be had.
  const SchemaModel* need(SchemaModel& schema, const std::string& name, int depth) {
    const auto by_name = schemas_.find(name);
    const auto by_document = by_document_.find(name);
    SchemaModel* other = by_name != schemas_.end()           ? &by_name->second
                         : by_document != by_document_.end() ? by_document->second
                                                             : nullptr;
    if (other != nullptr && link(*other, depth + 1)) {
      schema.is_complete &= other->is_complete;
      return other;
    }
    schema.is_complete = false;
    if (other != nullptr || !may_inherit_) {
      schema.problems.emplace_back(
          schema.file->place(schema.file->tree.body[0]),
          fmt::format(fmt::runtime(other == nullptr ? "the package has no schema '{}'"
                                                    : "the schema '{}' is in a cycle, or too deep"),
                      name));
    }
    return nullptr;
  }

  /// False for a schema that is being linked.
  bool link(SchemaModel& schema, int depth) {
    if (depth > max_schema_depth) return false;
    const auto [state, is_new] = is_linked_.try_emplace(&schema, false);
    if (!is_new) return state->second;
    if (schema.file->problem) {
      schema.is_complete = false;
      schema.problems.push_back(*schema.file->problem);
    }
    for (const Statement& top : schema.file->tree.body) {
      schema.fields.read(*schema.file, top, structures_);
      for (const std::string& name : schema.parent_names) inherit(schema, top, name, depth);
      for (const Statement& item : top.body) {
        if (item.kind == Kind::import) import(schema, item, depth);
      }
    }
    return state->second = true;
  }

  void inherit(SchemaModel& schema, const Statement& top, const std::string& name, int depth) {
    const SchemaModel* parent = need(schema, name, depth);
    if (parent == nullptr) return;
    schema.parents.push_back(parent);
    schema.fields.inherit(parent->fields);
    if (top.kind != Kind::schema || top.first(Role::parent) != name) return;
    schema.base = parent;
    schema.shared.insert(parent->shared.begin(), parent->shared.end());
  }

  void import(SchemaModel& schema, const Statement& item, int depth) {
    const std::string source(item.first(Role::value));
    const std::size_t dot = source.find('.');
    const auto reference = schema.fields.types.find(source.substr(0, dot));
    if (reference == schema.fields.types.end() || dot == std::string::npos) return;
    if (const SchemaModel* other =
            need(schema, std::string(type_argument(reference->second)), depth))
      schema.fields.import(std::string(item.first(Role::name)), other->fields,
                           source.substr(dot + 1));
  }

  bool may_inherit_;
  std::map<std::string, SchemaModel> schemas_;
  std::map<std::string, SchemaModel*> by_document_;
  std::map<std::string_view, const Statement*> structures_;
  std::map<const SchemaModel*, bool> is_linked_;
};

}  // namespace

std::map<std::string, SchemaModel> read_schema_models(const Sources& sources) {
  return SchemaLinker(sources).run();
}

std::map<std::string, std::string> read_query_profile_types(const Sources& sources) {
  constexpr std::string_view opening = "query(";
  std::map<std::string, std::string> types;
  for (const auto& [path, file] : sources.files) {
    pugi::xml_document document;
    if (!path.ends_with(".xml") || !document.load_buffer(file->text.data(), file->text.size()))
      continue;
    for (const pugi::xpath_node& field : document.select_nodes("//query-profile-type/field")) {
      const std::string_view name = field.node().attribute("name").value();
      const std::size_t start = name.rfind(opening);
      if (start == std::string_view::npos || !name.ends_with(')')) continue;
      types.emplace(name.substr(start + opening.size(), name.size() - start - opening.size() - 1),
                    type_name(field.node().attribute("type").value()));
    }
  }
  return types;
}

}  // namespace onnx2expr::expr
