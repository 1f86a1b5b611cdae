#include "importer/rows/features.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <ranges>
#include "expr/base/error.h"
#include "expr/syntax/precomputation.h"
#include "expr/syntax/query_text.h"
#include "importer/builder/placement.h"
#include "importer/data/number_formats.h"
#include "importer/request/binding_syntax.h"
#include "importer/rows/bound_cells.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/by_name.h"

namespace onnx2expr::importer {
namespace {

using Form = Binding::Form;

/// Text in a query input is not always hashed.
double number_of(const std::string& text, const expr::InputSource& source, const expr::Type& type) {
  return type.is_scalar() && source.ref.kind() == expr::FeatureRef::Kind::query
             ? expr::value_of_query_text(text)
             : expr::hash_of(text);
}

/// What a cell of a tensor that is made of a set or an array can be. Nothing if it is left out.
std::optional<double> in_collection(const expr::Wiring& wiring, double value) {
  const std::string& maker = wiring.sources[0].ref.name;
  if (wiring.keys && value == 0) return std::nullopt;
  if (maker == "tensorFromLabels") return 1;
  return maker == "tensorFromWeightedSet" ? std::round(value) : value;
}

class Carrier {
 public:
  Carrier(const expr::Program& program, Arrays inputs, const std::map<std::string, DType>& whole,
          const expr::Values& given)
      : program_(program), whole_(whole), carried_{given, std::move(inputs)} {
    for (const std::string& name : std::views::keys(given)) filled_.insert(name);
  }

  Carried run() && {
    std::vector<const expr::Input*> inputs;
    for (const expr::Input& input : program_.inputs) {
      if (has_value(input)) inputs.push_back(&input);
    }
    // Ids and masks say which rows there are, and a length how many, so they come first.
    std::ranges::stable_sort(inputs, {}, [](const expr::Input* input) {
      const expr::Wiring& wiring = input->wiring;
      return wiring.form == Form::labels    ? 0
             : wiring.form == Form::present ? 1
             : wiring.count.empty()         ? 2
                                            : 3;
    });
    for (const expr::Input* input : inputs) store(input->wiring, carried_.held.at(input->name));
    for (const expr::Feature& feature : program_.features) {
      const bool is_in_guard =
          program_.precomputation && std::ranges::count(program_.precomputation->guard_features,
                                                        feature.name, &expr::Feature::name) > 0;
      if (!is_in_guard) carried_.features.try_emplace(feature.name, unset_value(feature));
    }
    const expr::Values features = with_defaults(program_, carried_.features);
    for (const expr::Input* input : inputs) read_back(*input, features);
    return std::move(carried_);
  }

 private:
  bool has_value(const expr::Input& input) {
    const auto given = carried_.held.find(input.name);
    if (given == carried_.held.end()) {
      if (carried_.features.empty() && !input.wiring.sources[0].reads.empty())
        throw invalid("the input '{}' has no value", input.name);
      return false;
    }
    Array& array = given->second;
    const std::optional<std::int64_t>& axis = input.wiring.open_axis;
    if ((axis ? array.size() % input.type.size() != 0 : array.size() != input.type.size()) ||
        to_string(array.dtype) != input.dtype) {
      throw invalid("the input '{}' needs {} cells of {}{}, but is given {} of shape {}",
                    input.name, input.type.size(), input.dtype, axis ? " in each row" : "",
                    to_string(array.dtype), to_string(array.shape));
    }
    if (axis) (array.shape = interface_shape(input.type))[*axis] = array.size() / input.type.size();
    return true;
  }

  double in_field(const std::string& feature, double value) const {
    const auto whole = whole_.find(feature);
    return whole == whole_.end() ? value : in_whole_field(whole->second, value);
  }

  static double number_at(const expr::Wiring& wiring, const Array& array, std::int64_t cell) {
    const expr::InputSource& source = wiring.sources[wiring.type.is_scalar() ? cell : 0];
    return array.dtype == DType::string ? number_of(array.string_at(cell), source, wiring.type)
                                        : array.at(cell).number();
  }

  /// Features that an earlier input has set keep their values.
  void store(const expr::Wiring& wiring, const Array& array) {
    const auto set = [&](const std::string& name, double value) {
      return carried_.features.try_emplace(name, expr::Tensor::scalar(in_field(name, value)))
          .first->second.cells[0];
    };
    auto length = static_cast<double>(array.size());
    while (wiring.form == Form::present && length > 0 &&
           array.at(static_cast<std::int64_t>(length) - 1).number() == 0)
      --length;
    if (!wiring.count.empty()) length = set(wiring.count, length);
    if (!wiring.type.is_scalar()) return store_tensor(wiring, array);
    for (std::int64_t i = 0; wiring.form != Form::present && i < array.size(); ++i) {
      const expr::InputSource& source = wiring.sources[i];
      if (source.is_feature() || program_.bound_expressions.contains(source.text))
        set(source.text, static_cast<double>(i) < length ? number_at(wiring, array, i) : 0);
    }
  }

