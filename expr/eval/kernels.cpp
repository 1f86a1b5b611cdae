#include "expr/eval/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace onnx2expr::expr::kernels {
namespace {

/// Visits every innermost row of `space`, with its start and its step in each of N tensors.
template <std::size_t N, typename Visit>
void walk_rows(const Type& space, const std::array<const Type*, N>& types, Visit visit) {
  using Offsets = std::array<std::int64_t, N>;
  std::vector<std::int64_t> sizes = {1};
  std::vector<Offsets> strides(1);
  for (const Dimension& dimension : space.dimensions()) {
    if (dimension.size == 1) continue;
    sizes.push_back(dimension.size);
    strides.emplace_back();
    for (std::size_t t = 0; t < N; ++t) strides.back()[t] = types[t]->stride(dimension.name);
  }
  std::vector<std::int64_t> index(sizes.size());
  const Offsets step = strides.back();
  Offsets row{};
  for (std::int64_t rows = space.size() / sizes.back(); rows > 0; --rows) {
    visit(row, step, sizes.back());
    for (std::size_t axis = sizes.size() - 1; axis-- > 0;) {
      const bool wraps = ++index[axis] == sizes[axis];
      for (std::size_t t = 0; t < N; ++t)
        row[t] += strides[axis][t] * (wraps ? 1 - sizes[axis] : 1);
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

/// Visits every cell of `space`, with its offset in each of N tensors, in row-major order.
template <std::size_t N, typename Visit>
void walk(const Type& space, const std::array<const Type*, N>& types, Visit visit) {
  walk_rows(space, types, [&](auto at, const auto& step, std::int64_t count) {
    for (; count > 0; --count) {
      visit(at);
      for (std::size_t t = 0; t < N; ++t) at[t] += step[t];
    }
  });
}

Tensor filled(const Type& type, double value) {
  return {type, std::vector<double>(static_cast<std::size_t>(type.size()), value)};
}

template <typename Combine>
Tensor accumulate(const Tensor& tensor, const Type& result, double start, Combine combine) {
  Tensor out = filled(result, start);
  walk<2>(tensor.type, {&tensor.type, &result}, [&](const auto& at) {
    out.cells[at[1]] = combine(out.cells[at[1]], tensor.cells[at[0]]);
  });
  return out;
}

Tensor median(const Tensor& tensor, const Type& result) {
  std::vector<std::vector<double>> groups(static_cast<std::size_t>(result.size()));
  walk<2>(tensor.type, {&tensor.type, &result},
          [&](const auto& at) { groups[at[1]].push_back(tensor.cells[at[0]]); });
  Tensor out{result, {}};
  for (std::vector<double>& group : groups) {
    if (std::ranges::any_of(group, [](double cell) { return std::isnan(cell); })) {
      out.cells.push_back(std::numeric_limits<double>::quiet_NaN());
    } else {
      std::ranges::sort(group);
      out.cells.push_back((group[(group.size() - 1) / 2] + group[group.size() / 2]) / 2);
    }
  }
  return out;
}

/// Over a whole tensor the backend starts from infinity, and so skips NaN. Over some dimensions it
/// starts from the first cell, and so keeps a NaN that comes first.
Tensor extreme(const Tensor& tensor, const Type& result, double sign) {
  Tensor out = result.is_scalar() ? Tensor::scalar(-sign * std::numeric_limits<double>::infinity())
                                  : slice(tensor, 0, result);
  walk<2>(tensor.type, {&tensor.type, &result}, [&](const auto& at) {
    if (sign * out.cells[at[1]] < sign * tensor.cells[at[0]]) {
      out.cells[at[1]] = tensor.cells[at[0]];
    }
  });
  return out;
}

}  // namespace

Tensor join(const Tensor& left, const Tensor& right, const Type& result,
            const std::function<double(double, double)>& combine) {
  Tensor out = filled(result, 0);
  walk<3>(result, {&left.type, &right.type, &result}, [&](const auto& at) {
    out.cells[at[2]] = combine(left.cells[at[0]], right.cells[at[1]]);
  });
  return std::move(out).stored();
}

Tensor reduce(const Tensor& tensor, Aggregator aggregator, const Type& result) {
  const std::int64_t count = tensor.type.size() / result.size();
  switch (aggregator) {
    case Aggregator::count: return filled(result, static_cast<double>(count));
    case Aggregator::max: return extreme(tensor, result, 1);
    case Aggregator::min: return extreme(tensor, result, -1);
    case Aggregator::median: return median(tensor, result).stored();
    case Aggregator::prod: return accumulate(tensor, result, 1, std::multiplies()).stored();
    default: break;
  }
  Tensor sum = accumulate(tensor, result, 0, std::plus());
  if (aggregator == Aggregator::avg) {
    for (double& cell : sum.cells) cell /= static_cast<double>(count);
  }
  return std::move(sum).stored();
}

Tensor contract(const Tensor& left, const Tensor& right, const Type& result) {
  Tensor out = filled(result, 0);
  const auto add_row = [&](const auto& at, const auto& step, std::int64_t count) {
    const double* a = &left.cells[at[0]];
    const double* b = &right.cells[at[1]];
    double* sums = &out.cells[at[2]];
    if (step == std::array<std::int64_t, 3>{1, 1, 0}) {
      *sums += std::transform_reduce(a, a + count, b, 0.0);
      return;
    }
    for (std::int64_t i = 0; i < count; ++i) sums[i * step[2]] += a[i * step[0]] * b[i * step[1]];
  };
  walk_rows<3>(Type::join(left.type, right.type), {&left.type, &right.type, &result}, add_row);
  return std::move(out).stored();
}

Tensor rename(const Tensor& tensor, const Names& names, const Type& result) {
  const std::size_t count = names.size() / 2;
  std::vector<std::int64_t> offsets = {0};
  for (const Dimension& dimension : result.dimensions()) {
    const auto renamed = std::ranges::find(std::span(names).last(count), dimension.name);
    const bool kept = renamed == std::span(names).last(count).end();
    const std::int64_t stride = tensor.type.stride(kept ? dimension.name : *(&*renamed - count));
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < dimension.size; ++i) longer.push_back(offset + (i * stride));
    }
    offsets = std::move(longer);
  }
  Tensor out{result, {}};
  for (const std::int64_t offset : offsets) out.cells.push_back(tensor.cells[offset]);
  return out;
}

Tensor concat(const Tensor& left, const Tensor& right, const std::string& dimension,
              const Type& result) {
  Tensor out = filled(result, 0);
  std::int64_t start = 0;
  for (const Tensor* piece : {&left, &right}) {
    const Type space = Type::join(result.without({dimension}), piece->type);
    walk<2>(space, {&piece->type, &result},
            [&](const auto& at) { out.cells[start + at[1]] = piece->cells[at[0]]; });
    const Dimension* own = piece->type.find(dimension);
    start = (own == nullptr ? 1 : own->size) * result.stride(dimension);
  }
  return std::move(out).stored();
}

Tensor order(const Tensor& tensor, Aggregator first, const Type& result) {
  std::vector<std::size_t> positions(tensor.cells.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, {}, [&](std::size_t i) {
    const double cell = tensor.cells[i];
    return std::isnan(cell) ? std::pair(true, 0.0)
                            : std::pair(false, first == Aggregator::max ? -cell : cell);
  });
  Tensor out{result, tensor.cells, tensor.labels};
  for (double rank = 0; const std::size_t i : positions) out.cells[i] = rank++;
  return out;
}

Tensor slice(const Tensor& tensor, std::int64_t offset, const Type& result) {
  Tensor out = filled(result, 0);
  walk<2>(result, {&tensor.type, &result},
          [&](const auto& at) { out.cells[at[1]] = tensor.cells[offset + at[0]]; });
  return out;
}

}  // namespace onnx2expr::expr::kernels
