#pragma once

#include <map>
#include <set>

#include <onnx/defs/attr_proto_util.h>

#include "importer/data/array.h"

namespace onnx2expr::importer {

/// Writes the nodes of an ONNX graph. Each member that makes a value returns its name.
class GraphWriter {
 public:
  using Attributes = std::vector<onnx::AttributeProto>;
  using Reals = std::vector<double>;

  /// `type` is that of the graph's numbers. `graph` must outlive the writer.
  GraphWriter(onnx::GraphProto& graph, DType type);

  DType type() const { return type_; }

  /// A scalar.
  void input(const std::string& name, DType type);
  /// The value gets `name`, or a like one if that is taken.
  std::string node(const char* op, const Strings& inputs, const std::string& name,
                   Attributes attributes = {}, const char* domain = "");
  std::string constant(const Reals& cells, const Shape& shape = {}, std::optional<DType> type = {});
  std::string indices(const Ints& cells);

  std::string cast(const std::string& x, DType type, const std::string& name);
  // These two are for matrices of one row.
  std::string columns(const std::string& row, const Ints& positions, const std::string& name);
  std::string side_by_side(const Strings& rows, const std::string& name);
  /// The double that belongs to each cell of `x`, or else `fallback`.
  std::string look_up(const std::string& x, onnx::AttributeProto keys, const Reals& values,
                      double fallback, const std::string& name);

  static onnx::AttributeProto integer(const char* name, std::int64_t value) {
    return onnx::MakeAttribute(name, value);
  }
  static onnx::AttributeProto list(const char* name, const Reals& cells, DType type);

 private:
  std::string fresh(const std::string& wanted);

  onnx::GraphProto& graph_;
  DType type_;
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

}  // namespace onnx2expr::importer
