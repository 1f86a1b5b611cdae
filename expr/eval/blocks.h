#pragma once

#include <functional>

#include <map>
#include "expr/values/builtin.h"
#include "expr/values/tensor.h"

/// The operations on tensors that may have mapped dimensions, in terms of those on their dense
/// blocks. Each is given the type of its result.
namespace onnx2expr::expr::blocks {

Tensor block(const Tensor& tensor, std::size_t index);

/// Makes a block of a type from one of each operand.
using Combine = std::function<Tensor(const Tensor&, const Tensor&, const Type&)>;

/// Of each pair of blocks that agree on the mapped dimensions which both have.
Tensor join(const Tensor& left, const Tensor& right, const Type& result, const Combine& combine);
/// Of the blocks that both have, and the others as they are.
Tensor merge(const Tensor& left, const Tensor& right, const Type& result, const Combine& combine);
/// Over no blocks, a dense result is zeros.
Tensor reduce(const Tensor& tensor, Aggregator aggregator, const Type& result);
/// `names` holds the old names and then the new ones.
Tensor rename(const Tensor& tensor, const Names& names, const Type& result);
/// From `offset` in each block that has the labels of `address`.
Tensor peek(const Tensor& tensor, const std::map<std::string, std::string>& address,
            std::int64_t offset, const Type& result);

}  // namespace onnx2expr::expr::blocks
