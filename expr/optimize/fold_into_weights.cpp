#include <algorithm>
#include <cmath>

#include "expr/cost/steps.h"
#include "expr/eval/interpreter.h"
#include "expr/optimize/dense_layer.h"
#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// A shift in front of a layer may cancel most of a large input, such as a timestamp. Behind the
// layer it would cancel rounded sums instead, so it moves only while those stay this small.
constexpr double max_moved_shift = 32;
constexpr std::int64_t max_merging_products = std::int64_t{1} << 30;
constexpr int max_peeled_steps = 8;

class WeightFolder {
 public:
  WeightFolder(Graph& graph, const Rewriter& rewriter) : graph_(graph), rewriter_(rewriter) {}

  Id fold(Id id) {
    const std::optional<DenseLayer> layer = DenseLayer::match(graph_, id);
    const std::optional<Id> folded = layer ? fold_before(id, *layer) : fold_after(id);
    return folded && graph_.type(*folded) == graph_.type(id) ? *folded : id;
  }

 private:
  /// `base * scale + shift`, where the last two are expressions of constants.
  struct Affine {
    Id base;
    std::optional<Id> scale = {};
    std::optional<Id> shift = {};
    int steps = 0;
  };

  bool is_known(Id id) const { return graph_[id].op == Op::number || constant_under(graph_, id); }

  Id times(std::optional<Id> factor, Id value) {
    return factor ? graph_.call(Builtin::multiply, {value, *factor}) : value;
  }

  Affine peel(Id id) {
    Affine affine{id};
    for (; affine.steps < max_peeled_steps && !rewriter_.is_shared(affine.base); ++affine.steps) {
      const Node& node = graph_[affine.base];
      if (node.op != Op::call || node.builtin() < Builtin::add || node.builtin() > Builtin::divide)
        break;
      const bool commutes = node.builtin() == Builtin::add || node.builtin() == Builtin::multiply;
      const std::size_t known_side = commutes && is_known(node.children[0]) ? 0 : 1;
      const Id known = node.children[known_side];
      const Id base = node.children[1 - known_side];
      if (!is_known(known) || graph_.type(base) != *node.type) break;
      if (node.builtin() == Builtin::add || node.builtin() == Builtin::subtract) {
        affine.shift = graph_.call(
            node.builtin(), {affine.shift.value_or(graph_.number(0)), times(affine.scale, known)});
      } else {
        affine.scale =
            graph_.call(node.builtin(), {affine.scale.value_or(graph_.number(1)), known});
      }
      affine.base = base;
    }
    return affine;
  }

  Tensor evaluate(Id id) const { return interpret(graph_, id, nullptr); }

  /// An expression of constants as one constant, unless that would not be finite.
  std::optional<Id> precompute(Id id, const std::string& label) {
    if (is_known(id)) return id;
    const Tensor value = evaluate(id);
    if (!std::ranges::all_of(value.cells, [](double cell) { return std::isfinite(cell); }))
      return std::nullopt;
    const bool floats = value.type.cell() == CellType::float32;
    return weights(graph_, value.type,
                   floats ? Cells(std::vector<float>(value.cells.begin(), value.cells.end()))
                          : Cells(value.cells),
                   label);
  }

  /// The layer with `new_weights` computed, and `shift` added.
  std::optional<Id> rebuild(DenseLayer layer, Id new_weights, std::optional<Id> shift) {
    const std::string& label =
        graph_.label(constant_under(graph_, layer.weights).value_or(layer.weights));
    const std::optional<Id> computed = precompute(new_weights, label);
    if (!computed) return std::nullopt;
    layer.weights = *computed;
    if (!shift) return layer.build(graph_);
    const std::optional<Id> bias = precompute(*shift, label + "_bias");
    return bias ? std::optional(apply(graph_, Builtin::add, {layer.build(graph_), *bias}))
                : std::nullopt;
  }

  bool fits_in(std::optional<Id> part, Id whole) const {
    return !part || Type::join(graph_.type(*part), graph_.type(whole)) == graph_.type(whole);
  }

  std::optional<Id> fold_after(Id id) {
    const Affine affine = peel(id);
    const std::optional<DenseLayer> layer = DenseLayer::match(graph_, affine.base);
    if (!layer || rewriter_.is_shared(affine.base) || (!affine.scale && affine.steps < 2) ||
        !fits_in(affine.scale, layer->weights)) {
      return std::nullopt;
    }
    // A scalar result may go on in double, with a scale that is out of a float's range.
    if (affine.scale && graph_.type(*affine.scale).is_scalar() &&
        !std::isnormal(
            store_in(graph_.type(layer->weights).cell(), evaluate(*affine.scale).cells[0]))) {
      return std::nullopt;
    }
    return rebuild(*layer, times(affine.scale, layer->weights), affine.shift);
  }

