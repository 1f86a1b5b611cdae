#include "expr/eval/blocks.h"

#include <algorithm>

#include "expr/eval/kernels.h"

namespace onnx2expr::expr::blocks {
namespace {

/// Reads the labels of a tensor's blocks along some of its mapped dimensions.
class Labels {
 public:
  Labels(const Tensor& tensor, const Names& dimensions) : tensor_(tensor) {
    const Names own = tensor.type.mapped_names();
    for (const std::string& name : dimensions)
      positions_.push_back(std::ranges::find(own, name) - own.begin());
  }

  std::size_t size() const {
    return tensor_.cells.size() / static_cast<std::size_t>(tensor_.type.size());
  }

  /// Empty for a dimension that it lacks.
  Names operator[](std::size_t block) const {
    Names labels;
    for (const std::size_t i : positions_) {
      const bool has_it = !tensor_.labels.empty() && i < tensor_.labels[block].size();
      labels.push_back(has_it ? tensor_.labels[block][i] : "");
    }
    return labels;
  }

  std::map<Names, std::vector<std::size_t>> groups() const {
    std::map<Names, std::vector<std::size_t>> all;
    for (std::size_t i = 0; i < size(); ++i) all[(*this)[i]].push_back(i);
    return all;
  }

 private:
  const Tensor& tensor_;
  std::vector<std::size_t> positions_;
};

void add_block(Tensor& tensor, Names labels, const Tensor& block) {
  if (!labels.empty()) tensor.labels.push_back(std::move(labels));
  tensor.cells.insert(tensor.cells.end(), block.cells.begin(), block.cells.end());
}

Tensor finished(Tensor tensor) {
  return tensor.cells.empty() ? Tensor::zeros(tensor.type) : std::move(tensor).stored();
}

}  // namespace

Tensor block(const Tensor& tensor, std::size_t index) {
  const auto start = tensor.cells.begin() + (static_cast<std::int64_t>(index) * tensor.type.size());
  return {tensor.type.dense_part(), {start, start + tensor.type.size()}};
}

Tensor join(const Tensor& left, const Tensor& right, const Type& result, const Combine& combine) {
  if (result.is_dense()) return combine(left, right, result);
  const Names all = result.mapped_names();
  Names common = all;
  std::erase_if(common,
                [&](const auto& name) { return !left.type.find(name) || !right.type.find(name); });
  const auto matches = Labels(left, common).groups();
  const Labels keys(right, common);
  const Labels of_left(left, all);
  const Labels of_right(right, all);
  Tensor out{result, {}};
  for (std::size_t j = 0; j < keys.size(); ++j) {
    const auto found = matches.find(keys[j]);
    if (found == matches.end()) continue;
    for (const std::size_t i : found->second) {
      Names labels;
      std::ranges::transform(of_left[i], of_right[j], std::back_inserter(labels), std::ranges::max);
      add_block(out, labels, combine(block(left, i), block(right, j), result.dense_part()));
    }
  }
  return finished(std::move(out));
}

Tensor merge(const Tensor& left, const Tensor& right, const Type& result, const Combine& combine) {
  Tensor out = join(left, right, result, combine);
  const auto common = Labels(out, result.mapped_names()).groups();
  for (const Tensor* each : {&left, &right}) {
    for (std::size_t i = 0; i < each->labels.size(); ++i) {
      if (!common.contains(each->labels[i])) add_block(out, each->labels[i], block(*each, i));
    }
  }
  return finished(std::move(out));
}

Tensor reduce(const Tensor& tensor, Aggregator aggregator, const Type& result) {
  if (tensor.type.is_dense()) return kernels::reduce(tensor, aggregator, result);
  Tensor out{result, {}};
  for (const auto& [labels, members] : Labels(tensor, result.mapped_names()).groups()) {
    std::vector<Dimension> dimensions = tensor.type.dense_part().dimensions();
    dimensions.push_back({"", std::ssize(members)});  // With this name it is the outermost.
    Tensor group{{tensor.type.cell(), dimensions}, {}};
    for (const std::size_t i : members) add_block(group, {}, block(tensor, i));
    add_block(out, labels, kernels::reduce(group, aggregator, result.dense_part()));
  }
  return finished(std::move(out));
}

Tensor rename(const Tensor& tensor, const Names& names, const Type& result) {
  if (result.is_dense()) return kernels::rename(tensor, names, result);
  const auto new_names = std::span(names).last(names.size() / 2);
  Names old_names = result.mapped_names();
  for (std::string& name : old_names) {
    if (const auto found = std::ranges::find(new_names, name); found != new_names.end())
      name = names[found - new_names.begin()];
  }
  const Labels labels(tensor, old_names);
  Tensor out{result, {}};
  for (std::size_t i = 0; i < labels.size(); ++i)
    add_block(out, labels[i], kernels::rename(block(tensor, i), names, result.dense_part()));
  return out;
}

Tensor peek(const Tensor& tensor, const std::map<std::string, std::string>& address,
            std::int64_t offset, const Type& result) {
  Names dimensions;
  Names wanted;
  for (const auto& [dimension, label] : address) {
    dimensions.push_back(dimension);
    wanted.push_back(label);
  }
  const Labels keys(tensor, dimensions);
  const Labels kept(tensor, result.mapped_names());
  Tensor out{result, {}};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::int64_t start = static_cast<std::int64_t>(i) * tensor.type.size();
    if (keys[i] == wanted)
      add_block(out, kept[i], kernels::slice(tensor, start + offset, result.dense_part()));
  }
  return finished(std::move(out));
}

}  // namespace onnx2expr::expr::blocks
