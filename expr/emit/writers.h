#pragma once

#include <map>
#include <ostream>
#include <string>

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// For each constant that is stored in a file, the file's path as Vespa is to read it.
using ConstantFiles = std::map<std::string, std::string>;

/// A rank profile. Constants that have no file are written inline.
void write_profile(std::ostream& out, const Program& program, const ConstantFiles& files = {});

/// A stateless `.model` file, for the container.
void write_model(std::ostream& out, const Program& program, const ConstantFiles& files = {});

/// The JSON object that docs/json.md describes.
void write_json(std::ostream& out, const Program& program);

/// Only the expressions, as one `name = expression` line for each function.
void write_expressions(std::ostream& out, const Program& program);

}  // namespace onnx2expr::expr
