#include <algorithm>

#include "expr/base/error.h"
#include "importer/onnx/loader.h"
#include "importer/rows/rows.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

/// Part `index` of `count` along the first axis, in the given shape if it has as many cells.
Array part_of(const Array& stacked, std::int64_t index, std::int64_t count, const Shape& shape) {
  const std::int64_t size = stacked.size() / count;
  Shape own = stacked.shape;
  if (count > 1) own[0] /= count;
  Array part(stacked.dtype, count > 1 && size == cell_count(shape) ? shape : own);
  part.vocabulary = stacked.vocabulary;
  for (std::int64_t i = 0; i < size; ++i) part.set(i, stacked.at((index * size) + i));
  return part;
}

void read_data_set(const fs::path& folder, const Columns& columns, const RowSink& sink) {
  const auto load = [&](std::string_view kind, const std::vector<Column>& list) {
    Arrays arrays;
    for (std::size_t i = 0; i < list.size(); ++i) {
      const fs::path file = folder / fmt::format("{}_{}.pb", kind, i);
      try {
        if (kind == "input" || fs::exists(file)) arrays.emplace(list[i].name, load_tensor(file));
      } catch (const Error& error) {
        throw error.within((folder.filename() / file.filename()).string());
      }
    }
    return arrays;
  };
  const Arrays inputs = load("input", columns.inputs);
  const Arrays outputs = load("output", columns.outputs);
  std::int64_t count = 1;
  for (const Column& column : columns.inputs) {
    if (column.wiring != nullptr && column.wiring->open_axis) continue;
    count = std::max(
        count, inputs.at(column.name).size() / std::max<std::int64_t>(cell_count(column.shape), 1));
  }
  for (std::int64_t i = 0; i < count; ++i) {
    Row row;
    row.origin = folder.filename().string() + (count > 1 ? fmt::format(", row {}", i + 1) : "");
    const auto take = [&](const Arrays& all, const std::vector<Column>& list, Arrays& parts) {
      for (const Column& column : list) {
        const auto found = all.find(column.name);
        if (found == all.end()) continue;
        if (count > 1 && (found->second.shape.empty() || found->second.shape[0] % count != 0)) {
          throw invalid("{}: '{}' does not have {} rows", folder.filename().string(), column.name,
                        count);
        }
        parts.emplace(column.name, part_of(found->second, i, count, column.shape));
      }
    };
    take(inputs, columns.inputs, row.inputs);
    take(outputs, columns.outputs, row.expected);
    sink(std::move(row));
  }
}

}  // namespace

void read_test_data(const fs::path& folder, const Columns& columns, const RowSink& sink) {
  std::vector<fs::path> sets(fs::directory_iterator(folder), {});
  sets.push_back(folder);
  std::ranges::sort(sets);
  for (const fs::path& set : sets) {
    if (fs::exists(set / "input_0.pb") || fs::exists(set / "output_0.pb"))
      read_data_set(set, columns, sink);
  }
}

}  // namespace onnx2expr::importer
