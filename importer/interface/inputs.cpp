#include "importer/interface/inputs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "expr/base/failure.h"
#include "expr/emit/model_calls.h"
#include "expr/syntax/names.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

using Form = Binding::Form;

/// A feature of the type that an input has when nothing else is known.
expr::Feature natural_feature(const std::string& name, const Wanted& wanted) {
  if (wanted.dtype == DType::string && cell_count(wanted.shape) == 1) return {name, {}, true};
  return {name, interface_type(wanted.dtype, wanted.shape)};
}

bool can_be_tensor(const std::string& feature) {
  return feature.starts_with("query(") || feature.starts_with("attribute(") ||
         feature.starts_with("constant(") || expr::is_identifier(feature);
}

bool is_reserved_in_model_file(std::string_view name) {
  return expr::is_reserved(name) || !expr::can_name_model_input(name);
}

Failure mismatch(const std::string& source, const expr::Feature& feature, const Wanted& wanted) {
  return wrong_usage("{} is {}, but the input is {} of shape {}, or {}", source,
                     feature.type_text(), to_string(wanted.dtype), to_string(wanted.shape),
                     natural_feature("", wanted).type_text());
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
  // Names that are valid as they stand have the first choice.
  expr::NameTable names(options.stateless ? is_reserved_in_model_file : expr::is_reserved_in_query);
  for (const bool valid : {true, false}) {
    for (const model::InputDef& input : inputs) {
      if (expr::is_identifier(input.name) != valid || bindings.contains(input.name)) continue;
      const std::string name = names.claim(expr::to_identifier(input.name, "input"));
      bindings[input.name].features = {options.stateless ? name : "query(" + name + ")"};
    }
  }
  return bindings;
}

expr::Names features_of(const std::map<std::string, Binding>& bindings) {
  expr::Names features;
  for (const auto& [input, binding] : bindings)
    features.insert(features.end(), binding.features.begin(), binding.features.end());
  return features;
}

/// The type in which a feature's values come. For a bool or an integer input it is not the input's
/// own, so that a cast follows.
DType delivered_as(const Offer& offer, DType wanted) {
  if (wanted != DType::boolean && !is_integer(wanted)) return wanted;
  if (!offer.feature.type.is_scalar()) {
    const expr::CellType cell = offer.feature.type.cell();
    return cell == expr::CellType::int8      ? DType::int8
           : cell == expr::CellType::float64 ? DType::float64
                                             : DType::float32;
  }
  switch (offer.content) {
    case expr::Content::flag: return DType::boolean;
    case expr::Content::int8: return DType::int8;
    case expr::Content::int32: return DType::int32;
    case expr::Content::int64: return DType::int64;
    default: return DType::float64;
  }
}

}  // namespace

Inputs::Inputs(Context& context, const Options& options)
    : context_(context),
      options_(options),
      sizes_(context.model.graph.inputs, options),
      bindings_(bindings_of(context.model.graph.inputs, options)),
      host_(options, context.name, features_of(bindings_), context.remarks) {}

