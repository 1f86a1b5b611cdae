#include "importer/rows/bound_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "expr/eval/evaluator.h"
#include "importer/request/binding_syntax.h"
#include "importer/rows/bound_cells.h"

namespace onnx2expr::importer {
namespace {

bool is_unset(const expr::Feature& feature, const expr::Values& features) {
  const std::vector<double>& cells = features.at(feature.name).cells;
  if (!feature.type.is_scalar()) return std::ranges::count(cells, 0) == std::ssize(cells);
  if (feature.ref.is_element()) {
    const auto count = features.find(feature.ref.count().to_string());
    return count != features.end() &&
           count->second.cells[0] <= std::strtod(feature.ref.key().c_str(), nullptr);
  }
  return feature.is_string ? cells[0] == expr::hash_of("") : std::isnan(cells[0]);
}

/// Nothing for a feature that no expression reads.
std::optional<expr::Tensor> value_of(const expr::InputSource& source,
                                     const expr::Values& features) {
  if (const auto given = features.find(source.text); given != features.end()) return given->second;
  // A bare name may be a dimension's.
  const auto is_given = [&](const expr::FeatureRef& read) {
    return read.arguments.empty() || features.contains(read.to_string());
  };
  if (source.is_feature() || !std::ranges::all_of(source.reads, is_given)) return std::nullopt;
  return expr::evaluate_binding(source.text, features);
}

std::optional<std::int64_t> id_in(const std::string& label, std::int64_t count) {
  std::int64_t id = -1;
  std::from_chars(label.data(), label.data() + label.size(), id);
  return id >= 0 && id < count && std::to_string(id) == label ? std::optional(id) : std::nullopt;
}

/// For each row of the input, its block in the tensor.
std::map<std::int64_t, std::size_t> rows_in(const expr::Tensor& tensor, const expr::Wiring& wiring,
                                            ReadInput& input) {
  std::map<std::string_view, std::int64_t> keys;
  for (std::size_t i = 0; wiring.keys && i < wiring.keys->size(); ++i)
    keys.emplace((*wiring.keys)[i], i);
  const std::int64_t room =
      wiring.open_axis ? wiring.id_count : bound_cells(wiring, input.shape).back().row + 1;
  std::map<std::int64_t, std::size_t> rows;
  for (const std::size_t block : blocks_in_order(tensor)) {
    const std::string& label = tensor.labels[block][0];
    std::optional<std::int64_t> row = !wiring.keys           ? id_in(label, room)
                                      : keys.contains(label) ? std::optional(keys.at(label))
                                                             : std::nullopt;
    if (wiring.open_axis && (row || room == 0)) row = std::ssize(rows);
    if (row)
      rows[*row] = block;
    else if (!wiring.ignores_misfits)
      input.misfit = fmt::format("the model has no place for the label '{}' of {}", label,
                                 wiring.sources[0].text);
  }
  if (wiring.open_axis) input.shape[*wiring.open_axis] = std::ssize(rows);
  return rows;
}

}  // namespace

expr::Tensor unset_value(const expr::Feature& feature) {
  if (feature.is_query_input() && !feature.when_unset.empty())
    return {feature.type, feature.when_unset};
  const bool is_whole = feature.ref.is_whole(expr::FeatureRef::Kind::attribute);
  if (!is_whole || !feature.type.is_scalar()) return expr::Tensor::zeros(feature.type);
  return expr::Tensor::scalar(feature.is_string ? expr::hash_of("") : not_a_number);
}

expr::Values with_defaults(const expr::Program& program, expr::Values features) {
  for (const expr::Feature& feature : program.features) {
    const bool has_default = !feature.when_unset.empty() && !feature.is_query_input();
    if (has_default && is_unset(feature, features)) {
      features.at(feature.name).cells = feature.when_unset;
    } else if (feature.is_string && feature.ref.is_element() && features.contains(feature.name) &&
               features.at(feature.name).cells[0] == 0) {
      features.at(feature.name).cells = {expr::hash_of("")};
    }
  }
  return features;
}

std::vector<std::size_t> blocks_in_order(const expr::Tensor& tensor) {
  std::vector<std::size_t> blocks(tensor.labels.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::sort(blocks, [&](std::size_t a, std::size_t b) {
    const auto key = [](const std::string& label) {
      return std::pair(label.size(), std::string_view(label));
    };
    return std::ranges::lexicographical_compare(tensor.labels[a], tensor.labels[b], {}, key, key);
  });
  return blocks;
}

ReadInput read_input(const expr::Wiring& wiring, Shape shape, const expr::Values& features) {
  using Form = expr::Wiring::Form;
  ReadInput input{std::move(shape), {}};
  const double length = features.contains(wiring.count) ? features.at(wiring.count).cells[0] : 0;
  if (length > static_cast<double>(cell_count(input.shape)) && !wiring.ignores_misfits)
    input.misfit = fmt::format("{} is {}, but the model has room for {}", wiring.count, length,
                               cell_count(input.shape));
  std::vector<std::optional<expr::Tensor>> sources;
  for (const expr::InputSource& source : wiring.sources)
    sources.push_back(value_of(source, features));
  std::map<std::int64_t, std::size_t> rows = {{0, 0}};
  if (!wiring.type.is_dense())
    rows = rows_in(sources[0].value_or(expr::Tensor::zeros(wiring.type)), wiring, input);
  for (const BoundCell& cell : bound_cells(wiring, input.shape)) {
    const auto row = rows.find(cell.row);
    if (wiring.form == Form::present) {
      input.cells.emplace_back(wiring.count.empty() ? row != rows.end()
                                                    : static_cast<double>(cell.row) < length);
    } else if (row == rows.end() || !sources[cell.feature]) {
      input.cells.emplace_back();
    } else if (wiring.form == Form::labels) {
      input.cells.emplace_back(std::stod(sources[0]->labels[row->second][0]));
    } else {
      const double value =
          sources[cell.feature]->cells[(row->second * wiring.type.size()) + cell.offset];
      const double held = value == 0 && wiring.for_zero != 0 ? wiring.for_zero : value;
      input.cells.emplace_back(
          wiring.form == Form::unpacked ? (static_cast<int>(value) >> cell.bit) & 1 : held);
    }
  }
  return input;
}

}  // namespace onnx2expr::importer
