#include "importer/rows/rows.h"

#include <limits>

#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

void read_any_rows(const std::filesystem::path& path, const Columns& columns, const RowSink& sink) {
  if (std::filesystem::is_directory(path)) return read_test_data(path, columns, sink);
  std::ifstream in = open_file(path, std::numeric_limits<std::int64_t>::max());
  if (path.extension() == ".npy") return read_npy_rows(in, columns, sink);
  Lines lines(in);
  lines.skip_blank();
  const std::string* first = lines.peek();
  const std::string_view start = first == nullptr ? "" : expr::trimmed(*first);
  const bool is_json = start.starts_with('{') || start.starts_with("[{") || start == "[" ||
                       expr::lower_case(path.extension().string()).starts_with(".json");
  (is_json ? read_json_rows : read_csv_rows)(lines, columns, sink);
}

}  // namespace

bool is_positional(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) || path.extension() == ".npy";
}

void read_rows(const std::filesystem::path& path, const Columns& columns, const RowSink& sink) {
  bool has_rows = false;
  read_any_rows(path, columns, [&](Row row) {
    has_rows = true;
    sink(std::move(row));
  });
  if (!has_rows)
    throw invalid("there are no rows")
        .with_hint("give a file with at least one row, or a response with a hit");
}

}  // namespace onnx2expr::importer
