#include "importer/verify/features.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "expr/base/failure.h"
#include "expr/syntax/query_text.h"
#include "importer/builder/placement.h"
#include "importer/data/number_formats.h"
#include "importer/verify/bound_cells.h"

namespace onnx2expr::importer {
namespace {

using Form = Binding::Form;

const expr::Type& type_of(const expr::Program& program, const std::string& feature) {
  return std::ranges::find(program.features, feature, &expr::Feature::name)->type;
}

/// Text in a query input is not always hashed.
double number_of(const std::string& text, const std::string& feature, const expr::Type& type) {
  return type.is_scalar() && feature.starts_with("query(") ? expr::value_of_query_text(text)
                                                           : expr::hash_of(text);
}

/// Reads the cells of an input from the features of its binding.
class BoundInput {
 public:
  BoundInput(const expr::Program& program, const expr::Input& input, const Shape& shape)
      : binding(parse_binding(input.source)),
        type(type_of(program, binding.features[0])),
        cells(bound_cells(binding, type, shape)) {}

  const std::string& feature_of(std::int64_t cell) const {
    return binding.features[cells[cell].feature];
  }

  /// Nothing for a cell in a row that is absent.
  std::vector<std::optional<double>> read(const expr::Values& features) const {
    std::map<std::string, std::int64_t> blocks;
    for (const expr::Names& labels : features.at(binding.features[0]).labels)
      blocks.emplace(labels[0], blocks.size());
    std::vector<std::optional<double>> values;
    for (const BoundCell& cell : cells) {
      const auto block = type.is_dense() ? blocks.end() : blocks.find(std::to_string(cell.row));
      const bool is_present = type.is_dense() || block != blocks.end();
      if (binding.form == Form::present || !is_present) {
        values.push_back(binding.form == Form::present ? std::optional(is_present) : std::nullopt);
        continue;
      }
      const std::int64_t start = type.is_dense() ? 0 : block->second * type.size();
      const double value = features.at(binding.features[cell.feature]).cells[start + cell.offset];
      values.emplace_back(binding.form == Form::unpacked ? (static_cast<int>(value) >> cell.bit) & 1
                                                         : value);
    }
    return values;
  }

  Binding binding;
  expr::Type type;
  std::vector<BoundCell> cells;
};

class Carrier {
 public:
  Carrier(const expr::Program& program, Arrays inputs, const std::map<std::string, DType>& whole)
      : program_(program), whole_(whole), carried_{{}, std::move(inputs)} {}

  Carried run() && {
    std::vector<std::pair<std::string, BoundInput>> inputs;
    for (const expr::Input& input : program_.inputs)
      inputs.emplace_back(input.name, BoundInput(program_, input, checked(input).shape));
    // A mask says which rows there are, so it comes first.
    for (const auto& [name, input] : inputs) {
      if (input.binding.form == Form::present) choose_rows(input, carried_.held.at(name));
    }
    for (const auto& [name, input] : inputs) store(input, carried_.held.at(name));
    for (const auto& [name, input] : inputs) read_back(name, input);
    return std::move(carried_);
  }

 private:
  const Array& checked(const expr::Input& input) const {
    const auto given = carried_.held.find(input.name);
    if (given == carried_.held.end()) throw invalid("the input '{}' has no value", input.name);
    const Array& array = given->second;
    if (array.size() != input.type.size() || to_string(array.dtype) != input.dtype) {
      throw invalid("the input '{}' needs {} cells of {}, but is given {} of shape {}", input.name,
                    input.type.size(), input.dtype, to_string(array.dtype), to_string(array.shape));
    }
    return array;
  }

  void choose_rows(const BoundInput& input, const Array& mask) {
    const auto [tensor, is_new] =
        carried_.features.try_emplace(input.feature_of(0), expr::Tensor{input.type, {}});
    for (std::int64_t row = 0; is_new && row < mask.size(); ++row) {
      if (mask.at(row).number() != 0) tensor->second.labels.push_back({std::to_string(row)});
    }
    tensor->second.cells.resize(tensor->second.labels.size() * input.type.size());
  }

  double in_field(const std::string& feature, double value) const {
    const auto whole = whole_.find(feature);
    if (whole == whole_.end() || std::isnan(value)) return value;
    if (whole->second == DType::boolean) return value > 0 ? 1 : 0;
    return std::clamp(std::trunc(value), lowest(whole->second), highest(whole->second));
  }

  /// Features that an earlier input has set keep their values.
  void store(const BoundInput& input, const Array& array) {
    const auto number = [&](std::int64_t i) {
      return array.dtype == DType::string
                 ? number_of(array.string_at(i), input.feature_of(i), input.type)
                 : array.at(i).number();
    };
    if (input.type.is_scalar()) {
      for (std::int64_t i = 0; i < array.size(); ++i) {
        const std::string& name = input.feature_of(i);
        carried_.features.try_emplace(name, expr::Tensor::scalar(in_field(name, number(i))));
      }
      return;
    }
    if (input.binding.form == Form::present || !filled_.insert(input.feature_of(0)).second) return;
    const auto [entry, is_new] =
        carried_.features.try_emplace(input.feature_of(0), expr::Tensor{input.type, {}});
    expr::Tensor& tensor = entry->second;
    for (std::int64_t row = 0; is_new && !input.type.is_dense() && row <= input.cells.back().row;
         ++row)
      tensor.labels.push_back({std::to_string(row)});
    std::map<std::int64_t, std::int64_t> blocks;
    if (input.type.is_dense()) blocks[0] = 0;
    for (const expr::Names& labels : tensor.labels)
      blocks.emplace(std::stoll(labels[0]), blocks.size());
    tensor.cells.resize(blocks.size() * input.type.size());
    for (std::int64_t i = 0; i < array.size(); ++i) {
      const BoundCell& cell = input.cells[i];
      if (!blocks.contains(cell.row)) continue;
      double& stored = tensor.cells[(blocks[cell.row] * input.type.size()) + cell.offset];
      if (input.binding.form != Form::unpacked)
        stored = number(i);
      else if (number(i) > 0)
        stored += std::ldexp(1, cell.bit);
    }
    tensor = expr::Tensor(std::move(tensor)).stored();
  }

