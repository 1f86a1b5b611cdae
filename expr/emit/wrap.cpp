#include "expr/emit/wrap.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace onnx2expr::expr {
namespace {

constexpr std::size_t line_width = 110;
constexpr std::size_t indent_step = 2;

int nesting_change(char c) {
  if (c == '(' || c == '[' || c == '{') return 1;
  return c == ')' || c == ']' || c == '}' ? -1 : 0;
}

/// Pairs the brackets of a text, so that each level of wrapping need not read those below it.
class Brackets {
 public:
  Brackets() = default;
  explicit Brackets(std::string_view text) : start_(text.data()), spans_(text.size()) {
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < text.size(); ++i) {
      if (nesting_change(text[i]) > 0) open.push_back(i);
      if (nesting_change(text[i]) >= 0 || open.empty()) continue;
      spans_[i] = spans_[open.back()] = i - open.back();
      open.pop_back();
    }
  }

  /// The distance from a bracket of the text to its partner; 0 if that is not known.
  std::size_t span(const char& bracket) const {
    return spans_.empty() ? 0 : spans_[&bracket - start_];
  }

 private:
  const char* start_ = nullptr;
  std::vector<std::uint32_t> spans_;
};

/// Splits at the spaces outside all brackets for which `is_break(position)` holds.
template <typename Predicate>
std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     const Brackets& brackets, Predicate is_break) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (nesting_change(text[i]) > 0 && brackets.span(text[i]) > 0)
      i += brackets.span(text[i]);
    else
      depth += nesting_change(text[i]);
    if (depth == 0 && i > start && text[i] == ' ' && is_break(i)) {
      parts.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::vector<std::string_view> split_arguments(std::string_view text, const Brackets& brackets) {
  return split_outside_brackets(text, brackets, [&](std::size_t i) { return text[i - 1] == ','; });
}

/// Each part but the first starts with its operator.
std::vector<std::string_view> split_operands(std::string_view text, const Brackets& brackets) {
  return split_outside_brackets(text, brackets, [&](std::size_t i) {
    return std::string_view("+-*/%<>=!&|").find(text[i - 1]) == std::string_view::npos;
  });
}

class Wrapper {
 public:
  explicit Wrapper(Brackets brackets = {}) : brackets_(std::move(brackets)) {}

  std::string take() && { return std::move(lines_); }

  void line(std::string_view text, std::size_t indent) {
    lines_.append(indent, ' ').append(text).push_back('\n');
  }

  void wrap(std::string_view text, std::size_t indent) {
    if (indent + text.size() <= line_width) return line(text, indent);
    if (const auto arguments = split_arguments(text, brackets_); arguments.size() > 1) {
      return fill(arguments, indent);
    }
    if (const auto operands = split_operands(text, brackets_); operands.size() > 1) {
      for (const std::string_view operand : operands) wrap(operand, indent);
      return;
    }
    open_last_bracket(text, indent);
  }

  /// Puts as many neighbouring parts on a line as fit.
  void fill(const std::vector<std::string_view>& parts, std::size_t indent) {
    std::string_view run = parts.front();
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const std::size_t joined = run.size() + 1 + parts[i].size();
      if (indent + joined <= line_width) {
        run = {run.begin(), parts[i].end()};
      } else {
        wrap(std::exchange(run, parts[i]), indent);
      }
    }
    wrap(run, indent);
  }

 private:
  void open_last_bracket(std::string_view text, std::size_t indent) {
    const std::size_t close = text.find_last_of(")]}");
    const std::size_t open =
        close == std::string_view::npos ? close : close - brackets_.span(text[close]);
    const std::string_view inside = open == close ? "" : text.substr(open + 1, close - open - 1);
    // A feature's parameters, and a peek's address, stay in one piece.
    if (inside.find(' ') == std::string_view::npos || text[close] == '}') return line(text, indent);
    line(text.substr(0, open + 1), indent);
    wrap(inside, indent + indent_step);
    line(text.substr(close), indent);
  }

  Brackets brackets_;
  std::string lines_;
};

}  // namespace

std::string wrap_expression(std::string_view expression, std::size_t indent) {
  Wrapper wrapper{Brackets(expression)};
  wrapper.wrap(expression, indent);
  return std::move(wrapper).take();
}

void write_forest(std::ostream& out, std::string_view expression, std::size_t indent) {
  const std::string margin(indent, ' ');
  const std::string step(indent_step, ' ');
  out << margin << "(\n";
  for (const std::string_view tree :
       split_operands(expression.substr(1, expression.size() - 2), {}))
    out << margin << step << tree << '\n';
  out << margin << ")\n";
}

std::string wrap_comment(std::string_view text, std::size_t indent) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](char c) { return c >= 0 && c < ' '; }, ' ');
  Wrapper wrapper;
  for (std::string_view rest = safe; !rest.empty();) {
    std::size_t end = rest.size();
    if (indent + 2 + end > line_width) {
      end = rest.rfind(' ', line_width - indent - 2);
      if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
    }
    wrapper.line("# " + std::string(rest.substr(0, end)), indent);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return std::move(wrapper).take();
}

}  // namespace onnx2expr::expr
