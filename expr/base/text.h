#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnx2expr::expr {

/// At most `count` of `names`, the ones that are the fewest edits from `wrong` first.
std::vector<std::string> nearest_names(std::string_view wrong, std::vector<std::string> names,
                                       std::size_t count);

/// Whether so few edits turn `wrong` into `right` that it was probably meant.
bool is_misspelling(std::string_view wrong, std::string_view right);

/// Without white space at either end.
std::string_view trimmed(std::string_view text);

/// With A to Z as a to z, in any locale.
std::string lower_case(std::string_view text);

}  // namespace onnx2expr::expr
