#pragma once

#include "expr/application/application.h"

namespace onnx2expr::importer {

/// The package at `root`. Its ONNX files are read when an expression asks for their types.
std::shared_ptr<const expr::Application> read_application(const std::filesystem::path& root);

}  // namespace onnx2expr::importer
