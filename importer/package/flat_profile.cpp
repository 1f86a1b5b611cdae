#include "importer/package/flat_profile.h"

#include "expr/application/calls.h"
#include "expr/application/phase_edits.h"
#include "expr/application/resolver.h"

namespace onnx2expr::importer {

FlatProfile flatten(const expr::Program& program, const Schema& schema) {
  FlatProfile flat{{}, program.rerank_count};
  for (const std::string& name :
       program.into.empty() ? program.inherits : expr::Names{program.into}) {
    const expr::Profile* profile = schema.application->schema(schema.name).find_profile(name);
    if (profile == nullptr) continue;
    flat.keeps_phase = !program.into.empty() &&
                       expr::phase_calls(*schema.application, *profile,
                                         expr::phase_name(program.phase), program.score_function);
    if (!flat.rerank_count)
      flat.rerank_count =
          schema.application->resolver(*profile).rerank_count(to_string(program.phase));
    if (program.match_features.empty()) continue;
    for (const auto& entry : profile->features("match-features"))
      flat.match_features.push_back(entry.first);
  }
  std::ranges::copy(program.match_features, std::back_inserter(flat.match_features));
  return flat;
}

}  // namespace onnx2expr::importer