  /// The label of each row of an input; empty for one that is left out.
  expr::Names labels_for(const expr::Wiring& wiring, const Array& array, std::int64_t rows) {
    if (wiring.open_axis && wiring.form != Form::labels &&
        std::ssize(row_sets_[wiring.row_set]) == rows)
      return row_sets_[wiring.row_set];
    expr::Names labels;
    std::set<std::string> seen;
    for (std::int64_t row = 0; row < rows; ++row) {
      const double first =
          wiring.type.size() == 1 || wiring.form == Form::present || wiring.form == Form::labels
              ? number_at(wiring, array, row)
              : 1;
      std::string label = wiring.keys                   ? (*wiring.keys)[row]
                          : wiring.form == Form::labels ? fmt::format("{:.0f}", first)
                                                        : std::to_string(row);
      const bool is_again = wiring.form == Form::labels && !seen.insert(label).second;
      if (is_again && carried_.loss.empty())
        carried_.loss =
            fmt::format("{} cannot hold the id {} twice", wiring.sources[0].text, label);
      const bool is_absent =
          is_again || (wiring.form == Form::present ? first == 0 : !in_collection(wiring, first));
      labels.push_back(is_absent ? "" : std::move(label));
    }
    if (wiring.open_axis) row_sets_[wiring.row_set] = labels;
    return labels;
  }

  void store_tensor(const expr::Wiring& wiring, const Array& array) {
    const std::string& source = wiring.sources[0].text;
    if (filled_.contains(source)) return;
    const std::vector<BoundCell> cells = bound_cells(wiring, array.shape);
    const auto [entry, is_new] =
        carried_.features.try_emplace(source, expr::Tensor::zeros(wiring.type));
    expr::Tensor& tensor = entry->second;
    const expr::Names labels =
        wiring.type.is_dense()
            ? expr::Names{""}
            : labels_for(wiring, array, cells.empty() ? 0 : cells.back().row + 1);
    for (const std::string& label : labels) {
      if (is_new && !label.empty()) tensor.labels.push_back({label});
    }
    std::map<std::string_view, std::int64_t> blocks;
    if (wiring.type.is_dense()) blocks[""] = 0;
    for (const expr::Names& own : tensor.labels) blocks.emplace(own[0], blocks.size());
    tensor.cells.resize(blocks.size() * wiring.type.size(), 1);
    if (wiring.form == Form::present || wiring.form == Form::labels) return;
    filled_.insert(source);
    std::ranges::fill(tensor.cells, 0);
    for (std::int64_t i = 0; const BoundCell& cell : cells) {
      const double value = number_at(wiring, array, i++);
      if (!blocks.contains(labels[cell.row])) continue;
      double& stored = tensor.cells[(blocks[labels[cell.row]] * wiring.type.size()) + cell.offset];
      if (wiring.form != Form::unpacked)
        stored = in_collection(wiring, value).value_or(0);
      else if (value > 0)
        stored += std::ldexp(1, cell.bit);
    }
    tensor = expr::Tensor(std::move(tensor)).stored();
  }

  void read_back(const expr::Input& input, const expr::Values& features) {
    constexpr double float_step = 0x1p-23;
    constexpr double bfloat16_step = 0x1p-7;
    const expr::Wiring& wiring = input.wiring;
    Array& array = carried_.held.at(input.name);
    if (array.dtype == DType::string) return;
    const ReadInput read = read_input(wiring, array.shape, features);
    if (carried_.loss.empty()) carried_.loss = read.misfit;
    // The rows are now in the order of their labels.
    if (read.shape != array.shape || wiring.id_count > 0) return;
    std::vector<bool> has_default;
    for (const expr::InputSource& source : wiring.sources) {
      has_default.push_back(wiring.count.empty() && features.contains(source.text) &&
                            features.at(source.text).cells !=
                                carried_.features.at(source.text).cells);
    }
    for (std::int64_t i = 0; i < array.size(); ++i) {
      const double given = array.at(i).number();
      const double held = read.cells[i].value_or(0);
      // An integer that a double cannot hold stays as it is, so that the difference shows.
      if (held == given || (std::isnan(held) && std::isnan(given))) continue;
      array.set(i, held);
      const expr::InputSource& bound =
          wiring.sources[wiring.type.is_scalar() && wiring.form != Form::present ? i : 0];
      const std::string& source = bound.text;
      const bool is_cell = wiring.form == Form::cells && !wiring.type.is_scalar();
      const bool may_round = (is_cell || !bound.is_feature()) && is_float(array.dtype);
      const bool is_narrow = wiring.type.cell() == expr::CellType::bfloat16;
      const double step = is_narrow ? bfloat16_step : float_step;
      carried_.has_narrow_cells |= may_round && is_narrow;
      if (!read.cells[i] || has_default[&bound - wiring.sources.data()] ||
          (may_round && std::fabs(held - given) <= step * std::fabs(given)))
        continue;
      if (!carried_.loss.empty() && !is_integer(array.dtype)) continue;
      const std::string loss =
          fmt::format("{} cannot hold {} for cell {} of the input '{}', and gives {}", source,
                      given, i, input.name, held);
      if (carried_.loss.empty()) carried_.loss = loss;
      const double alone =
          is_cell ? expr::store_in(wiring.type.cell(), given) : in_field(source, given);
      if (is_integer(array.dtype) && alone != given && carried_.lost_integer.empty())
        carried_.lost_integer = loss;
    }
  }

