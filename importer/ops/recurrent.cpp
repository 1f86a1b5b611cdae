#include <algorithm>

#include "importer/ops/choice.h"
#include "importer/ops/common.h"
#include "importer/ops/quantized.h"

namespace onnx2expr::importer {
namespace {

enum class Direction : std::uint8_t { forward, reverse, bidirectional };

// The quick form of a step takes four chained functions.
constexpr std::int64_t most_quick_steps = 50;

/// The weights of one direction, [inputs, gates * hidden], with the gates side by side.
struct GateWeights {
  /// What `x` adds to `count` columns.
  Value times(const Value& x, std::int64_t first, std::int64_t count) const {
    const auto part = [&](const Value& all) {
      return all.rank() == 0 ? all : slice(all, -1, first, count);
    };
    if (!quantized) return matmul(x, part(cells));
    return matmul(quantize_by_range(x),
                  {part(cells), part(quantized->scale), part(quantized->zero_point)});
  }

  Value cells;
  std::optional<Quantized> quantized = {};
};

/// One direction of a recurrent layer.
struct Cell {
  const Node& n;
  std::int64_t direction;
  std::int64_t hidden;
  /// Whether a step may take only two chained functions and under ten levels. Each gate then has a
  /// product of its own, so that no value but the state is read twice. That is a fifth slower.
  bool saves_depth;
  GateWeights recurrence;
  Value recurrence_bias;
  std::vector<UnaryFormula> activations;

  Value gates(const Value& all, std::int64_t first, std::int64_t count = 1) const {
    return slice(all, -1, first * hidden, count * hidden);
  }
  Value from_state(const Value& h, std::int64_t first, std::int64_t count = 1) const {
    return recurrence.times(h, first * hidden, count * hidden);
  }

  Scalar activate(std::size_t which, const Scalar& a) const {
    return activations[which](n.has("clip") ? minimum(maximum(a, -n.real("clip")), n.real("clip"))
                                            : a);
  }
  Value activate(std::size_t which, const Value& x) const {
    return map(x, [&](const Scalar& a) { return activate(which, a); });
  }
  Value activate_sum(std::size_t which, const Value& x, const Value& y) const {
    if (!saves_depth) return activate(which, x + y);
    return join(x, y, x.dtype(),
                [&](const Scalar& a, const Scalar& b) { return activate(which, a + b); });
  }

