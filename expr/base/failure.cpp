#include "expr/base/failure.h"

#include "expr/base/error.h"
#include "expr/base/text.h"

namespace onnx2expr {

Failure Failure::within(std::string_view place) const {
  Failure placed = Failure(fault, fmt::format("{}: {}", place, what())).with_hint(hint);
  placed.details = details;
  placed.is_finding = is_finding;
  return placed;
}

Diagnostic Failure::diagnostic(Severity severity) const {
  return {.severity = severity,
          .message = what(),
          .hint = hint,
          .details = details,
          .blames_option = fault == Fault::usage && !is_finding};
}

void report_for(const std::filesystem::path& file, const std::function<void()>& work) {
  try {
    work();
  } catch (const Failure& failure) {
    throw Error(failure.fault, file.string(), {failure.diagnostic()});
  } catch (const expr::Error& error) {
    throw Error(Fault::unsupported, file.string(), error.what());
  } catch (const Obstacles& obstacles) {
    Fault worst = Fault::usage;
    std::vector<Diagnostic> diagnostics;
    for (const auto& [fault, diagnostic] : obstacles.entries) {
      worst = std::max(worst, fault);
      diagnostics.push_back(diagnostic);
    }
    throw Error(worst, file.string(), std::move(diagnostics));
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(
        Fault::invalid, file.string(),
        fmt::format("cannot read '{}': {}", error.path1().string(), error.code().message()));
  } catch (const std::bad_alloc&) {
    throw Error(Fault::invalid, file.string(), "the model needs more memory than there is");
  }
}

std::string real_names(std::string_view what, std::string_view wrong,
                       std::vector<std::string> names) {
  constexpr std::size_t max_names = 12;
  if (names.empty()) return fmt::format("the model has no {}", what);
  if (names.size() <= max_names)
    return fmt::format("the {} are '{}'", what, fmt::join(names, "', '"));
  return fmt::format("the nearest {} are '{}'", what,
                     fmt::join(expr::nearest_names(wrong, std::move(names), max_names), "', '"));
}

}  // namespace onnx2expr
