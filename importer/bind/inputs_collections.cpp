// The part of Inputs that binds arrays, weighted sets and mapped tensors.

#include <ranges>

#include "expr/base/text.h"
#include "expr/cost/steps.h"
#include "expr/mapped/forms.h"
#include "expr/syntax/forms.h"
#include "importer/bind/inputs.h"
#include "importer/builder/builder.h"
#include "importer/data/text_lines.h"

namespace onnx2expr::importer {
namespace {

// Each element is a feature of its own.
constexpr std::int64_t max_array_elements = 2048;
// A vector this short is quickly written out.
constexpr std::size_t max_dense_labels = 64;

expr::Names labels_in_file(const std::string& file) {
  expr::Names labels;
  try {
    for (TextLine& line : read_lines(file)) labels.push_back(std::move(line.text));
  } catch (const Error& error) {
    throw error.within(file);
  }
  return labels;
}

/// The backend keeps a label twice if an array has it twice, and the container once.
expr::Term with_each_label_once(expr::Term labels) {
  const std::string once = labels.type().names()[0] + "_once";
  const expr::Term one = ones_for(labels.graph(), {"once"}, once, labels.type().cell());
  return labels.at(labels.graph().reduce((labels * one).id(), Aggregator::max, {once}));
}

double time_of_element(const Collection& array, std::int64_t size) {
  const bool is_copied = array.element == "byte" || array.holds_text();
  return is_copied ? static_cast<double>(size) * expr::copied_element : 0;
}

void warn_of_slow_elements(Context& context, const std::string& field, const Collection& array,
                           std::int64_t size) {
  constexpr std::int64_t most_without_warning = 64;
  if (size <= most_without_warning || time_of_element(array, size) == 0) return;
  context.remark(
      {Severity::warning,
       fmt::format(
           "Vespa reads {} in a time that grows with the square of its length, about {:.0f} µs",
           field, static_cast<double>(size) * time_of_element(array, size) / 1000),
       array.holds_text()
           ? fmt::format("feed the ids as a tensor<float>(x[{}]), and bind that", size)
           : fmt::format("feed it as a tensor<int8>(x[{}]), and bind that", size)});
}

expr::Term rows_of(const Bound& source) {
  return source.resolved.feature.ref.name == "tensorFromLabels" ? with_each_label_once(source.term)
                                                                : source.term;
}

}  // namespace

bool Inputs::has_vocabulary(const Target& target) const {
  const model::Model& model = context_.model;
  const std::string& name = target.input.name;
  return options_.vocabularies.contains(name) && !target.ids &&
         (model.booster.library.empty() ||
          std::ranges::count(model.cut_values, name, &model::InputDef::name) > 0);
}

expr::Term Inputs::as_sparse_matrix(const Target& target, expr::Term entries) const {
  if (context_.model.booster.library != "XGBoost") return entries;
  if (options_.missing.empty()) {
    throw wrong_usage(
        "XGBoost takes what a sparse matrix lacks for missing, and its file does not say how it "
        "was trained")
        .with_hint(
            "add --missing absent if that was on a sparse matrix, or --missing nan if on a dense "
            "one with zeros")
        .with_cause(Cause::other);
  }
  if (options_.missing != "absent") return entries;
  // The model takes 0 for missing, so an entry of 0 becomes the nearest number that is not.
  target.wiring.for_zero = std::numeric_limits<float>::min();
  const expr::Term a = entries.argument();
  return map(entries, a + (binary(Builtin::equal, a, 0) * target.wiring.for_zero));
}

bool Inputs::reads_labels_of(const Target& target, const Collection& collection) const {
  const DType dtype = target.wanted.dtype;
  const auto is_labels = [&](const auto& other) {
    return other.second.binding.form == Binding::Form::labels &&
           other.second.binding.sources[0] == target.wiring.sources[0];
  };
  if (collection.is_set && dtype == DType::string)
    throw wrong_usage("ranking cannot read the keys of a weighted set as text")
        .with_hint("bind an array of strings");
  if (collection.is_set || target.input.keys || has_vocabulary(target) ||
      std::ranges::any_of(bindings_, is_labels))
    return true;
  return collection.holds_text() && dtype != DType::string &&
         target.wiring.form == Binding::Form::cells;
}

Item Inputs::bind_array(const Target& target, const Collection& array) {
  Builder& builder = context_.builder;
  expr::Wiring& wiring = target.wiring;
  const expr::InputSource field = wiring.sources[0];
  const Wanted wanted{target.wanted.dtype, sizes_.shape(target.input)};
  const std::int64_t size = cell_count(wanted.shape);
  if (wiring.form == Binding::Form::unpacked)
    throw wrong_usage("unpack_bits needs a tensor of int8 cells, not an array");
  if (size > max_array_elements) {
    throw wrong_usage("an array is read element by element, and {} are past the limit of {}", size,
                      max_array_elements)
        .with_hint(
            fmt::format("for a multi-hot input bind tensorFromLabels({},x), and otherwise a tensor",
                        field.text));
  }
  if (wiring.form == Binding::Form::cells) warn_of_slow_elements(context_, field.text, array, size);
  wiring.count = field.ref.count().to_string();
  const Value count(builder, DType::int64, features_.delivered({field.ref.count(), {}}).term.id(),
                    {}, {});
  const Value is_present = reshape(compare(Builtin::less, builder.iota(size), count), wanted.shape);
  Item item =
      cast(is_present, wiring.form == Binding::Form::present ? wanted.dtype : DType::boolean);
  if (wiring.form == Binding::Form::cells) {
    std::vector<double> padding =
        features_.default_of(field.text, {field.ref, {}, array.holds_text()});
    if (target.ids && !target.ids->has_unknown_id && padding.empty() && size > 1) {
      throw wrong_usage("{} may have fewer than {} elements, and the rest need an id", field.text,
                        size)
          .with_hint(fmt::format("add --unknown {}=ID", target.input.name));
    }
    if (padding.empty() && !array.holds_text())
      padding = features_.default_of(field.text, {field.ref, {}}, target.implied_default());
    if (padding.empty() && array.holds_text()) padding = {expr::hash_of("")};
    wiring.sources.clear();
    std::vector<Bound> cells;
    for (std::int64_t i = 0; i < size; ++i) {
      wiring.sources.push_back({field.ref.element(i)});
      cells.push_back(
          features_.delivered({wiring.sources.back().ref, {}, array.holds_text()}, padding));
      features_.set_time_to_read(cells.back().resolved.feature.name, time_of_element(array, size));
    }
    const Value row = row_of(cells, wanted);
    const Scalar fill = padding.empty()            ? 0
                        : is_integer(wanted.dtype) ? std::trunc(padding[0])
                                                   : padding[0];
    item = fill.number() == 0
               ? row
               : join(is_present, row, row.dtype(),
                      [&](const Scalar& a, const Scalar& b) { return select(a, b, fill); });
  }
  if (!wiring.ignores_misfits) {
    item.overflow = compare(Builtin::greater, count, static_cast<double>(size));
    note_misfits(fmt::format("{} has more than {} elements", field.text, size));
  }
  return item;
}

std::shared_ptr<const expr::Names> Inputs::vocabulary_of(const Target& target) const {
  const std::int64_t size = cell_count(target.wanted.shape);
  const auto file = options_.vocabularies.find(target.input.name);
  expr::Names labels;
  if (file != options_.vocabularies.end()) {
    labels = labels_in_file(file->second);
    if (std::ssize(labels) != size)
      throw wrong_usage("it has {} cells, but {} lists {} labels", size, file->second,
                        labels.size());
  } else if (const std::shared_ptr<const Array>& keys = target.input.keys) {
    for (std::int64_t i = 0; i < size; ++i)
      labels.push_back(keys->vocabulary
                           ? keys->string_at(i)
                           : std::to_string(static_cast<std::int64_t>(keys->at(i).to_integer())));
  } else {
    labels = expr::numbered_labels(size);
  }
  std::set<std::string_view> seen;
  for (const std::string& label : labels) {
    if (!seen.insert(label).second) throw wrong_usage("its vocabulary has '{}' twice", label);
  }
  return std::make_shared<const expr::Names>(std::move(labels));
}

Item Inputs::bind_multi_hot(const Target& target, const Bound& source) {
  expr::Graph& graph = context_.builder.graph();
  expr::Wiring& wiring = target.wiring;
  const Wanted& wanted = target.wanted;
  const expr::InputSource& bound = bindings_.at(target.input.name).binding.sources[0];
  const bool has_words = target.input.keys || has_vocabulary(target);
  if (bound != wiring.sources[0] && is_integer(wanted.dtype) &&
      wiring.form == Binding::Form::cells && !has_words) {
    throw wrong_usage("it holds integers, which may be the ids in {} or a count for each id",
                      bound.text)
        .with_hint(fmt::format("for counts bind {}; ids need an open size, or an array",
                               wiring.sources[0].text));
  }
  wiring.keys = vocabulary_of(target);
  wiring.ignores_misfits |= target.input.keys != nullptr;
  const DType dtype = delivered_as(source.resolved, wanted.dtype);
  expr::Term entries = source.term.at(graph.function(rows_of(source).id()));
  const expr::ScopedLabel label(graph, target.input.name + "_entries");
  if (wiring.form == Binding::Form::present) entries = map(entries, entries.number(1));
  entries = entries.at(expr::cast_cells(
      graph, expr::rename_to(graph, entries.id(), {expr::key_dimension}), cell_type(dtype)));
  entries = as_sparse_matrix(target, entries);
  const std::int64_t size = cell_count(wanted.shape);
  const expr::Id stand_in = graph.reference(
      target.input.name + " cells", {cell_type(dtype), {{"d0", size}}}, entries->dependencies);
  multi_hots_[stand_in] = {entries.id(), wiring.keys, wiring.ignores_misfits};
  Item item = loosely_rounded(
      cast(*adapt(context_.builder, stand_in, {dtype, wanted.shape}), wanted.dtype));
  if (wiring.ignores_misfits) return item;
  const expr::Term others = labels_missing_from(
      ones_for(graph, *wiring.keys, expr::key_dimension, cell_type(dtype)), entries);
  item.overflow = Value(context_.builder, DType::boolean, others.id(), {}, {});
  note_misfits(fmt::format(
      "{} has a label {}", bound.text,
      has_words ? "that is not in the vocabulary" : fmt::format("other than 0 to {}", size - 1)));
  if (const auto collection = host_.collection(bound.ref);
      collection && collection->holds_text() && !has_words) {
    context_.remark(
        {Severity::warning,
         fmt::format("the strings of {} are taken to be the numbers of cells", bound.text),
         fmt::format("if they are words, list them with --vocabulary {}=FILE", target.input.name)});
  }
  return item;
}

expr::Ids Inputs::with_entries(const expr::Ids& roots) {
  const expr::KeptSparse kept = keep_sparse(context_.builder.graph(), roots, multi_hots_);
  for (const auto& [stand_in, label] : kept.written_out) {
    const std::size_t width = multi_hots_.at(stand_in).labels->size();
    if (width <= max_dense_labels) continue;
    context_.remark(
        {Severity::warning,
         fmt::format(
             "'{}' needs all {} cells of a multi-hot input, so its time grows with that width",
             label, width),
         "products with weights, sums, and operations on each cell keep it sparse"});
  }
  return kept.roots;
}

std::optional<std::int64_t> Inputs::open_axis_of(const Target& target,
                                                 const expr::Type& type) const {
  if (type.mapped_names().size() != 1) return std::nullopt;
  const Extents shape = *sizes_.partial_shape(target.input);

  const auto open = std::ranges::count_if(shape, &Extent::is_open);
  if (open == 1) return std::ranges::find_if(shape, &Extent::is_open) - shape.begin();
  const Binding::Form form = target.wiring.form;
  const std::int64_t row = form == Binding::Form::unpacked ? type.size() * 8
                           : form == Binding::Form::cells  ? type.size()
                                                           : 1;
  const bool is_one_row = open == 0 && cell_count(target.wanted.shape) == row;
  return is_one_row && sizes_.has_default_batch(target.input) && open_axes_.opens_first_axis()
             ? std::optional(0)
             : std::nullopt;
}

Item Inputs::bind_rows(const Target& target, const Bound& source) {
  expr::Wiring& wiring = target.wiring;
  const Binding& binding = bindings_.at(target.input.name).binding;
  // The cells of a set, or of a tensor that also gives the weights, are no ids.
  const auto takes_cells = [&](const model::InputDef& other) {
    if (!bindings_.contains(other.name)) return false;
    const Binding& own = bindings_.at(other.name).binding;
    return own.form == Binding::Form::cells && own.sources == binding.sources &&
           other.form.empty() && is_float(element_type(other));
  };
  if (wiring.form == Binding::Form::cells && is_integer(target.wanted.dtype) &&
      wiring.type.dimensions().size() == 1 &&
      (wiring.sources[0].ref.name.starts_with("tensorFrom") ||
       std::ranges::any_of(context_.model.graph.inputs, takes_cells)))
    wiring.form = Binding::Form::labels;
  const DType delivered = wiring.form == Binding::Form::cells
                              ? delivered_as(source.resolved, target.wanted.dtype)
                              : target.wanted.dtype;
  const std::string& symbol = (*target.input.shape)[*wiring.open_axis].symbol;
  std::optional<Item> item = open_axes_.make(
      {target.input.name, symbol, {delivered, target.wanted.shape}, rows_of(source), &wiring});
  if (!item) throw mismatch(target, source.resolved.feature);
  const Value rows = item->tensor();
  item->content = wiring.form == Binding::Form::labels &&
                          cell_type(target.wanted.dtype) == expr::CellType::float64
                      ? rows.with_dtype(target.wanted.dtype)
                      : loosely_rounded(cast(rows, target.wanted.dtype));
  item->holds_labels = wiring.form == Binding::Form::labels;
  if (wiring.form == Binding::Form::labels && !wiring.ignores_misfits)
    note_misfits(fmt::format("{} has a label that is not a row of the model's table",
                             binding.sources[0].text));
  return *item;
}

}  // namespace onnx2expr::importer
