#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"

namespace onnx2expr::cli {

int run_ops(const Invocation& invocation) {
  const std::vector<OperatorInfo> operators = list_operators();
  const auto name_of = [](const OperatorInfo& op) {
    return op.domain.empty() ? op.name : op.domain + '.' + op.name;
  };
  if (invocation.report == Report::json) {
    Json list = Json::array();
    for (const OperatorInfo& op : operators)
      list.push_back({{"name", name_of(op)}, {"versions", op.versions}, {"refusal", op.refusal}});
    std::cout << to_text({{"format_version", 1}, {"operators", list}}) << '\n';
    return 0;
  }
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
