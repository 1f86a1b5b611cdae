#include <algorithm>
#include <map>
#include <ranges>

#include "expr/optimize/cancellation_guard.h"
#include "expr/optimize/look_up.h"
#include "expr/optimize/product.h"
#include "expr/optimize/rule.h"
#include "expr/optimize/siblings.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// The dimensions of a premultiplied table, and of what is read from it.
const std::string table_row = "d0";
const std::string table_window = "d1";
const std::string table_output = "d2";

// About a minute of conversion.
constexpr double max_premultiplications = 5e10;
// Each is a generator, which the backend takes some milliseconds to set up.
constexpr std::int64_t max_taps_read = 1024;

/// A layer whose input at each position is some consecutive looked-up rows: one for a dense layer,
/// and one for each tap of a convolution.
struct Windows {
  std::int64_t first = 0;  ///< The row where the first begins.
  std::int64_t count = 1;
  std::int64_t taps = 1;
  /// For each tap and column, its position among the layer's inputs.
  Positions inputs = {};
};

std::optional<Windows> windows_of(const View& input, const LookUp& rows,
                                  const std::string& summed) {
  std::optional<View::Indices> indices = input.indices();
  if (!indices || input.axes.size() > 2) return std::nullopt;
  View::Index& along = (*indices)[rows.along];
  const View::Index& across = indices->at(rows.column);
  const std::int64_t width = size_along(rows.table, rows.column);
  Windows windows{along.start, input.type().size() / input.size(summed), input.size(summed) / width,
                  Positions(input.size(summed), -1)};
  const Positions taps = along.steps.try_emplace(summed, input.size(summed)).first->second;
  along.steps.erase(summed);
  const bool slides =
      windows.count == 1
          ? windows.taps == 1
          : along.steps.size() == 1 && along.steps.begin()->second == evenly_spaced(windows.count);
  if (!slides || across.steps.size() != 1 || !across.steps.contains(summed)) return std::nullopt;
  for (std::int64_t i = 0; i < input.size(summed); ++i) {
    if (taps[i] < 0 || taps[i] >= windows.taps) return std::nullopt;
    windows.inputs[(taps[i] * width) + across.start + across.steps.at(summed)[i]] = i;
  }
  return std::ranges::min(windows.inputs) < 0 ? std::nullopt : std::optional(windows);
}

/// A layer over looked-up rows.
struct Reader {
  static std::optional<Reader> of(const Sibling& sibling, RewriteContext& context) {
    const View input = View::of(sibling.layer.input);
    std::optional<LookUp> rows =
        context.feeds_step(sibling.end) ? std::nullopt : LookUp::of(input.source);
    std::optional<Windows> windows =
        rows ? windows_of(input, *rows, sibling.layer.dimension) : std::nullopt;
    if (!windows) return std::nullopt;
    // The shift may cancel the rows.
    if (rows->shift && (windows->taps > 1 ||
                        context.range(*rows->shift).magnitude() > CancellationGuard::max_offset))
      return std::nullopt;
    // Without their padding, convolutions of any size have the same rows.
    while (!rows->indices.back()) rows->indices.pop_back();
    for (; !rows->indices.front(); --windows->first) rows->indices.erase(rows->indices.begin());
    return Reader{sibling, *rows, *windows};
  }

  bool shares_rows_with(const Reader& other) const {
    const bool is_aligned =
        windows.first == other.windows.first && windows.count == other.windows.count;
    return rows == other.rows && (is_aligned || !rows.shift);
  }
  std::int64_t outputs() const { return size_along(sibling.layer.weights, sibling.output); }

  /// What each row of the table adds to each output through one tap.
  Term premultiplied(std::int64_t tap) const {
    const AffineLayer& layer = sibling.layer;
    const Term table =
        View::of(rows.table).renamed({{rows.row, table_row}, {rows.column, table_window}}).term();
    if (tap >= windows.taps) {
      const Type type(table.type().cell(),
                      {*table.type().find(table_row), {table_output, outputs()}});
      return table.at(table.graph().generate(type, table.number(0).id()));
    }
    const std::int64_t width = size_along(table, table_window);
    const auto first = windows.inputs.begin() + (tap * width);
    const Term weights =
        View::of(layer.weights)
            .selected(layer.dimension, {first, first + width})
            .renamed({{layer.dimension, table_window}, {sibling.output, table_output}})
            .term();
    return sum_over(table * (rows.scale == 1 ? weights : weights * rows.scale), {table_window});
  }

  std::map<std::string, std::string> names_outside() const {
    std::map<std::string, std::string> names = {{table_output, sibling.output}};
    for (const std::string& axis :
         sibling.layer.input.type().without({sibling.layer.dimension}).names())
      names[table_window] = axis;
    return names;
  }

  /// What the shift of the rows adds, for each window.
  std::optional<Term> shifted() const {
    const AffineLayer& layer = sibling.layer;
    const std::optional<View> shift = View::of(layer.input).over(View::of(*rows.shift));
    if (!shift) return std::nullopt;
    std::map<std::string, std::string> names;
    for (const auto& [inside, outside] : names_outside()) names[outside] = inside;
    return orientations(*shift, View::of(layer.weights), {layer.dimension})
        .front()
        .renamed(names)
        .term();
  }

