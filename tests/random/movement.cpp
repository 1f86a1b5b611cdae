#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

void transpose(Draft& d, const Known& x) {
  d.add(x.rank() == 0 || d.chance(0.1)
            ? "Transpose"
            : fmt::format("Transpose <perm = {}>", to_string(d.permutation(x.rank()))),
        {x});
}

void reshape(Draft& d, const Known& x) {
  switch (d.below(6)) {
    case 0:
      d.add("Reshape", {x, d.list(importer::project(x.shape(), d.permutation(x.rank())))});
      break;
    case 1:
      d.add("Reshape", {x, d.list(importer::concatenated(d.numbers(d.between(1, 2), 0, 4), {-1}))});
      break;
    case 2: d.add(fmt::format("Flatten <axis = {}>", d.between(0, x.rank())), {x}); break;
    case 3: d.add_listed("Unsqueeze", "", x, "axes", {d.between(0, x.rank())}, 13); break;
    case 4:
      d.chance(0.4) ? d.add("Squeeze", {x})
                    : d.add_listed("Squeeze", "", x, "axes", {d.axis_of(x)}, 13);
      break;
    default:
      d.add_nodes(
          "$s = Shape(@0) $f = Flatten <axis = 0> (@0) $t = Transpose($f) $0 = Reshape($t, $s)",
          {x}, Effect::rounds);
  }
}

void repeat(Draft& d, const Known& x) {
  if (d.chance(0.5)) {
    d.add("Expand", {x, d.list(importer::concatenated({d.between(1, 2)}, d.like(x.shape())))});
  } else {
    Ints repeats = x.shape();
    for (std::int64_t& count : repeats) count = d.chance(0.3) ? d.between(2, 3) : 1;
    d.add("Tile", {x, d.list(repeats)});
  }
}

void slice(Draft& d, const Known& x) {
  if (x.rank() == 0) return;
  Axes axes = d.permutation(x.rank());
  axes.resize(std::min(x.rank(), d.between(1, 2)));
  Ints starts, ends, steps;
  for (const std::int64_t axis : axes) {
    steps.push_back(d.opset < 10 ? 1 : d.pick<std::int64_t>({1, 1, 2, -1, -2}));
    starts.push_back(d.between(-x.dim(axis), x.dim(axis) - 1));
    ends.push_back(d.chance(0.3) ? d.between(-4, 4) : steps.back() * 99);
  }
  if (d.opset >= 10) {
    d.add("Slice", {x, d.list(starts), d.list(ends), d.list(axes), d.list(steps)});
  } else {
    d.add(fmt::format("Slice <starts = {}, ends = {}, axes = {}>", to_string(starts),
                      to_string(ends), to_string(axes)),
          {x});
  }
}

void split(Draft& d, const Known& x) {
  if (x.rank() == 0) return;
  const std::int64_t axis = d.axis_of(x);
  const std::int64_t cut = d.between(0, x.dim(axis));
  if (x.dim(axis) > 1 && d.chance(0.3)) {
    d.add(fmt::format("Split <axis = {}{}>", axis, d.opset >= 18 ? ", num_outputs = 2" : ""), {x},
          Effect::rounds, 2);
  } else {
    d.add_listed("Split", fmt::format("axis = {}", axis), x, "split", {cut, x.dim(axis) - cut}, 13,
                 Effect::rounds, 2);
  }
}

void concat(Draft& d, const Known& x) {
  if (x.rank() == 0) return;
  const std::int64_t axis = d.axis_of(x);
  Shape sizes = x.shape();
  sizes[(axis + x.rank()) % x.rank()] = d.chance(0.1) ? 24 : d.between(1, 3);
  Knowns pieces = {x, d.fresh(x.dtype(), sizes, 0.2)};
  if (const Known other = d.pick(d.pool); other.shape() == x.shape()) pieces.push_back(other);
  d.add(fmt::format("Concat <axis = {}>", axis), pieces);
}

void pad(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty()) return;
  const std::string mode =
      d.pick({"constant", "constant", "edge", "reflect", d.opset >= 19 ? "wrap" : "edge"});
  Ints pads(2 * x.rank());
  for (std::int64_t i = 0; i < 2 * x.rank(); ++i) {
    const std::int64_t most = mode == "reflect" || mode == "wrap" ? x.dim(i) - 1 : 2;
    if (d.chance(0.3)) pads[i] = d.between(mode == "constant" && x.dim(i) > 2 ? -1 : 0, most);
  }
  const std::string attribute = fmt::format(R"(mode = "{}")", mode);
  if (d.opset >= 11 && mode == "constant") {
    d.add("Pad", {x, d.list(pads), d.maybe(d.fresh(x.dtype(), {}))});
  } else {
    d.add_listed("Pad", attribute, x, "pads", pads, 11);
  }
}

