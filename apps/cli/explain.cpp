#include <unistd.h>

#include <cmath>
#include <iostream>

#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/page_file.h"
#include "apps/cli/table.h"
#include "importer/project/requests.h"
#include "importer/report/wording.h"

namespace onnx2expr::cli {
namespace {

constexpr std::size_t parts_on_terminal = 10;

/// `share` is from -1 to 1. The bar grows from the middle.
std::string bar_of(double share) {
  constexpr long half_width = 10;
  const long length = std::lround(std::abs(share) * half_width);
  std::string bar;
  for (long i = 0; i < length; ++i) bar += "█";
  return share < 0 ? std::string(half_width - length, ' ') + bar + "│"
                   : std::string(half_width, ' ') + "│" + bar;
}

std::string explanation_text(const Explanation& explanation, bool has_bars) {
  std::string findings = fmt::format("{}\n", fmt::join(importer::findings_of(explanation), "\n"));
  const auto parts = importer::largest_parts(explanation, parts_on_terminal);
  if (parts.empty()) return findings;
  double largest = 0;
  for (const auto& part : parts) largest = std::max(largest, std::abs(part.contribution));
  Table rows = {{"Feature", "This hit", "Other hit", "Part", ""}};
  for (const auto& part : parts) {
    rows.push_back({importer::shown(part.feature), importer::shown(part.value),
                    importer::shown(part.against_value), importer::part_text(part),
                    has_bars && largest > 0 ? bar_of(part.contribution / largest) : ""});
  }
  return findings + '\n' + table_text(std::move(rows), {1, 2, 3});
}

Json hit_json(const Explanation::Hit& hit) {
  return {{"id", hit.id},
          {"rank", hit.rank},
          {"score", hit.score.value_or(expr::invalid_score)},
          {"is_valid", hit.score.has_value()},
          {"causes", hit.causes}};
}

Json explanation_json(const Explanation& explanation) {
  Json contributions = Json::array();
  for (const auto& [feature, contribution, error, value, against_value] :
       explanation.contributions) {
    contributions.push_back({{"feature", feature},
                             {"contribution", json_number(contribution)},
                             {"error", json_number(error)},
                             {"value", value},
                             {"against_value", against_value}});
  }
  return {{"format_version", 1},
          {"text", explanation_text(explanation, false)},
          {"query", explanation.query},
          {"hit", hit_json(explanation.hit)},
          {"against", hit_json(explanation.against)},
          {"exact", explanation.sampled_orders == 0},
          {"contributions", contributions}};
}

}  // namespace

int run_explain(const Invocation& invocation, Reporter& reporter) {
  const Request request = importer::with_schema(invocation.request);
  const PageFile page(invocation.page, {request.model.file, invocation.explaining.data});
  const Explanation explanation = explain(request.model, request.options, invocation.explaining);
  page.write(explanation, reporter);
  reporter.report(label_of(request), explanation.remarks);
  std::cout << (invocation.report == Report::json
                    ? to_text(explanation_json(explanation), 2) + '\n'
                    : explanation_text(explanation, ::isatty(STDOUT_FILENO) == 1));
  return 0;
}

}  // namespace onnx2expr::cli
