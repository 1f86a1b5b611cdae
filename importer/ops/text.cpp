// Comparing text. Vespa hashes the text of a document, but reads that of a query as a number if it
// can.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "expr/syntax/query_text.h"
#include "importer/builder/numerals.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

/// For each of `texts`, the value by which a query names it and no other; else its hash.
std::vector<double> values_in_query(const Node& n, const Strings& texts) {
  std::vector<double> values;
  std::map<std::uint64_t, Strings> by_value;
  const auto key = [](double value) {
    return std::bit_cast<std::uint64_t>(std::isnan(value) ? not_a_number : value + 0.0);
  };
  for (const std::string& text : texts) {
    Strings& same = by_value[key(values.emplace_back(expr::value_of_query_text(text)))];
    if (std::ranges::count(same, text) == 0) same.push_back(text);
  }
  Strings lost;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    // Of "7" and "007", the number is the first.
    const bool is_plain =
        texts[i] == fmt::format("{}", values[i]) || values[i] == expr::hash_of(texts[i]);
    if (is_plain || by_value.at(key(values[i])).size() == 1) continue;
    values[i] = expr::hash_of(texts[i]);
    lost.push_back(texts[i]);
  }
  if (!lost.empty()) {
    n.warn(fmt::format(
        "in a query, Vespa cannot tell the text \"{0}\" from another of this node's; send it with "
        "an "
        "apostrophe in front, as '{0}{1}",
        lost[0], lost.size() > 1 ? fmt::format(", and likewise {} more", lost.size() - 1) : ""));
  }
  return values;
}

}  // namespace

Value equal_text(const Node& n, const Value& x, const Value& y, DType dtype) {
  if (has_numerals(x)) return equal_numerals(x, y, dtype);
  if (has_numerals(y)) return equal_numerals(y, x, dtype);
  if (x.vocabulary() && !y.vocabulary()) return equal_text(n, y, x, dtype);
  Value by_hash = join(exact(x), exact(y), dtype, equal);
  if (!y.vocabulary() && (n.may_be_query_text(x) || n.may_be_query_text(y))) {
    n.warn(
        "text in a query that looks like a number equals no other input's text; send it with an "
        "apostrophe in front, as '007");
  }
  if (!y.vocabulary() || !n.may_be_query_text(x)) return by_hash;
  const Strings& texts = *y.vocabulary();
  const std::vector<double> values = values_in_query(n, texts);
  if (std::ranges::equal(values, texts, {}, {}, expr::hash_of)) return by_hash;
  const Value positions = y.with_vocabulary(nullptr).with_dtype(DType::int64);
  const Value numbers =
      take(n.builder().vector(values, DType::float64), 0, positions).with_dtype(DType::string);
  const bool has_nan = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
  const Value by_number =
      join(exact(x), exact(numbers), dtype, [&](const Scalar& a, const Scalar& b) {
        return has_nan ? equal(a, b) || (is_nan(a) && is_nan(b)) : equal(a, b);
      });
  return join(by_hash, by_number, dtype, [](const Scalar& a, const Scalar& b) { return a || b; });
}

}  // namespace onnx2expr::importer