Item Inputs::make(const model::InputDef& input) {
  Builder& builder = context_.builder;
  if (std::shared_ptr<const Array> constant = sizes_.constant(input))
    return builder.stored(std::move(constant));
  const Wanted wanted{element_type(input), sizes_.shape(input)};
  try {
    builder.admit(wanted.shape);
    if (cell_count(wanted.shape) == 0) return builder.filled(wanted.shape, 0, wanted.dtype);
    if (info(wanted.dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");
    if (is_integer(wanted.dtype) && info(wanted.dtype).bits == 64)
      context_.caveats.insert(Caveat::wide_integer);
    Made& made = made_[input.name];
    made.input = {input.name, std::string(to_string(wanted.dtype)),
                  bindings_.at(input.name).to_string(), natural_feature("", wanted).type};
    made.dtype = wanted.dtype;
    return bind(input, wanted, made.references);
  } catch (const Failure& failure) {
    throw failure.within(fmt::format("the input '{}'", input.name));
  }
}

Item Inputs::bind(const model::InputDef& input, const Wanted& wanted, expr::Ids& references) {
  Builder& builder = context_.builder;
  const Binding& binding = bindings_.at(input.name);
  if (binding.form == Form::row) return bind_row(binding, wanted, references);

  const std::string& name = binding.features[0];
  const bool is_default = !options_.bindings.contains(input.name);
  const Offer offer =
      host_.offer(can_be_tensor(name) ? natural_feature(name, wanted)
                                      : expr::Feature{name, {}, wanted.dtype == DType::string},
                  is_default ? std::optional(input.name) : std::nullopt);
  const expr::Feature& feature = offer.feature;
  const std::string own_name =
      is_default ? fmt::format("give it a name of its own: --bind '{}=query({}_{})'", input.name,
                               context_.name, expr::to_identifier(input.name, "input"))
                 : "";
  const bool holds_hashes = feature.is_string || (feature.type.cell() == expr::CellType::float64 &&
                                                  !feature.type.is_scalar());
  if (wanted.dtype == DType::string ? !holds_hashes : feature.is_string)
    throw mismatch(name, feature, wanted).with_hint(own_name);
  references.push_back(reference(offer));
  const expr::Id source = builder.graph().function(references.back());
  const expr::ScopedLabel label(builder.graph(), input.name + "_cells");
  // An input that is left unbound is declared as the model's own, and is sent as such.
  const bool is_own = is_default && !feature.is_inherited;
  const DType delivered = is_own ? wanted.dtype : delivered_as(offer, wanted.dtype);
  const std::optional<Value> value =
      binding.form == Form::unpacked  ? adapt_bits(builder, source, wanted)
      : binding.form == Form::present ? adapt_presence(builder, source, wanted)
                                      : adapt(builder, source, {delivered, wanted.shape});
  if (!value) {
    throw mismatch(name, feature, wanted)
        .with_hint(binding.form == Form::feature || options_.schema
                       ? own_name
                       : "name the schema with --schema, or state the type with --type");
  }
  if (binding.form == Form::feature) note_square(input.name, feature, wanted);
  const Value cells = cast(*value, wanted.dtype);
  // Vespa may deliver more digits than the model's type has.
  Item item = feature.type.is_scalar() || !is_own ? loosely_rounded(cells) : cells;
  if (!feature.type.is_dense() && !options_.cut_rows) {
    const std::int64_t rows =
        binding.form == Form::present
            ? value->size()
            : row_count(feature.type, value->size() / (binding.form == Form::unpacked ? 8 : 1));
    item.overflow = has_rows_beyond(builder, source, rows);
    context_.remark(
        {.severity = Severity::note,
         .message = fmt::format("the score is NaN where {} has a label other than 0 to {}", name,
                                rows - 1),
         .hint = "add --cut-rows to ignore such rows"});
  }
  return item;
}

Value Inputs::bind_row(const Binding& binding, const Wanted& wanted, expr::Ids& references) {
  if (std::ssize(binding.features) != cell_count(wanted.shape)) {
    throw wrong_usage("it has {} cells, but {} features are bound to it", cell_count(wanted.shape),
                      binding.features.size());
  }
  const bool strings = wanted.dtype == DType::string;
  Values cells;
  for (const std::string& name : binding.features) {
    const Offer offer = host_.offer({name, {}, strings}, std::nullopt);
    if (!offer.feature.type.is_scalar() || offer.feature.is_string != strings)
      throw mismatch(name, offer.feature, {wanted.dtype, {}});
    references.push_back(reference(offer));
    const Value cell(context_.builder, delivered_as(offer, wanted.dtype), references.back(), {1},
                     {""});
    cells.push_back(loosely_rounded(cast(cell, wanted.dtype)));
  }
  return reshape(concat(cells, 0), wanted.shape);
}

void Inputs::note_square(const std::string& input, const expr::Feature& feature,
                         const Wanted& wanted) {
  if (feature.type.dimensions() == interface_type(wanted.dtype, wanted.shape).dimensions()) return;
  expr::Names order = feature.type.without(feature.type.dense_part().names()).names();
  for (const expr::Dimension& dimension : feature.type.dimensions()) {
    if (dimension.size > 1) order.push_back(dimension.name);
  }
  std::vector<std::string> pairs;
  std::set<std::int64_t> sizes;
  for (std::size_t axis = 0; axis < wanted.shape.size() && pairs.size() < order.size(); ++axis) {
    if (wanted.shape[axis] == 1) continue;
    sizes.insert(wanted.shape[axis]);
    pairs.push_back(fmt::format("{} is axis {}", order[pairs.size()], axis));
  }
  if (sizes.size() == pairs.size()) return;
  context_.remark({.severity = Severity::note,
                   .message = fmt::format("{} fits the input '{}' in more than one way, and is "
                                          "taken in the order of its dimensions' names: {}",
                                          feature.name, input, fmt::join(pairs, ", ")),
                   .hint = "for another order, bind a function that renames them"});
}

expr::Id Inputs::reference(const Offer& offer) {
  const expr::Feature& feature = offer.feature;
  if (options_.stateless && !feature.type.is_scalar() &&
      !expr::can_name_model_input(feature.name)) {
    throw wrong_usage("Vespa cannot load a .model file with a tensor called {}", feature.name)
        .with_hint("bind it to another plain name, or leave it unbound");
  }
  const expr::Feature& known = features_.try_emplace(feature.name, feature).first->second;
  if (known.type_text() != feature.type_text()) {
    throw wrong_usage("{} would be both {} and {}", feature.name, known.type_text(),
                      feature.type_text());
  }
  expr::Graph& graph = context_.builder.graph();
  const expr::Id id = graph.reference(feature.name, feature.type, feature.dependencies);
  if (const DType held = delivered_as(offer, DType::int64);
      feature.type.is_scalar() && !is_float(held))
    whole_features_.emplace(feature.name, held);
  if (feature.is_string && offer.reads_query) context_.query_texts.insert(id);
  if (offer.reads_text_input) text_inputs_.emplace(id, expr::to_identifier(feature.name, "input"));
  return id;
}

std::vector<expr::Root> Inputs::text_inputs(std::span<const expr::Id> roots) const {
  std::vector<expr::Root> found;
  for (const expr::Id id :
       text_inputs_.empty() ? expr::Ids() : expr::reachable(context_.builder.graph(), roots)) {
    if (text_inputs_.contains(id)) found.push_back({id, text_inputs_.at(id)});
  }
  return found;
}

std::vector<expr::FedInput> Inputs::fed_inputs(expr::FedFeatures& fed) const {
  std::vector<expr::FedInput> found;
  for (const Made& made : std::views::values(made_)) {
    for (const expr::Id id : made.references) {
      std::optional<expr::FedInput> input =
          fed.find(features_.at(context_.builder.graph()[id].names[0]));
      if (!input) continue;
      input->reference = id;
      input->holds_integers = is_integer(made.dtype) || made.dtype == DType::boolean;
      input->holds_text = made.dtype == DType::string;
      found.push_back(std::move(*input));
    }
  }
  return found;
}

Declarations Inputs::declarations(const expr::Ids& nodes) const {
  const expr::Graph& graph = context_.builder.graph();
  Declarations result;
  std::set<expr::Id> declared;
  for (const model::InputDef& input : context_.model.graph.inputs) {
    const auto made = made_.find(input.name);
    if (made == made_.end()) continue;
    bool is_used = false;
    for (const expr::Id id : made->second.references) {
      if (!std::ranges::binary_search(nodes, id)) continue;
      is_used = true;
      if (declared.insert(id).second) result.features.push_back(features_.at(graph[id].names[0]));
    }
    if (is_used) result.inputs.push_back(made->second.input);
  }
  return result;
}

}  // namespace onnx2expr::importer
