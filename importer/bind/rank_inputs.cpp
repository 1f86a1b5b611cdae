#include "importer/bind/rank_inputs.h"

#include <ranges>
#include <sstream>

#include "expr/application/rank_features.h"
#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/emit/model_calls.h"
#include "expr/eval/evaluator.h"
#include "expr/syntax/cell_text.h"
#include "expr/syntax/forms.h"
#include "importer/bind/bound_expression.h"
#include "importer/data/json_tensor.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using expr::Term;

std::string text_in(const std::string& value) {
  const bool is_quoted = value.size() > 1 && value.starts_with('"') && value.ends_with('"');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

/// A number for all cells, a JSON array or a tensor literal.
std::vector<double> cells_in(std::string_view value, const expr::Type& type) {
  std::vector<double> cells;
  try {
    value = expr::trimmed(value);
    if (value.starts_with('['))
      cells = std::get<std::vector<double>>(parse_json_tensor(value, DType::float64).cells);
    else
      cells = expr::evaluate(value, {}, expr::Engine::deployment).cells;
  } catch (const std::runtime_error&) {
    throw wrong_usage("'{}' is not a number{}", value,
                      type.is_scalar() ? "" : " or a list of numbers");
  }
  if (cells.size() == 1) cells.assign(type.size(), double{cells[0]});
  if (std::ssize(cells) != type.size())
    throw wrong_usage("it has {} cells, not {}", cells.size(), type.size());
  if (!std::ranges::all_of(cells, [](double cell) { return std::isfinite(cell); }))
    throw wrong_usage("it is not finite");
  return expr::Tensor{type, cells}.stored().cells;
}

std::string as_in_schema(const std::vector<double>& cells, const expr::Type& type) {
  std::ostringstream text;
  write_cells(text, expr::Tensor{type, cells}.to_cells(), type.sizes(), expr::NumberSyntax::schema,
              " ");
  return std::move(text).str();
}

/// Vespa makes an empty tensor of an attribute of another kind, and says so only in its log.
void check_tensor_of_field(const Host& host, const expr::FeatureRef& reference) {
  if (!reference.is_tensor_of_collection()) return;
  const bool wants_set = reference.name == "tensorFromWeightedSet";
  const std::string field = reference.subject();
  const std::optional<Collection> collection = host.collection(reference.origin());
  if (!collection || (collection->is_set == wants_set && collection->holds_labels())) return;
  throw wrong_usage("{} is always empty, since {} is {} of {}", reference.to_string(), field,
                    collection->is_set ? "a weighted set" : "an array", collection->element)
      .with_hint(fmt::format("bind {} itself", field));
}

/// An element of an array. The backend gives NaN for a byte of -128, which in a single field marks
/// that it is not set, and 0 for a text past the end, where an unset text is the empty one.
Term as_fed(Term element, const ResolvedFeature& resolved, const std::vector<double>& padding) {
  expr::Graph& graph = element.graph();
  const Term a = element.argument();
  const auto replacing = [&](Term is_marker, double value) {
    const expr::ScopedLabel label(graph, expr::to_identifier(resolved.feature.name, "element"));
    return map(element, a.at(graph.branch(is_marker.id(), graph.number(value), a.id())));
  };
  if (resolved.content == expr::Content::int8)
    return replacing(Term::call(Builtin::is_nan, {a}), lowest(DType::int8));

  if (resolved.feature.is_string && padding.empty())
    return replacing(binary(Builtin::equal, a, 0), expr::hash_of(""));
  return element;
}

/// Whether a default of `value` would apply to just what is not set, and would change that.
bool shows_when_unset(const ResolvedFeature& resolved, const std::string& value) {
  const expr::Feature& feature = resolved.feature;
  if (feature.is_query_input()) return feature.type.is_dense() && value != "0";
  return feature.ref.kind() == expr::FeatureRef::Kind::attribute && feature.ref.output.empty() &&
         feature.type.is_scalar() && resolved.content != expr::Content::flag;
}

}  // namespace

