#include "expr/application/stored_field.h"

#include <algorithm>

#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {
namespace {

const Statement* document_in(const Statement& block) {
  for (const Statement& item : block.body) {
    if (item.kind == Statement::Kind::document) return &item;
    if (item.kind == Statement::Kind::schema) return document_in(item);
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> declaration_of(const Precomputation& precomputation) {
  return {
      "# Filled by 'onnx2expr feed'. A document without it is ranked the same, but more slowly.",
      fmt::format("field {} type {} {{", precomputation.field, precomputation.type.to_string()),
      "\tindexing: attribute", "}"};
}

void add_stored_field(const SchemaModel& schema, const Program& program, Edits& edits) {
  if (!program.precomputation) return;
  const std::string& name = program.precomputation->field;
  if (!schema.fields.types.contains(name)) {
    const Statement* document = document_in(schema.file->tree);
    if (document == nullptr)
      throw Problem({schema.file, schema.file->text}, "the schema has no document block");
    return edits.of(*schema.file).append(*document, declaration_of(*program.precomputation));
  }
  const auto own = schema.fields.attributes.find(name);
  if (own != schema.fields.attributes.end() && own->second.fed_field == name &&
      !own->second.is_computed)
    return;
  throw Problem(own == schema.fields.attributes.end() ? Place{schema.file, schema.file->text}
                                                      : own->second.place,
                fmt::format("the field '{}' is not an attribute that is fed", name),
                "move it into the document with 'indexing: attribute', or choose another --name");
}

std::vector<Diagnostic> notes_on_old_fields(const SchemaModel& schema, const Program& program) {
  const std::string prefix = program.name + std::string(Precomputation::infix);
  std::vector<Diagnostic> notes;
  for (const auto& [name, attribute] : schema.fields.attributes) {
    if (!name.starts_with(prefix) || attribute.place.file != schema.file ||
        name.find_first_not_of("0123456789", prefix.size()) != std::string::npos ||
        (program.precomputation && program.precomputation->field == name))
      continue;
    notes.push_back({.severity = Severity::note,
                     .message = fmt::format("{}: the model no longer reads the field '{}'",
                                            attribute.place.to_string(), name),
                     .hint = "once this is deployed and no feed writes that field, delete it and "
                             "deploy again, which needs no validation override"});
  }
  return notes;
}

}  // namespace onnx2expr::expr
