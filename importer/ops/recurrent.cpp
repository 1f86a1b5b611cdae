#include <algorithm>

#include "importer/ops/choice.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

enum class Direction : std::uint8_t { forward, reverse, bidirectional };

/// One direction of a recurrent layer. Gates are laid side by side along the last axis.
struct Cell {
  const Node& n;
  std::int64_t direction;
  std::int64_t hidden;
  Value recurrence;       ///< [hidden, gates * hidden]
  Value recurrence_bias;  ///< [gates * hidden]
  std::vector<std::function<Value(const Value&)>> activations;

  Value gates(const Value& all, std::int64_t first, std::int64_t count = 1) const {
    return slice(all, -1, first * hidden, count * hidden);
  }

  Value activate(std::size_t which, const Value& x) const {
    return activations[which](n.has("clip") ? clamp(x, -n.real("clip"), n.real("clip")) : x);
  }

  /// What the state adds to some of the gates.
  Value from_state(const Value& h, std::int64_t first, std::int64_t count) const {
    return matmul(h, gates(recurrence, first, count)) + gates(recurrence_bias, first, count);
  }
};

/// The next state, from what the input adds to the gates. The first of a state is the output.
using Step = Values (*)(const Cell& cell, const Value& from_input, const Values& state);

Values rnn_step(const Cell& cell, const Value& from_input, const Values& state) {
  return {cell.activate(0, from_input + cell.from_state(state[0], 0, 1))};
}

Values gru_step(const Cell& cell, const Value& from_input, const Values& state) {
  const Value& h = state[0];
  const Value both = cell.activate(0, cell.gates(from_input, 0, 2) + cell.from_state(h, 0, 2));
  const Value update = cell.gates(both, 0);
  const Value reset = cell.gates(both, 1);
  const Value remembered = cell.n.flag("linear_before_reset") ? reset * cell.from_state(h, 2, 1)
                                                              : cell.from_state(reset * h, 2, 1);
  const Value candidate = cell.activate(1, cell.gates(from_input, 2) + remembered);
  return {((update.like(1) - update) * candidate) + (update * h)};
}

Values lstm_step(const Cell& cell, const Value& from_input, const Values& state) {
  const Value all = from_input + cell.from_state(state[0], 0, 4);
  // Without peepholes, one operation on three gates is faster than one on each.
  const std::optional<Value> opened =
      cell.n.has_input(7) ? std::nullopt : std::optional(cell.activate(0, cell.gates(all, 0, 3)));
  const auto gate = [&](std::int64_t index, const Value& memory) {
    if (opened) return cell.gates(*opened, index);
    const Value peephole = cell.gates(row(cell.n.input(7), 0, cell.direction), index);
    return cell.activate(0, cell.gates(all, index) + (memory * peephole));
  };
  const Value input = gate(0, state[1]);
  const Value forget = cell.n.flag("input_forget") ? input.like(1) - input : gate(2, state[1]);
  const Value memory = (forget * state[1]) + (input * cell.activate(1, cell.gates(all, 3)));
  return {gate(1, memory) * cell.activations[2](memory), memory};
}

struct Family {
  Step step;
  std::int64_t gates;
  std::size_t states;
  Strings default_activations;
};

/// The activations of all directions. Each takes the next alpha and beta only if it has them.
std::vector<std::function<Value(const Value&)>> read_activations(const Node& n,
                                                                 const Family& family,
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
  std::vector<std::function<Value(const Value&)>> activations;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = given.empty()
                                 ? family.default_activations[i % family.default_activations.size()]
                                 : given[i];
    const bool has_beta = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
    const bool has_alpha =
        has_beta || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
    activations.emplace_back([name, alpha = next(alphas, has_alpha), beta = next(betas, has_beta)](
                                 const Value& x) { return activation(x, name, alpha, beta); });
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
    outputs.push_back(next[0]);
    if (cell.n.has_input(4)) {
      const Value running = runs_at(t);
      outputs.back() = where(running, next[0], next[0].like(0));
      for (std::size_t k = 0; k < next.size(); ++k) next[k] = where(running, next[k], state[k]);
    }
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

Values recurrent(const Node& n, const Family& family) {
  const bool batch_first = n.flag("layout");
  const auto time_first = [&](const Value& x) { return batch_first ? move_axis(x, 0, 1) : x; };
  const Value x = time_first(n.input(0));
  const auto mode = choice<Direction>(n, "direction", Case::lower);
  const std::int64_t directions = mode == Direction::bidirectional ? 2 : 1;
  const std::int64_t hidden = n.input(2).dim(-1);
  const std::int64_t width = family.gates * hidden;
  if (x.rank() != 3 || n.input(1).shape() != Shape{directions, width, x.dim(2)} ||
      n.input(2).shape() != Shape{directions, width, hidden}) {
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
    const Cell cell{
        n,       d,
        hidden,  transpose(row(n.input(2), 0, d), {1, 0}),
        bias[1], {activations.begin() + (d * each), activations.begin() + ((d + 1) * each)}};
    Values state;
    for (std::size_t k = 0; k < family.states; ++k) {
      const Value initial = n.has_input(5 + k) ? row(time_first(n.input(5 + k)), 0, d) : x.like(0);
      state.push_back(broadcast_to(initial, {x.dim(1), hidden}));
    }
    const Value from_inputs = matmul(x, transpose(row(n.input(1), 0, d), {1, 0})) + bias[0];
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
  ops.add("LSTM", 1,
          [](Node& n) { return recurrent(n, {lstm_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}); });
}

}  // namespace onnx2expr::importer
