#include "importer/compile/convert.h"

#include <future>

#include "expr/base/error.h"
#include "importer/compile/compile.h"
#include "importer/compile/provenance.h"
#include "importer/onnx/schema.h"
#include "importer/ops/operators.h"

namespace onnx2expr {

using namespace importer;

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
  for (const OperatorSchema& schema : OperatorSchema::all()) {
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
