#pragma once

#include <cstdint>

#include <onnx/onnx_pb.h>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace onnx2expr::fuzz {

/// Changes, adds, repeats or removes one field, anywhere in an ONNX model.
void mutate(google::protobuf::Message& model, unsigned seed);

/// Appends `next` to `graph`, whose first output takes the place of its first input.
void chain(onnx::GraphProto& graph, onnx::GraphProto& next);

}  // namespace onnx2expr::fuzz
