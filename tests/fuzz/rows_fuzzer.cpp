// The readers of the user's rows. An input is read both as CSV and as JSON.

#include <sstream>

#include "expr/base/error.h"
#include "expr/syntax/scanner.h"
#include "importer/rows/rows.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;
using importer::DType;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const importer::Columns scalars = {
      .inputs = {{"x", DType::float32, {1, 2}, {"bm25(title)", "query(age)"}},
                 {"id", DType::int64, {}},
                 {"word", DType::string, {1}}},
      .outputs = {{"y", DType::float64, {1}},
                  {"half", DType::float16, {1}},
                  {"byte", DType::uint8, {2}},
                  {"flag", DType::boolean, {}}},
      .features = {{{"bm25", {{"title"}}}, {}}, {expr::FeatureRef::query("age"), {}}},
      .functions = {{"y", "float", "m_y", expr::parse_type("tensor<float>(d0[1])")}},
      .model = "m"};
  static const importer::Columns tensors = {
      .inputs = scalars.inputs,
      .outputs = scalars.outputs,
      .features = {{expr::FeatureRef::attribute("rows"),
                    expr::parse_type("tensor<float>(r{},x[2])")},
                   {expr::FeatureRef::query("q"), expr::parse_type("tensor<int8>(x[2])")}},
      .functions = scalars.functions};
  for (const importer::Columns* columns : {&scalars, &tensors}) {
    const auto check = [&](const importer::Row& row) {
      if (row.features ? row.features->size() != columns->features.size()
                       : row.inputs.size() != columns->inputs.size())
        throw std::logic_error(row.origin + " lacks an input");
    };
    for (const auto read : {importer::read_csv_rows, importer::read_json_rows}) {
      std::istringstream in{std::string(fuzz::as_text(data, size))};
      importer::Lines lines(in);
      try {
        read(lines, *columns, check);
      } catch (const Error&) {
        continue;
      }
    }
  }
  return 0;
}
