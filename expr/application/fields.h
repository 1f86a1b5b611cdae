#pragma once

#include <map>
#include <set>
#include <string>

#include "expr/application/sources.h"

namespace onnx2expr::expr {

struct Attribute {
  std::string type;  ///< Of a value, or of an element of a collection.
  bool is_collection = false;
  Place place = {};
  /// The field whose value it holds just as a feed or a visit has it, if there is one.
  std::string fed_field = {};
  /// Whether indexing computes that field, so that only a visit has it.
  bool is_computed = false;
};

/// The fields of a schema, as far as ranking sees them.
struct Fields {
  /// Adds those of a `schema` or `document` block. `structures` must have the structs of all files.
  void read(const SourceFile& file, const Statement& block,
            const std::map<std::string_view, const Statement*>& structures);
  /// Adds `field` of `other`, with its struct's fields, under another name.
  void import(const std::string& name, const Fields& other, const std::string& field);
  void inherit(const Fields& parent);

  std::map<std::string, std::string> types;  ///< Of every field.
  std::map<std::string, Attribute> attributes;
  std::set<std::string> indexes;  ///< The texts that have an index.
  bool has_index = false;
};

/// The type of the elements of an array or a weighted set, and otherwise the type itself.
std::string_view element_of(std::string_view type);
bool is_number(std::string_view type);

/// What stands between the angle brackets of a type such as `reference<campaign>`.
std::string_view type_argument(std::string_view type);

}  // namespace onnx2expr::expr