RankInputs::RankInputs(Context& context, const Options& options, const Host& host,
                       const std::set<std::string>& gone)
    : context_(context), options_(options), host_(host) {
  for (const auto& [feature, value] : options.defaults)
    defaults_[parse_feature(feature).to_string()] = value;
  for (const std::string& feature : gone) defaults_.erase(feature);
}

Bound RankInputs::read(const expr::Feature& natural,
                       const std::optional<std::string>& unbound_input,
                       const std::optional<std::string>& implied_default) {
  const std::string& source = natural.name;
  if (!natural.ref.is_text) return with_default(natural, unbound_input, implied_default);
  expr::Graph& graph = context_.builder.graph();
  if (!labels_.contains(source))
    labels_[source] =
        expression_names_.claim(expr::to_identifier("of_" + source, "").substr(0, 48));
  const expr::ScopedLabel label(graph, labels_.at(source));
  const Term term = expression(source);
  const bool is_leaf = term->op == expr::Op::number;
  return {is_leaf ? term : term.at(graph.function(term.id())),
          {{natural.ref, term.type(), natural.is_string && term.type().is_scalar()}}};
}

Term RankInputs::expression(const std::string& text,
                            const std::map<std::string, expr::Id>& values) {
  return lower_expression(context_.builder.graph(), text, host_, [&](const expr::Feature& natural) {
    const auto value = values.find(natural.name);
    if (value == values.end()) return with_default(natural, std::nullopt);
    return Bound{{context_.builder.graph(), value->second}, {natural}};
  });
}

Bound RankInputs::with_default(const expr::Feature& natural,
                               const std::optional<std::string>& unbound_input,
                               std::optional<std::string> implied) {
  Bound bound = delivered(natural, {}, unbound_input);
  if (implied && !shows_when_unset(bound.resolved, *implied)) implied.reset();
  if (defaults_.empty() && !implied) return bound;
  const std::string& name = natural.name;
  const std::string key = natural.ref.is_element() && !defaults_.contains(name)
                              ? natural.ref.origin().to_string()
                              : name;
  const std::vector<double> cells = default_of(key, bound.resolved.feature, implied);
  if (cells.empty()) return bound;
  expr::Feature& feature = all_[positions_.at(name)].second.feature;
  feature.when_unset = cells;
  if (natural.is_query_input()) {
    const std::string text =
        text_in(defaults_.contains(name) ? defaults_.at(name) : implied.value_or(""));
    if (feature.is_string && !text.empty() && !expr::is_plain_label(text))
      throw wrong_usage("--default {}: a profile cannot hold the text '{}'", name, text);
    host_.give_default(feature, feature.is_string ? text : as_in_schema(cells, feature.type));
    return bound;
  }
  const expr::ScopedLabel label(bound.term.graph(),
                                expr::to_identifier(name + "_or_default", "feature"));
  bound.term = bound.term.at(
      bound.term.graph().function(bound.term.graph().verbatim(or_default(bound, cells).id())));
  if (cells[0] != std::trunc(cells[0]) || std::fabs(cells[0]) > highest(DType::int8))
    bound.resolved.content = expr::Content::any;
  return bound;
}

Term RankInputs::or_default(const Bound& bound, const std::vector<double>& cells) {
  const Term value = bound.term;
  expr::Graph& graph = value.graph();
  const expr::Feature& feature = bound.resolved.feature;
  const Term a = value.argument();
  if (!feature.type.is_scalar()) {
    context_.remark({Severity::note, fmt::format("{} also takes its default where it is set to all "
                                                 "zeros, which Vespa cannot tell apart",
                                                 feature.name)});
    const expr::Type wide = feature.type.decayed();
    const Term cast = value.at(expr::cast_cells(graph, value.id(), wide.cell()));
    const Term set_cells = sum_over(map(cast, binary(Builtin::not_equal, a, 0)), wide.names());
    return choice(set_cells, cast,
                  value.at(expr::weights(graph, wide, expr::Tensor{wide, cells}.to_cells(),
                                         graph.current_label())));
  }
  const expr::FeatureRef& reference = feature.ref;
  if (reference.is_element()) {
    const Term count = delivered({reference.count(), {}}).term;
    return choice(count > std::strtod(reference.key().c_str(), nullptr), value,
                  value.number(cells[0]));
  }
  if (bound.resolved.content == expr::Content::flag ||
      (reference.kind() == expr::FeatureRef::Kind::attribute && !reference.output.empty())) {
    if (cells[0] == 0) return value;
    throw wrong_usage("--default: {} is 0 when it is not set, which Vespa cannot tell from a value",
                      feature.name)
        .with_hint("feed the default, or use a field of type byte");
  }
  const Term is_unset = feature.is_string ? binary(Builtin::equal, a, expr::hash_of(""))
                                          : Term::call(Builtin::is_nan, {a});
  return map(value, value.at(graph.branch(is_unset.id(), graph.number(cells[0]), a.id())));
}

