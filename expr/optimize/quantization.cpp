// Quantised layers. The loader spells them with floats that hold whole numbers, which is right in
// both of Vespa's engines. These rules reach the backend's faster kernels.
#include <algorithm>
#include <cmath>

#include "expr/eval/interpreter.h"
#include "expr/optimize/product.h"
#include "expr/optimize/rule.h"
#include "expr/optimize/series.h"

namespace onnx2expr::expr {
namespace {

// Adding one of these and subtracting it again rounds to the nearest whole number, ties to even.
constexpr double rounds_doubles = 0x1.8p52;
constexpr double rounds_floats = 0x1.8p23;
// Up to here, a float holds every whole number.
constexpr double largest_exact_sum = 0x1p24;
constexpr double largest_level = 0x1p16;
constexpr double lowest_byte = -128;
constexpr double byte_span = 255;
// A dequantised weight is rounded to a float, and once more if a scale is folded into it. So is the
// weight that the step is found from.
constexpr double rounding_of_weights = 4 * 0x1p-24;

bool is_level(double value) {
  return value == std::floor(value) && std::abs(value) <= largest_level;
}

/// `min(max(round(source) + zero_point, low), high)`, as QuantizeLinear computes it.
struct Quantizer {
  static std::optional<Quantizer> of(Term term) {
    if (term->op != Op::map && term->op != Op::join) return std::nullopt;
    const auto bounds = [](Term call, Builtin builtin) {
      return call->is_call(builtin) && call.right()->op == Op::number &&
             is_level(call.right()->number());
    };
    const Term body = term.body();
    if (!bounds(body, Builtin::min) || !bounds(body.left(), Builtin::max)) return std::nullopt;
    Quantizer result{term.left(), term.number(0), body.left().right()->number(),
                     body.right()->number()};
    const Term rounded = (term.argument() + rounds_doubles) - rounds_doubles;
    const Term shifted = body.left().left();
    if (shifted == rounded) return term->op == Op::map ? std::optional(result) : std::nullopt;
    if (!shifted->is_call(Builtin::add) || shifted.left() != rounded) return std::nullopt;
    const bool is_second_operand = term->op == Op::join && shifted.right()->op == Op::argument &&
                                   shifted.right()->number() == 1;
    result.zero_point = is_second_operand ? term.right() : shifted.right();
    return is_zero_point(result.zero_point) ? std::optional(result) : std::nullopt;
  }

  /// Whether it is known to be one small whole number, unless it is NaN.
  static bool is_zero_point(Term term) {
    while (term->op == Op::exact) term = term.operand();
    return term.type().is_scalar() &&
           (term->op == Op::number ? is_level(term->number()) : of(term).has_value());
  }

  /// The same levels less `shift`, as vector arithmetic. The source needs outer room.
  Term in_floats(double shift = 0) const {
    const Term back = zero_point->op == Op::number
                          ? source.number(rounds_floats + shift - zero_point->number())
                          : (rounds_floats + shift) - zero_point;
    const Term levels = (source + rounds_floats) - back;
    return bounded<Aggregator::min>(bounded<Aggregator::max>(levels, source.number(low - shift)),
                                    source.number(high - shift));
  }

  bool has_vector_form() const {
    return source.type().cell() == CellType::float32 && has_outer_room(source);
  }

  Term source;
  Term zero_point;
  double low;
  double high;
};

std::optional<Term> quantize_as_vectors(Term term, RewriteContext& /*context*/) {
  const std::optional<Quantizer> quantizer = Quantizer::of(term);
  return quantizer && quantizer->has_vector_form() ? std::optional(quantizer->in_floats())
                                                   : std::nullopt;
}

/// The input of a quantised layer: `(bytes - zero_point) * scale`.
struct ByteVector {
  static std::optional<ByteVector> of(Term term, RewriteContext& context) {
    const auto plain = [](Term each) {
      while (each->op == Op::exact ||
             (each->op == Op::cell_cast && each.type().cell() <= CellType::float32))
        each = each.operand();
      return each;
    };
    double scale = 1;
    Term zero_point = term.number(0);
    term = plain(term);
    if (term->is_call(Builtin::multiply) && term.right()->op == Op::number) {
      scale = term.right()->number();
      term = plain(term.left());
    }
    if (term->is_call(Builtin::subtract) && Quantizer::is_zero_point(term.right())) {
      zero_point = term.right();
      term = plain(term.left());
    }
    const std::optional<Quantizer> bytes = Quantizer::of(term);
    const Range zero = context.range(zero_point);
    const bool fits = bytes && bytes->has_vector_form() && bytes->high - bytes->low <= byte_span &&
                      zero.low >= bytes->low && zero.high <= bytes->low + byte_span &&
                      std::isnormal(scale);
    return fits ? std::optional(ByteVector{*bytes, zero_point, scale}) : std::nullopt;
  }

  Quantizer bytes;
  Term zero_point;
  double scale;
};

/// Weights that are `(byte + offset) * step`, to within the rounding of that product to a float.
struct WeightGrid {
  static std::optional<WeightGrid> of(std::vector<double> weights) {
    weights.push_back(0);
    std::ranges::sort(weights);
    weights.erase(std::ranges::unique(weights).begin(), weights.end());
    if (weights.size() > byte_span + 2) return std::nullopt;
    const double largest = std::max(-weights.front(), weights.back());
    double step = 1;
    if (!std::ranges::all_of(weights, is_level)) {
      double gap = largest;
      for (std::size_t i = 1; i < weights.size(); ++i)
        gap = std::min(gap, weights[i] - weights[i - 1]);
      step = largest / std::round(largest / gap);
    }
    const double low = std::round(weights.front() / step);
    const double high = std::round(weights.back() / step);
    const auto is_on_grid = [&](double weight) {
      return std::abs(weight - (std::round(weight / step) * step)) <=
             std::abs(weight) * rounding_of_weights;
    };
    if (high - low > byte_span || !std::ranges::all_of(weights, is_on_grid)) return std::nullopt;
    const bool are_bytes = low >= lowest_byte && high <= lowest_byte + byte_span;
    return WeightGrid{step, are_bytes ? 0 : low - lowest_byte};
  }

