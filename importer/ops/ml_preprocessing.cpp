#include <cmath>

#include <fmt/ranges.h>

#include "importer/builder/hash_table.h"
#include "importer/builder/numerals.h"
#include "importer/graph/padding.h"
#include "importer/ops/choice.h"
#include "importer/ops/common.h"
#include "importer/ops/ml_common.h"

namespace onnx2expr::importer {
namespace {

enum class Norm : std::uint8_t { max, l1, l2 };

/// One value for all features, or one for each.
Value per_feature(const Node& n, std::string_view name) {
  const Value values = n.tensor(name);
  return broadcast_to(values.size() == 1 ? reshape(values, {}) : values, n.input(0).shape());
}

Value scaler(Node& n) {
  const DType dtype = n.input(0).dtype() == DType::float64 ? DType::float64 : DType::float32;
  Value x = cast(n.input(0), dtype);
  if (!n.reals("offset").empty()) x = x - per_feature(n, "offset");
  if (!n.reals("scale").empty()) x = x * per_feature(n, "scale");
  return cast(x, DType::float32);
}

Scalar matches(const Scalar& a, const Scalar& key) {
  return equal(a, key) || (is_nan(a) && is_nan(key));
}

Value imputer(Node& n) {
  const Value& x = n.input(0);
  const bool floats = is_float(x.dtype());
  const Value replaced = n.tensor(floats ? "replaced_value_float" : "replaced_value_int64");
  const Scalar missing = replaced.cells()[0];
  return join(exact(x), per_feature(n, floats ? "imputed_value_floats" : "imputed_value_int64s"),
              x.dtype(), [&](const Scalar& a, const Scalar& fill) {
                return select(std::isnan(missing.number()) ? is_nan(a) : equal(a, missing), fill,
                              a);
              });
}

Value normalizer(Node& n) {
  const Value x = cast(n.input(0), DType::float32);
  const auto norm = choice<Norm>(n, "norm", Case::upper);
  const Value size = norm == Norm::max ? reduce(x, Aggregator::max, {-1})
                     : norm == Norm::l1
                         ? reduce(map(x, Builtin::fabs), Aggregator::sum, {-1})
                         : map(reduce(square(x), Aggregator::sum, {-1}), Builtin::sqrt);
  return x / map(size, [](const Scalar& a) { return select(equal(a, 0), 1, a); });
}

void check_keys(Node& n, const Value& x, const Value& keys) {
  if (keys.rank() != 1 || (keys.dtype() == DType::string) != (x.dtype() == DType::string)) {
    throw invalid("its keys do not fit an input of type {}", to_string(x.dtype()));
  }
  if (is_integer(keys.dtype()) && n.builder().range_of(keys).magnitude() >= largest_exact)
    need_digits(n, 0);
}

Strings texts_in(const Value& constant) {
  Strings texts;
  for (const std::int64_t position : constant.integers())
    texts.push_back((*constant.vocabulary())[position]);
  return texts;
}

/// Along a new last axis, 1 where a cell of `x` is that key.
Value match_keys(Node& n, const Value& x, const Value& keys) {
  check_keys(n, x, keys);
  if (keys.dtype() != DType::string)
    return join(unsqueeze(exact(x), {-1}), keys, DType::float32,
                is_float(keys.dtype()) ? matches : equal);
  const Value hits = equal_text(n, unsqueeze(x, {-1}), keys, DType::float32);
  return n.annotate(hits, "matches",
                    fmt::format("Vespa compares strings by their hashes. The keys are: \"{}\"",
                                fmt::join(texts_in(keys), "\", \"")));
}

/// `values` with `fallback` at its end. Strings stay readable, as positions in a vocabulary.
Value with_fallback(const Value& values, const Value& fallback) {
  if (values.dtype() != DType::string || fallback.dtype() != DType::string) {
    return concat({values, reshape(cast(fallback, values.dtype()), {1})}, 0);
  }
  Strings texts = texts_in(values);
  texts.push_back(texts_in(reshape(fallback, {}))[0]);
  return {values.builder(), Array({std::ssize(texts)}, texts)};
}

/// Each key's position, by every number that it may arrive as. Nothing if they are few enough to be
/// compared one by one, or cannot be hashed.
std::optional<std::map<double, std::int64_t>> positions_of_keys(Node& n, const Value& x,
                                                                const Value& keys) {
  constexpr std::int64_t most_keys_to_compare = 32;
  if (keys.size() <= most_keys_to_compare || x.is_constant() || x.vocabulary() || has_numerals(x))
    return std::nullopt;
  check_keys(n, x, keys);
  std::vector<double> numbers;
  if (keys.dtype() == DType::string) {
    const Strings texts = texts_in(keys);
    std::ranges::transform(texts, std::back_inserter(numbers), expr::hash_of);
    if (n.may_be_query_text(x))
      std::ranges::copy(values_in_query(n, x, texts), std::back_inserter(numbers));
  } else {
    for (const Scalar& key : keys.cells()) numbers.push_back(key.to_double());
  }
  std::map<double, std::int64_t> positions;
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (!std::isfinite(numbers[i])) return std::nullopt;
    positions[numbers[i]] = i % keys.size();
  }
  return positions;
}

/// The value of the key that each cell of the input equals. Of equal keys, the last counts.
Value translate(Node& n, const Value& keys, const Value& values, const Value& fallback) {
  if (keys.shape() != values.shape()) throw invalid("it has not one value for each key");
  const Value all = with_fallback(values, fallback);
  if (const auto positions = positions_of_keys(n, n.input(0), keys)) {
    if (const std::optional<Value> found = look_up_by_hash(n.input(0), *positions, all))
      return *found;
  }
  const Value ranks = n.builder().iota(keys.size(), DType::float32) + 1;
  const Value found = reduce(match_keys(n, n.input(0), keys) * ranks, Aggregator::max, {-1});
  const Value position = map(squeeze(found, {-1}), DType::int64, [&](const Scalar& a) {
    return select(a > 0, a - 1, static_cast<double>(keys.size()));
  });
  return take(all, 0, position);
}

/// From strings to integers or back, by the type of the input.
Value map_categories(Node& n, const Value& strings, const Value& integers) {
  return n.input(0).dtype() == DType::string
             ? translate(n, strings, integers, n.tensor("default_int64"))
             : translate(n, integers, strings, n.tensor("default_string"));
}

Value label_encoder(Node& n) {
  const auto list = [&](const std::string& prefix) {
    for (const char* kind : {"tensor", "strings", "int64s", "floats"}) {
      if (n.has(prefix + kind)) return n.tensor(prefix + kind);
    }
    throw invalid("it has no attribute that starts with '{}'", prefix);
  };
  const Value values = list("values_");
  const char* fallback = n.has("default_tensor")           ? "default_tensor"
                         : values.dtype() == DType::string ? "default_string"
                         : is_float(values.dtype())        ? "default_float"
                                                           : "default_int64";
  return translate(n, list("keys_"), values, n.tensor(fallback));
}

Value one_hot_encoder(Node& n) {
  const Value& x = n.input(0);
  const Value hot = x.dtype() == DType::string
                        ? match_keys(n, x, n.tensor("cats_strings"))
                        : match_keys(n, cast(x, DType::int64), n.tensor("cats_int64s"));
  if (n.flag("zeros")) return hot;
  const Value is_unknown = compare(Builtin::equal, reduce(hot, Aggregator::sum, {-1}), 0);
  if (is_unknown.splat() ? is_unknown.splat()->number() != 0 : is_unknown.is_constant())
    throw invalid("its input has a category that it does not know");
  if (!is_unknown.is_constant()) n.depend_on(any_of(is_unknown));
  return hot;
}

Value feature_vectorizer(Node& n) {
  const Ints& sizes = n.ints("inputdimensions");
  if (sizes.size() != n.input_count()) throw invalid("it has not one size for each input");
  Values parts;
  for (const Value& input : n.inputs()) {
    const Value rows = cast(to_matrix(input, input.rank() > 1 ? 1 : 0), DType::float32);
    n.builder().admit({sizes[parts.size()]});
    parts.push_back(pad(rows, 1, 0, sizes[parts.size()] - rows.dim(1), rows.like(0)));
  }
  return concat(parts, 1);
}

}  // namespace

