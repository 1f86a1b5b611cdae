#pragma once

#include <clocale>

namespace onnx2expr::importer {

/// Puts this thread in the C locale while it lives. ONNX parses models in text, and its own
/// definitions of operators, with strtod, which under a decimal comma reads 0.5 as 0.
class PlainLocale {
 public:
  PlainLocale() {
    static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
    outer_ = ::uselocale(plain);
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { ::uselocale(outer_); }

 private:
  locale_t outer_;
};

}  // namespace onnx2expr::importer