  /// The first gates. `alike` of them have the first activation, and one more may have the second.
  Values open(const Value& from_input, const Value& h, std::int64_t alike,
              std::int64_t count) const {
    Values opened;
    for (std::int64_t gate = 0; saves_depth && gate < count; ++gate)
      opened.push_back(
          activate_sum(gate < alike ? 0 : 1, from_state(h, gate), gates(from_input, gate)));
    if (saves_depth) return opened;
    const Value sums = gates(from_input, 0, count) + from_state(h, 0, count);
    opened = split(activate(0, gates(sums, 0, alike)), -1, Ints(alike, hidden));
    if (count > alike) opened.push_back(activate(1, gates(sums, alike)));
    return opened;
  }
};

/// The next state, from what the input and the biases add to the gates. The first of a state is the
/// output.
using Step = Values (*)(const Cell& cell, const Value& from_input, const Values& state);

Values rnn_step(const Cell& cell, const Value& from_input, const Values& state) {
  return cell.open(from_input, state[0], 1, 1);
}

Values gru_step(const Cell& cell, const Value& from_input, const Values& state) {
  const Value& h = state[0];
  const Values opened = cell.open(from_input, h, 2, 2);
  const Value& update = opened[0];
  const Value& reset = opened[1];
  const Value remembered =
      cell.n.flag("linear_before_reset")
          ? reset * (cell.from_state(h, 2) + cell.gates(cell.recurrence_bias, 2))
          : cell.from_state(reset * h, 2);
  // The first operand names a result, so in this order no product needs a rename after it.
  const Value candidate = cell.activate_sum(1, remembered, cell.gates(from_input, 2));
  return {(candidate * (update.like(1) - update)) + (h * update)};
}

Values lstm_step(const Cell& cell, const Value& from_input, const Values& state) {
  const Values opened = cell.open(from_input, state[0], 3, 4);
  const auto gate = [&](std::int64_t index, const Value& memory) {
    if (!cell.n.has_input(7)) return opened[index];
    const Value peephole = cell.gates(row(cell.n.input(7), 0, cell.direction), index);
    return cell.activate_sum(0, cell.from_state(state[0], index),
                             cell.gates(from_input, index) + (memory * peephole));
  };
  const Value input = gate(0, state[1]);
  const Value forget = cell.n.flag("input_forget") ? input.like(1) - input : gate(2, state[1]);
  const Value memory = (forget * state[1]) + (input * opened[3]);
  return {gate(1, memory) * map(memory, cell.activations[2]), memory};
}

struct Family {
  Step step;
  std::int64_t gates;
  std::size_t states;
  Strings default_activations;
};

/// The activations of all directions. Each takes the next alpha and beta only if it has them.
std::vector<UnaryFormula> read_activations(const Node& n, const Family& family,
                                           std::size_t directions) {
  const std::size_t count = directions * family.default_activations.size();
  const Strings& given = n.texts("activations");
  if (!given.empty() && given.size() < count) throw invalid("it needs {} activations", count);
  std::span alphas(n.reals("activation_alpha"));
  std::span betas(n.reals("activation_beta"));
  const auto next = [](std::span<const float>& list, bool wanted) -> std::optional<double> {
    if (!wanted || list.empty()) return std::nullopt;
    return std::exchange(list, list.subspan(1))[0];
  };
  std::vector<UnaryFormula> activations;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = given.empty()
                                 ? family.default_activations[i % family.default_activations.size()]
                                 : given[i];
    const bool has_beta = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
    const bool has_alpha =
        has_beta || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
    activations.emplace_back([name, alpha = next(alphas, has_alpha), beta = next(betas, has_beta)](
                                 const Scalar& a) { return activation(a, name, alpha, beta); });
  }
  return activations;
}

/// Unrolls one direction over `x`, which is [steps, batch, inputs]. Returns the output of every
/// step, and then the last state.
Values unroll(const Cell& cell, const Family& family, const Value& from_inputs, Values state,
              bool backward) {
  const std::int64_t steps = from_inputs.dim(0);
  const auto runs_at = [&](std::int64_t t) {
    return compare(Builtin::greater, along(cell.n.input(4), 0, 2), static_cast<double>(t));
  };
  Values outputs;
  for (std::int64_t i = 0; i < steps; ++i) {
    const std::int64_t t = backward ? steps - 1 - i : i;
    cell.n.builder().budget().spend_nodes(1);
    Values next = family.step(cell, row(from_inputs, 0, t), state);
    if (cell.n.has_input(4)) {
      const Value running = runs_at(t);
      for (std::size_t k = 0; k < next.size(); ++k)
        next[k] = running.size() == 1 ? branch(reshape(running, {}), next[k], state[k])
                                      : where(running, next[k], state[k]);
    }
    outputs.push_back(cell.n.has_input(4) ? where(runs_at(t), next[0], next[0].like(0)) : next[0]);
    state = std::move(next);
  }
  // ONNX does not say what an empty sequence ends in. ONNX Runtime gives zeros, not the first
  // state.
  for (std::size_t k = 0; cell.n.has_input(4) && k < state.size(); ++k) {
    if (cell.n.has_input(5 + k)) state[k] = where(runs_at(0), state[k], state[k].like(0));
  }
  if (backward) std::ranges::reverse(outputs);
  state.insert(state.begin(), stack(outputs, 0));
  return state;
}

std::int64_t recurrent_layers(const model::Model& model) {
  const auto is_recurrent = [](const model::NodeDef& node) {
    return node.op_type == "RNN" || node.op_type == "GRU" || node.op_type.ends_with("LSTM");
  };
  return std::max<std::int64_t>(std::ranges::count_if(model.graph.nodes, is_recurrent), 1);
}

/// Of the input with `which` 0, and of the state with 1. The quantised layer stores them
/// transposed.
GateWeights weights_of(const Node& n, std::size_t which, std::int64_t direction) {
  const auto own = [&](std::size_t index) { return row(n.input(index), 0, direction); };
  if (!n.has_input(8)) return {transpose(own(1 + which), {1, 0})};
  return {own(1 + which), Quantized{own(1 + which), own(8 + (2 * which)), own(9 + (2 * which))}};
}

/// Steps past the end of all sequences must not widen the range by which `x` is quantised.
Value without_idle_steps(const Node& n, const Value& x) {
  if (!n.has_input(8) || !n.has_input(4)) return x;
  const Value longest = cast(reduce(n.input(4), Aggregator::max, {0}), DType::int64);
  return where(compare(Builtin::less, positions_along(x, 0), longest), x, x.like(0));
}

Values recurrent(const Node& n, const Family& family) {
  const bool batch_first = n.flag("layout");
  const auto time_first = [&](const Value& x) { return batch_first ? move_axis(x, 0, 1) : x; };
  const Value x = time_first(n.input(0));
  const auto mode = choice<Direction>(n, "direction", Case::lower);
  const std::int64_t directions = mode == Direction::bidirectional ? 2 : 1;
  const std::int64_t hidden = weights_of(n, 1, 0).cells.dim(0);
  const std::int64_t width = family.gates * hidden;
  if (x.rank() != 3 || n.input(1).dim(0) != directions || n.input(2).dim(0) != directions ||
      weights_of(n, 0, 0).cells.shape() != Shape{x.dim(2), width} ||
      weights_of(n, 1, 0).cells.shape() != Shape{hidden, width}) {
    throw invalid("weights of shapes {} and {} do not fit the input {}",
                  to_string(n.input(1).shape()), to_string(n.input(2).shape()),
                  to_string(x.shape()));
  }
  const Value biases =
      broadcast_to(n.optional_input(3).value_or(x.like(0)), {directions, 2 * width});
  const auto activations = read_activations(n, family, static_cast<std::size_t>(directions));
  const std::int64_t each = std::ssize(family.default_activations);

  std::vector<Values> outputs(1 + family.states);
  for (std::int64_t d = 0; d < directions; ++d) {
    const Values bias = split(row(biases, 0, d), 0, {width, width});
    const Cell cell{n,
                    d,
                    hidden,
                    x.dim(0) * recurrent_layers(n.model()) > most_quick_steps,
                    weights_of(n, 1, d),
                    bias[1],
                    {activations.begin() + (d * each), activations.begin() + ((d + 1) * each)}};
    Values state;
    for (std::size_t k = 0; k < family.states; ++k) {
      const Value initial = n.has_input(5 + k) ? row(time_first(n.input(5 + k)), 0, d) : x.like(0);
      state.push_back(broadcast_to(initial, {x.dim(1), hidden}));
    }
    // The state's biases go in with the input's, but for the one that a reset gate scales.
    const std::int64_t late = n.flag("linear_before_reset") ? hidden : 0;
    const Value early_bias =
        bias[0] + pad(slice(bias[1], 0, 0, width - late), 0, 0, late, x.like(0));
    const Value from_inputs =
        weights_of(n, 0, d).times(without_idle_steps(n, x), 0, width) + early_bias;
    const Values results =
        unroll(cell, family, from_inputs, state, mode == Direction::reverse || d == 1);
    for (std::size_t k = 0; k < results.size(); ++k) outputs[k].push_back(results[k]);
  }
  Values results = {batch_first ? move_axis(stack(outputs[0], 1), 2, 0) : stack(outputs[0], 1)};
  for (std::size_t k = 1; k < outputs.size(); ++k)
    results.push_back(time_first(stack(outputs[k], 0)));
  return results;
}

}  // namespace

void add_recurrent(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("RNN", 1, [](Node& n) { return recurrent(n, {rnn_step, 1, 1, {"Tanh"}}); });
  ops.add("GRU", 1, [](Node& n) { return recurrent(n, {gru_step, 3, 1, {"Sigmoid", "Tanh"}}); });
  const auto lstm = [](Node& n) {
    return recurrent(n, {lstm_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}});
  };
  ops.add("LSTM", 1, lstm);
  registry.domain(microsoft_domain).add("DynamicQuantizeLSTM", 1, lstm);
}

}  // namespace onnx2expr::importer
