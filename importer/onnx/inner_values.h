#pragma once

#include <filesystem>

#include "importer/boosters/training.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// The node that made a value which is cut off goes on making it, under a name that ends so.
inline constexpr const char* unused_suffix = " (not used)";

/// The types of values of the model in `bytes`, as far as ONNX can infer them from the shapes that
/// `inputs` have. One of no known type is taken to hold floats. Throws Error.
std::vector<model::InputDef> describe_values(std::string_view bytes, const Training& training,
                                             const Strings& names,
                                             const std::vector<model::InputDef>& inputs);

/// Makes these values inputs.
void cut_at(model::Model& model, const std::vector<model::InputDef>& values);

}  // namespace onnx2expr::importer
