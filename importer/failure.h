#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "importer/diagnostic.h"

namespace onnx2expr::importer {

/// One problem, thrown where it is found. Those who catch it add the node and the file.
class Failure : public std::runtime_error {
 public:
  Failure(Fault kind, const std::string& message) : std::runtime_error(message), fault(kind) {}

  Failure&& with_hint(std::string remedy) && {
    hint = std::move(remedy);
    return std::move(*this);
  }

  Fault fault;
  std::string hint;
};

template <typename... Args>
Failure wrong_usage(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::usage, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Failure unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::unsupported, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::invalid, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace onnx2expr::importer