  void read_back(const std::string& name, const BoundInput& input) {
    constexpr double float_step = 0x1p-23;
    constexpr double bfloat16_step = 0x1p-7;
    Array& array = carried_.held.at(name);
    if (array.dtype == DType::string) return;
    const std::vector<std::optional<double>> values = input.read(carried_.features);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      const double given = array.at(i).number();
      const double held = values[i].value_or(0);
      // An integer that a double cannot hold stays as it is, so that the difference shows.
      if (held == given || (std::isnan(held) && std::isnan(given))) continue;
      array.set(i, held);
      const bool is_cell = input.binding.form == Form::feature && !input.type.is_scalar();
      const bool may_round = is_cell && is_float(array.dtype);
      const bool is_narrow = input.type.cell() == expr::CellType::bfloat16;
      const double step = is_narrow ? bfloat16_step : float_step;
      carried_.has_narrow_cells |= may_round && is_narrow;
      if (!values[i] || (may_round && std::fabs(held - given) <= step * std::fabs(given))) continue;
      const std::string loss =
          fmt::format("{} cannot hold {} for cell {} of the input '{}', and gives {}",
                      input.feature_of(i), given, i, name, held);
      if (carried_.loss.empty()) carried_.loss = loss;
      const double alone =
          is_cell ? expr::store_in(input.type.cell(), given) : in_field(input.feature_of(i), given);
      if (is_integer(array.dtype) && alone != given && carried_.lost_integer.empty())
        carried_.lost_integer = loss;
    }
  }

  const expr::Program& program_;
  const std::map<std::string, DType>& whole_;
  Carried carried_;
  std::set<std::string> filled_;
};

Scalar converted(double value, DType dtype) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (is_float(dtype)) {
    const FloatFormat& format = info(dtype).format;
    return info(dtype).bits >= 32 ? value
                                  : overflow_to_infinity(round_to_format(value, format), format);
  }
  if (!(value > lowest(dtype) - 1 && value < highest(dtype) + 1))
    throw invalid("{} is not a value of type {}", value, to_string(dtype));
  return std::trunc(value);
}

}  // namespace

Carried carry(const expr::Program& program, Arrays inputs,
              const std::map<std::string, DType>& whole_features) {
  return Carrier(program, std::move(inputs), whole_features).run();
}

expr::Values to_features(const expr::Program& program, Arrays& inputs) {
  Carried carried = carry(program, inputs);
  inputs = std::move(carried.held);
  return std::move(carried.features);
}

Arrays to_inputs(const expr::Program& program, const Columns& columns, const expr::Values& features,
                 const Strings& words) {
  Arrays inputs;
  for (const Column& column : columns.inputs) {
    if (column.constant) {
      inputs.emplace(column.name, *column.constant);
      continue;
    }
    // An input that no output reads has no features.
    Array array(column.dtype == DType::string ? DType::float64 : column.dtype, column.shape);
    Strings texts(column.dtype == DType::string ? array.size() : 0);
    const auto bound = std::ranges::find(program.inputs, column.name, &expr::Input::name);
    if (bound != program.inputs.end()) {
      const BoundInput input(program, *bound, column.shape);
      std::int64_t i = 0;
      for (const std::optional<double>& cell : input.read(features)) {
        const double value = cell.value_or(0);
        const auto has_hash = [&](const std::string& word) {
          return number_of(word, input.feature_of(i), input.type) == value;
        };
        if (texts.empty())
          array.set(i, converted(value, column.dtype));
        else if (const auto word = std::ranges::find_if(words, has_hash); word != words.end())
          texts[i] = *word;
        else
          texts[i] = fmt::format("unseen {}", value);
        ++i;
      }
    }
    inputs.emplace(column.name,
                   column.dtype == DType::string ? Array(column.shape, texts) : std::move(array));
  }
  return inputs;
}

Shape interface_shape(const expr::Type& type) {
  Shape shape;
  for (const std::string& name : interface_names(std::ssize(type.dimensions()))) {
    const expr::Dimension* dimension = type.find(name);
    if (dimension == nullptr) throw invalid("{} has no dimension {}", type.to_string(), name);
    shape.push_back(dimension->size);
  }
  return shape;
}

Array from_interface(const expr::Tensor& tensor) {
  const Shape shape = interface_shape(tensor.type);
  Array array(DType::float64, shape);
  const Ints offsets = storage_offsets(tensor.type, shape);
  for (std::int64_t i = 0; i < array.size(); ++i) array.set(i, tensor.cells[offsets[i]]);
  return array;
}

}  // namespace onnx2expr::importer
