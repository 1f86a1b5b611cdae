// The readers of the user's rows. An input is read both as CSV and as JSON Lines.

#include "expr/base/failure.h"
#include "importer/verify/rows.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;
using importer::DType;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const importer::Columns columns = {
      .inputs = {{"x", DType::float32, {1, 2}, {"bm25(title)", "query(age)"}},
                 {"id", DType::int64, {}},
                 {"word", DType::string, {1}}},
      .outputs = {{"y", DType::float64, {1}},
                  {"half", DType::float16, {1}},
                  {"byte", DType::uint8, {2}},
                  {"flag", DType::boolean, {}}}};
  for (const auto parse : {importer::parse_csv, importer::parse_json_lines}) {
    try {
      for (const importer::Row& row : parse(fuzz::as_text(data, size), columns)) {
        if (row.inputs.size() != columns.inputs.size())
          throw std::logic_error(row.origin + " lacks an input");
      }
    } catch (const Failure&) {
      continue;
    }
  }
  return 0;
}
