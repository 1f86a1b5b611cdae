#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

void branch(Draft& d, const Known& x) {
  const Known y = d.chance(0.5) ? x : d.fresh(x.dtype(), x.shape());
  const Known earlier = d.pick(d.pool);
  const bool is_condition = earlier.dtype() == DType::boolean && earlier.value.size() == 1;
  d.add_nodes(fmt::format("$0 = If(@0) <then_branch = t () => ($a) {{ $a = {}(@1) }}, else_branch "
                          "= e () => ($b) {{ $b = Identity(@2) }}>",
                          d.pick({"Neg", "Abs", "Identity"})),
              {is_condition ? earlier : d.fresh(DType::boolean, {}, 0.2), x, y}, Effect::rounds);
}

std::string type_of(const Known& x, const Shape& shape) {
  return std::string(to_string(x.dtype())) + (shape.empty() ? "" : to_string(shape));
}

void loop(Draft& d, const Known& x) {
  if (x.is_empty() || !x.is_exact() || d.opset < 11) return;
  const Known trips = d.number(DType::int64, static_cast<double>(d.between(1, 4)));
  const Known go = d.number(DType::boolean, 1);
  if (d.chance(0.5)) {
    d.add_nodes(fmt::format("$0, $1 = Loop(@1, @2, @0) <body = b (int64 $i, bool $c, {} $v) => "
                            "($more, $next, $seen) {{ "
                            "$more = Identity($c) $next = Add($v, @0) $seen = Neg($v) }}>",
                            type_of(x, x.shape())),
                {x, trips, go}, Effect::sums, 2);
  } else {
    d.add_nodes(
        fmt::format(
            "$0 = Loop(@1, @2, @0) <body = b (int64 $i, bool $c, {} $v) => ($more, $next) {{ "
            "$more = Less($i, @3) $next = Add($v, $v) }}>",
            type_of(x, x.shape())),
        {x, trips, go, d.indices({}, 0, 3)}, Effect::sums);
  }
}

void scan(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty() || d.opset < 11) return;
  const std::int64_t axis = d.below(x.rank());
  const Shape rest = importer::remove_axes(x.shape(), {axis}, false);
  const Ints flags = d.numbers(2, 0, 1);
  if (x.dim(axis) > 4) return;
  d.add_nodes(fmt::format("$0, $1 = Scan <num_scan_inputs = 1, scan_input_axes = [{0}], "
                          "scan_input_directions = [{1}], "
                          "scan_output_directions = [{2}], scan_output_axes = [{3}], body = b ({4} "
                          "$s, {4} $e) => ($next, $seen) {{ "
                          "$next = Add($s, $e) $seen = Identity($next) }}> (@1, @0)",
                          axis, flags[0], flags[1], d.below(x.rank()), type_of(x, rest)),
              {x, d.weights(x.dtype(), rest)}, Effect::sums, 2);
}

void sequence(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty()) return;
  const std::int64_t axis = d.axis_of(x);
  const std::string parts = fmt::format("$s = SplitToSequence <axis = {}> (@0) ", axis);
  if (d.chance(0.5)) {
    d.add_nodes(parts + "$0 = SequenceAt($s, @1)",
                {x, d.indices({}, -x.dim(axis), x.dim(axis) - 1)}, Effect::rounds);
  } else {
    const std::int64_t along = d.axis_of(x);
    d.add_nodes(parts + fmt::format("$0 = ConcatFromSequence <axis = {}, new_axis = {}> ($s)",
                                    along, d.below(2)),
                {x}, Effect::rounds);
  }
}

/// A size that depends on the data, which a reduction takes away again.
void filter(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty() || x.dim(0) > 16 || !x.is_finite()) return;
  const std::string end = d.pick({"$0 = ReduceSum($r)", "$a = Add($r, @2) $0 = ReduceSumSquare($a)",
                                  "$0 = Shape($r)", "$0 = Size($r)"});
  const std::string start = d.pick({"$r = Compress <axis = 0> (@0, @1) ",
                                    "$n = NonZero(@1) $t = Transpose($n) $r = GatherND(@0, $t) "});
  d.add_nodes(start + end, {x, d.fresh(DType::boolean, {x.dim(0)}, 0.2), d.weights(x.dtype(), {})},
              Effect::sums);
}

}  // namespace

Steps control_steps() { return {branch, loop, scan, sequence, filter}; }

}  // namespace onnx2expr::test::random
