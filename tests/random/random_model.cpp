#include "tests/random/random_model.h"

#include "tests/random/steps.h"

namespace onnx2expr::test {
namespace {

using namespace random;

Steps all_steps() {
  Steps all;
  for (const Steps& family : {cellwise_steps(), control_steps(), layer_steps(), ml_steps(),
                              movement_steps(), reduction_steps()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

/// Ends in a value that a node makes, and that has cells.
void grow(Draft& d) {
  static const Steps steps = all_steps();
  const auto wanted = static_cast<std::size_t>(d.between(3, 9));
  for (int tries = 1;
       d.pool.size() < wanted || d.pool.back().is_empty() || d.pool.back().name.starts_with('x');
       ++tries) {
    // An empty input, for one, can be a dead end.
    if (d.pool.empty() || tries % 40 == 0) {
      using enum DType;
      const DType dtype = d.chance(0.65) ? float32
                                         : d.pick<DType>({float64, float64, int64, int64, int32,
                                                          int8, uint8, uint32, boolean});
      d.pool.push_back(d.fresh(dtype, d.shape(), 0));
    }
    const Known x = d.chance(0.75) ? d.pool.back() : d.pick(d.pool);
    const std::size_t leaves = d.leaves.size();
    const std::size_t values = d.pool.size();
    d.pick(steps)(d, x);
    if (d.pool.size() == values) d.leaves.resize(leaves);
  }
}

}  // namespace

RandomModel random_model(std::uint64_t seed) {
  Draft d(seed);
  grow(d);
  RandomModel result;
  std::vector<std::string> outputs;
  for (const Known& known : d.pool) {
    const bool is_wanted = &known == &d.pool.back() || d.chance(0.2);
    if (!is_wanted || known.name.starts_with('x') || known.is_empty()) continue;
    outputs.push_back(known.name);
    result.row.expected.emplace(known.name, known.value);
  }
  for (const Known& leaf : d.leaves) {
    if (leaf.is_stored) continue;
    result.row.inputs.emplace(leaf.name, leaf.value);
    if (d.chance(0.5)) result.options.bindings[leaf.name] = "attribute(" + leaf.name + ")";
  }
  result.text = d.text(outputs);
  result.options.name = fmt::format("m{}", seed);
  result.options.max_length = 16;
  // A first size of 0 would be taken for an open batch.
  for (const auto& [name, array] : result.row.inputs) {
    if (array.size() == 0) result.options.shapes[name] = array.shape;
  }
  return result;
}

}  // namespace onnx2expr::test
