#include "importer/compile/convert.h"

#include <future>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/syntax/names.h"
#include "importer/compile/compile.h"
#include "importer/compile/provenance.h"
#include "importer/onnx/schema.h"
#include "importer/ops/operators.h"

namespace onnx2expr {

using namespace importer;

Source Source::from_bytes(std::string bytes, const std::string& name) {
  Source source(name);
  source.bytes = std::make_shared<const std::string>(std::move(bytes));
  return source;
}

Source Source::from_stream(std::istream& in, const Limits& limits) {
  std::string bytes;
  report_for("model", [&] { bytes = read_rest(in, limits.file_size); });
  return from_bytes(std::move(bytes));
}

std::string profile_name(const Source& source, const Options& options) {
  if (!options.name.empty()) return options.name;
  const std::string name = expr::to_identifier(source.file.stem().string(), "model");
  return expr::is_reserved(name) ? name + "_model" : name;
}

Conversion convert(const Source& source, const Options& options) {
  const model::Model model = load(source, options);
  auto provenance = std::async(provenance_of, std::cref(source), std::cref(options));
  Conversion conversion = compile(model, source, options).conversion;
  conversion.program.provenance = provenance.get();
  return conversion;
}

std::vector<OperatorInfo> list_operators() {
  const Registry registry = standard_operators();
  std::map<std::pair<std::string, std::string>, OperatorInfo> operators;
  for (const auto& [key, entry] : registry.entries()) {
    const auto& [domain, name, first_opset] = key;
    operators[{domain, name}] = {domain, name, {}, entry.refusal};
  }
  for (const Schema& schema : Schema::all()) {
    if (registry.find(schema.domain(), schema.name(), schema.since_version()) != nullptr) {
      operators[{schema.domain(), schema.name()}].versions.push_back(schema.since_version());
    }
  }
  std::vector<OperatorInfo> list;
  for (auto& [key, entry] : operators) list.push_back(std::move(entry));
  return list;
}

std::string_view version() { return ONNX2EXPR_VERSION; }

}  // namespace onnx2expr
