#include "importer/compile/storage.h"

#include <algorithm>

#include "expr/application/stored_field.h"

namespace onnx2expr::importer {
namespace {

Diagnostic why_nothing_is_stored(const expr::Storage& storage,
                                 const expr::StorageRequest& request) {
  if (request.inputs.empty()) {
    return {Severity::note, "nothing is stored, since no input follows from fed fields alone",
            "match features, time, imported and mutable fields, fields that are computed while "
            "indexing, and constants in files are not known when a document is fed; nor is a set "
            "or an array as a multi-hot input"};
  }
  if (storage.choices.size() == 1)
    return {Severity::note, "nothing is stored, since it would save too little time"};
  return {
      Severity::note,
      fmt::format("nothing is stored, since nothing that pays fits in {} bytes", request.max_bytes),
      fmt::format("add --max-stored {}", storage.choices[1].bytes)};
}

}  // namespace

expr::Storage plan_storage(Context& context, Inputs& inputs, const Options& options,
                           const expr::Ids& lowered, const expr::Optimized& whole,
                           const expr::Target& target) {
  expr::FedFeatures fed = inputs.host().fed_features();
  expr::StorageRequest request{context.name, inputs.fed_inputs(fed)};
  request.max_bytes = options.max_stored.value_or(request.max_bytes);
  expr::Storage storage = precompute(context.builder.graph(), lowered, whole, target, request);
  if (!storage.chosen) {
    context.remark(why_nothing_is_stored(storage, request));
    return storage;
  }
  expr::Precomputation& precomputation = storage.chosen->precomputation;
  fed.explain(precomputation);
  if (!options.schema) {
    context.remark(
        {Severity::note,
         fmt::format("the document needs: {} indexing: attribute }}",
                     expr::declaration_of(precomputation)[1]),
         "with -o and --schema it is added, and the attributes that are not fed are known"});
  }
  return storage;
}

void add_precomputation(expr::Program& program, expr::Precomputation precomputation,
                        const std::string& guard) {
  std::vector<expr::Feature> extra;
  for (const expr::Feature& feature : precomputation.guard_features) {
    if (std::ranges::count(program.features, feature.name, &expr::Feature::name) > 0) continue;
    program.features.push_back(feature);
    extra.push_back(feature);
  }
  precomputation.guard_features = std::move(extra);
  precomputation.guard = guard;
  std::ranges::find(program.functions, guard, &expr::Function::name)->comment = fmt::format(
      "1 if {} was computed by this model from the fields as they are now. Otherwise "
      "it is not used.",
      precomputation.field);
  program.match_features.push_back(guard);
  program.precomputation = std::make_shared<const expr::Precomputation>(std::move(precomputation));
}

}  // namespace onnx2expr::importer
