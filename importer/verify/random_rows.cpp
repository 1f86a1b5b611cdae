#include "importer/verify/random_rows.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "expr/base/error.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

// Ids are drawn below this if nothing in the model limits them.
constexpr std::int64_t unlimited_ids = 100;
constexpr std::int64_t most_rows = 11;
constexpr std::int64_t largest_table = std::int64_t{1} << 24;

enum class RowKind : std::uint8_t {
  ordinary,
  positive,  ///< Floats suit a logarithm.
  masked,    ///< Every mask is 0, and every id is the one that pads.
  extreme,   ///< Ids that are hashed take all their bits.
};

RowKind kind_of_row(int index, bool avoid_zero) {
  if (index % 16 == 7 && !avoid_zero) return RowKind::masked;
  if (index % 8 == 3) return RowKind::extreme;
  return index % 3 == 2 ? RowKind::positive : RowKind::ordinary;
}

/// The standard distributions differ between libraries, so the numbers are derived here.
class Generator {
 public:
  Generator(const InterestingValues& interesting, const Sampling& sampling)
      : interesting_(interesting), engine_(sampling.seed), least_id_(sampling.avoid_zero ? 1 : 0) {}

  /// Integers are below `id_count`, if the model limits them.
  Array draw(const Column& column, std::optional<std::int64_t> id_count, RowKind kind) {
    if (column.constant) return *column.constant;
    if (column.dtype == DType::string) {
      Strings texts;
      while (std::ssize(texts) < cell_count(column.shape))
        texts.push_back(pick(interesting_.words));
      return {column.shape, texts};
    }
    Array array(column.dtype, column.shape);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      if (is_float(column.dtype) && !column.is_mask) {
        array.set(i, real(column, i % (column.shape.empty() ? 1 : column.shape.back()),
                          kind == RowKind::positive));
      } else if (kind == RowKind::masked) {
        array.set(i, 0);
      } else if (column.is_mask) {
        array.set(i, i == 0 || chance(0.75) ? 1 : 0);
      } else if (kind == RowKind::extreme && !id_count &&
                 interesting_.hashed.contains(column.name)) {
        const auto unused_bits = static_cast<unsigned>(65 - info(column.dtype).bits);
        array.set(i, Scalar::integer((engine_() >> unused_bits) | 1U));
      } else {
        const auto most = static_cast<std::int64_t>(
            std::min(static_cast<double>(unlimited_ids), highest(column.dtype) + 1));
        array.set(i, Scalar::integer(integer(id_count.value_or(most))));
      }
    }
    return array;
  }

 private:
  double uniform() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }

  template <typename T>
  const T& pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }

  std::int64_t integer(std::int64_t count) {
    if (!interesting_.categories.empty() && chance(0.75)) return pick(interesting_.categories);
    const auto id =
        chance(0.1) ? 0 : static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(count));
    return std::max(id, least_id_);
  }

  Scalar real(const Column& column, std::int64_t feature, bool positive) {
    const bool is_tested = interesting_.tested_for_nan.contains(column.name);
    if ((interesting_.takes_nan || is_tested) && !positive && chance(is_tested ? 0.2 : 0.05))
      return not_a_number;
    if (is_tested && !interesting_.keys.empty() && chance(0.5)) return pick(interesting_.keys);
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    double value = positive ? std::fabs(normal) : normal;
    if (const auto known = interesting_.thresholds.find(feature);
        known != interesting_.thresholds.end() && chance(0.5)) {
      const float threshold = pick(known->second);
      value = chance(1.0 / 3) ? threshold
                              : std::nextafter(threshold, chance(0.5) ? HUGE_VALF : -HUGE_VALF);
    }
    return info(column.dtype).bits < 32 ? round_to_format(value, info(column.dtype).format) : value;
  }

  const InterestingValues& interesting_;
  std::mt19937_64 engine_;
  std::int64_t least_id_;
};

/// How many ids the model accepts in one input, with all other inputs as in `inputs`. Nothing if it
/// takes any.
std::optional<std::int64_t> count_valid_ids(const Runtime& runtime, Arrays inputs,
                                            const Column& column) {
  Array& ids = inputs.at(column.name);
  const auto accepts = [&](std::int64_t id) {
    for (std::int64_t i = 0; i < ids.size(); ++i) ids.set(i, Scalar::integer(id));
    try {
      runtime.run(inputs);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const auto ceiling =
      static_cast<std::int64_t>(std::min<double>(largest_table, highest(column.dtype)));
  // An input may be a count of something, so large values are tried last.
  std::int64_t valid = 0;
  std::int64_t invalid = 1;
  for (; accepts(invalid); invalid = std::min(invalid * 4, ceiling)) {
    if (invalid == ceiling) return std::nullopt;
    valid = invalid;
  }
  while (invalid - valid > 1) {
    const std::int64_t middle = std::midpoint(valid, invalid);
    (accepts(middle) ? valid : invalid) = middle;
  }
  return invalid;
}

}  // namespace

void draw_rows(const InterestingValues& interesting, const Columns& columns, const Runtime& runtime,
               const Sampling& sampling, const RowSink& sink) {
  Generator generator(interesting, sampling);
  Arrays plain;
  for (const Column& column : columns.inputs)
    plain.emplace(column.name, generator.draw(column, 1, RowKind::positive));
  std::map<std::string, std::optional<std::int64_t>> id_counts;
  for (const Column& column : columns.inputs) {
    const bool holds_ids = is_integer(column.dtype) && !column.is_mask && !column.constant;
    id_counts[column.name] = holds_ids ? count_valid_ids(runtime, plain, column) : 1;
  }
  for (int i = 0; i < sampling.count; ++i) {
    const RowKind kind = kind_of_row(i, sampling.avoid_zero);
    Row row{.origin = fmt::format("random row {}", i + 1), .is_extreme = kind == RowKind::extreme};
    for (Column column : columns.inputs) {
      if (column.wiring != nullptr && column.wiring->open_axis)
        column.shape[*column.wiring->open_axis] =
            1 + ((i + (3 * static_cast<std::int64_t>(column.wiring->row_set))) % most_rows);
      row.inputs.emplace(column.name, generator.draw(column, id_counts[column.name], kind));
    }
    sink(std::move(row));
  }
}

}  // namespace onnx2expr::importer
