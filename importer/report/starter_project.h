#pragma once

#include "importer/report/reports.h"

namespace onnx2expr::importer {

/// The package of a starter project, unless the request names one.
inline const std::filesystem::path default_package = "app";

/// The request as the project will have it, which is the one to inspect. Throws Error.
Request starter_request(Request request);

/// Writes a project of this one model, unless the file exists. Throws Error.
void write_starter_project(const std::filesystem::path& file, Request request,
                           const Inspection& inspection);

}  // namespace onnx2expr::importer