  double step;
  double offset;
};

/// A layer's weights as bytes, with a step and an offset that are numbers or one for each output.
struct ByteMatrix {
  /// `rows` has a row for each output, along the scratch dimension.
  static std::optional<ByteMatrix> of(Term rows) {
    const std::vector<double> cells = value_of(rows).cells;
    const std::int64_t inputs = rows.type().sizes()[1];
    const std::optional<WeightGrid> common = WeightGrid::of(cells);
    std::vector<float> bytes;
    std::vector<float> steps;
    std::vector<float> offsets;
    for (auto first = cells.begin(); first != cells.end(); first += inputs) {
      const std::optional<WeightGrid> grid =
          common ? common : WeightGrid::of({first, first + inputs});
      if (!grid) return std::nullopt;
      double bound = 0;
      for (const double weight : std::span(first, inputs)) {
        bytes.push_back(static_cast<float>(std::round(weight / grid->step) - grid->offset));
        bound += std::abs(bytes.back()) + std::abs(grid->offset);
      }
      // All that is added up must be exact but the last sum, which rounds as the model does.
      if (bound * (grid->offset == 0 ? -lowest_byte : byte_span) > largest_exact_sum)
        return std::nullopt;
      steps.push_back(static_cast<float>(grid->step));
      offsets.push_back(static_cast<float>(grid->offset));
    }
    const std::string label = label_of(rows);
    const auto by_output = [&](std::vector<float> numbers, const std::string& suffix) {
      const Type type(CellType::float32, {rows.type().dimensions()[0]});
      return common
                 ? rows.number(numbers[0])
                 : rows.at(weights(rows.graph(), type, Cells(std::move(numbers)), label + suffix));
    };
    return ByteMatrix{rows.at(rows.graph().constant(rows.type().with_cell(CellType::int8),
                                                    Cells(std::move(bytes)), label)),
                      by_output(std::move(steps), "_steps"),
                      by_output(std::move(offsets), "_offsets")};
  }

  Term bytes;
  Term step;
  Term offset;
};

/// The backend has a dot product of bytes, but prefers a slower kernel for a plain vector and a
/// matrix. Two more dimensions of one cell keep that one from matching.
Term byte_products(Term levels, Term bytes) {
  Graph& graph = levels.graph();
  const Type one_cell(CellType::float32, {{"a", 1}, {"b", 1}});
  const Term padded = levels * levels.at(graph.generate(one_cell, graph.number(1)));
  const Term vector = levels.at(graph.cell_cast(padded.id(), CellType::int8));
  return sum_over(sum_over(vector * bytes, levels.type().names()), one_cell.names());
}

/// With `x - zero = levels + gap` and `w = byte + offset`, the sum of their products is
/// `sum(levels * byte) + gap * sum(byte) + offset * sum(levels + gap)`.
std::optional<Term> multiply_as_bytes(Term term, RewriteContext& context) {
  const std::optional<Product> product =
      Product::of(term->op == Op::cell_cast ? term.operand() : term);
  if (!product || term.type().cell() != CellType::float32 || !product->right->is_known ||
      product->left.type().dimensions().size() != 1 || term.type().dimensions().size() != 1)
    return std::nullopt;
  const std::optional<ByteVector> input = ByteVector::of(product->left, context);
  const std::string output = term.type().names()[0];
  const auto matrix =
      input ? ByteMatrix::of(View::of(product->right).renamed({{output, scratch_dimension}}).term())
            : std::nullopt;
  if (!input || !matrix) return std::nullopt;

  Graph& graph = term.graph();
  const double shift = input->bytes.low - lowest_byte;
  const Term levels = input->bytes.in_floats(shift);
  const Term gap = apply_folding(shift - term.argument(), {input->zero_point.id()});
  const Term ones = term.at(graph.generate(levels.type(), graph.number(1)));
  const Term total = sum_over(levels * ones, product->summed);
  const Term column_sums =
      context.named(sum_over(matrix->bytes, product->summed), label_of(matrix->bytes) + "_sums");
  Term sums = byte_products(levels, matrix->bytes);
  // A byte cannot be NaN, so the total brings back a NaN of the input.
  if (matrix->offset == term.number(0)) {
    sums = sums + times(column_sums, plus(gap, map(total, term.argument() - term.argument())));
  } else {
    const Term count = term.number(static_cast<double>(levels.type().size()));
    sums = plus(sums + times(column_sums, gap), times(matrix->offset, total + times(gap, count)));
  }
  if (matrix->step != term.number(1) || input->scale != 1)
    sums = times(sums, apply_folding(term.argument() * input->scale, {matrix->step.id()}));
  return term.at(rename_to(graph, sums.id(), {output}));
}

}  // namespace

Rules integer_product_rules() {
  // No two engines add floats in the same order, so an exact sum changes no digit that is owed.
  return {{"quantised layer as a product of bytes",
           Changes::nan_in_container,
           {Op::reduce, Op::cell_cast},
           multiply_as_bytes}};
}

Rules quantizer_rules() {
  return {{"quantising as vector arithmetic",
           Changes::nan_in_container,
           {Op::map, Op::join},
           quantize_as_vectors}};
}

}  // namespace onnx2expr::expr
