#include "importer/bind/sizes.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "importer/data/json_tensor.h"
#include "importer/onnx/loader.h"

namespace onnx2expr::importer {

Array read_value(const model::InputDef& input, const std::string& text, std::string_view flag,
                 const Limits& limits) {
  const DType dtype = element_type(input);
  try {
    Array array =
        text.ends_with(".pb") ? load_tensor(text, limits) : parse_json_tensor(text, dtype);
    if (array.dtype != dtype) {
      throw invalid("it holds {}, but the input is {}", to_string(array.dtype), to_string(dtype));
    }
    array.name = input.name;
    return array;
  } catch (const Error& error) {
    throw Error(text.ends_with(".pb") ? Fault::invalid : Fault::usage, "",
                fmt::format("{} {}={}: {}", flag, input.name, text.substr(0, 200), error.message()))
        .with_cause(Cause::option)
        .about(flag, input.name);
  }
}

DType element_type(const model::InputDef& input) {
  if (!input.form.empty()) {
    throw unsupported("the input '{}' is {}, but rank features are tensors", input.name, input.form)
        .with_hint("export the model with tensors as its inputs");
  }
  return dtype_numbered(input.element_type);
}

Error no_such_input(const std::vector<model::InputDef>& inputs, const std::string& name,
                    std::string_view flag, Strings columns) {
  std::ranges::transform(inputs, std::back_inserter(columns), &model::InputDef::name);
  return wrong_usage("{}: the model has no input '{}'", flag, name)
      .with_hint(expr::real_names("inputs", name, columns) +
                 (flag == "--bind" ? "; any inner value may be bound too" : ""))
      .about(flag, name);
}

const model::InputDef& find_input(const std::vector<model::InputDef>& inputs,
                                  const std::string& name, std::string_view flag) {
  const auto found = std::ranges::find(inputs, name, &model::InputDef::name);
  if (found == inputs.end()) throw no_such_input(inputs, name, flag);
  return *found;
}

InputSizes::InputSizes(const std::vector<model::InputDef>& inputs, const Options& options) {
  std::set<std::string> known_symbols;
  for (const model::InputDef& input : inputs) {
    for (const Extent& extent : input.shape.value_or(Extents()))
      known_symbols.insert(extent.symbol);
  }
  known_symbols.erase("");
  for (const auto& [symbol, size] : options.dims) {
    if (!known_symbols.contains(symbol)) {
      throw wrong_usage("--dim: no input has the size '{}'", symbol)
          .with_hint(expr::real_names("symbolic sizes", symbol,
                                      {known_symbols.begin(), known_symbols.end()}))
          .about("dim", symbol);
    }

    symbols_[symbol] = {size, "--dim"};
  }
  for (const model::InputDef& input : inputs) {
    if (const auto shape = options.shapes.find(input.name); shape != options.shapes.end())
      fix(input, shape->second);
    const auto constant = options.constants.find(input.name);
    if (constant == options.constants.end()) continue;
    const auto& [name, text] = *constant;
    Array array = read_value(input, text, "--const", options.limits);
    // A literal may leave out leading axes of size 1.
    if (input.shape && input.shape->size() > array.shape.size()) {
      array.shape.insert(array.shape.begin(), input.shape->size() - array.shape.size(), 1);
    }
    fix(input, array.shape);
    constants_[name] = std::make_shared<const Array>(std::move(array));
  }
  for (const model::InputDef& input : inputs) {
    if (input.shape && !input.shape->empty())
      symbols_.try_emplace(input.shape->front().symbol, 1, "");
  }
  symbols_.erase("");
}

void InputSizes::fix(const model::InputDef& input, const Shape& shape) {
  const Extents declared = input.shape.value_or(Extents(shape.size()));
  const auto fits = [](const Extent& extent, std::int64_t size) {
    return size >= 0 && extent.size.value_or(size) == size;
  };
  if (!std::ranges::equal(declared, shape, fits) ||
      shapes_.try_emplace(input.name, shape).first->second != shape) {
    throw wrong_usage("the shape {} does not fit the input '{}', which is {}", to_string(shape),
                      input.name, to_string(partial_shape(input)))
        .about("shape", input.name);
  }
  const std::string origin = fmt::format("the input '{}'", input.name);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string& symbol = declared[axis].symbol;
    if (symbol.empty()) continue;
    const Binding& bound = symbols_.try_emplace(symbol, shape[axis], origin).first->second;
    if (bound.size != shape[axis]) {
      throw wrong_usage("the size '{}' is {} by {}, but {} by {}", symbol, bound.size, bound.origin,
                        shape[axis], origin);
    }
  }
}

void InputSizes::settle(const model::InputDef& input, std::size_t axis, std::int64_t size) {
  const std::string& symbol = input.shape.value()[axis].symbol;
  if (symbol.empty())
    unnamed_[{input.name, axis}] = size;
  else
    symbols_[symbol] = {size, fmt::format("the binding of '{}'", input.name)};
}

PartialShape InputSizes::partial_shape(const model::InputDef& input) const {
  if (const auto fixed = shapes_.find(input.name); fixed != shapes_.end()) {
    return Extents(fixed->second.begin(), fixed->second.end());
  }
  if (!input.shape) return std::nullopt;
  Extents shape = *input.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const auto bound = symbols_.find(shape[axis].symbol); bound != symbols_.end())
      shape[axis] = bound->second.size;
    if (const auto settled = unnamed_.find({input.name, axis}); settled != unnamed_.end())
      shape[axis] = settled->second;
  }
  if (!shape.empty() && !shape[0].size) shape[0] = 1;
  return shape;
}

Shape InputSizes::shape(const model::InputDef& input) const {
  const PartialShape partial = partial_shape(input);
  if (!partial) {
    throw wrong_usage("the input '{}' has no shape", input.name)
        .with_hint(fmt::format("add --shape {}=1xN", input.name))
        .with_cause(Cause::other);
  }
  Shape sizes;
  Strings pattern;
  std::set<std::string> open;
  for (const Extent& extent : *partial) {
    if (extent.size)
      sizes.push_back(*extent.size);
    else
      open.insert(extent.symbol);
    pattern.push_back(extent.size ? std::to_string(*extent.size) : "N");
  }
  if (open.empty()) return sizes;
  throw wrong_usage("the input '{}' has an open size: {}", input.name, to_string(partial))
      .with_hint(open.contains("")
                     ? fmt::format("add --shape {}={}", input.name, fmt::join(pattern, "x"))
                     : fmt::format("add --dim {}=N", fmt::join(open, "=N --dim ")))
      .with_cause(Cause::other);
}

bool InputSizes::has_default_batch(const model::InputDef& input) const {
  if (!input.shape || input.shape->empty() || input.shape->front().size ||
      shapes_.contains(input.name))
    return false;
  const auto bound = symbols_.find(input.shape->front().symbol);
  return bound == symbols_.end() || bound->second.origin.empty();
}

std::shared_ptr<const Array> InputSizes::constant(const model::InputDef& input) const {
  const auto found = constants_.find(input.name);
  return found == constants_.end() ? nullptr : found->second;
}

}  // namespace onnx2expr::importer