  const expr::Program& program_;
  const std::map<std::string, DType>& whole_;
  Carried carried_;
  std::set<std::string> filled_;
  std::map<std::size_t, expr::Names> row_sets_;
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

double in_whole_field(DType type, double value) {
  if (std::isnan(value)) return value;
  if (type == DType::boolean) return value > 0 ? 1 : 0;
  return std::clamp(std::trunc(value), lowest(type), highest(type));
}

Carried carry(const expr::Program& program, Arrays inputs,
              const std::map<std::string, DType>& whole_features, const expr::Values& given) {
  return Carrier(program, std::move(inputs), whole_features, given).run();
}

expr::Values to_features(const expr::Program& program, Arrays& inputs) {
  Carried carried = carry(program, inputs);
  inputs = std::move(carried.held);
  return std::move(carried.features);
}

Arrays to_inputs(const expr::Program& program, const Columns& columns, const expr::Values& features,
                 const Strings& words) {
  const expr::Values completed = with_defaults(program, features);
  Arrays inputs;
  const ByName bound_inputs(program.inputs);
  for (const Column& column : columns.inputs) {
    const expr::Input* bound = bound_inputs[column.name];
    // An input that no output reads has no features.
    const bool is_read = bound != nullptr;
    const ReadInput read =
        is_read ? read_input(bound->wiring, column.shape, completed) : ReadInput{column.shape, {}};
    if (!read.misfit.empty()) throw invalid("{}", read.misfit);
    Array array(column.dtype == DType::string ? DType::float64 : column.dtype, read.shape);
    Strings texts(column.dtype == DType::string ? array.size() : 0);
    for (std::int64_t i = 0; i < std::ssize(read.cells); ++i) {
      const double value = read.cells[i].value_or(0);
      const expr::Wiring& wiring = bound->wiring;
      const auto has_hash = [&](const std::string& word) {
        return number_of(word, wiring.sources[wiring.type.is_scalar() ? i : 0], wiring.type) ==
               value;
      };
      if (texts.empty())
        array.set(i, converted(value, column.dtype));
      else if (const auto word = std::ranges::find_if(words, has_hash); word != words.end())
        texts[i] = *word;
      else if (!has_hash(""))
        texts[i] = fmt::format("unseen {}", value);
    }
    inputs.emplace(column.name, column.constant                 ? *column.constant
                                : column.dtype == DType::string ? Array(read.shape, texts)
                                                                : std::move(array));
  }
  return inputs;
}

Shape interface_shape(const expr::Type& type) {
  Shape shape;
  for (const std::string& name : interface_names(std::ssize(type.dimensions()))) {
    const expr::Dimension* dimension = type.find(name);
    if (dimension == nullptr) throw invalid("{} has no dimension {}", type.to_string(), name);
    shape.push_back(dimension->is_mapped() ? 1 : dimension->size);
  }
  return shape;
}

Array from_interface(const expr::Tensor& tensor) {
  Shape shape = interface_shape(tensor.type);
  if (tensor.type.is_dense()) {
    Array array(DType::float64, shape);
    const Ints offsets = storage_offsets(tensor.type, shape);
    for (std::int64_t i = 0; i < array.size(); ++i) array.set(i, tensor.cells[offsets[i]]);
    return array;
  }
  // The blocks in the order of their labels are a dense tensor whose mapped axes come first.
  const expr::Names names = interface_names(std::ssize(shape));
  const expr::Names mapped = tensor.type.mapped_names();
  Layout layout;
  for (const std::string& name : names)
    layout.axes.push_back({tensor.type.find(name)->size, tensor.type.stride(name)});
  std::int64_t stride = tensor.type.size();
  for (std::size_t i = mapped.size(); i-- > 0;) {
    std::set<std::string> labels;
    for (const expr::Names& own : tensor.labels) labels.insert(own[i]);
    layout.axes[std::ranges::find(names, mapped[i]) - names.begin()] = {std::ssize(labels), stride};
    stride *= std::ssize(labels);
  }
  const std::vector<std::size_t> blocks = blocks_in_order(tensor);
  Array array(DType::float64, layout.shape());
  std::int64_t next = 0;
  for_each_cell<1>({&layout}, [&](const auto& at) {
    array.set(next++, tensor.cells.at((blocks.at(at[0] / tensor.type.size()) * tensor.type.size()) +
                                      (at[0] % tensor.type.size())));
  });
  return array;
}

}  // namespace onnx2expr::importer
