#include "importer/bind/booster_training.h"

#include "expr/syntax/names.h"
#include "importer/bind/application_names.h"
#include "importer/bind/earlier_profile.h"
#include "importer/bind/host.h"
#include "importer/onnx/model.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

/// Nothing if the source may be either, or if binding the column will fail.
std::optional<bool> is_text_source(const Options& options, const std::string& profile,
                                   const ApplicationNames& names, const std::string& column) {
  try {
    const auto bound = options.bindings.find(column);
    Features sources = bound == options.bindings.end()
                           ? names.meanings(column)
                           : Features{parse_binding(bound->second).sources.at(0).ref};
    if (sources.empty()) sources = {expr::FeatureRef::query(expr::to_identifier(column, "input"))};
    if (sources.size() != 1 || sources[0].is_text) return std::nullopt;
    // What is not declared takes the type that it is asked for.
    const Host host(options, profile, sources);
    if (const auto collection = host.collection(sources[0])) return collection->holds_text();
    Remarks ignored;
    const bool is_text = host.resolve({sources[0], {}, true}, {}, ignored).feature.is_string;
    return is_text == host.resolve({sources[0], {}, false}, {}, ignored).feature.is_string
               ? std::optional(is_text)
               : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Training training_of(const Source& source, const Options& options) {
  const std::string profile = profile_name(source, options);
  const std::optional<Schema> schema = options.stateless ? std::nullopt : options.schema;
  return {.file = source.path(),
          .vocabularies = options.vocabularies,
          .unknown_ids = options.unknown_ids,
          .codes = options.codes,
          .missing = options.missing,
          .classes = options.classes,
          .class_labels = options.class_labels,
          .binds_row = options.bindings.contains(model::booster_row),
          .chooses_value = !options.score.empty() || !options.outputs.empty(),
          .is_written = EarlierProfile(schema, profile).is_for_one_class(),
          .reads_text = [&options, profile, schema, names = std::optional<ApplicationNames>()](
                            const std::string& column) mutable {
            if (!names) names.emplace(schema, profile);
            return is_text_source(options, profile, *names, column);
          }};
}

}  // namespace onnx2expr::importer
