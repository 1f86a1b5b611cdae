#include "importer/bind/bindings.h"

#include "importer/bind/binding_checks.h"
#include "importer/bind/settled_sizes.h"

namespace onnx2expr::importer {
namespace {

std::map<std::string, InputBinding> by_input(const BindingRule& rule) {
  std::map<std::string, InputBinding> inputs;
  for (const NamedInput& named : rule.inputs) {
    InputBinding& input = inputs[named.input->name];
    if (!rule.binds_columns() || named.input->name != rule.row()) {
      input = {named.binding, named.by};
      continue;
    }
    if (named.binding.form != Binding::Form::cells)
      throw wrong_usage("'{}' is one cell of '{}', and takes one feature or expression", named.name,
                        rule.row())
          .about("bind", named.name);
    input.binding.form = Binding::Form::row;
    input.binding.sources.push_back(named.binding.sources[0]);
    input.columns.push_back(named.name);
  }
  return inputs;
}

Features features_of(const std::map<std::string, InputBinding>& inputs, Features features) {
  for (const InputBinding& input : std::views::values(inputs)) {
    for (const expr::InputSource& source : input.binding.sources)
      std::ranges::copy(source.reads, std::back_inserter(features));
  }
  return features;
}

/// A length must not count the elements that are cut off.
void cut_lengths(const model::GraphDef& graph, const Host& host, const InputSizes& sizes,
                 std::map<std::string, InputBinding>& inputs) {
  for (const model::InputDef& input : graph.inputs) {
    if (!inputs.contains(input.name)) continue;
    const Binding padded = inputs.at(input.name).binding;
    const std::optional<Collection> array =
        padded.form == Binding::Form::cells ? host.collection(padded.sources[0].ref) : std::nullopt;
    if (!array || array->is_set) continue;
    for (InputBinding& other : std::views::values(inputs)) {
      const expr::InputSource length{padded.sources[0].ref.count()};
      if (std::ranges::count(other.binding.sources, length) == 0) continue;
      std::ranges::replace(
          other.binding.sources, length,
          parse_source(fmt::format("min({}, {})", length.text, cell_count(sizes.shape(input)))));
    }
  }
}

}  // namespace

Bindings bind_model(const model::Model& model, const std::string& name, const Options& options) {
  const BindingRule rule(model, name, options);
  Remarks remarks;
  std::set<std::string> gone = check_option_names(rule, remarks);
  check_row(rule);
  check_meanings(rule, remarks);

  std::map<std::string, InputBinding> inputs = by_input(rule);
  Host host(options, name, features_of(inputs, rule.score.features));
  InputSizes sizes(model.graph.inputs, options);
  check_against_earlier(rule);
  for (const NamedInput& named : rule.inputs) {
    if (named.is_needed && named.by != NamedInput::By::query && !rule.binds_columns())
      settle_sizes(model.graph, *named.input, named.binding, host, sizes);
  }
  if (options.cut_rows) cut_lengths(model.graph, host, sizes, inputs);
  return {std::move(inputs), std::move(gone), std::move(sizes),
          rule.score,        std::move(host), std::move(remarks)};
}

}  // namespace onnx2expr::importer
