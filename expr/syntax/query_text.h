#pragma once

#include <string_view>

namespace onnx2expr::expr {

/// The value of a query input for which a request has this text. Text that Java or C can read as a
/// number is that number, and any other is hashed, less a leading apostrophe.
double value_of_query_text(std::string_view text);

}  // namespace onnx2expr::expr
