#include "expr/base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace onnx2expr::expr {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> nearest_names(std::string_view wrong, std::vector<std::string> names,
                                       std::size_t count) {
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (std::string& name : names) {
    const std::size_t distance = edit_distance(wrong, name);
    ranked.emplace_back(distance, std::move(name));
  }
  std::ranges::sort(ranked);
  names.resize(std::min(count, ranked.size()));
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::move(ranked[i].second);
  return names;
}

bool is_misspelling(std::string_view wrong, std::string_view right) {
  const std::size_t allowed = right.size() < 3 ? 0 : right.size() < 5 ? 1 : 2 + (right.size() / 10);
  const std::size_t distance = edit_distance(lower_case(wrong), lower_case(right));
  return distance <= allowed || (distance == 2 && std::ranges::is_permutation(wrong, right));
}

std::string real_names(std::string_view what, std::string_view wrong,
                       std::vector<std::string> names) {
  constexpr std::size_t max_names = 12;
  if (names.empty()) return fmt::format("the model has no {}", what);
  if (names.size() <= max_names)
    return fmt::format("the {} are '{}'", what, fmt::join(names, "', '"));
  return fmt::format("the nearest {} are '{}'", what,
                     fmt::join(nearest_names(wrong, std::move(names), max_names), "', '"));
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return (c >= 0 && c < ' ') || c == '\x7f'; }, '?');
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t start = text.find_first_not_of(space);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(space) + 1 - start);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

}  // namespace onnx2expr::expr
