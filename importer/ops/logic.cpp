#include <limits>

#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

Value is_infinite(Node& n) {
  constexpr double largest = std::numeric_limits<double>::max();
  const bool positive = n.flag("detect_positive");
  const bool negative = n.flag("detect_negative");
  return map(exact(n.input(0)), DType::boolean, [&](const Scalar& a) -> Scalar {
    if (positive) return (negative ? fabs(a) : a) > largest;
    return negative ? a < -largest : 0;
  });
}

}  // namespace

void add_logic(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  using enum Builtin;
  // On cells that are 0 or 1, a product is "and" and a maximum is "or".
  for (const auto& [name, builtin] :
       std::initializer_list<std::pair<const char*, Builtin>>{{"Equal", equal},
                                                              {"Less", less},
                                                              {"Greater", greater},
                                                              {"LessOrEqual", less_equal},
                                                              {"GreaterOrEqual", greater_equal},
                                                              {"And", multiply},
                                                              {"Or", max},
                                                              {"Xor", not_equal}}) {
    ops.cellwise(name, 1, [builtin](Node& n) {
      if (n.input(0).dtype() == DType::string)
        return equal_text(n, n.input(0), n.input(1), DType::boolean);
      return compare(builtin, n.input(0), second_operand(n));
    });
  }
  ops.cellwise("Not", 1, [](Node& n) { return compare(equal, n.input(0), 0); });
  ops.cellwise("IsNaN", 9,
               [](Node& n) { return map(exact(n.input(0)), DType::boolean, importer::is_nan); });
  ops.cellwise("IsInf", 10, is_infinite);
  ops.cellwise("Where", 9, [](Node& n) { return where(n.input(0), n.input(1), n.input(2)); });
}

}  // namespace onnx2expr::importer
