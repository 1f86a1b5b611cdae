#include "importer/package/heavy_constants.h"

#include <ranges>

#include <fmt/format.h>

namespace onnx2expr::importer {
namespace {

constexpr double many_weights = 1e6;
// Measured on random floats, and on the container's reader.
constexpr double bytes_per_weight_as_text = 11.7;
constexpr double seconds_to_load_a_weight = 2e-6;
constexpr double long_load = 0.5;

double count_weights(const expr::Program& program) {
  double count = 0;
  for (const expr::Constant& constant : program.constants)
    count += static_cast<double>(constant.cells.size());
  return count;
}

}  // namespace

bool is_heavy_as_text(const expr::Program& program) {
  return count_weights(program) > many_weights;
}

std::size_t loads_in_container(const expr::Application& application, const std::string& schema,
                               const std::string& profile) {
  const auto model = application.schemas().find(schema);
  if (model == application.schemas().end()) return 0;
  const auto has_global_phase = [](const expr::Profile* each) {
    return find(each->own, expr::Part::phase, "global-phase") != nullptr;
  };
  const expr::Profile* ours = model->second.find_profile(profile);
  if (ours == nullptr ||
      std::ranges::none_of(std::views::values(model->second.profiles), has_global_phase))
    return 0;
  return application.descendants(*ours).size();
}

std::optional<Diagnostic> warning_of_text(const expr::Program& program, std::size_t loads) {
  const double weights = count_weights(program);
  const double seconds = weights * static_cast<double>(loads) * seconds_to_load_a_weight;
  if (!is_heavy_as_text(program) && seconds < long_load) return std::nullopt;
  double bytes = 0;
  for (const expr::Constant& constant : program.constants)
    bytes += static_cast<double>(constant.bytes());
  std::string message = fmt::format("the constants of '{}' take about {:.0f} MB as JSON or text",
                                    program.name, weights * bytes_per_weight_as_text / 1e6);
  if (loads > 0) {
    message += fmt::format(
        ", and since the schema has a global phase, the container loads them again for each "
        "profile that has them: about {:.1f} s for {}",
        seconds, loads);
  }
  return Diagnostic{
      .severity = Severity::warning,
      .message = std::move(message),
      .hint =
          fmt::format("write a package with --constants binary: {:.1f} MB, which load much faster",
                      bytes / 1e6)};
}

}  // namespace onnx2expr::importer
