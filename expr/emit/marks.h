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
/// After those: what `remove` needs to know about one edit of the user's files.
inline constexpr std::string_view edit_mark = "# Edited: ";
/// The lines of the header that may change while the expressions stay the same.
inline constexpr std::string_view model_mark = "# Model: ";
inline constexpr std::string_view command_mark = "# To regenerate: ";
/// The header's list of inputs. Each line has a name and its source, or the name of an input or a
/// feature that an option still mentions though the model has lost it.
inline constexpr std::string_view inputs_mark = "# Inputs:";
inline constexpr std::string_view input_mark = "#   ";
inline constexpr std::string_view source_sign = " = ";
inline constexpr std::string_view gone_mark = "# No longer read: ";
/// Before a function that the user's profile overrides.
inline constexpr std::string_view stand_in_mark = "# Only its type counts: a child overrides it.";
/// Before a forest, whose time depends on counts from training that its text does not show.
inline constexpr std::string_view time_mark = "# Estimated nanoseconds: ";
/// Before a list in the user's profile, with the name of the model.
inline constexpr std::string_view exposure_mark = "# Listed by onnx2expr for the model: ";

/// Plain ASCII, in which nothing can end a comment.
std::string printable(std::string_view text, std::string_view also_escaped = "");

/// The inverse of printable(), if that has escaped the backslashes too.
std::string from_printable(std::string_view text);

/// The rest of the line that starts with `mark`, among the marks at the top of a profile.
std::string marked_text(std::string_view comment, std::string_view mark);

}  // namespace onnx2expr::expr
