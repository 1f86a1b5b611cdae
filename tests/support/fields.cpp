#include "tests/support/fields.h"

#include <catch2/catch_test_macros.hpp>

#include "expr/syntax/portability.h"
#include "importer/onnx/runtime_copy.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/fields.h"
#include "importer/verify/verify.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

std::string attributes(const std::vector<std::string>& fields) {
  std::string text;
  for (const std::string& field : fields)
    text += fmt::format("    field {} {{ indexing: attribute }}\n", field);
  return text;
}

}  // namespace

bool is_close(double actual, double expected) {
  if (!std::isfinite(expected))
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::fabs(actual - expected) <= 1e-5 * (1 + std::fabs(expected));
}

Fielded::Fielded(Source source, const std::vector<std::string>& fields, Options options,
                 const std::string& profiles, ConstantFormat format)
    : source_(std::move(source)),
      app_(schema_with(profiles, attributes(fields))),
      options_(std::move(options)) {
  options_.schema = read_schema(app_.path(), "doc");
  conversion_ = convert(source_, options_);
  write_package(program(), {app_.path(), "doc", format});
}

std::string Fielded::remarks() const {
  std::string text;
  for (const Diagnostic& remark : conversion_.remarks) text += remark.to_string() + '\n';
  return text;
}

double Fielded::score(const std::string& document) const {
  INFO(document << '\n' << profile());
  Row row;
  const auto fields = nlohmann::json::parse(document);
  for (const auto& [name, value] : fields.items())
    importer::FieldReader({{}, {}, program().features}).add(name, value, row);
  for (const expr::Feature& feature : program().features)
    row.fields.try_emplace(feature.name, importer::unset_value(feature));
  const std::string& function = program().score_function;
  const expr::Evaluator evaluator(program());
  CHECK(expr::portability_hazards(program()) == std::vector<std::string>());
  const double ours = evaluator.run(row.fields).at(function).cells[0];
  if (!deploys()) return ours;
  const Verdict verdict = ask_vespa({app_.path(), "m", {function}, {row.fields}});
  REQUIRE(verdict.error == "");
  const double in_container = verdict.rows[0].at(function).cells[0];
  const double as_printed =
      expr::Evaluator(as_deployed(program(), verdict)).run(row.fields).at(function).cells[0];
  CAPTURE(ours, in_container, as_printed);
  CHECK(is_close(in_container, ours));
  CHECK(is_close(as_printed, ours));
  return ours;
}

double Fielded::runtime(const Arrays& inputs) const {
  return importer::Runtime(importer::serialize_with_outputs(*source_.bytes, {}))
      .run(inputs)
      .at("y")
      .at(0)
      .number();
}

std::string Fielded::verify(const std::string& rows) const {
  VerifyOptions settings;
  settings.rows = 16;
  if (!rows.empty()) app_.write_beside("rows.jsonl", rows);
  if (!rows.empty()) settings.data = app_.folder() / "rows.jsonl";
  const Verification result = onnx2expr::verify(source_, options_, settings);
  std::string text;
  for (const auto& list : {result.failures(), result.remarks}) {
    for (const Diagnostic& each : list) text += each.to_string() + '\n';
  }
  return text;
}

}  // namespace onnx2expr::test