  Sibling sibling;
  LookUp rows;
  Windows windows;
};

using Family = std::vector<Reader>;

/// The windows of a layer that does the work of all.
Windows widest(const Family& family) {
  Windows all{.first = family[0].windows.first};
  for (const Reader& reader : family) {
    all.first = std::min(all.first, reader.windows.first);
    all.taps = std::max(all.taps, reader.windows.taps);
  }
  for (const Reader& reader : family)
    all.count = std::max(all.count, reader.windows.first + reader.windows.count - all.first);
  return all;
}

/// One peek for each row. A window is the sum of one slice from each of its rows.
Term read_windows(Term table, const LookUp& rows, const Windows& windows) {
  Graph& graph = table.graph();
  const std::int64_t outputs = size_along(table, table_output) / windows.taps;
  const Term zeros =
      table.at(graph.generate({table.type().cell(), {{table_output, outputs}}}, graph.number(0)));
  std::vector<Term> sums;
  for (std::int64_t start = windows.first; start < windows.first + windows.count; ++start) {
    std::optional<Term> sum;
    for (std::int64_t tap = 0, row = start; tap < windows.taps; ++tap, ++row) {
      if (row < 0 || row >= std::ssize(rows.indices) || !rows.indices[row]) continue;
      const Term cells = table.at(graph.peek(table.id(), {table_row}, {rows.indices[row]->id()}));
      const Term slice =
          View::whole(cells).selected(table_output, evenly_spaced(outputs, tap * outputs)).term();
      sum = sum ? *sum + slice : slice;
    }
    sums.push_back(sum.value_or(zeros));
  }
  return concat_all(sums, table_window);
}

/// The outputs of all side by side, for each window.
std::optional<Term> merged_outputs(const Family& family, const Windows& windows,
                                   RewriteContext& context) {
  const LookUp& rows = family[0].rows;
  std::vector<Term> columns;
  for (std::int64_t tap = 0; tap < windows.taps; ++tap) {
    for (const Reader& reader : family) columns.push_back(reader.premultiplied(tap));
  }
  const std::string label = label_of(family[0].sibling.layer.weights);
  const Term table = context.named(concat_all(columns, table_output), label + "_table");
  const double products = static_cast<double>(table.type().size()) *
                          static_cast<double>(size_along(rows.table, rows.column));
  if (products > max_premultiplications ||
      (windows.taps > 1 && windows.taps * windows.count > max_taps_read))
    return std::nullopt;

  std::vector<Sibling> siblings;
  std::vector<Term> shifts;
  for (const Reader& reader : family) {
    siblings.push_back(reader.sibling);
    const std::optional<Term> shift = rows.shift ? reader.shifted() : std::nullopt;
    if (rows.shift && !shift) return std::nullopt;
    if (shift) shifts.push_back(*shift);
  }
  std::optional<Term> bias = joined_biases(siblings, table_output, context);
  if (rows.shift) {
    // A large bias may cancel what the shift adds.
    if (bias && context.range(*bias).magnitude() > CancellationGuard::max_offset)
      return std::nullopt;
    const Term shift = concat_all(shifts, table_output);
    bias = context.named(bias ? shift + *bias : shift, label + "_bias");
  }
  const ScopedLabel own_label(table.graph(), table.graph().label(family[0].sibling.end));
  const Term sums = read_windows(table, rows, windows);
  return bias ? sums + *bias : sums;
}

std::optional<Ids> premultiply(RewriteContext& context, std::size_t number) {
  std::vector<Family> families;
  for (const Sibling& sibling : Sibling::all(context)) {
    const std::optional<Reader> reader = Reader::of(sibling, context);
    if (!reader) continue;
    const auto own = std::ranges::find_if(
        families, [&](const Family& family) { return reader->shares_rows_with(family[0]); });
    (own == families.end() ? families.emplace_back() : *own).push_back(*reader);
  }
  if (number >= families.size()) return std::nullopt;
  const Windows windows = widest(families[number]);
  const std::optional<Term> all = merged_outputs(families[number], windows, context);
  if (!all) return context.walk().roots();
  std::map<Id, View> parts;
  std::int64_t start = 0;
  for (const Reader& reader : families[number]) {
    View part = View::whole(*all).selected(table_output, evenly_spaced(reader.outputs(), start));
    start += reader.outputs();
    const Positions own = evenly_spaced(reader.windows.count, reader.windows.first - windows.first);
    if (part.has(table_window))
      part = own.size() == 1 ? part.fixed(table_window, own[0]) : part.selected(table_window, own);
    parts.emplace(reader.sibling.end, part.renamed(reader.names_outside()));
  }
  const auto keeps_type = [&](const auto& part) {
    return part.second.type() == all->graph().type(part.first);
  };
  if (!std::ranges::all_of(parts, keeps_type)) return context.walk().roots();
  return with_replaced(context, [&](Id id, const Ids& /*replaced*/) {
    return parts.contains(id) ? std::optional(parts.at(id).term()) : std::nullopt;
  });
}

}  // namespace

Rules table_rules() {
  return {{.name = "layers premultiplied into a table",
           .changes = Changes::constants,
           .ops = {Op::peek},
           .rebuild = premultiply}};
}

}  // namespace onnx2expr::expr
