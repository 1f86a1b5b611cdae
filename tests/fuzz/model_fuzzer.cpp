// The loader and the importer. An input is a model, in one of ONNX's formats or a booster's.

#include "importer/report/reports.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

using namespace onnx2expr;

namespace {

std::optional<std::size_t> store(const onnx::ModelProto& model, std::uint8_t* out,
                                 std::size_t max_size) {
  const std::string bytes = model.SerializeAsString();
  if (bytes.size() > max_size) return std::nullopt;
  std::ranges::copy(bytes, out);
  return bytes.size();
}

}  // namespace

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
  return store(model, data, max_size).value_or(size);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* out,
                                                 std::size_t max_size, unsigned /*seed*/) {
  onnx::ModelProto model;
  onnx::ModelProto next;
  if (!model.ParseFromString(fuzz::as_text(first, first_size)) ||
      !next.ParseFromString(fuzz::as_text(second, second_size)))
    return 0;
  fuzz::chain(*model.mutable_graph(), *next.mutable_graph());
  return store(model, out, max_size).value_or(0);
}
