#pragma once

#include "expr/ir/term.h"

/// Dense values in the one tensor of floats that a document stores. A double takes three floats,
/// whose sum it is exactly.
namespace onnx2expr::expr {

Type stored_type(std::int64_t cells);
std::int64_t stored_cells(const Type& type);

/// The stored cells of a value. Some are not finite if floats cannot hold it.
Term packed(Term value);
/// Several of those, one after another.
Term packed_together(const std::vector<Term>& parts);
/// The value whose cells start at `offset` of the field.
Term unpacked(Term field, std::int64_t offset, const Type& type);

}  // namespace onnx2expr::expr