  std::optional<Id> fold_before(Id id, DenseLayer layer) {
    const Affine affine = peel(layer.input);
    if (!fits_in(affine.scale, layer.weights) || !fits_in(affine.shift, layer.weights))
      return std::nullopt;
    std::optional<Id> bias;
    if (affine.shift) {
      const Id terms = times(affine.shift, layer.weights);
      const Id sizes = reduce_over(graph_, graph_.call(Builtin::fabs, {terms}), Aggregator::sum,
                                   {layer.dimension});
      if (std::ranges::max(evaluate(sizes).cells) > max_moved_shift) return std::nullopt;
      bias = reduce_over(graph_, terms, Aggregator::sum, {layer.dimension});
    }
    const Id scaled = times(affine.scale, layer.weights);
    layer.input = affine.base;
    if (const std::optional<Id> merged = merge_with_previous(id, layer, scaled, bias))
      return merged;
    return affine.steps == 0 ? std::nullopt : rebuild(layer, scaled, bias);
  }

  std::optional<Id> merge_with_previous(Id id, const DenseLayer& layer, Id scaled,
                                        std::optional<Id> bias) {
    std::optional<DenseLayer> previous = DenseLayer::match(graph_, layer.input);
    if (!previous || rewriter_.is_shared(layer.input)) return std::nullopt;
    const Type& first = graph_.type(previous->weights);
    const Type& second = graph_.type(layer.weights);
    const Names outputs = second.without({layer.dimension}).names();
    const auto is_taken = [&](const std::string& name) {
      return first.find(name) != nullptr || graph_.type(previous->input).find(name) != nullptr;
    };
    if (first.find(layer.dimension) == nullptr ||
        graph_.type(previous->input).find(layer.dimension) != nullptr ||
        std::ranges::any_of(outputs, is_taken) ||
        first.size() * second.without({layer.dimension}).size() > max_merging_products) {
      return std::nullopt;
    }
    const Id product = DenseLayer{previous->weights, scaled, layer.dimension}.build(graph_);
    const auto is_given = [&](Id node) { return node == previous->input || node == product; };
    const Id merged = DenseLayer{previous->input, product, previous->dimension, true}.build(graph_);
    if (cost_of(graph_, merged, is_given) >= cost_of(graph_, id, is_given)) return std::nullopt;
    // One layer would pass on an infinity that cancels between the two.
    if (!previous->reads_infinity_as_nan &&
        !infinity_cancels(previous->weights, scaled, layer.dimension)) {
      return std::nullopt;
    }
    previous->reads_infinity_as_nan = true;
    return rebuild(*previous, product, bias);
  }

  /// Whether any infinite input makes every output of two layers NaN. It does unless all the paths
  /// from one input to one output have one sign, which only narrow layers make likely.
  bool infinity_cancels(Id first, Id second, const std::string& dimension) {
    const Id a = graph_.argument(0);
    const Id zero = graph_.number(0);
    const Id sign = graph_.call(Builtin::subtract, {graph_.call(Builtin::greater, {a, zero}),
                                                    graph_.call(Builtin::less, {a, zero})});
    const Tensor balances = evaluate(
        DenseLayer{graph_.map(first, sign), graph_.map(second, sign), dimension}.build(graph_));
    const double paths = store_in(balances.type.cell(),
                                  static_cast<double>(graph_.type(first).find(dimension)->size));
    return std::ranges::all_of(balances.cells, [&](double sum) { return std::abs(sum) < paths; });
  }

  Graph& graph_;
  const Rewriter& rewriter_;
};

}  // namespace

void fold_into_weights(Graph& graph, Ids& roots) {
  Rewriter rewriter(graph, roots);
  WeightFolder folder(graph, rewriter);
  // The product in a layer is not a scale of the layer before it.
  std::vector<bool> is_summed(graph.size());
  for (const Id id : reachable(graph, roots)) {
    if (DenseLayer::match(graph, id)) is_summed[graph[id].children[0]] = true;
  }
  rewriter.run_where_rounding_is_free(
      [&](Id id) { return is_summed[rewriter.original()] ? id : folder.fold(id); });
}

}  // namespace onnx2expr::expr
