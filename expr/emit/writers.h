#pragma once

#include <map>
#include <ostream>
#include <string>

#include "expr/emit/placement.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// For each constant that is stored in a file, the file's path as Vespa is to read it.
using ConstantFiles = std::map<std::string, std::string>;

/// A rank profile. Constants that have no file are written inline.
void write_profile(std::ostream& out, const Program& program, const ConstantFiles& files = {});
void write_packaged_profile(std::ostream& out, const Program& program, const ConstantFiles& files,
                            const Placement& placement);

/// A stateless `.model` file, for the container.
void write_model(std::ostream& out, const Program& program, const ConstantFiles& files = {});
void write_packaged_model(std::ostream& out, const Program& program, const ConstantFiles& files,
                          const Placement& placement);

/// The JSON object that docs/json.md describes.
void write_json(std::ostream& out, const Program& program);
/// The same, but with its file in the place of the values of each constant that has one.
void write_packaged_json(std::ostream& out, const Program& program, const ConstantFiles& files,
                         const Placement& placement);

/// Only the expressions, as one `name = expression` line for each function.
void write_expressions(std::ostream& out, const Program& program);

}  // namespace onnx2expr::expr
