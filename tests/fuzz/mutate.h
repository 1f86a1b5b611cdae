#pragma once

#include <cstdint>

#include <google/protobuf/message.h>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace onnx2expr::fuzz {

/// Changes, adds, repeats or removes one field, anywhere in an ONNX model.
void mutate(google::protobuf::Message& model, unsigned seed);

}  // namespace onnx2expr::fuzz
