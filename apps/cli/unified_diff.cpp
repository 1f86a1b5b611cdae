#include "apps/cli/unified_diff.h"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/format.h>

namespace onnx2expr::cli {
namespace {

constexpr std::ptrdiff_t context = 3;

using Lines = std::vector<std::string_view>;

struct Step {
  char mark;
  std::string_view line;
};

/// With their ends.
Lines lines_of(std::string_view text) {
  Lines lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// The fewest removals and additions, by the greedy algorithm of Myers (1986).
std::vector<Step> steps_between(const Lines& old, const Lines& now) {
  // After d edits of which i are removals, how many old lines are behind us at best.
  std::vector<std::vector<std::ptrdiff_t>> reach;
  const auto by_removal = [&](std::ptrdiff_t d, std::ptrdiff_t i) {
    return i == d || (i > 0 && reach[d - 1][i - 1] >= reach[d - 1][i]);
  };
  const auto start = [&](std::ptrdiff_t d, std::ptrdiff_t i) {
    return d == 0 ? 0 : by_removal(d, i) ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
  };
  std::ptrdiff_t d = 0;
  std::ptrdiff_t i = 0;
  for (reach.emplace_back();; ++i) {
    if (i > d) {
      i = 0;
      ++d;
      reach.emplace_back();
    }
    std::ptrdiff_t x = start(d, i);
    const std::ptrdiff_t ahead = d - (2 * i);
    while (x < std::ssize(old) && x + ahead < std::ssize(now) && old[x] == now[x + ahead]) ++x;
    reach[d].push_back(x);
    if (x == std::ssize(old) && x + ahead == std::ssize(now)) break;
  }
  std::vector<Step> steps;
  for (; d >= 0; --d) {
    const std::ptrdiff_t first = start(d, i);
    for (std::ptrdiff_t x = reach[d][i]; x > first; --x) steps.push_back({' ', old[x - 1]});
    if (d == 0) break;
    const bool is_removal = by_removal(d, i);
    steps.push_back(is_removal ? Step{'-', old[first - 1]}
                               : Step{'+', now[first + d - (2 * i) - 1]});
    i -= is_removal ? 1 : 0;
  }
  std::ranges::reverse(steps);
  return steps;
}

std::string hunks_of(std::span<const Step> steps) {
  const auto is_edit = [](const Step& step) { return step.mark != ' '; };
  std::string text;
  std::ptrdiff_t old_lines = 0;
  std::ptrdiff_t new_lines = 0;
  const auto range = [](std::ptrdiff_t& behind, std::ptrdiff_t count) {
    behind += count;
    return fmt::format("{},{}", behind - count + (count > 0 ? 1 : 0), count);
  };
  for (auto edit = std::ranges::find_if(steps, is_edit); edit != steps.end();
       edit = std::ranges::find_if(steps, is_edit)) {
    const std::ptrdiff_t skipped = std::max<std::ptrdiff_t>(edit - steps.begin() - context, 0);
    auto last = edit;
    for (; edit != steps.end() && edit - last <= 2 * context; ++edit)
      last = is_edit(*edit) ? edit : last;
    const std::span hunk(steps.begin() + skipped, last + std::min(context + 1, steps.end() - last));
    old_lines += skipped;
    new_lines += skipped;
    const auto without = [&](char mark) {
      return std::ssize(hunk) - std::ranges::count(hunk, mark, &Step::mark);
    };
    text += fmt::format("@@ -{} +{} @@\n", range(old_lines, without('+')),
                        range(new_lines, without('-')));
    for (const auto& [mark, line] : hunk)
      text += fmt::format("{}{}{}", mark, line,
                          line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    steps = steps.subspan(skipped + hunk.size());
  }
  return text;
}

}  // namespace

std::string unified_diff(const std::string& path, std::optional<std::string_view> before,
                         std::string_view after) {
  std::vector<Step> steps;
  if (before) steps = steps_between(lines_of(*before), lines_of(after));
  for (const std::string_view line : before ? Lines() : lines_of(after))
    steps.push_back({'+', line});
  // A tab ends a name that has spaces.
  const std::string name = path + (path.find(' ') == std::string::npos ? "" : "\t");
  return fmt::format("--- {}\n+++ b/{}\n{}", before ? "a/" + name : "/dev/null", name,
                     hunks_of(steps));
}

}  // namespace onnx2expr::cli
