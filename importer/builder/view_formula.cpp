#include "importer/builder/view_formula.h"

#include <algorithm>

#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

double real(std::int64_t number) { return static_cast<double>(number); }

/// `floor(variable / divisor)`, modulo its count of values unless it is the leading digit.
struct Digit {
  Scalar variable;
  std::int64_t divisor = 1;
  bool is_leading = true;

  Scalar value(std::int64_t count) const {
    const Scalar quotient = divisor == 1 ? variable : floor(variable / real(divisor));
    return is_leading ? quotient : quotient % real(count);
  }
};

/// A stretch of a table in which the entries are evenly spaced.
struct Run {
  std::int64_t start;
  std::int64_t first;
  std::int64_t step;
};

std::vector<Run> runs_of(const Ints& table) {
  std::vector<Run> runs;
  for (std::int64_t i = 0; i < std::ssize(table);) {
    const Run run{i, table[i], i + 1 < std::ssize(table) ? table[i + 1] - table[i] : 0};
    while (i < std::ssize(table) && table[i] == run.first + ((i - run.start) * run.step)) ++i;
    runs.push_back(run);
  }
  return runs;
}

Scalar piecewise(std::span<const Run> runs, const Scalar& index) {
  if (runs.size() == 1) {
    const Run& run = runs[0];
    if (run.step == 0) return real(run.first);
    return (index * real(run.step)) + real(run.first - (run.start * run.step));
  }
  const std::size_t half = runs.size() / 2;
  const Scalar low = piecewise(runs.first(half), index);
  const Scalar high = piecewise(runs.subspan(half), index);
  return select(index < real(runs[half].start), low, high);
}

/// A formula for `table[digit]`: by place value where the table repeats, and otherwise by cases.
Scalar formula(const Ints& table, const Digit& digit) {
  const std::int64_t count = std::ssize(table);
  const std::vector<Run> runs = runs_of(table);
  if (runs.size() == 1) return piecewise(runs, digit.value(count));
  // The first even stretch is nearly always the period.
  for (std::int64_t period = runs[1].start; period <= count / 2; ++period) {
    const auto parts = count % period == 0 ? factor(table, period) : std::nullopt;
    if (!parts) continue;
    const Scalar high =
        formula(parts->first, {digit.variable, digit.divisor * period, digit.is_leading});
    return high + formula(parts->second, {digit.variable, digit.divisor, false});
  }
  return piecewise(runs, digit.value(count));
}

class ViewFormula {
 public:
  ViewFormula(expr::Graph& graph, const expr::Type& source, const Layout& layout,
              const expr::Names& names)
      : source_(source), base_(layout.base) {
    for (std::size_t axis = 0; axis < names.size(); ++axis) {
      if (!layout.axes[axis].varies()) continue;
      terms_.push_back({{graph, graph.variable(names[axis])}, layout.axes[axis].offsets()});
    }
  }

  /// The index into each dimension of the source.
  std::vector<Scalar> indices() const {
    std::vector<Scalar> result;
    for (const expr::Dimension& dimension : source_.dimensions()) {
      const std::optional<Scalar> index = without_carries(dimension);
      if (!index) return through_flat_offset();
      result.push_back(*index);
    }
    return result;
  }

 private:
  struct Term {
    Scalar variable;
    Ints offsets;
  };

  /// The index as a sum of one step for each axis, if the sum always stays inside the dimension.
  std::optional<Scalar> without_carries(const expr::Dimension& dimension) const {
    const std::int64_t stride = source_.stride(dimension.name);
    const auto index_of = [&](std::int64_t offset) { return offset / stride % dimension.size; };
    const std::int64_t start = index_of(base_);
    std::int64_t low = start;
    std::int64_t high = start;
    Scalar sum = 0;
    for (const Term& term : terms_) {
      Ints steps = term.offsets;
      for (std::int64_t& step : steps) step = index_of(base_ + step) - start;
      low += std::ranges::min(steps);
      high += std::ranges::max(steps);
      sum = sum + formula(steps, {term.variable});
    }
    if (low < 0 || high >= dimension.size) return std::nullopt;
    return sum + real(start);
  }

  std::vector<Scalar> through_flat_offset() const {
    Scalar offset = 0;
    for (const Term& term : terms_) offset = offset + formula(term.offsets, {term.variable});
    offset = offset + real(base_);
    std::vector<Scalar> result;
    for (const expr::Dimension& dimension : source_.dimensions()) {
      const Digit digit{offset, source_.stride(dimension.name), result.empty()};
      result.push_back(digit.value(dimension.size));
    }
    return result;
  }

  const expr::Type& source_;
  std::int64_t base_;
  std::vector<Term> terms_;
};

}  // namespace

expr::Id generate_view(expr::Graph& graph, expr::Id source, const Layout& layout,
                       const expr::Names& names) {
  const expr::Type& type = graph.type(source);
  expr::Ids indices;
  for (const Scalar& index : ViewFormula(graph, type, layout, names).indices()) {
    indices.push_back(index.id_in(graph));
  }
  std::vector<expr::Dimension> dimensions;
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    if (layout.axes[axis].varies()) dimensions.push_back({names[axis], layout.axes[axis].size});
  }
  return graph.generate({type.cell(), std::move(dimensions)},
                        graph.peek(source, type.names(), indices));
}

}  // namespace onnx2expr::importer
