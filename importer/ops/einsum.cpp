#include <algorithm>
#include <map>
#include <span>

#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// A letter stands for its code. The axes under an ellipsis are -1, -2, ..., from the right.
using Labels = Ints;

Labels parse_term(std::string_view term, std::int64_t hidden_axes) {
  Labels labels;
  bool has_ellipsis = false;
  while (!term.empty()) {
    const char c = term[0];
    if (term.starts_with("...") && !std::exchange(has_ellipsis, true)) {
      labels = concatenated(labels, axes_between(-hidden_axes, 0));
      term.remove_prefix(3);
    } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      labels.push_back(c);
      term.remove_prefix(1);
    } else {
      throw invalid("its equation has an unexpected '{}'", c);
    }
  }
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  Labels all;  ///< The output's labels, and then the summed ones.
};

Equation parse_equation(std::string text, const Values& operands) {
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ',';
  if (std::cmp_not_equal(std::ranges::count(left, ','), operands.size())) {
    throw invalid("its equation '{}' does not have {} operands", text, operands.size());
  }
  Equation equation;
  std::map<std::int64_t, int> uses;
  std::size_t start = 0;
  for (const Value& operand : operands) {
    const std::string term = left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    equation.inputs.push_back(parse_term(term, operand.rank() - (std::ssize(term) - 3)));
    if (std::ssize(equation.inputs.back()) != operand.rank()) {
      throw invalid("the term '{}' does not fit rank {}", term, operand.rank());
    }
    for (const std::int64_t label : equation.inputs.back()) ++uses[label];
  }
  if (arrow != std::string::npos) {
    const std::int64_t lowest_label = uses.empty() ? 0 : uses.begin()->first;
    equation.output = parse_term(text.substr(arrow + 2), -lowest_label);
  }
  Labels summed;
  for (const auto& [label, count] : uses) {
    if (arrow == std::string::npos && (label < 0 || count == 1)) equation.output.push_back(label);
    if (std::ranges::count(equation.output, label) == 0) summed.push_back(label);
  }
  equation.all = concatenated(equation.output, summed);
  if (equation.all.size() != uses.size()) {
    throw invalid("the output of its equation '{}' repeats a label, or has a new one", text);
  }
  return equation;
}

/// The operand with one axis for each of `all`.
Value aligned(Value x, Labels labels, const Labels& all) {
  for (std::int64_t axis = std::ssize(labels) - 1; axis > 0; --axis) {
    const std::int64_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
    if (first == axis) continue;
    x = diagonal(x, first, axis);
    labels.erase(labels.begin() + axis);
  }
  Axes order;
  Axes missing;
  for (std::int64_t axis = 0; axis < std::ssize(all); ++axis) {
    const auto found = std::ranges::find(labels, all[axis]);
    if (found == labels.end()) {
      missing.push_back(axis);
    } else {
      order.push_back(found - labels.begin());
    }
  }
  return unsqueeze(transpose(x, order), missing);
}

/// Those of `axes` that have size 1 in all of `operands`.
Axes absent_from(std::span<const Value> operands, Axes axes) {
  for (const Value& x : operands)
    std::erase_if(axes, [&](std::int64_t axis) { return x.dim(axis) != 1; });
  return axes;
}

Value einsum(Node& n) {
  Values operands = n.inputs();
  const Equation equation = parse_equation(n.text("equation"), operands);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = aligned(operands[i], equation.inputs[i], equation.all);
  }
  const Axes summed = axes_between(std::ssize(equation.output), std::ssize(equation.all));
  // Each axis is summed as soon as no other factor has it. That is the least work, and gives
  // infinity where ONNX Runtime and the reference do, rather than NaN.
  const std::span<const Value> all = operands;
  Value product = operands[0];
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Axes done = absent_from(all.subspan(i + 1), summed);
    const Axes own = absent_from(all.first(i), done);
    const Value factor =
        absent_from(all.subspan(i, 1), own) == own ? all[i] : reduce(all[i], Aggregator::sum, own);
    product = i == 0 ? factor : contract(product, factor, done);
  }
  return squeeze(product, summed);
}

}  // namespace

void add_einsum(Registry& registry) { registry.domain("").add("Einsum", 12, einsum); }

}  // namespace onnx2expr::importer
