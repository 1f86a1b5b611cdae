#include "importer/bind/bindings.h"

#include "expr/emit/model_calls.h"
#include "expr/syntax/names.h"
#include "importer/bind/named_features.h"

namespace onnx2expr::importer {
namespace {

bool is_reserved_in_model_file(std::string_view name) {
  return expr::is_reserved(name) || !expr::can_name_model_input(name);
}

std::map<std::string, Binding> bindings_of(const std::vector<model::InputDef>& inputs,
                                           const Options& options) {
  std::map<std::string, Binding> bindings;
  for (const auto& [name, text] : options.bindings) {
    find_input(inputs, name, "--bind");
    if (options.constants.contains(name))
      throw wrong_usage("the input '{}' is both bound and constant", name);
    bindings[name] = parse_binding(text);
  }
  for (const std::string& name : std::views::keys(options.vocabularies))
    find_input(inputs, name, "--vocabulary");
  // Names that are valid as they stand have the first choice.
  expr::NameTable names(options.stateless ? is_reserved_in_model_file : expr::is_reserved_in_query);
  for (const bool valid : {true, false}) {
    for (const model::InputDef& input : inputs) {
      if (expr::is_identifier(input.name) != valid || bindings.contains(input.name)) continue;
      const std::string name = names.claim(expr::to_identifier(input.name, "input"));
      bindings[input.name].sources = {
          {options.stateless ? expr::FeatureRef{name} : expr::FeatureRef::query(name)}};
    }
  }
  return bindings;
}

std::vector<expr::FeatureRef> features_of(const std::map<std::string, Binding>& bindings,
                                          std::vector<expr::FeatureRef> features) {
  for (const Binding& binding : std::views::values(bindings)) {
    for (const expr::InputSource& source : binding.sources)
      std::ranges::copy(source.reads, std::back_inserter(features));
  }
  return features;
}

/// A length must not count the elements that are cut off.
void cut_lengths(const model::GraphDef& graph, const Host& host, const InputSizes& sizes,
                 std::map<std::string, Binding>& bindings) {
  for (const model::InputDef& input : graph.inputs) {
    const Binding padded = bindings.at(input.name);
    const std::optional<Collection> array =
        padded.form == Binding::Form::cells ? host.collection(padded.sources[0].ref) : std::nullopt;
    if (!array || array->is_set) continue;
    for (Binding& binding : std::views::values(bindings)) {
      const expr::InputSource length{padded.sources[0].ref.count()};
      if (std::ranges::count(binding.sources, length) == 0) continue;
      std::ranges::replace(
          binding.sources, length,
          parse_source(fmt::format("min({}, {})", length.text, cell_count(sizes.shape(input)))));
    }
  }
}

}  // namespace

Bindings bind_model(const model::Model& model, const std::string& name, const Options& options) {
  Remarks remarks;
  const Options named = with_bindings_by_name(model, name, options, remarks);
  ScoreText score(model.graph, options.score);
  InputSizes sizes(model.graph.inputs, options);
  std::map<std::string, Binding> inputs = bindings_of(model.graph.inputs, named);
  Host host(options, name, features_of(inputs, score.features));
  if (options.cut_rows) cut_lengths(model.graph, host, sizes, inputs);
  std::set<std::string> unbound;
  for (const model::InputDef& input : model.graph.inputs) {
    if (!named.bindings.contains(input.name)) unbound.insert(input.name);
  }
  return {std::move(inputs), std::move(unbound), std::move(sizes),
          std::move(score),  std::move(host),    std::move(remarks)};
}

}  // namespace onnx2expr::importer
