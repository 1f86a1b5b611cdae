#pragma once

#include <filesystem>

#include "expr/application/profile.h"
#include "expr/emit/writers.h"
#include "expr/syntax/program.h"

namespace onnx2expr::importer {

/// Retraining gives a file of the same name, but so does another team's exporter. Returns the path
/// that a profile is to record, if it is named after its model's file. Throws Error if `earlier`,
/// which may be null, was made from another file.
std::string claim_origin(const expr::Program& program, const expr::Surroundings& surroundings,
                         const expr::Profile* earlier);

}  // namespace onnx2expr::importer
