#pragma once

#include <magic_enum/magic_enum.hpp>

#include "importer/graph/node.h"

namespace onnx2expr::importer {

enum class Case : std::uint8_t { lower, upper };

/// A text attribute as the enumerator of that name, which ONNX spells in the given case.
template <typename Enum>
Enum choice(const Node& n, std::string_view attribute, Case spelling) {
  Strings names;
  for (const std::string_view name : magic_enum::enum_names<Enum>()) {
    for (char& c : names.emplace_back(name)) {
      if (spelling == Case::upper && c >= 'a' && c <= 'z') c += 'A' - 'a';
    }
  }
  return magic_enum::enum_value<Enum>(
      n.choice(attribute, std::vector<std::string_view>(names.begin(), names.end())));
}

}  // namespace onnx2expr::importer