void rearrange(Draft& d, const Known& x) {
  if (x.rank() < 2 || x.is_empty()) return;
  if (x.rank() == 4 && d.chance(0.7)) {
    d.add(d.pick({"SpaceToDepth <blocksize = 2>", "DepthToSpace <blocksize = 2>",
                  R"(DepthToSpace <blocksize = 2, mode = "CRD">)"}),
          {x});
  } else if (d.chance(0.5)) {
    d.add(fmt::format("Trilu <upper = {}>", d.below(2)), {x, d.maybe(d.indices({}, -2, 2))});
  } else {
    const std::int64_t time = d.below(2);
    d.add(fmt::format("ReverseSequence <time_axis = {}, batch_axis = {}>", time, 1 - time),
          {x, d.indices({x.dim(1 - time)}, 1, x.dim(time))});
  }
}

void gather(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty()) return;
  const std::int64_t axis = d.axis_of(x);
  const std::int64_t lowest_index = d.opset >= 11 ? -x.dim(axis) : 0;
  const bool by_element = d.chance(0.3);
  Shape sizes = by_element ? x.shape() : d.numbers(d.below(3), 1, 3);
  for (std::int64_t& size : sizes) size = d.chance(0.3) ? d.between(1, size) : size;
  d.add(fmt::format("{} <axis = {}>", by_element ? "GatherElements" : "Gather", axis),
        {x, d.indices(sizes, lowest_index, x.dim(axis) - 1)});
}

/// Reads a table at indices that the model has computed.
void look_up(Draft& d, const Known& x) {
  if (x.dtype() != DType::int64 && x.dtype() != DType::int32) return;
  if (d.opset < 11 || x.is_empty() || x.any([](double cell) { return cell < -9 || cell > 8; }))
    return;
  if (d.chance(0.6)) {
    d.add("Gather",
          {d.weights(DType::float32, d.chance(0.5) ? Shape{9} : Shape{9, d.between(1, 8)}), x});
  } else {
    d.add(fmt::format("OneHot <axis = {}>", d.between(-1, x.rank())),
          {x, d.number(DType::int64, 4), d.weights(DType::float32, {2})});
  }
}

void gather_nd(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty()) return;
  const std::int64_t batch = d.opset >= 12 ? d.below(std::min<std::int64_t>(x.rank(), 3)) : 0;
  const std::int64_t depth = d.between(1, x.rank() - batch);
  const std::int64_t size =
      *std::min_element(x.shape().begin() + batch, x.shape().begin() + batch + depth);
  Shape sizes(x.shape().begin(), x.shape().begin() + batch);
  sizes =
      importer::concatenated(importer::concatenated(sizes, d.numbers(d.below(3), 1, 3)), {depth});
  d.add(batch == 0 ? "GatherND" : fmt::format("GatherND <batch_dims = {}>", batch),
        {x, d.indices(sizes, -size, size - 1)});
}

void scatter(Draft& d, const Known& x) {
  if (x.rank() == 0 || x.is_empty() || !x.is_finite()) return;
  const std::string how = d.opset < 16 ? "none"
                                       : d.pick({"none", "add", "mul", d.opset < 18 ? "add" : "max",
                                                 d.opset < 18 ? "mul" : "min"});
  // Without a reduction, ONNX leaves a cell that is hit twice undefined.
  const std::int64_t count = how == "none" ? 1 : d.between(1, 3);
  const std::string attribute = how == "none" ? "" : fmt::format(R"(reduction = "{}")", how);
  const std::int64_t axis = d.chance(0.5) ? d.below(x.rank()) : -1;
  Shape sizes = x.shape();
  sizes[std::max<std::int64_t>(axis, 0)] = count;
  if (axis < 0) {
    d.add(fmt::format("ScatterND <{}>", attribute),
          {x, d.indices({count, 1}, -x.dim(0), x.dim(0) - 1), d.weights(x.dtype(), sizes)},
          Effect::sums);
  } else {
    d.add(fmt::format("ScatterElements <axis = {}{}{}>", axis, attribute.empty() ? "" : ", ",
                      attribute),
          {x, d.indices(sizes, -x.dim(axis), x.dim(axis) - 1), d.weights(x.dtype(), sizes)},
          Effect::sums);
  }
}

}  // namespace

Steps movement_steps() {
  return {transpose, transpose, transpose, reshape, reshape,   reshape, repeat,
          repeat,    slice,     slice,     split,   concat,    concat,  pad,
          rearrange, gather,    gather,    look_up, gather_nd, scatter};
}

}  // namespace onnx2expr::test::random
