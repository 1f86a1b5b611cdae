#pragma once

#include <string>
#include <string_view>

#include "expr/emit/package_files.h"

/// Comments by which later runs know what earlier ones wrote. Packages keep them, so they never
/// change. See also `authorship`.
namespace onnx2expr::expr {

/// On the lines after the authorship: the user's profile that this one is for, and the model's
/// file.
inline constexpr std::string_view into_mark = "# For the profile: ";
inline constexpr std::string_view origin_mark = "# From the file: ";
/// The lines of the header that may change while the expressions stay the same.
inline constexpr std::string_view model_mark = "# Model: ";
inline constexpr std::string_view command_mark = "# To regenerate: ";
/// Before a function that the user's profile overrides.
inline constexpr std::string_view stand_in_mark = "# Only its type counts: a child overrides it.";
/// Before a list in the user's profile, with the name of the model.
inline constexpr std::string_view exposure_mark = "# Listed by onnx2expr for the model: ";

/// The rest of the line that starts with `mark`, among the marks at the top of a profile.
std::string marked_text(std::string_view comment, std::string_view mark);

}  // namespace onnx2expr::expr
