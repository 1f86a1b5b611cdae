#include "importer/bind/inputs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "expr/application/rank_features.h"
#include "expr/base/error.h"
#include "expr/emit/model_calls.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/names.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

using Form = Binding::Form;

/// A feature of the type that an input has when nothing else is known.
expr::Feature natural_feature(const expr::FeatureRef& ref, const Wanted& wanted) {
  if (wanted.dtype == DType::string && cell_count(wanted.shape) == 1) return {ref, {}, true};
  return {ref, interface_type(wanted.dtype, wanted.shape)};
}

bool can_be_tensor(const expr::FeatureRef& feature) {
  if (feature.kind() == expr::FeatureRef::Kind::named) return feature.is_bare();
  return feature.is_whole(feature.kind());
}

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

bool is_complete(const PartialShape& shape) {
  return shape &&
         std::ranges::all_of(*shape, [](const Extent& extent) { return extent.size.has_value(); });
}

}  // namespace

DType delivered_as(const ResolvedFeature& resolved, DType wanted) {
  if (wanted != DType::boolean && !is_integer(wanted)) return wanted;
  if (!resolved.feature.type.is_scalar()) {
    const expr::CellType cell = resolved.feature.type.cell();
    return cell == expr::CellType::int8      ? DType::int8
           : cell == expr::CellType::float64 ? DType::float64
                                             : DType::float32;
  }
  switch (resolved.content) {
    case expr::Content::flag: return DType::boolean;
    case expr::Content::int8: return DType::int8;
    case expr::Content::int32: return DType::int32;
    case expr::Content::int64: return DType::int64;
    default: return DType::float64;
  }
}

Inputs::Inputs(Context& context, const Options& options,
               const std::vector<expr::FeatureRef>& in_score)
    : context_(context),
      options_(options),
      sizes_(context.model.graph.inputs, options),
      bindings_(bindings_of(context.model.graph.inputs, options)),
      host_(options, context.name, features_of(bindings_, in_score), context.remarks),
      features_(context, options, host_),
      open_axes_(context) {
  if (options.cut_rows) cut_lengths();
}

