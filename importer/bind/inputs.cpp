#include "importer/bind/inputs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/names.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"
#include "importer/graph/padding.h"
#include "importer/graph/symbolic_sizes.h"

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

bool is_complete(const PartialShape& shape) {
  return shape &&
         std::ranges::all_of(*shape, [](const Extent& extent) { return extent.size.has_value(); });
}

}  // namespace

Inputs::Inputs(Context& context, const Options& options, const Bindings& bindings)
    : context_(context),
      options_(options),
      sizes_(bindings.sizes),
      bindings_(bindings.inputs),

      host_(bindings.host),
      features_(context, options, host_, bindings.gone),
      open_axes_(context) {}

Item Inputs::make(const model::InputDef& input) {
  Builder& builder = context_.builder;
  if (const std::shared_ptr<const Array> constant = sizes_.constant(input))
    return with_open_axes(builder.stored(constant), {});
  const auto& [binding, by, columns] = bindings_.at(input.name);
  const PartialShape partial = sizes_.partial_shape(input);
  Wanted wanted{element_type(input), {}};
  // Only the type of its source can tell whether an input may stay open.
  if (is_complete(partial) || !partial || by == NamedInput::By::query || binding.form == Form::row)
    wanted.shape = sizes_.shape(input);
  for (std::size_t axis = wanted.shape.size(); axis < partial->size(); ++axis)
    wanted.shape.push_back((*partial)[axis].size.value_or(1));
  try {
    builder.admit(wanted.shape);
    for (const std::int64_t size : wanted.shape) builder.open_sizes().note_fixed(size);
    if (cell_count(wanted.shape) == 0) return builder.filled(wanted.shape, 0, wanted.dtype);
    if (info(wanted.dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");

    LoweredInputs::Input& made = made_[input.name];
    made = {{input.name, std::string(to_string(wanted.dtype)), binding.to_string(),
             natural_feature({}, wanted).type},
            {},
            wanted.dtype};
    expr::Wiring& wiring = made.input.wiring = {binding.form, binding.sources};
    made.input.columns = columns;
    wiring.ignores_misfits = options_.cut_rows;
    features_.take_recent();
    unset_.reset();
    const auto ids = context_.model.id_inputs.find(input.name);
    Item item =
        bind({input, wanted, wiring, by,
              ids == context_.model.id_inputs.end() ? std::nullopt : std::optional(ids->second)});
    made.references = features_.take_recent();
    item.overflow = either_overflow(item.overflow, std::exchange(unset_, std::nullopt));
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
      cells.push_back(features_.read({source.ref, {}, strings}, {}, target.implied_default()));
    Item row = row_of(cells, wanted);
    row.may_be_unset = true;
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
      features_.read(natural, target.is_unbound() ? std::optional(target.input.name) : std::nullopt,
                     target.implied_default());
  const expr::Type& type = wiring.type = source.resolved.feature.type;
  const bool holds_hashes = source.resolved.feature.is_string ||
                            (type.cell() == expr::CellType::float64 && !type.is_scalar());
  if (target.ids && !type.is_dense()) {
    throw wrong_usage("--vocabulary and --unknown cannot look up the labels of {}", ref.to_string())
        .with_hint("bind a single value or an array, and fix its length with --dim");
  }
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
  if (has_vocabulary(target))
    throw wrong_usage(
        "--vocabulary needs an input of ids for a Gather, or a vector that is bound to a "
        "collection or a mapped tensor");
  return bind_tensor(target, source);
}

Error Inputs::mismatch(const Target& target, const expr::Feature& feature) const {
  const Wanted& wanted = target.wanted;
  std::string hint;
  if (target.is_unbound()) {
    hint = fmt::format("give it a name of its own: --bind '{}=query({}_{})'", target.input.name,
                       context_.name, expr::to_identifier(target.input.name, "input"));
  } else if (target.by == NamedInput::By::name) {
    hint = fmt::format("it is bound by its name; to send it instead, add --bind '{}=query({}_{})'",
                       target.input.name, context_.name,
                       expr::to_identifier(target.input.name, "input"));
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
  context_.remark({Severity::note, "a hit has no valid score, and comes last, where " + condition,
                   "add --cut-rows to ignore such rows"});
}

Item Inputs::bind_tensor(const Target& target, const Bound& bound) {
  Builder& builder = context_.builder;
  const Wanted& wanted = target.wanted;
  const Form form = target.wiring.form;
  const expr::Feature& feature = bound.resolved.feature;
  // A booster has many inputs of one number, and each function costs the backend a call.
  const bool is_bare =
      !context_.model.booster.library.empty() && feature.type.is_scalar() && !feature.is_string;
  const expr::Id source = is_bare ? bound.term.id() : builder.graph().function(bound.term.id());
  const expr::ScopedLabel label(builder.graph(), target.input.name + "_cells");
  // An input that is left unbound is declared as the model's own, and is sent as such.
  const bool is_own = target.is_unbound() && !feature.is_inherited;
  const DType delivered = is_own ? wanted.dtype : delivered_as(bound.resolved, wanted.dtype);
  const std::optional<Value> value = form == Form::unpacked ? adapt_bits(builder, source, wanted)
                                     : form == Form::present
                                         ? adapt_presence(builder, source, wanted)
                                         : adapt(builder, source, {delivered, wanted.shape});
  if (!value) throw mismatch(target, feature);
  if (form == Form::cells) note_square(context_, target.input.name, feature, wanted);
  const Value cells = form == Form::cells ? as_input(*value, bound.resolved, wanted.dtype)
                                          : cast(*value, wanted.dtype);
  // Vespa may deliver more digits than the model's type has.
  Item item = feature.type.is_scalar() || !is_own ? loosely_rounded(cells) : cells;
  item.may_be_unset = !is_own && (feature.type.is_scalar() || feature.ref.is_text);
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

Value Inputs::as_input(const Value& delivered, const ResolvedFeature& resolved, DType wanted) {
  if (wanted != DType::boolean || delivered.dtype() == wanted || delivered.is_constant() ||
      !resolved.feature.type.is_scalar())
    return cast(delivered, wanted);
  // A cast would make NaN true.
  if (resolved.content == expr::Content::flag_or_unset)
    return compare(Builtin::equal, delivered, 1);
  unset_ = either_overflow(unset_, any_of(map(delivered, DType::boolean, is_nan)));
  return cast(delivered, wanted);
}

Value Inputs::row_of(const std::vector<Bound>& cells, const Wanted& wanted) {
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
    values.push_back(loosely_rounded(as_input(cell, resolved, wanted.dtype)));
  }
  return reshape(concat(values, 0), wanted.shape);
}

LoweredInputs Inputs::result() const {
  LoweredInputs lowered{{}, features_.all(), features_.expression_labels()};
  for (const model::InputDef& input : context_.model.graph.inputs) {
    if (const auto made = made_.find(input.name); made != made_.end())
      lowered.inputs.push_back(made->second);
  }
  return lowered;
}

}  // namespace onnx2expr::importer
