#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onnx2expr::cli {

/// As `git diff` writes it, and `patch -p1` reads it. `before` is nothing for a new file.
std::string unified_diff(const std::string& path, std::optional<std::string_view> before,
                         std::string_view after);

}  // namespace onnx2expr::cli