Item Inputs::make(const model::InputDef& input) {
  Builder& builder = context_.builder;
  if (std::shared_ptr<const Array> constant = sizes_.constant(input))
    return builder.stored(std::move(constant));
  const Binding& binding = bindings_.at(input.name);
  const bool is_unbound = !options_.bindings.contains(input.name);
  const PartialShape partial = sizes_.partial_shape(input);
  Wanted wanted{element_type(input), {}};
  // Only the type of its source can tell whether an input may stay open.
  if (is_complete(partial) || !partial || is_unbound || binding.form == Form::row)
    wanted.shape = sizes_.shape(input);
  for (std::size_t axis = wanted.shape.size(); axis < partial->size(); ++axis)
    wanted.shape.push_back((*partial)[axis].size.value_or(1));
  try {
    builder.admit(wanted.shape);
    if (cell_count(wanted.shape) == 0) return builder.filled(wanted.shape, 0, wanted.dtype);
    if (info(wanted.dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");
    if (is_integer(wanted.dtype) && info(wanted.dtype).bits == 64)
      context_.caveats.insert(Caveat::wide_integer);
    Made& made = made_[input.name];
    made = {{input.name, std::string(to_string(wanted.dtype)), binding.to_string(),
             natural_feature({}, wanted).type},
            {},
            wanted.dtype};
    expr::Wiring& wiring = made.input.wiring = {binding.form, binding.sources};
    wiring.ignores_misfits = options_.cut_rows;
    features_.take_recent();
    Item item = bind({input, wanted, wiring, is_unbound});
    made.references = features_.take_recent();
    if (wiring.open_axis) {
      std::vector<expr::Dimension> axes = interface_type(wanted.dtype, wanted.shape).dimensions();
      std::ranges::find(axes, fmt::format("d{}", *wiring.open_axis), &expr::Dimension::name)->size =
          expr::Dimension::mapped;
      made.input.type = {cell_type(wanted.dtype), axes};
    }
    return item;
  } catch (const Error& error) {
    // A missing size names its input already.
    if (error.fault() == Fault::usage && error.cause() == Cause::other) throw;
    const Error placed = error.within(fmt::format("the input '{}'", input.name));
    throw error.diagnostic().option.empty() ? placed.about("bind", input.name) : placed;
  }
}

Item Inputs::bind(Target target) {
  const Wanted& wanted = target.wanted;
  expr::Wiring& wiring = target.wiring;
  const bool strings = wanted.dtype == DType::string;
  if (wiring.form == Form::row) {
    if (std::ssize(wiring.sources) != cell_count(wanted.shape))
      throw wrong_usage("it has {} cells, but {} features are bound to it",
                        cell_count(wanted.shape), wiring.sources.size());
    std::vector<Bound> cells;
    for (const expr::InputSource& source : wiring.sources)
      cells.push_back(features_.read({source.ref, {}, strings}));
    Item row = row_of(cells, wanted);
    row.may_hold_any_id = true;
    return row;
  }
  if (const std::optional<Collection> collection = host_.collection(wiring.sources[0].ref)) {
    if (!reads_labels_of(target, *collection)) return bind_array(target, *collection);
    wiring.sources[0] = {{collection->is_set ? "tensorFromWeightedSet" : "tensorFromLabels",
                          {wiring.sources[0].ref, {expr::key_dimension}}}};
  }
  const expr::FeatureRef ref = wiring.sources[0].ref;
  const bool is_open = !is_complete(sizes_.partial_shape(target.input));
  expr::Feature natural = can_be_tensor(ref) && !is_open ? natural_feature(ref, wanted)
                                                         : expr::Feature{ref, {}, strings};
  if (target.input.keys && natural.is_query_input())
    natural.type = {cell_type(wanted.dtype), {{expr::key_dimension}}};
  const Bound source =
      features_.read(natural, target.is_unbound ? std::optional(target.input.name) : std::nullopt);
  const expr::Type& type = wiring.type = source.resolved.feature.type;
  const bool holds_hashes = source.resolved.feature.is_string ||
                            (type.cell() == expr::CellType::float64 && !type.is_scalar());
  wiring.open_axis = open_axis_of(target, type);
  if (!wiring.open_axis) sizes_.shape(target.input);
  if (strings ? !holds_hashes : source.resolved.feature.is_string)
    throw mismatch(target, source.resolved.feature);
  if (wiring.open_axis) return bind_rows(target, source);
  if (wiring.form == Form::labels)
    throw wrong_usage("labels(...) needs a mapped tensor, and an input with an open size");
  const bool has_only_labels = type.dimensions().size() == 1 && !type.is_dense();
  if (has_only_labels && wiring.form != Form::unpacked && without_ones(wanted.shape).size() <= 1 &&
      (cell_count(wanted.shape) > 1 || target.input.keys))
    return bind_multi_hot(target, source);
  if (options_.vocabularies.contains(target.input.name))
    throw wrong_usage(
        "--vocabulary needs a collection or a mapped tensor, and a vector as the input");
  return bind_tensor(target, source);
}

Error Inputs::mismatch(const Target& target, const expr::Feature& feature) const {
  const Wanted& wanted = target.wanted;
  std::string hint;
  if (target.is_unbound) {
    hint = fmt::format("give it a name of its own: --bind '{}=query({}_{})'", target.input.name,
                       context_.name, expr::to_identifier(target.input.name, "input"));
  } else if (!options_.schema && (target.wiring.form != Form::cells || feature.ref.is_text)) {
    hint = "name the schema with --schema, or state the type with --type";
  }
  if (target.wiring.open_axis) {
    return wrong_usage("{} is {}, but the input is {} of shape {}", feature.name,
                       feature.type_text(), to_string(wanted.dtype), to_string(target.input.shape))
        .with_hint(hint);
  }
  return wrong_usage("{} is {}, but the input is {} of shape {}, or {}", feature.name,
                     feature.type_text(), to_string(wanted.dtype), to_string(wanted.shape),
                     natural_feature({}, wanted).type_text())
      .with_hint(hint);
}

void Inputs::note_misfits(const std::string& condition) {
  context_.remark({Severity::note, "the score is NaN where " + condition,
                   "add --cut-rows to ignore such rows"});
}

Item Inputs::bind_tensor(const Target& target, const Bound& bound) {
  Builder& builder = context_.builder;
  const Wanted& wanted = target.wanted;
  const Form form = target.wiring.form;
  const expr::Feature& feature = bound.resolved.feature;
  // A booster has many inputs of one number, and each function costs the backend a call.
  const bool is_bare =
      !context_.model.library.empty() && feature.type.is_scalar() && !feature.is_string;
  const expr::Id source = is_bare ? bound.term.id() : builder.graph().function(bound.term.id());
  const expr::ScopedLabel label(builder.graph(), target.input.name + "_cells");
  // An input that is left unbound is declared as the model's own, and is sent as such.
  const bool is_own = target.is_unbound && !feature.is_inherited;
  const DType delivered = is_own ? wanted.dtype : delivered_as(bound.resolved, wanted.dtype);
  const std::optional<Value> value = form == Form::unpacked ? adapt_bits(builder, source, wanted)
                                     : form == Form::present
                                         ? adapt_presence(builder, source, wanted)
                                         : adapt(builder, source, {delivered, wanted.shape});
  if (!value) throw mismatch(target, feature);
  if (form == Form::cells) note_square(context_, target.input.name, feature, wanted);
  const Value cells = cast(*value, wanted.dtype);
  // Vespa may deliver more digits than the model's type has.
  Item item = feature.type.is_scalar() || !is_own ? loosely_rounded(cells) : cells;
  item.may_hold_any_id = !is_own && (feature.type.is_scalar() || feature.ref.is_text);
  if (!feature.type.is_dense() && !options_.cut_rows) {
    const std::int64_t rows =
        form == Form::present
            ? value->size()
            : row_count(feature.type, value->size() / (form == Form::unpacked ? 8 : 1));
    item.overflow = has_rows_beyond(builder, source, rows);
    note_misfits(fmt::format("{} has a label other than 0 to {}", feature.name, rows - 1));
  }
  return item;
}

Value Inputs::row_of(const std::vector<Bound>& cells, const Wanted& wanted) const {
  const bool strings = wanted.dtype == DType::string;
  Values values;
  for (const auto& [term, resolved] : cells) {
    const bool is_one_cell =
        resolved.feature.type.is_scalar() ||
        (resolved.feature.ref.is_text && term.type().is_dense() && term.type().size() == 1);
    if (!is_one_cell || resolved.feature.is_string != strings) {
      throw wrong_usage("{} is {}, but a cell of the input is {}", resolved.feature.name,
                        resolved.feature.type_text(), to_string(wanted.dtype));
    }
    const DType delivered = delivered_as(resolved, wanted.dtype);
    const Value cell = term->op == expr::Op::number && !strings
                           ? context_.builder.filled({1}, term->number(), delivered)
                           : Value(context_.builder, delivered,
                                   sum_over(term, term.type().names()).id(), {1}, {""});
    values.push_back(loosely_rounded(cast(cell, wanted.dtype)));
  }
  return reshape(concat(values, 0), wanted.shape);
}

std::vector<expr::Root> Inputs::read_for_container(std::span<const expr::Id> roots) const {
  std::vector<expr::Root> found;
  const expr::Ids read = expr::reachable(context_.builder.graph(), roots);
  for (const auto& [id, resolved] : features_.all()) {
    // It takes a built-in feature for a number, unless that comes through a function.
    const bool is_built_in_tensor = !resolved.feature.type.is_scalar() &&
                                    expr::find_rank_feature(resolved.feature.ref.name) != nullptr;
    if ((resolved.reads_text_input || is_built_in_tensor) && std::ranges::binary_search(read, id))
      found.push_back({id, expr::to_identifier(resolved.feature.name, "input")});
  }
  return found;
}

std::vector<expr::FedInput> Inputs::fed_inputs(expr::FedFeatures& fed) const {
  std::vector<expr::FedInput> found;
  for (const Made& made : std::views::values(made_)) {
    for (const expr::Id id : made.references) {
      std::optional<expr::FedInput> input = fed.find(features_.feature(id));
      if (!input) continue;
      input->reference = id;
      input->holds_integers = is_integer(made.dtype) || made.dtype == DType::boolean;
      input->holds_text = made.dtype == DType::string || features_.feature(id).is_string;
      found.push_back(std::move(*input));
    }
  }
  return found;
}

Declarations Inputs::declarations(const expr::Ids& nodes) const {
  Declarations result;
  std::set<expr::Id> declared;
  const auto is_read = [&](expr::Id id) { return std::ranges::binary_search(nodes, id); };
  const auto declare = [&](expr::Id id) {
    if (is_read(id) && declared.insert(id).second) result.features.push_back(features_.feature(id));
  };
  for (const model::InputDef& input : context_.model.graph.inputs) {
    const auto made = made_.find(input.name);
    if (made == made_.end()) continue;
    const expr::Ids& references = made->second.references;
    std::ranges::for_each(references, declare);
    if (references.empty() || std::ranges::any_of(references, is_read))
      result.inputs.push_back(made->second.input);
  }
  std::ranges::for_each(std::views::keys(features_.all()), declare);
  return result;
}

std::map<std::string, DType> Inputs::whole_features() const {
  std::map<std::string, DType> found;
  for (const ResolvedFeature& resolved : std::views::values(features_.all())) {
    const DType held = delivered_as(resolved, DType::int64);
    if (resolved.feature.type.is_scalar() && !is_float(held))
      found.emplace(resolved.feature.name, held);
  }
  return found;
}

}  // namespace onnx2expr::importer
