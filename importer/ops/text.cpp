// Comparing text. Vespa hashes the text of a document, but reads that of a query as a number if it
// can.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "expr/syntax/query_text.h"
#include "importer/builder/numerals.h"
#include "importer/graph/padding.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

constexpr const char* apostrophe = "send such a text with an apostrophe in front, as '007";

/// Whether a text from a query has arrived as a whole number. Only one hash in a million looks like
/// one.
Scalar is_numeral(const Scalar& a) { return equal(a, floor(a)) && fabs(a) < 1e13; }

}  // namespace

std::vector<double> values_in_query(Node& n, const Value& sent, const Strings& texts) {
  std::vector<double> values;
  std::map<std::uint64_t, Strings> by_value;
  const auto key = [](double value) {
    return std::bit_cast<std::uint64_t>(std::isnan(value) ? not_a_number : value + 0.0);
  };
  for (const std::string& text : texts) {
    Strings& same = by_value[key(values.emplace_back(expr::value_of_query_text(text)))];
    if (std::ranges::count(same, text) == 0) same.push_back(text);
  }
  std::set<double> doubtful;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (values[i] == expr::hash_of(texts[i]) || by_value.at(key(values[i])).size() == 1) continue;
    if (doubtful.empty())
      n.note(fmt::format("a query cannot tell the text \"{}\" from another that is the same "
                         "number, so neither gives a valid score",
                         texts[i]),
             apostrophe);
    if (!std::isnan(values[i])) doubtful.insert(values[i]);
    values[i] = expr::hash_of(texts[i]);
  }
  if (!doubtful.empty()) {
    const Value numbers =
        n.builder().vector(std::vector(doubtful.begin(), doubtful.end()), DType::float64);
    n.depend_on(
        any_of(compare(Builtin::equal, unsqueeze(sent.with_dtype(DType::float64), {-1}), numbers)));
  }
  return values;
}

Value equal_text(Node& n, const Value& x, const Value& y, DType dtype) {
  if (has_numerals(x)) return equal_numerals(x, y, dtype);
  if (has_numerals(y)) return equal_numerals(y, x, dtype);
  if (x.vocabulary() && !y.vocabulary()) return equal_text(n, y, x, dtype);
  Value by_hash = join(exact(x), exact(y), dtype, equal);
  for (const Value& side : y.vocabulary() ? Values() : Values{x, y}) {
    if (!n.may_be_query_text(side)) continue;
    n.note(
        "a query's text that is a number cannot be compared with another input's, and gives no "
        "valid score",
        apostrophe);
    n.depend_on(any_of(map(side.with_dtype(DType::float64), DType::boolean, is_numeral)));
  }
  if (!y.vocabulary() || !n.may_be_query_text(x)) return by_hash;
  const Strings& texts = *y.vocabulary();
  const std::vector<double> values = values_in_query(n, x, texts);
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
