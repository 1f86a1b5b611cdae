#include "importer/bind/binding_rule.h"

#include <algorithm>
#include <ranges>

#include "expr/base/text.h"
#include "expr/emit/model_calls.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::importer {
namespace {

using By = NamedInput::By;

bool is_reserved_in_model_file(std::string_view name) {
  return expr::is_reserved(name) || !expr::can_name_model_input(name);
}

/// Whether it has one cell for each document.
bool is_number(const model::InputDef& input) {
  if (!input.shape) return false;
  const Extents& shape = *input.shape;
  return shape.empty() || (shape[0].size.value_or(1) == 1 &&
                           std::ranges::all_of(shape | std::views::drop(1),
                                               [](const Extent& each) { return each.size == 1; }));
}

Strings wanted_values(const model::GraphDef& graph, const Options& options,
                      const ScoreText& score) {
  Strings wanted = options.outputs.empty() ? graph.outputs : options.outputs;
  wanted.insert(wanted.end(), options.exposed.begin(), options.exposed.end());
  std::ranges::transform(score.terms, std::back_inserter(wanted), &ScoreText::Term::value);
  return wanted;
}

}  // namespace

bool is_among(const expr::FeatureRef& wanted, const Features& features) {
  return std::ranges::any_of(features, [&](const expr::FeatureRef& feature) {
    return feature == wanted || feature.origin() == wanted;
  });
}

bool repeats_feature_list(const model::Model& model, const std::string& name,
                          const std::string& source) {
  const auto former = std::ranges::find(model.booster.former_names, name);
  if (former == model.booster.former_names.end()) return false;
  const std::string& listed =
      model.graph.inputs.at(former - model.booster.former_names.begin()).name;
  const std::optional<expr::FeatureRef> feature = expr::as_feature(listed);
  return listed != name && (feature ? feature == expr::as_feature(source) : listed == source);
}

BindingRule::BindingRule(const model::Model& of_model, const std::string& profile,
                         const Options& given)
    : model(of_model),
      options(given),
      earlier(options.stateless ? std::nullopt : options.schema, profile),
      profile_(profile) {
  score = {model.graph, options.score, profile,
           std::bind_front(&BindingRule::reads_namesake, this)};
  score.choose_among(model.graph.outputs[0], model.booster);
  find_columns();
  const std::set<std::string> needed =
      model.graph.needed_for(wanted_values(model.graph, options, score));
  for (const model::InputDef& input : model.graph.inputs) {
    if (options.constants.contains(input.name)) continue;
    const bool is_split = binds_columns_ && input.name == row_;
    for (const std::string& name : is_split ? columns_ : Strings{input.name})
      inputs.push_back({name, &input, needed.contains(input.name)});
  }
  // Names that are valid as they stand have the first choice. An input takes its name whether or
  // not it is bound, so that binding it cannot rename another.
  expr::NameTable taken(options.stateless ? is_reserved_in_model_file : expr::is_reserved_in_query);
  for (const bool is_valid : {true, false}) {
    for (NamedInput& named : inputs) {
      if (expr::is_identifier(named.name) == is_valid)
        choose(named, taken.claim(expr::to_identifier(named.name, "input")));
    }
  }
}

bool BindingRule::reads_namesake(const std::string& input) const {
  if (std::ranges::count(model.graph.inputs, input, &model::InputDef::name) == 0) return false;
  const auto bound = options.bindings.find(input);
  if (bound != options.bindings.end()) return bound->second == input;
  const Features meanings = names().meanings(input);
  return meanings.size() == 1 && meanings[0].to_string() == input;
}

const ApplicationNames& BindingRule::names() const {
  if (!names_) names_.emplace(options.stateless ? std::nullopt : options.schema, profile_);
  return *names_;
}

void BindingRule::find_columns() {
  const auto own =
      std::span(model.graph.inputs).first(model.graph.inputs.size() - model.cut_values.size());
  if (!model.booster.library.empty()) {
    std::ranges::transform(own, std::back_inserter(columns_), &model::InputDef::name);
    if (std::ranges::count(columns_, model::booster_row) == 0) row_ = model::booster_row;
    return;
  }
  const Strings& listed = model.feature_names;
  if (listed.empty() || own.size() != 1 || !own[0].shape || own[0].shape->empty() ||
      own[0].shape->back().size != std::ssize(listed))
    return;
  columns_ = listed;
  row_ = own[0].name;
  // A row of which nothing is known is sent as one tensor.
  const auto has_source = [&](const std::string& name) {
    return options.bindings.contains(name) ||
           (!options.stateless && !names().meanings(name).empty());
  };
  binds_columns_ = !options.bindings.contains(row_) && std::ranges::any_of(columns_, has_source);
}

void BindingRule::choose(NamedInput& named, const std::string& query_name) const {
  const auto bound = options.bindings.find(named.name);
  if (bound != options.bindings.end() && !repeats_feature_list(model, named.name, bound->second)) {
    named.by = By::option;
    try {
      named.binding = parse_binding(bound->second);
    } catch (const Error& error) {
      throw error.about("bind", named.name);
    }
    return;
  }
  if (named.is_needed && !options.stateless)
    named.meanings = names().meanings(named.name, binds_columns_ || is_number(*named.input));
  if (!named.meanings.empty()) named.by = By::name;
  named.binding.sources = {{named.by == By::name ? named.meanings[0]
                            : options.stateless  ? expr::FeatureRef{query_name}
                                                 : expr::FeatureRef::query(query_name)}};
}

Features BindingRule::features_read() const {
  Features features = score.features;
  for (const NamedInput& named : inputs) {
    if (!named.is_needed) continue;
    for (const expr::InputSource& source : named.binding.sources)
      std::ranges::copy(source.reads, std::back_inserter(features));
  }
  return features;
}

bool BindingRule::has_input(const std::string& name) const {
  return std::ranges::count(model.graph.inputs, name, &model::InputDef::name) > 0 ||
         std::ranges::count(columns_, name) > 0;
}

bool BindingRule::is_gone(const std::string& name) const {
  if (earlier.knew(name)) return true;
  // With no record to go by, it must be plain that the option was meant for nothing that is left.
  const bool has_columns =
      !columns_.empty() ||
      (inputs.size() > 1 && std::ranges::all_of(model.graph.inputs, is_number));
  const auto may_be_meant = [&](const NamedInput& named) {
    return named.is_needed && named.by != By::option &&
           (named.by == By::query || expr::is_misspelling(name, named.name));
  };
  const std::string subject = expr::as_feature(name).value_or(expr::FeatureRef()).subject();
  // The option may name a source in the place of its input, or have a typo in a field's name.
  const auto resembles = [&](const expr::FeatureRef& read) {
    return name == read.to_string() || name == read.subject() ||
           (!subject.empty() && expr::is_misspelling(subject, read.subject()));
  };
  return has_columns && std::ranges::none_of(inputs, may_be_meant) &&
         std::ranges::none_of(features_read(), resembles);
}

}  // namespace onnx2expr::importer
