// The loader and the importer. An input is a model, in either of ONNX's formats.

#include <onnx/onnx_pb.h>

#include "importer/inspect.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

using namespace onnx2expr;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Options options = fuzz::frugal_options();
  options.optimize = size % 4 != 0;
  options.stateless = size % 4 == 1;
  Inspection inspection;
  try {
    inspection = inspect(Source::from_bytes(std::string(fuzz::as_text(data, size))), options);
  } catch (const Error&) {
    return 0;
  }
  if (inspection.conversion) fuzz::exercise(inspection.conversion->program);
  return 0;
}

// A change to the bytes seldom gets past protobuf, so most changes are to a field.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 == 0 || !model.ParseFromString(fuzz::as_text(data, size)))
    return LLVMFuzzerMutate(data, size, max_size);
  fuzz::mutate(model, seed);
  const std::string bytes = model.SerializeAsString();
  if (bytes.size() > max_size) return size;
  std::ranges::copy(bytes, data);
  return bytes.size();
}
