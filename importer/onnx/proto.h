#pragma once

#include <filesystem>

#include <onnx/onnx_pb.h>

#include "expr/base/limits.h"
#include "importer/boosters/training.h"
#include "importer/onnx/booster_graph.h"
#include "importer/onnx/model.h"

/// From protobuf's messages to the plain model. Large parts are moved out of the messages.
namespace onnx2expr::importer {

/// Where external data lies, and how large a tensor may be.
struct Storage {
  std::filesystem::path folder;
  Limits limits;
  /// Shared by a model's tensors, since any number of them may name the same bytes.
  std::shared_ptr<std::int64_t> external_bytes = std::make_shared<std::int64_t>(0);
};

Array decode_tensor(const onnx::TensorProto& tensor, const Storage& storage);
Array decode_sparse_tensor(const onnx::SparseTensorProto& tensor, const Storage& storage);

model::InputDef read_input(const onnx::ValueInfoProto& proto);
model::Attribute take_attribute(onnx::AttributeProto& attribute, const Storage& storage);
model::Function take_function(onnx::FunctionProto& function, const Storage& storage);
model::Model take_model(onnx::ModelProto& model, const Storage& storage);
/// From ONNX's binary or text format, or from a booster's file. Throws Error.
ParsedModel parse_proto(std::string_view bytes, const Training& training);

}  // namespace onnx2expr::importer
