#include "importer/package/staleness.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t max_named_inputs = 3;

/// What the comments at the top of a written file say.
struct Header {
  explicit Header(std::string_view text) {
    take_line(text);
    for (std::string_view line; (line = expr::trimmed(take_line(text))).starts_with('#');) {
      const std::size_t sign = line.find(expr::source_sign);
      if (line.starts_with(expr::model_mark)) model = line.substr(expr::model_mark.size());
      if (line.starts_with(expr::command_mark)) command = line.substr(expr::command_mark.size());
      if (line.starts_with(expr::input_mark) && sign != std::string_view::npos)
        sources.emplace(expr::trimmed(line.substr(1, sign - 1)),
                        line.substr(sign + expr::source_sign.size()));
    }
  }

  std::string_view digest() const { return model.substr(model.rfind(' ') + 1); }

  std::string_view model;
  std::string_view command;
  std::map<std::string_view, std::string_view> sources;
};

std::string first_difference(std::string_view stored, std::string_view wanted) {
  for (int number = 1; !stored.empty() || !wanted.empty(); ++number) {
    const std::string_view line = expr::trimmed(take_line(stored));
    const bool may_vary = line.starts_with(expr::model_mark) ||
                          line.starts_with(expr::command_mark) ||
                          line.starts_with(expr::origin_mark);
    if (line != expr::trimmed(take_line(wanted)) && !may_vary)
      return fmt::format(" from line {}", number);
  }
  return {};
}

}  // namespace

std::vector<std::string> changes_between(const std::optional<std::string>& stored,
                                         const std::string& wanted) {
  if (!stored) return {"what onnx2expr writes for it is missing"};
  const Header before(*stored);
  const Header after(wanted);
  std::vector<std::string> changes;
  if (!before.model.empty() && before.digest() != after.digest())
    changes.push_back(
        fmt::format("its file {} has changed", after.model.substr(0, after.model.rfind(','))));
  std::size_t moved = 0;
  for (const auto& [name, source] : after.sources) {
    const auto old = before.sources.find(name);
    if (old != before.sources.end() && old->second != source && ++moved <= max_named_inputs)
      changes.push_back(fmt::format("{} reads {} and not {}", name, source.substr(0, 80),
                                    old->second.substr(0, 80)));
  }
  const bool is_from_project =
      before.command.starts_with("onnx2expr build") || after.command.starts_with("onnx2expr build");
  if (changes.empty() && !is_from_project && !before.command.empty() &&
      before.command != after.command)
    changes.push_back(fmt::format("it was written with other options: {}", before.command));
  if (changes.empty()) {
    changes.push_back(
        fmt::format("{}, but its text differs{}: that was edited by hand, or its options, the "
                    "application or the release of onnx2expr have changed",
                    same_file, first_difference(*stored, wanted)));
  }
  return changes;
}

std::string without_what_may_vary(std::string text, bool is_check) {
  std::erase(text, '\r');
  for (const std::string_view mark : {expr::origin_mark, expr::model_mark, expr::command_mark}) {
    const std::size_t line =
        is_check ? text.find(fmt::format("\n    {}", mark)) : std::string::npos;
    if (line != std::string::npos) text.erase(line, text.find('\n', line + 1) - line);
  }
  return text;
}

}  // namespace onnx2expr::importer
