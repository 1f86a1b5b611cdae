#include "importer/ops/choice.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

CastRules rules_of(const Node& n) {
  return {.saturate = n.flag("saturate", true),
          .saturate_infinity_in_fnuz = n.opset() >= 24,
          .rounding = choice<CastRules::Rounding>(n, "round_mode", Case::lower)};
}

}  // namespace

void add_casts(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.cellwise("Cast", 1, [](Node& n) {
    const std::optional<DType> to = dtype_named(n.text("to"));
    if (!to) throw unsupported("the element type '{}' is unknown", n.text("to"));
    return cast(n.input(0), *to);
  });
  ops.cellwise("Cast", 6, [](Node& n) { return cast(n.input(0), n.dtype("to"), rules_of(n)); });
  ops.add(
      "CastLike", 15,
      [](Node& n) {
        return Item(cast(n.input(0), n.input(1).dtype(), rules_of(n)), n.item(0).length);
      },
      Padding::handled);
}

}  // namespace onnx2expr::importer
