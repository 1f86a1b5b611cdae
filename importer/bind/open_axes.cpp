#include "importer/bind/open_axes.h"

#include "expr/mapped/forms.h"
#include "expr/syntax/composites.h"
#include "expr/syntax/forms.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

using expr::Term;
using Form = expr::Wiring::Form;

// Their ids are multiplied in the sizes of tensors.
constexpr std::size_t max_row_sets = 8;

/// The dimension of each axis that is longer than 1.
expr::Names long_names(const Shape& shape) {
  expr::Names names = interface_names(std::ssize(shape));
  std::erase_if(names,
                [&, axis = 0](const std::string& /*name*/) mutable { return shape[axis++] == 1; });
  return names;
}

/// With no dimension of size 1, and its bits unpacked if it is bound so.
Term cells_of(const OpenAxes::Request& request) {
  Term cells = request.source;
  expr::Graph& graph = cells.graph();
  if (request.wiring->form == Form::unpacked)
    cells = cells.at(expr::unpacked_bits(graph, cells.id(), expr::CellType::float32));
  expr::Names units = cells.type().names();
  std::erase_if(units, [&](const std::string& name) { return cells.type().find(name)->size != 1; });
  return sum_over(cells, units);
}

}  // namespace

std::int64_t OpenAxes::size_for(const Request& request) {
  const std::string key = sharing_ == Sharing::all ? ""
                          : sharing_ == Sharing::by_symbol && !request.symbol.empty()
                              ? request.symbol
                              : request.wiring->sources[0].text;
  const auto set =
      static_cast<std::size_t>(std::ranges::find(sets_, key, &RowSet::key) - sets_.begin());
  if (set == max_row_sets)
    throw unsupported("at most {} fields may have any number of rows", set)
        .with_hint("fix some sizes with --dim");
  request.wiring->row_set = set;
  if (set < sets_.size()) return sets_[set].id;
  Builder& builder = context_.builder;
  const std::int64_t id = sets_.emplace_back(key, builder.open_sizes().new_id()).id;
  const expr::ScopedLabel label(builder.graph(), std::string(OpenSizes::label));
  const expr::Id count = builder.graph().reference(fmt::format("count {} {}", id, request.input),
                                                   {}, request.source->dependencies);
  builder.open_sizes().add(id,
                           builder.bounded({builder, DType::int64, count, {}, {}}, {0, INT32_MAX}));
  return id;
}

std::optional<Item> OpenAxes::make(Request request) {
  expr::Graph& graph = request.source.graph();
  const Form form = request.wiring->form;
  Shape& shape = request.wanted.shape;
  const std::int64_t axis = *request.wiring->open_axis;
  const bool has_cells = form == Form::cells || form == Form::unpacked;
  if (form == Form::unpacked &&
      (request.source.type().cell() != expr::CellType::int8 || axis + 1 == std::ssize(shape)))
    return std::nullopt;
  if (without_ones(remove_axes(shape, {axis}, false)) !=
      (has_cells ? cells_of(request).type().sizes() : Shape()))
    return std::nullopt;
  shape[axis] = size_for(request);
  const DType dtype = form == Form::labels ? DType::int64 : request.wanted.dtype;
  const expr::Names names = interface_names(std::ssize(shape));
  const expr::Type all = interface_type(dtype, shape);
  const expr::Type type = all.without(all.without(long_names(shape)).names());
  const auto reference = [&](std::string_view role, const expr::Type& own) {
    return graph.reference(fmt::format("{} {} {}", role, shape[axis], request.input), own,
                           request.source->dependencies);
  };
  Made& made = inputs_.emplace_back(Made{request, shape[axis], reference("rows", type)});
  Item item = Value(context_.builder, dtype, made.stand_in, shape, names);
  if (sharing_ != Sharing::by_source ||
      (form == Form::labels && !request.wiring->ignores_misfits)) {
    made.misfit = reference("misfit", {});
    item.overflow = Value(context_.builder, DType::boolean, *made.misfit, {}, {});
  }
  return item;
}

bool OpenAxes::shows_batch(const expr::Type& output) const {
  return std::ranges::any_of(inputs_, [&](const Made& made) {
    return made.request.wiring->open_axis == 0 && std::ranges::count(output.sizes(), made.size) > 0;
  });
}

