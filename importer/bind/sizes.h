#pragma once

#include <map>

#include "expr/base/error.h"
#include "importer/onnx/model.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// The sizes of a model's inputs, and the values of those that are made constant.
class InputSizes {
 public:
  InputSizes() = default;
  /// Throws Error for an option that contradicts the model, or names a size that it lacks.
  InputSizes(const std::vector<model::InputDef>& inputs, const Options& options);

  /// Gives an open axis, and all others of its name, the size that a binding calls for.
  void settle(const model::InputDef& input, std::size_t axis, std::int64_t size);

  /// With every size filled in that the options or the default batch size give.
  PartialShape partial_shape(const model::InputDef& input) const;
  /// Throws an Error that shows the flag to add, if a size is still open.
  Shape shape(const model::InputDef& input) const;
  /// Whether its first axis is 1 only because nothing says otherwise.
  bool has_default_batch(const model::InputDef& input) const;
  /// Null unless the input is made constant.
  std::shared_ptr<const Array> constant(const model::InputDef& input) const;

 private:
  struct Binding {
    std::int64_t size;
    std::string origin;
  };

  void fix(const model::InputDef& input, const Shape& shape);

  std::map<std::string, Binding> symbols_;
  std::map<std::pair<std::string, std::size_t>, std::int64_t> unnamed_;  ///< By input and axis.
  std::map<std::string, Shape> shapes_;
  std::map<std::string, std::shared_ptr<const Array>> constants_;
};

/// The value that `flag` gives an input: a JSON literal or a `.pb` file. Throws Error.
Array read_value(const model::InputDef& input, const std::string& text, std::string_view flag,
                 const Limits& limits);

/// The type of an input's cells. Throws Error if it is not a tensor.
DType element_type(const model::InputDef& input);

/// An error that lists the real inputs, and the `columns` that the option may name too.
Error no_such_input(const std::vector<model::InputDef>& inputs, const std::string& name,
                    std::string_view flag, Strings columns = {});

/// Throws that error if there is no input of this name.
const model::InputDef& find_input(const std::vector<model::InputDef>& inputs,
                                  const std::string& name, std::string_view flag);

}  // namespace onnx2expr::importer
