#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"

namespace onnx2expr::cli {

int run_ops() {
  const std::vector<OperatorInfo> operators = list_operators();
  const auto name_of = [](const OperatorInfo& op) {
    return op.domain.empty() ? op.name : op.domain + '.' + op.name;
  };
  std::cout << "# Operators\n\nThis is the output of `onnx2expr ops`.\n\n## Converted\n\n| "
               "Operator | Versions |\n|---|---|\n";
  for (const OperatorInfo& op : operators) {
    if (!op.refusal.empty()) continue;
    std::cout << fmt::format("| {} | {} |\n", name_of(op),
                             fmt::join(op.versions.empty() ? std::vector{1} : op.versions, ", "));
  }
  std::cout << "\n## Refused\n\n| Operator | Reason |\n|---|---|\n";
  for (const OperatorInfo& op : operators) {
    if (!op.refusal.empty()) std::cout << fmt::format("| {} | {} |\n", name_of(op), op.refusal);
  }
  return 0;
}

}  // namespace onnx2expr::cli
