#include "expr/application/fields.h"

#include <algorithm>
#include <ranges>

#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

using Kind = Statement::Kind;
using Structures = std::map<std::string_view, const Statement*>;

/// Whether the field's indexing statement writes to `target`, such as `attribute`.
bool indexes_as(const Statement& field, std::string_view target) {
  return std::ranges::any_of(field.body, [&](const Statement& item) {
    const std::vector<std::string_view> words = item.all(Role::parameter);
    for (std::size_t i = 0; item.kind == Kind::indexing && i < words.size(); ++i) {
      const bool is_a_name = i > 0 && (words[i - 1] == "input" || words[i - 1] == "get_field");
      if (words[i] == target && !is_a_name) return true;
    }
    return false;
  });
}

/// Whether Vespa leaves it as it is fed, or as indexing computes it for a field outside the
/// document, in a type whose values we know.
bool holds_fed_value(const Statement& field, bool is_computed) {
  const std::string_view element = element_of(field.first(Role::type));
  const std::set<std::string_view> plain = {
      "|", ";", "{", "}", "attribute", "index", "summary", "input", field.first(Role::name)};
  const auto is_plain = [&](const Statement& item) {
    if (item.keyword() == "attribute") return item.text().find("mutable") == std::string_view::npos;
    return item.kind != Kind::indexing || is_computed ||
           std::ranges::all_of(item.all(Role::parameter),
                               [&](auto word) { return plain.contains(word); });
  };
  const bool is_known = (is_number(element) && element != "float16") || element == "bool" ||
                        element == "string" || element == "uri" || element.starts_with("tensor");
  return is_known && std::ranges::all_of(field.body, is_plain);
}

class FieldReader {
 public:
  FieldReader(Fields& fields, const SourceFile& file, const Structures& structures)
      : fields_(fields), file_(file), structures_(structures) {}

  void read(const Statement& field, const std::string& name, std::string_view type,
            bool in_collection, bool is_fed = false, bool is_computed = false) {
    fields_.types.emplace(name, type);
    const std::string_view element = element_of(type);
    const Attribute attribute{std::string(element), in_collection || element != type,
                              file_.place(field), is_fed ? name : "", is_computed};
    const bool is_indexed = indexes_as(field, "index");
    fields_.has_index |= is_indexed && !is_number(element);
    if (is_indexed && (element == "string" || element == "uri")) fields_.indexes.insert(name);
    if (element == "position") {
      if (indexes_as(field, "attribute"))
        fields_.attributes.emplace(name + "_zcurve",
                                   Attribute{"long", attribute.is_collection, attribute.place});
    } else if (indexes_as(field, "attribute") || (is_indexed && is_number(element))) {
      fields_.attributes.emplace(name, attribute);
      for (const Statement& item : field.body) {
        if (item.keyword() == "attribute" && !item.first(Role::parameter).empty())
          fields_.attributes.emplace(item.first(Role::parameter), attribute);
      }
    }
    for (const Statement& item : field.body) {
      if (item.kind != Kind::struct_field) continue;
      std::string_view member = element;
      const std::string_view path = item.first(Role::name);
      for (std::size_t start = 0; start < path.size();) {
        const std::size_t end = std::min(path.find('.', start), path.size());
        member = member_type(element_of(member), path.substr(start, end - start));
        start = end + 1;
      }
      read(item, fmt::format("{}.{}", name, path), member,
           attribute.is_collection || element.starts_with("map"));
    }
  }

 private:
  std::string_view member_type(std::string_view type, std::string_view member) const {
    if (type.starts_with("map") && type.ends_with('>')) {
      const std::string_view both = type_argument(type);
      const std::size_t comma = std::min(both.find(','), both.size());
      return trimmed(member == "key" ? both.substr(0, comma)
                                     : both.substr(std::min(comma + 1, both.size())));
    }
    std::vector<std::string_view> pending = {type};
    for (std::size_t i = 0; i < pending.size() && i <= structures_.size(); ++i) {
      const auto structure = structures_.find(pending[i]);
      if (structure == structures_.end()) continue;
      for (const Statement& field : structure->second->body) {
        if (field.first(Role::name) == member) return field.first(Role::type);
      }
      std::ranges::copy(structure->second->all(Role::parent), std::back_inserter(pending));
    }
    return {};
  }

  Fields& fields_;
  const SourceFile& file_;
  const Structures& structures_;
};

}  // namespace

std::string_view element_of(std::string_view type) {
  if (type.ends_with("[]")) return type.substr(0, type.size() - 2);
  const std::string_view form = trimmed(type.substr(0, type.find('<')));
  return form != type && (form == "array" || form == "weightedset") ? type_argument(type) : type;
}

bool is_number(std::string_view type) {
  return type == "byte" || type == "int" || type == "long" || type == "float" ||
         type == "float16" || type == "double";
}

std::string_view type_argument(std::string_view type) {
  const std::size_t open = type.find('<');
  if (open == std::string_view::npos || !type.ends_with('>')) return {};
  return trimmed(type.substr(open + 1, type.size() - open - 2));
}

void Fields::read(const SourceFile& file, const Statement& block, const Structures& structures) {
  for (const Statement& item : block.body) {
    if (item.kind == Kind::document) read(file, item, structures);
    if (item.kind == Kind::field) {
      const bool is_computed = block.kind != Kind::document;
      FieldReader(*this, file, structures)
          .read(item, std::string(item.first(Role::name)), item.first(Role::type), false,
                holds_fed_value(item, is_computed), is_computed);
    }
  }
}

void Fields::import(const std::string& name, const Fields& other, const std::string& field) {
  const auto copy = [&](const auto& from, auto& to) {
    for (const auto& [key, value] : std::decay_t<decltype(from)>(from)) {
      if (key == field || key == field + "_zcurve" || key.starts_with(field + '.'))
        to.emplace(name + key.substr(field.size()), value);
    }
  };
  copy(other.types, types);
  std::map<std::string, Attribute> imported;
  copy(other.attributes, imported);
  for (Attribute& attribute : std::views::values(imported)) attribute.fed_field.clear();
  attributes.merge(imported);
}

void Fields::inherit(const Fields& parent) {
  types.insert(parent.types.begin(), parent.types.end());
  attributes.insert(parent.attributes.begin(), parent.attributes.end());
  indexes.insert(parent.indexes.begin(), parent.indexes.end());
  has_index |= parent.has_index;
}

}  // namespace onnx2expr::expr
