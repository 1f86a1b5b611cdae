#pragma once

#include <set>
#include <string>
#include <vector>

namespace onnx2expr::cli {

using Table = std::vector<std::vector<std::string>>;

/// One line for each row. The columns in `numbers` are aligned on the right.
std::string table_text(Table rows, const std::set<std::size_t>& numbers = {});

std::string time_text(double microseconds);

}  // namespace onnx2expr::cli
