#include "tests/support/corpus.h"

#include <algorithm>
#include <fstream>

#include <nlohmann/json.hpp>

#include "importer/compile/compile.h"
#include "importer/rows/columns.h"

namespace onnx2expr::test {

CorpusModel::CorpusModel(const std::string& name)
    : folder(testdata / "corpus" / name), file(folder / "model.onnx") {
  const nlohmann::json meta = nlohmann::json::parse(std::ifstream(folder / "meta.json"));
  options.name = name;
  meta["dims"].get_to(options.dims);
  tolerance = {meta["tolerance"], meta["tolerance"]};
}

std::vector<std::string> CorpusModel::names() {
  std::vector<std::string> all;
  for (const fs::directory_entry& each : fs::directory_iterator(testdata / "corpus"))
    all.push_back(each.path().filename().string());
  std::ranges::sort(all);
  return all;
}

std::vector<Row> CorpusModel::rows() const {
  std::vector<Row> all;
  const importer::model::Model model = importer::load(file, options);
  const importer::Compilation compiled = importer::compile(model, file, options);
  importer::read_test_data(
      folder, importer::columns_of(model, options, compiled.conversion.program, compiled.interface),
      [&](Row row) { all.push_back(std::move(row)); });
  return all;
}

}  // namespace onnx2expr::test
