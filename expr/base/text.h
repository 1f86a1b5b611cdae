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

/// A hint for a misspelt name: "the inputs are 'a', 'b'", or the nearest few if there are many.
std::string real_names(std::string_view what, std::string_view wrong,
                       std::vector<std::string> names);

/// With a question mark for each control character. Names come from users' files, and must not be
/// able to move a terminal's cursor or forge a line.
std::string on_one_line(std::string text);

/// Without white space at either end.
std::string_view trimmed(std::string_view text);

/// With A to Z as a to z, in any locale.
std::string lower_case(std::string_view text);

}  // namespace onnx2expr::expr
