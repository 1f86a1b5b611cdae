#pragma once

#include "expr/application/application.h"
#include "expr/application/edit.h"
#include "expr/syntax/program.h"

/// The field of a document in which a model's precomputed values lie.
namespace onnx2expr::expr {

/// Its declaration. A tab stands for a level of indentation.
std::vector<std::string> declaration_of(const Precomputation& precomputation);

/// Adds the program's field to the schema, if it has one and the schema lacks it. Throws Problem.
void add_stored_field(const SchemaModel& schema, const Program& program, Edits& edits);

/// A note for each field of an earlier conversion that the program does not read.
std::vector<Diagnostic> notes_on_old_fields(const SchemaModel& schema, const Program& program);

}  // namespace onnx2expr::expr
