#pragma once

#include <optional>
#include <string>
#include <vector>

namespace onnx2expr::importer {

/// How the clause starts that says only where the texts differ.
inline constexpr std::string_view same_file = "its file is the same";

/// Why a model's written file is not what would be written now, each as a clause for a message.
/// `stored` is nothing if there is no such file.
std::vector<std::string> changes_between(const std::optional<std::string>& stored,
                                         const std::string& wanted);

/// Git may have changed the line ends, also those of the model's file, which may be elsewhere on
/// another machine. A check is about what is served.
std::string without_what_may_vary(std::string text, bool is_check);

}  // namespace onnx2expr::importer
