#pragma once

#include <functional>

#include "expr/values/builtin.h"
#include "expr/values/tensor.h"

/// The tensor operations on dense tensors. Each is given the type of its result.
namespace onnx2expr::expr::kernels {

Tensor join(const Tensor& left, const Tensor& right, const Type& result,
            const std::function<double(double, double)>& combine);

Tensor reduce(const Tensor& tensor, Aggregator aggregator, const Type& result);

/// `reduce(left * right, sum, ...)`, without holding the product in memory.
Tensor contract(const Tensor& left, const Tensor& right, const Type& result);

/// `names` holds the old names and then the new ones.
Tensor rename(const Tensor& tensor, const Names& names, const Type& result);

Tensor concat(const Tensor& left, const Tensor& right, const std::string& dimension,
              const Type& result);

/// The rank of each cell among all, with NaN last. The tensor may have mapped dimensions.
Tensor order(const Tensor& tensor, Aggregator first, const Type& result);
/// The cells along the dimensions of `result`, starting at `offset`.
Tensor slice(const Tensor& tensor, std::int64_t offset, const Type& result);

}  // namespace onnx2expr::expr::kernels