void add_ml_preprocessing(Registry& registry) {
  Registry::Domain ops = registry.domain(ml_domain);
  ops.add("Scaler", 1, scaler);
  ops.add("Imputer", 1, imputer);
  ops.add("Normalizer", 1, normalizer);
  ops.cellwise("Binarizer", 1, [](Node& n) {
    const Value& x = n.input(0);
    return cast(compare(Builtin::greater, x, n.real("threshold")), x.dtype());
  });
  ops.add("OneHotEncoder", 1, one_hot_encoder);
  ops.add("CategoryMapper", 1, [](Node& n) {
    return map_categories(n, n.tensor("cats_strings"), n.tensor("cats_int64s"));
  });
  ops.add("LabelEncoder", 1, [](Node& n) {
    const Value classes = n.tensor("classes_strings");
    return map_categories(n, classes, n.builder().iota(classes.size()));
  });
  ops.add("LabelEncoder", 2, label_encoder);
  ops.add("ArrayFeatureExtractor", 1, [](Node& n) {
    const Value& x = n.input(0);
    return take(x.rank() == 1 ? with_rank(x, 2) : x, -1, flatten(n.input_up_to(1, x.dim(-1) - 1)));
  });
  // The loader has made a row of its map.
  ops.add("DictVectorizer", 1, [](Node& n) { return n.input(0); });
  ops.add("FeatureVectorizer", 1, feature_vectorizer);
}

}  // namespace onnx2expr::importer
