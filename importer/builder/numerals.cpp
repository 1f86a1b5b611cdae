#include "importer/builder/numerals.h"

#include <charconv>
#include "importer/builder/builder.h"

namespace onnx2expr::importer {
namespace {

/// The vocabulary that marks numerals. It is told by its address.
const std::shared_ptr<const Strings>& every_numeral() {
  static const auto vocabulary = std::make_shared<const Strings>();
  return vocabulary;
}

/// The integer that is written just so. For "007" and any other text, a number that is no integer.
double number_written_as(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? Scalar::integer(number).to_double() : 0.5;
}

}  // namespace

Value as_numerals(const Value& integers) {
  if (!integers.is_constant())
    return map(integers, DType::float64, std::identity())
        .with_dtype(DType::string)
        .with_vocabulary(every_numeral());
  Strings texts;
  for (const Scalar& cell : integers.cells()) texts.push_back(fmt::format("{}", cell.to_integer()));
  return {integers.builder(), Array(integers.shape(), texts)};
}

bool has_numerals(const Value& x) { return x.vocabulary() == every_numeral(); }

Value number_of_numerals(const Value& numerals) {
  return numerals.with_vocabulary(nullptr).with_dtype(DType::int64);
}

Value equal_numerals(const Value& numerals, const Value& texts, DType dtype) {
  if (!texts.vocabulary()) throw cannot_read_numerals();
  Value numbers = number_of_numerals(texts);
  if (!has_numerals(texts)) {
    std::vector<double> table;
    std::ranges::transform(*texts.vocabulary(), std::back_inserter(table), number_written_as);
    numbers = take(texts.builder().vector(table, DType::float64), 0, numbers);
  }
  return join(number_of_numerals(numerals), numbers, dtype, equal);
}

Error cannot_read_numerals() {
  return unsupported("a number that is cast to text can only be looked up among the model's texts")
      .with_hint("export the model with text as its input, or with numbers throughout");
}

}  // namespace onnx2expr::importer
