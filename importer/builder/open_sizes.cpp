#include "importer/builder/open_sizes.h"

#include <algorithm>
#include <boost/math/special_functions/prime.hpp>
#include <ranges>

#include "expr/base/error.h"
#include "importer/builder/builder.h"

namespace onnx2expr::importer {

std::int64_t OpenSizes::new_id() const {
  for (unsigned i = 0; i < boost::math::max_prime; ++i) {
    const std::int64_t id = boost::math::prime(i);
    if (id >= smallest_id && !is_open(id) && !divides_fixed_size(id)) return id;
  }
  throw unsupported("the model has too many different sizes for one of them to stay open")
      .with_hint("fix the sizes with --dim");
}

std::int64_t OpenSizes::symbols_in(std::int64_t size) const {
  std::int64_t product = 1;
  for (const std::int64_t id : std::views::keys(counts_)) {
    for (; size != 0 && size % id == 0; size /= id) product *= id;
  }
  return product;
}

Value OpenSizes::at_run_time(const Value& sizes) const {
  const Value numbers = cast(sizes, DType::int64);
  Values cells;
  for (const std::int64_t size : numbers.integers()) {
    const std::int64_t factor = size / symbols_in(size);
    Values factors;
    for (const auto& [id, count] : counts_) {
      for (std::int64_t rest = size; rest != 0 && rest % id == 0; rest /= id)
        factors.push_back(count);
    }
    if (factor != 1 || factors.empty()) factors.push_back(numbers.like(Scalar::integer(factor)));
    cells.push_back(combine_all(factors, operator*));
  }
  return cast(reshape(stack(cells, 0), sizes.shape()), sizes.dtype());
}

double OpenSizes::fixed(std::int64_t size) const {
  if (symbols_in(size) == 1) return static_cast<double>(size);
  throw unsupported("it needs the number of rows when the model is converted")
      .with_hint("fix that number with --dim");
}

void OpenSizes::note_fixed(std::int64_t size) {
  if (size >= smallest_id || size <= -smallest_id) fixed_.insert(size);
}

bool OpenSizes::divides_fixed_size(std::int64_t id) const {
  return std::ranges::any_of(fixed_, [&](std::int64_t size) { return size % id == 0; });
}

bool OpenSizes::has_clash() const {
  return std::ranges::any_of(std::views::keys(counts_),
                             [&](std::int64_t id) { return divides_fixed_size(id); });
}

void OpenSizes::retire_ids() {
  for (const std::int64_t id : std::views::keys(counts_)) fixed_.insert(id);
}

}  // namespace onnx2expr::importer
