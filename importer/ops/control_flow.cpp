#include <algorithm>
#include <limits>

#include "importer/graph/drift.h"
#include "importer/graph/padding.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// One of two items, by a condition that is known only at run time.
Item either(const Value& condition, const Item& if_true, const Item& if_false) {
  if (!if_true.is_tensor() || !if_false.is_tensor()) {
    throw unsupported("it chooses between sequences or optionals at run time");
  }
  Item chosen = choose(condition, if_true, if_false);
  if (if_true.overflow || if_false.overflow) {
    const Value none = condition.like(0);
    chosen.overflow =
        where(condition, if_true.overflow.value_or(none), if_false.overflow.value_or(none));
  }
  chosen.drift = common_drift(std::array{&if_true, &if_false});
  chosen.may_be_unset = if_true.may_be_unset || if_false.may_be_unset;
  return chosen;
}

Items if_node(Node& n) {
  const Value condition = reshape(n.input(0), {});
  if (const std::optional<Scalar> known = condition.splat()) {
    return n.run(n.graph(known->number() != 0 ? "then_branch" : "else_branch"), {});
  }
  Items results = n.run(n.graph("then_branch"), {});
  const Items others = n.run(n.graph("else_branch"), {});
  if (results.size() != others.size())
    throw invalid("its branches differ in their number of outputs");
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = either(condition, results[i], others[i]);
  return results;
}

/// What the turns of a loop pass on to each other, and what they collect.
class Turns {
 public:
  Turns(Items initial, std::size_t body_outputs) : carried(std::move(initial)) {
    if (body_outputs < carried.size()) throw invalid("its body has too few outputs");
    collected.resize(body_outputs - carried.size());
  }

  void finish_turn(Node& n, std::span<const Item> results) {
    std::ranges::copy(results.first(carried.size()), carried.begin());
    for (std::size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(unpadded(results[carried.size() + i]));
      n.depend_on(results[carried.size() + i].overflow);
    }
  }

  /// The carried values, and then each collection stacked along its axis.
  Items results(const Ints& axes = {}, const Ints& reversed = {}) && {
    for (std::size_t i = 0; i < collected.size(); ++i) {
      if (collected[i].empty()) throw unsupported("it collects an output over no turns at all");
      if (i < reversed.size() && reversed[i] != 0) std::ranges::reverse(collected[i]);
      carried.emplace_back(stack(collected[i], i < axes.size() ? axes[i] : 0));
    }
    return std::move(carried);
  }

  Items carried;
  std::vector<Values> collected;
};

Items items_between(const Node& n, std::size_t first, std::size_t last) {
  Items items;
  for (std::size_t i = first; i < last; ++i) items.push_back(n.item(i));
  return items;
}

std::int64_t most_trips(Node& n) {
  if (!n.has_input(0)) return std::numeric_limits<std::int64_t>::max();
  if (n.input(0).is_constant()) return n.integer_input(0);
  const std::int64_t trips = n.max_length(modest_bound(n.input(0)));
  n.depend_on(exceeds(n.input(0), trips));
  return trips;
}

Items loop(Node& n) {
  const model::GraphDef& body = n.graph("body");
  if (body.outputs.empty()) throw invalid("its body has no outputs");
  const std::int64_t trips = most_trips(n);
  Value running =
      n.has_input(1) ? reshape(unpadded(n.item(1)), {}) : n.builder().scalar(1, DType::boolean);
  Turns turns(items_between(n, 2, n.input_count()), body.outputs.size() - 1);
  for (std::int64_t trip = 0; trip < trips; ++trip) {
    if (n.has_input(0) && !n.input(0).is_constant())
      running =
          running * compare(Builtin::greater, reshape(n.input(0), {}), static_cast<double>(trip));
    const std::optional<Scalar> known = running.splat();
    if (known && known->number() == 0) break;
    if (!known && (trips > n.builder().limits().nodes || !turns.collected.empty())) {
      throw unsupported("the number of its turns depends on the input");
    }
    Items arguments = {n.builder().scalar(Scalar::integer(trip), DType::int64), running.like(1)};
    arguments.insert(arguments.end(), turns.carried.begin(), turns.carried.end());
    Items results = n.run(body, arguments);
    // Once a condition that is known only at run time fails, the turns that remain change nothing.
    for (std::size_t i = 0; !known && i < turns.carried.size(); ++i) {
      results[1 + i] = either(running, results[1 + i], turns.carried[i]);
    }
    turns.finish_turn(n, std::span(results).subspan(1));
    if (results[0].overflow) n.depend_on(where(running, *results[0].overflow, running.like(0)));
    running = running * reshape(unpadded(results[0]), {});
  }
  return std::move(turns).results();
}

Items scan_over(Node& n, const Items& inputs, std::string_view directions_name) {
  const std::int64_t count = n.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs)) throw invalid("it has too few inputs to scan");
  const Ints& axes = n.ints("scan_input_axes");
  const Ints& directions = n.ints(directions_name);
  Values scanned;
  for (std::int64_t i = 0; i < count; ++i) {
    const Value x =
        move_axis((inputs.end() - count + i)->tensor(), i < std::ssize(axes) ? axes[i] : 0, 0);
    scanned.push_back(i < std::ssize(directions) && directions[i] != 0 ? flip(x, 0) : x);
    if (x.dim(0) != scanned[0].dim(0)) throw invalid("the inputs that it scans differ in length");
  }
  const model::GraphDef& body = n.graph("body");
  Turns turns({inputs.begin(), inputs.end() - count}, body.outputs.size());
  for (std::int64_t step = 0; step < scanned[0].dim(0); ++step) {
    Items arguments = turns.carried;
    for (const Value& x : scanned) arguments.emplace_back(row(x, 0, step));
    turns.finish_turn(n, n.run(body, arguments));
  }
  return std::move(turns).results(n.ints("scan_output_axes"), n.ints("scan_output_directions"));
}

/// In opset 8, every input and output has a batch axis.
Items scan_batches(Node& n) {
  if (n.has_input(0)) throw unsupported("sequence lengths are not supported in this version");
  Turns batches({}, n.graph("body").outputs.size());
  for (std::int64_t batch = 0; batch < n.input(1).dim(0); ++batch) {
    Items inputs;
    for (const Value& x : n.inputs(1)) inputs.emplace_back(row(x, 0, batch));
    batches.finish_turn(n, scan_over(n, inputs, "directions"));
  }
  return std::move(batches).results();
}

}  // namespace

void add_control_flow(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("If", 1, if_node);
  ops.add("Loop", 1, loop, Padding::handled);
  ops.add("Scan", 8, scan_batches);
  ops.add("Scan", 9, [](Node& n) {
    return scan_over(n, items_between(n, 0, n.input_count()), "scan_input_directions");
  });
}

}  // namespace onnx2expr::importer
