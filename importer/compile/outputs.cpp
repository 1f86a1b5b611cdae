#include "importer/compile/outputs.h"

#include <algorithm>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/emit/score_guard.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/names.h"
#include "importer/builder/builder.h"
#include "importer/builder/numerals.h"
#include "importer/builder/placement.h"
#include "importer/compile/score.h"
#include "importer/graph/dispatch.h"
#include "importer/graph/drift.h"
#include "importer/graph/node.h"
#include "importer/graph/padding.h"

namespace onnx2expr::importer {
namespace {

void require_value(const Scope& scope, const std::string& name, std::string_view flag) {
  if (scope.defines(name)) return;
  const model::GraphDef& graph = scope.context().model.graph;
  Strings names;
  for (const model::NodeDef& node : graph.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  throw wrong_usage("{}: the model has no value '{}'", flag, name)
      .with_hint(expr::real_names("outputs", name, graph.outputs) + "; " +
                 expr::real_names("values", name, names))
      .about(flag);
}

/// The model's outputs, less the texts that only repeat an input, as ML.NET writes them.
Strings default_outputs(const Scope& scope) {
  const model::GraphDef& graph = scope.context().model.graph;
  const auto repeats_text = [&](const std::string& name) {
    const std::string origin =
        scope.origin_of(name, {"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"});
    const auto input = std::ranges::find(graph.inputs, origin, &model::InputDef::name);
    return input != graph.inputs.end() &&
           input->element_type == static_cast<std::int64_t>(DType::string);
  };
  if (std::ranges::all_of(graph.outputs, repeats_text)) return graph.outputs;
  Strings names;
  for (const std::string& name : graph.outputs) {
    if (!repeats_text(name))
      names.push_back(name);
    else
      scope.context().remark(
          {Severity::note,
           fmt::format("the output '{}' is left out, since it only repeats a text input", name)});
  }
  return names;
}

expr::Output described(const std::string& name, const Item& item) {
  const Value& value = item.tensor();
  return {name, std::string(to_string(value.dtype())), "",
          interface_type(value.dtype(), value.shape()), item.classes};
}

/// The numbers that Vespa is to show for an item.
Value visible_cells(const std::string& name, const Item& item) {
  if (!item.is_tensor()) {
    throw unsupported("the output '{}' is a sequence or an optional, but functions give tensors",
                      name)
        .with_hint("name a tensor before it with --output");
  }
  Value value = item.tensor();
  if (value.size() == 0) {
    throw unsupported("the output '{}' has the shape {}, but Vespa has no empty tensors", name,
                      to_string(value.shape()));
  }
  if (value.dtype() == DType::string) {
    if (has_numerals(value)) throw cannot_read_numerals();
    if (!value.vocabulary())
      throw unsupported("the output '{}' is text, of which Vespa sees only hashes", name);
    value = value.with_vocabulary(nullptr).with_dtype(DType::int64);
  }
  return fill_padding(value, item.length, 0);
}

Items shown_items(Scope& scope, const Strings& names) {
  const model::Model& model = scope.context().model;
  Items items = scope.resolve(names);
  for (std::size_t i = 0; Item& item : items) {
    const std::string& name = names[i++];
    item.overflow = either_overflow(item.overflow, lacks_leading_digits(item));
    if (model.booster.both_classes.empty()
            ? !model.booster.classes.empty() && std::ranges::count(model.graph.outputs, name) > 0
            : name == model.booster.both_classes)
      item.classes = model.booster.classes;
  }
  return items;
}

class OutputLowering {
 public:
  OutputLowering(Scope& scope, const Options& options, const ScoreText& text, Inputs& inputs);

  Outputs result;

 private:
  using Entry = Outputs::Entry;

  Entry add_value(const std::string& name, const Item& item);
  void add_score(const Score& score, const Item& item);
  /// `items` are those of the expression's terms.
  void add_blend(const ScoreText& score, std::span<const Item> items, Inputs& inputs);

  Context& context_;
};

OutputLowering::OutputLowering(Scope& scope, const Options& options, const ScoreText& text,
                               Inputs& inputs)
    : context_(scope.context()) {
  for (const std::string& name : options.outputs) require_value(scope, name, "--output");
  for (const std::string& name : options.exposed) require_value(scope, name, "--expose");
  const Strings names = options.outputs.empty() ? default_outputs(scope) : options.outputs;
  Strings wanted = names;
  wanted.insert(wanted.end(), options.exposed.begin(), options.exposed.end());
  for (const ScoreText::Term& term : text.terms) {
    wanted.push_back(term.value);
    require_value(scope, wanted.back(), "--score");
  }
  Items items = shown_items(scope, wanted);

  std::vector<Error> obstacles;
  for (std::size_t i = 0; i < names.size() + options.exposed.size(); ++i) {
    try {
      const auto same = std::ranges::find(result.outputs, wanted[i],
                                          [](const Entry& entry) { return entry.output.name; });
      Entry entry = same != result.outputs.end() ? *same : add_value(wanted[i], items[i]);
      if (i >= names.size()) result.exposed.push_back(entry.root);
      if (i < names.size())
        result.outputs.push_back(std::move(entry));
      else if (same == result.outputs.end())
        result.inner_values.push_back(std::move(entry));
    } catch (const Error& error) {
      obstacles.push_back(blame(context_, wanted[i], error));
    }
  }
  if (!obstacles.empty()) throw Error::all_of(obstacles);

  if (!text.expression.empty()) {
    add_blend(text, std::span(items).last(text.terms.size()), inputs);
    return;
  }
  const std::optional<Score> score =
      options.score.empty()
          ? obvious_score(scope, names, {items.begin(), items.begin() + std::ssize(names)})
          : chosen_score(text.terms.back().text, wanted.back(), items.back());
  if (score) add_score(*score, shown_items(scope, {score->value})[0]);
}

void OutputLowering::add_score(const Score& score, const Item& item) {
  const expr::ScopedLabel label(context_.builder.graph(), score.value);
  const Value cell = row(flatten(visible_cells(score.value, item)), 0, score.offset);
  result.score = result.add_root(place(show_overflow(cell, item.overflow), {}), "rank_score");
  result.scored_cell = {described(score.value, item), score.offset};
}

void OutputLowering::add_blend(const ScoreText& score, std::span<const Item> items,
                               Inputs& inputs) {
  expr::Graph& graph = context_.builder.graph();
  std::map<std::string, expr::Id> values;
  std::optional<Value> overflow;
  for (std::size_t i = 0; const ScoreText::Term& term : score.terms) {
    const Item& item = items[i++];
    if (inputs.host().has_function(term.name, 0))
      throw wrong_usage("--score: '{}' is both a value of the model and a function of yours",
                        term.name)
          .with_hint(fmt::format("write {}[0] for the model's, or rename yours", term.name));
    const expr::ScopedLabel label(graph, term.text + (term.text == term.value ? "_value" : ""));
    const Value cells = visible_cells(term.value, item);
    const bool is_whole =
        term.text == term.value && cells.size() > 1 && item.tensor().dtype() != DType::string;
    const auto offset =
        is_whole ? std::nullopt : std::optional(chosen_score(term.text, term.value, item).offset);
    values[term.name] = graph.function(offset ? place(row(flatten(cells), 0, *offset), {})
                                              : place_fully(cells, interface_names(cells.rank())));
    result.terms.push_back({term.name, described(term.value, item), offset});
    overflow = either_overflow(overflow, item.overflow);
    if (term.normalized.empty()) continue;
    if (!offset)
      throw wrong_usage("--score: '{}' has several cells, and a normaliser takes a number",
                        term.text)
          .with_hint(fmt::format("pick one, as in {}[0]", term.text));
    // A normaliser then ranks a hit with no valid value last, and leaves the others alone.
    const expr::Id guarded = expr::guarded_score(
        graph, place(show_overflow(row(flatten(cells), 0, *offset), item.overflow), {}));
    result.add_root(guarded, term.normalized);
    const Value value(context_.builder, DType::float64, guarded, {}, {});
    overflow = either_overflow(overflow, compare(Builtin::equal, value, expr::invalid_score));
  }
  for (const expr::FeatureRef& normalizer : score.normalizers)
    values[normalizer.to_string()] = inputs.features().own_normalizer(normalizer);
  const expr::ScopedLabel label(graph, "score");
  try {
    const expr::Term blend = inputs.features().expression(score.expression, values);
    if (!blend.type().is_dense() || blend.type().size() > 1)
      throw wrong_usage("it is {}, not a number", blend.type().to_string())
          .with_hint("pick a cell, as in OUTPUT[0], or reduce it");
    const Value value(context_.builder, DType::float64, sum_over(blend, blend.type().names()).id(),
                      {}, {});
    result.score = result.add_root(place(show_overflow(value, overflow), {}), "rank_score");
  } catch (const Error& error) {
    throw error.within("--score").about("score");
  }
  result.scored_cell = {{score.expression, std::string(to_string(DType::float32)), "", {}}, 0};
}

Outputs::Entry OutputLowering::add_value(const std::string& name, const Item& item) {
  expr::Graph& graph = context_.builder.graph();
  const expr::ScopedLabel label(graph, name);
  const Value cells = show_overflow(visible_cells(name, item), item.overflow);
  if (item.wide) {
    context_.remark(
        {Severity::note,
         fmt::format(
             "the output '{}' is a 64-bit integer that may pass 2^53, where Vespa rounds it",
             name)});
  }
  const expr::Id id = place_fully(cells, interface_names(cells.rank()));
  Entry entry{
      {name, std::string(to_string(item.tensor().dtype())), "", graph.type(id), item.classes},
      result.add_root(id, name)};
  if (const auto& vocabulary = item.tensor().vocabulary()) {
    entry.output.labels.assign(vocabulary->begin(), vocabulary->end());
  }
  if (item.length) {
    entry.length_root = result.add_root(place(show_overflow(item.length->count, item.overflow), {}),
                                        name + "_length");
  }
  return entry;
}

}  // namespace

Error blame(Context& context, const std::string& name, const Error& error) {
  const std::vector<model::NodeDef>& nodes = context.model.graph.nodes;
  const auto node = std::ranges::find_if(nodes, [&](const model::NodeDef& each) {
    return std::ranges::count(each.outputs, name) > 0;
  });
  if (node == nodes.end() || name.empty())
    return {error.fault(), "", {{.message = error.message(), .hint = error.hint(), .node = name}}};
  const int opset = opset_of(context, context.model.opsets, *node);
  return {error.fault(), "", {describe(*node, opset, error.message(), error.hint())}};
}

std::size_t Outputs::add_root(expr::Id id, const std::string& label) {
  roots.push_back(id);
  labels.push_back(label);
  return roots.size() - 1;
}

Outputs Outputs::with_roots(const expr::Graph& graph, expr::Ids others) const {
  Outputs changed = *this;
  changed.roots = std::move(others);
  for (auto* entries : {&changed.outputs, &changed.inner_values}) {
    for (Entry& entry : *entries) entry.output.type = graph.type(changed.roots[entry.root]);
  }
  return changed;
}

Outputs lower_outputs(Scope& scope, const Options& options, const ScoreText& score,
                      Inputs& inputs) {
  return OutputLowering(scope, options, score, inputs).result;
}

}  // namespace onnx2expr::importer
