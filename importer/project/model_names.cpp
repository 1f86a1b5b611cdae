#include "importer/project/model_names.h"

#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "importer/bind/score_text.h"
#include "importer/compile/compile.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {

bool ModelNames::has(Option::Entry kind, const std::string& name) const {
  if (!is_readable) return true;
  if (kind != Option::Entry::feature)
    return (kind == Option::Entry::input ? inputs : symbols).contains(name);
  const std::optional<expr::FeatureRef> wanted = expr::as_feature(name);
  return !features || std::ranges::any_of(*features, [&](const expr::FeatureRef& read) {
    return read == wanted || read.origin() == wanted;
  });
}

ModelNames names_in(const Request& request) {
  ModelNames names;
  try {
    const Options& options = request.options;
    const model::Model model = load(request.model, options);
    for (const model::InputDef& input : model.graph.inputs) {
      names.inputs.insert(input.name);
      for (const Extent& extent : input.shape.value_or(Extents()))
        names.symbols.insert(extent.symbol);
    }
    names.is_readable = true;
    std::vector<expr::FeatureRef> read = ScoreText(model.graph, options.score).features;
    for (const std::string& binding : std::views::values(options.bindings)) {
      for (const expr::InputSource& each : parse_binding(binding).sources)
        std::ranges::copy(each.reads, std::back_inserter(read));
    }
    for (const model::InputDef& input : model.graph.inputs) {
      if (!options.bindings.contains(input.name))
        read.push_back(expr::FeatureRef::query(expr::to_identifier(input.name, "input")));
    }
    names.features = read;
    return names;
  } catch (const Error&) {
    return names;
  }
}

}  // namespace onnx2expr::importer
