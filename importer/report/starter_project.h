#pragma once

#include "importer/report/inspect.h"

namespace onnx2expr::importer {

/// Writes a project of this one model, unless the file exists. Throws Error.
void write_starter_project(const std::filesystem::path& file, Request request,
                           const Inspection& inspection);

}  // namespace onnx2expr::importer