std::vector<double> RankInputs::default_of(const std::string& key, const expr::Feature& feature,
                                           const std::optional<std::string>& implied) {
  const auto found = defaults_.find(key);
  const std::optional<std::string> value = found == defaults_.end() ? implied : found->second;
  if (!value) return {};
  used_defaults_.insert(key);
  try {
    if (!feature.type.is_dense())
      throw wrong_usage("a mapped tensor that is not set has no rows, and takes no default");
    return feature.is_string ? std::vector{expr::hash_of(text_in(*value))}
                             : cells_in(*value, feature.type);
  } catch (const Error& error) {
    throw error.within("--default " + key).about("default", key);
  }
}

void RankInputs::check_defaults_are_used() const {
  for (const std::string& name : std::views::keys(defaults_)) {
    if (used_defaults_.contains(name)) continue;
    if (std::ranges::any_of(all_, [&](const auto& each) {
          const expr::FeatureRef& ref = each.second.feature.ref;
          return ref.is_tensor_of_collection() && ref.subject() == name;
        }))
      throw wrong_usage("--default: {} has no labels when it is not set, and takes no default",
                        name);
    const auto read = std::views::keys(positions_);
    throw wrong_usage("--default: no binding reads {}", name)
        .with_hint(expr::real_names("features that are read", name, {read.begin(), read.end()}) +
                   "; it does not reach into your own functions")
        .about("default", name);
  }
}

Bound RankInputs::delivered(const expr::Feature& natural, const std::vector<double>& when_unset,
                            const std::optional<std::string>& unbound_input) {
  check_tensor_of_field(host_, natural.ref);
  return declared(host_.resolve(natural, unbound_input, context_.remarks), when_unset);
}

expr::Id RankInputs::own_normalizer(const expr::FeatureRef& normalizer) {
  return declared({{.ref = normalizer, .type = {}, .dependencies = expr::Dependency::container}},
                  {})
      .term.id();
}

Bound RankInputs::declared(const ResolvedFeature& resolved, const std::vector<double>& when_unset) {
  const expr::Feature& feature = resolved.feature;
  if (options_.stateless && !feature.type.is_scalar() &&
      !expr::can_name_model_input(feature.name)) {
    throw wrong_usage("Vespa cannot load a .model file with a tensor called {}", feature.name)
        .with_hint("bind it to another plain name, or leave it unbound");
  }
  expr::Graph& graph = context_.builder.graph();
  const expr::Id id = graph.reference(feature.name, feature.type, feature.dependencies);
  const auto [position, is_new] = positions_.try_emplace(feature.name, all_.size());
  if (is_new) all_.emplace_back(id, resolved);
  expr::Feature& known = all_[position->second].second.feature;
  if (known.type_text() != feature.type_text())
    throw wrong_usage("{} would be both {} and {}", feature.name, known.type_text(),
                      feature.type_text());
  if (!when_unset.empty()) known.when_unset = when_unset;
  if (feature.is_string && resolved.reads_query) context_.query_texts.insert(id);
  recent_.push_back(id);
  const Term value =
      feature.ref.is_element() ? as_fed({graph, id}, resolved, when_unset) : Term(graph, id);
  if (!expr::is_expanded_by_deployment(feature.ref)) return {value, resolved};
  const expr::ScopedLabel label(graph, expr::to_identifier(feature.name, "feature"));
  return {{graph, graph.function(id)}, resolved};
}

}  // namespace onnx2expr::importer
