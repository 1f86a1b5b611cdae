#pragma once

#include "expr/emit/writers.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// Lines of plain ASCII that tell a reviewer where a program came from, how to make it again and
/// what it reads. There are none if that is not known.
Names header_of(const Program& program, const Placement& placement);
/// The same, and a query that ranks with it.
Names profile_header(const Program& program, const Placement& placement);

/// `text` as one word for a shell.
std::string shell_word(std::string_view text);

}  // namespace onnx2expr::expr
