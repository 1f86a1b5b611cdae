#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace onnx2expr::expr {

/// An expression that Vespa's backend would reject: bad syntax, an unknown name or a type error.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace onnx2expr::expr