void OpenAxes::forget() {
  inputs_.clear();
  sets_.clear();
  context_.builder.open_sizes().clear();
}

void OpenAxes::take_other_ids() {
  context_.builder.open_sizes().retire_ids();
  forget();
}

bool OpenAxes::try_another_way() {
  const bool has_first_axis = std::ranges::any_of(
      inputs_, [](const Made& made) { return made.request.wiring->open_axis == 0; });
  const bool can_share_more = sets_.size() > 1 && sharing_ != Sharing::all;
  sharing_ = !can_share_more                  ? Sharing::by_source
             : sharing_ == Sharing::by_source ? Sharing::by_symbol
                                              : Sharing::all;
  opens_first_axis_ &= can_share_more;

  forget();
  return can_share_more || has_first_axis;
}

std::int64_t OpenAxes::id_count_of(std::int64_t size, const expr::Ids& roots) const {
  for (const Made& made : inputs_) {
    if (made.size != size || made.request.wiring->form != Form::labels) continue;
    const std::int64_t count = expr::count_of_ids(context_.builder.graph(), roots, made.stand_in);
    if (count == 0) {
      throw unsupported(
          "the input '{}' is bound to labels, which Vespa can read only as the rows of a table",
          made.request.input)
          .with_hint("bind an array of ids, and fix its size with --dim");
    }
    return count;
  }
  return 0;
}

/// The source, without the labels that are no ids if those are to be ignored.
Term OpenAxes::rows_of(const Made& made, std::int64_t id_count) const {
  const Term source = made.request.source;
  if (id_count == 0 || !made.request.wiring->ignores_misfits) return source;
  return source * ones_for(source.graph(), expr::numbered_labels(id_count),
                           source.type().mapped_names()[0], source.type().decayed().cell());
}

expr::Lifted OpenAxes::lift(const expr::Ids& roots) {
  expr::Graph& graph = context_.builder.graph();
  expr::OpenRows rows;
  for (const Made& made : inputs_) {
    const expr::ScopedLabel label(graph, made.request.input + "_rows");
    expr::Wiring& wiring = *made.request.wiring;
    wiring.id_count = id_count_of(made.size, roots);
    Request request = made.request;
    request.source = rows_of(made, wiring.id_count);
    const Term first = request.source.at(
        rows.sets.try_emplace(made.size, expr::RowSet{request.source.id(), wiring.id_count})
            .first->second.rows);
    rows.inputs[context_.builder.open_sizes().count_of(made.size).node()] =
        count_of_labels(first).id();
    const std::string mapped = request.source.type().mapped_names()[0];
    if (made.misfit) {
      Term misfit = first.number(0);
      const auto add = [&](Term count) {
        misfit = misfit->op == expr::Op::number ? count : plus(misfit, count);
      };
      if (wiring.form == Form::labels && !wiring.ignores_misfits)
        add(labels_missing_from(ones_for(graph, expr::numbered_labels(wiring.id_count), mapped,
                                         request.source.type().decayed().cell()),
                                request.source));
      if (first != request.source) {
        const Term own = keys_of(request.source);
        const Term others = first.at(expr::rename_to(graph, keys_of(first).id(), {mapped}));
        add(labels_missing_from(own, others));
        add(labels_missing_from(others, own));
      }
      rows.inputs[*made.misfit] = misfit.id();
    }
    if (wiring.form == Form::labels) {
      rows.ids.insert(made.stand_in);
    } else if (wiring.form == Form::present) {
      rows.inputs[made.stand_in] = graph.number(1);
    } else {
      const Term cells = cells_of(request);
      const std::string open = fmt::format("d{}", *wiring.open_axis);
      expr::Names fixed = long_names(request.wanted.shape);
      std::erase(fixed, open);
      std::map<std::string, std::string> names = {{mapped, open}};
      for (std::size_t i = 0; i < fixed.size(); ++i)
        names[cells.type().dense_part().names()[i]] = fixed[i];
      rows.inputs[made.stand_in] =
          expr::cast_cells(graph, with_names(cells, names).id(), graph.type(made.stand_in).cell());
    }
  }
  return expr::lift_rows(graph, roots, rows);
}

}  // namespace onnx2expr::importer
