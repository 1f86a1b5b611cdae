#include "importer/verify/random_rows.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "expr/base/failure.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

// Ids are drawn below this if nothing in the model limits them.
constexpr std::int64_t unlimited_ids = 100;
constexpr std::int64_t largest_table = std::int64_t{1} << 24;

/// The values that the model's attributes single out.
struct Landmarks {
  explicit Landmarks(const model::Graph& graph) {
    for (const model::Node& node : graph.nodes) {
      const auto list = [&]<typename T>(const char* name, const T& empty) {
        const auto found = node.attributes.find(name);
        const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
        return value == nullptr ? empty : *value;
      };
      for (const char* name : {"cats_strings", "keys_strings", "classes_strings"}) {
        std::ranges::copy(list(name, Strings()), std::back_inserter(words));
      }
      for (const char* name : {"cats_int64s", "keys_int64s"})
        categories = concatenated(categories, list(name, Ints()));
      const Ints features = list("nodes_featureids", Ints());
      const std::vector<float> values = list("nodes_values", std::vector<float>());
      for (std::size_t i = 0; i < std::min(features.size(), values.size()); ++i)
        thresholds[features[i]].push_back(values[i]);
      takes_nan |= node.op_type.starts_with("TreeEnsemble") || node.op_type == "Imputer";
    }
  }

  Strings words = {"unseen"};
  Ints categories;
  std::map<std::int64_t, std::vector<float>> thresholds;  ///< By feature.
  bool takes_nan = false;
};

bool is_mask(const Column& column) {
  return column.dtype == DType::boolean || column.name.find("mask") != std::string::npos;
}

/// The standard distributions differ between libraries, so the numbers are derived here.
class Generator {
 public:
  Generator(const model::Graph& graph, std::uint64_t seed, bool avoid_zero)
      : landmarks_(graph), engine_(seed), least_id_(avoid_zero ? 1 : 0) {}

  /// Integers are below `id_count`. With `positive`, floats suit a logarithm.
  Array draw(const Column& column, std::int64_t id_count, bool positive) {
    if (column.constant) return *column.constant;
    if (column.dtype == DType::string) {
      Strings texts;
      while (std::ssize(texts) < cell_count(column.shape)) texts.push_back(pick(landmarks_.words));
      return {column.shape, texts};
    }
    Array array(column.dtype, column.shape);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      if (is_mask(column))
        array.set(i, i == 0 || chance(0.75) ? 1 : 0);
      else if (is_float(column.dtype))
        array.set(i, real(column, i % (column.shape.empty() ? 1 : column.shape.back()), positive));
      else
        array.set(i, Scalar::integer(integer(id_count)));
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
    if (!landmarks_.categories.empty() && chance(0.75)) return pick(landmarks_.categories);
    const auto id =
        chance(0.1) ? 0 : static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(count));
    return std::max(id, least_id_);
  }

  Scalar real(const Column& column, std::int64_t feature, bool positive) {
    if (landmarks_.takes_nan && !positive && chance(0.05)) return not_a_number;
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    double value = positive ? std::fabs(normal) : normal;
    if (const auto known = landmarks_.thresholds.find(feature);
        known != landmarks_.thresholds.end() && chance(0.5)) {
      const float threshold = pick(known->second);
      value = chance(1.0 / 3) ? threshold
                              : std::nextafter(threshold, chance(0.5) ? HUGE_VALF : -HUGE_VALF);
    }
    return info(column.dtype).bits < 32 ? round_to_format(value, info(column.dtype).format) : value;
  }

  Landmarks landmarks_;
  std::mt19937_64 engine_;
  std::int64_t least_id_;
};

/// How many ids the model accepts in one input, with all other inputs as in `inputs`.
std::int64_t count_valid_ids(const Runtime& runtime, Arrays inputs, const Column& column) {
  Array& ids = inputs.at(column.name);
  const auto accepts = [&](std::int64_t id) {
    for (std::int64_t i = 0; i < ids.size(); ++i) ids.set(i, Scalar::integer(id));
    try {
      runtime.run(inputs);
      return true;
    } catch (const Failure&) {
      return false;
    }
  };
  const auto ceiling =
      static_cast<std::int64_t>(std::min<double>(largest_table, highest(column.dtype)));
  // An input may be a count of something, so large values are tried last.
  std::int64_t valid = 0;
  std::int64_t invalid = 1;
  for (; accepts(invalid); invalid = std::min(invalid * 4, ceiling)) {
    if (invalid == ceiling) return std::min(unlimited_ids, ceiling + 1);
    valid = invalid;
  }
  while (invalid - valid > 1) {
    const std::int64_t middle = std::midpoint(valid, invalid);
    (accepts(middle) ? valid : invalid) = middle;
  }
  return invalid;
}

}  // namespace

std::vector<Row> random_rows(const model::Model& model, const Columns& columns,
                             const Runtime& runtime, int count, std::uint64_t seed,
                             bool avoid_zero) {
  Generator generator(model.graph, seed, avoid_zero);
  Arrays plain;
  for (const Column& column : columns.inputs)
    plain.emplace(column.name, generator.draw(column, 1, true));
  std::map<std::string, std::int64_t> id_counts;
  for (const Column& column : columns.inputs) {
    const bool holds_ids = is_integer(column.dtype) && !is_mask(column) && !column.constant;
    id_counts[column.name] = holds_ids ? count_valid_ids(runtime, plain, column) : 1;
  }
  std::vector<Row> rows;
  for (int i = 0; i < count; ++i) {
    Row& row = rows.emplace_back(fmt::format("random row {}", i + 1));
    for (const Column& column : columns.inputs) {
      row.inputs.emplace(column.name, generator.draw(column, id_counts[column.name], i % 3 == 2));
    }
  }
  return rows;
}

}  // namespace onnx2expr::importer
