#include "importer/verify/features.h"

#include <algorithm>
#include <cmath>

#include "expr/base/failure.h"
#include "expr/syntax/query_text.h"
#include "importer/builder/placement.h"
#include "importer/interface/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

constexpr std::int64_t bits_per_byte = 8;

/// For each cell in the order of the axes, where Vespa stores it.
Ints storage_offsets(const expr::Type& type, const Shape& shape) {
  const std::int64_t count = cell_count(shape);
  if (type.dimensions() != interface_type(DType::float32, shape).dimensions())
    return axes_between(0, count);
  Layout layout;
  for (const std::string& name : interface_names(std::ssize(shape))) {
    layout.axes.push_back({type.find(name)->size, type.stride(name)});
  }
  Ints offsets;
  for_each_cell<1>({&layout}, [&](const auto& at) { offsets.push_back(at[0]); });
  return offsets;
}

double cell_of(const Array& array, std::int64_t offset) {
  return array.dtype == DType::string ? expr::hash_of(array.string_at(offset))
                                      : array.at(offset).number();
}

/// Text in a query input is not always hashed.
double scalar_of(const std::string& feature, const Array& array, std::int64_t offset) {
  const bool is_query_text = array.dtype == DType::string && feature.starts_with("query(");
  return is_query_text ? expr::value_of_query_text(array.string_at(offset))
                       : cell_of(array, offset);
}

class Features {
 public:
  explicit Features(const expr::Program& program) : program_(program) {}

  /// Features that an earlier input has set keep their values.
  void carry(const Binding& binding, Array& input) {
    if (binding.form == Binding::Form::row) {
      for (std::int64_t i = 0; i < input.size(); ++i) {
        const auto entry =
            values
                .try_emplace(binding.features[i],
                             expr::Tensor::scalar(scalar_of(binding.features[i], input, i)))
                .first;
        if (input.dtype != DType::string) input.set(i, entry->second.cells[0]);
      }
    } else if (binding.form == Binding::Form::present) {
      const expr::Tensor& tensor =
          feature(binding, input.size() * type_of(binding).size(), [](auto& /*cells*/) {});
      for (std::int64_t i = 0; i < input.size(); ++i)
        input.set(i, i < std::ssize(tensor.labels) ? 1 : 0);
    } else if (binding.form == Binding::Form::unpacked) {
      carry_bits(binding, input);
    } else {
      carry_cells(binding, input);
    }
  }

  expr::Values values;

 private:
  const expr::Type& type_of(const Binding& binding) const {
    return std::ranges::find(program_.features, binding.features[0], &expr::Feature::name)->type;
  }

  template <typename Fill>
  const expr::Tensor& feature(const Binding& binding, std::int64_t size, Fill fill) {
    const auto [entry, is_new] = values.try_emplace(binding.features[0]);
    if (!is_new) return entry->second;
    expr::Tensor tensor{type_of(binding), std::vector<double>(static_cast<std::size_t>(size))};
    for (std::int64_t row = 0; !tensor.type.is_dense() && row < size / tensor.type.size(); ++row) {
      tensor.labels.push_back({std::to_string(row)});
    }
    fill(tensor.cells);
    return entry->second = std::move(tensor).stored();
  }

  void carry_cells(const Binding& binding, Array& input) {
    const Ints offsets = storage_offsets(type_of(binding), input.shape);
    const expr::Tensor& tensor = feature(binding, input.size(), [&](std::vector<double>& cells) {
      for (std::int64_t i = 0; i < input.size(); ++i)
        cells[offsets[i]] = type_of(binding).is_scalar() ? scalar_of(binding.features[0], input, i)
                                                         : cell_of(input, i);
    });
    for (std::int64_t i = 0; input.dtype != DType::string && i < input.size(); ++i) {
      const double held = offsets[i] < std::ssize(tensor.cells) ? tensor.cells[offsets[i]] : 0;
      // An integer that a double cannot hold stays as it is, so that the difference shows.
      if (held != cell_of(input, i)) input.set(i, held);
    }
  }

  void carry_bits(const Binding& binding, Array& input) {
    const auto place_of = [](std::int64_t i) {
      return static_cast<int>(bits_per_byte - 1 - (i % bits_per_byte));
    };
    const expr::Tensor& tensor =
        feature(binding, input.size() / bits_per_byte, [&](std::vector<double>& cells) {
          for (std::int64_t i = 0; i < input.size(); ++i) {
            if (cell_of(input, i) > 0) cells[i / bits_per_byte] += std::ldexp(1, place_of(i));
          }
        });
    for (std::int64_t i = 0; i < std::min(input.size(), std::ssize(tensor.cells) * bits_per_byte);
         ++i) {
      input.set(i, (static_cast<int>(tensor.cells[i / bits_per_byte]) >> place_of(i)) & 1);
    }
  }

  const expr::Program& program_;
};

}  // namespace

expr::Values to_features(const expr::Program& program, Arrays& inputs) {
  Features features(program);
  // Which rows are present is known only once the rows are there.
  for (const bool masks : {false, true}) {
    for (const expr::Input& input : program.inputs) {
      const Binding binding = parse_binding(input.source);
      if ((binding.form == Binding::Form::present) != masks) continue;
      const auto given = inputs.find(input.name);
      if (given == inputs.end()) throw invalid("the input '{}' has no value", input.name);
      if (given->second.size() != input.type.size() ||
          to_string(given->second.dtype) != input.dtype) {
        throw invalid("the input '{}' needs {} cells of {}, but is given {} of shape {}",
                      input.name, input.type.size(), input.dtype, to_string(given->second.dtype),
                      to_string(given->second.shape));
      }
      features.carry(binding, given->second);
    }
  }
  return std::move(features.values);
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
