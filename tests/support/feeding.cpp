#include "tests/support/feeding.h"

#include <cmath>
#include <sstream>

#include <nlohmann/json.hpp>

#include "expr/syntax/precomputation.h"
#include "importer/feed/feed.h"
#include "importer/package/package.h"
#include "importer/rows/features.h"
#include "tests/support/models.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {

Precomputed::Precomputed(Source source, Options options) : source_(std::move(source)) {
  Options plain = options;
  plain.optimize = false;
  write_application(package_, convert(source_, plain).program);
  options.schema = read_schema(package_.path(), "doc");
  options.precompute = true;
  program_ = convert(source_, options).program;
  write_package(program_, {package_.path(), "doc", ConstantFormat::binary});
}

expr::Tensor Precomputed::stored_for(Arrays inputs) const {
  const expr::Precomputation& stored = *program_.precomputation;
  const expr::Values features = importer::to_features(program_, inputs);
  nlohmann::json put = {{"put", "id:test:doc::1"}};
  for (const expr::FedAttribute& attribute : stored.attributes) {
    for (const double cell : features.at(attribute.feature.name).cells) {
      const char* name = std::isnan(cell) ? "NaN" : cell > 0 ? "Infinity" : "-Infinity";
      put["fields"][attribute.field].push_back(std::isfinite(cell) ? nlohmann::json(cell) : name);
    }
    if (attribute.feature.type.is_scalar())
      put["fields"][attribute.field] = nlohmann::json(put["fields"][attribute.field][0]);
  }
  std::istringstream in(put.dump());
  std::ostringstream out;
  REQUIRE(feed({&program_, 1}, in, out).bad == 0);
  const nlohmann::json fields = nlohmann::json::parse(out.view())["fields"];
  if (!fields.contains(stored.field)) return expr::Tensor::zeros(stored.type);
  return expr::Tensor{stored.type, fields[stored.field]}.stored();
}

Arrays Precomputed::updated(Arrays inputs) const {
  const std::string& feature = program_.precomputation->attributes.back().feature.name;
  Array& cells = inputs.at(std::ranges::find(program_.inputs, feature, &expr::Input::source)->name);
  const double cell = cells.at(cells.size() / 2).number();
  cells.set(cells.size() / 2, importer::is_float(cells.dtype)
                                  ? std::nextafter(static_cast<float>(cell), 1e30F)
                                  : (cell > 0 ? cell - 1 : cell + 1));
  return inputs;
}

std::string Precomputed::faults(const std::vector<Arrays>& inputs, const Tolerance& tolerance,
                                bool deploy, const Precomputed* older) const {
  const expr::Precomputation& stored = *program_.precomputation;
  const expr::Tensor unset = expr::Tensor::zeros(stored.type);
  std::vector<Row> rows;
  std::vector<bool> is_current;
  const auto add = [&](const Arrays& present, const expr::Tensor& field, bool current) {
    Row& row = rows.emplace_back(runtime_rows(source_, program_, {present})[0]);
    row.features = {{stored.feature().to_string(), field}};
    is_current.push_back(current);
  };
  const auto is_finite = [](const auto& input) {
    for (std::int64_t i = 0; i < input.second.size(); ++i) {
      if (!std::isfinite(input.second.at(i).number())) return false;
    }
    return true;
  };
  for (const Arrays& each : inputs) {
    const expr::Tensor own = stored_for(each);
    add(each, own, std::ranges::all_of(each, is_finite) || own.cells != unset.cells);
  }
  add(inputs[0], unset, false);
  add(updated(inputs[0]), stored_for(inputs[0]), false);
  if (const expr::Tensor other = stored_for(inputs[1]); other.cells != stored_for(inputs[0]).cells)
    add(inputs[0], other, false);
  if (older != nullptr) add(inputs[0], older->stored_for(inputs[0]), false);

  expr::Program guarded = program_;
  guarded.outputs.push_back({"is current", "bool", stored.guard, {}});
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i].expected.emplace("is current", array(DType::boolean, {}, {is_current[i] ? 1.0 : 0.0}));
  return deploy ? test::faults(guarded, rows, tolerance, package_.path())
                : faults_in_evaluator(guarded, rows, tolerance);
}

}  // namespace onnx2expr::test
