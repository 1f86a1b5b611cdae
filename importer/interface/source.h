#pragma once

#include "importer/convert.h"
#include "importer/failure.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// Throws Failure.
model::Model load(const Source& source, const Limits& limits);

/// Runs `work`, and turns what it throws into an Error that names the file.
void report_for(const std::filesystem::path& file, const std::function<void()>& work);

/// "; the model's inputs are a, b", or with the nearest few names if there are many.
std::string real_names(std::string_view what, std::string_view wrong, Strings names);

}  // namespace onnx2expr::importer
