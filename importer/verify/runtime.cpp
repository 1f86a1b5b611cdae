#include "importer/verify/runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "expr/base/error.h"
#include "importer/onnx/raw_data.h"

namespace onnx2expr::importer {
namespace {

Ort::Env load_library() {
  const char* chosen = std::getenv("ONNX2EXPR_RUNTIME");  // NOLINT(concurrency-mt-unsafe)
  const char* name = chosen != nullptr ? chosen : "libonnxruntime.so.1";
  void* library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : ::dlsym(library, "OrtGetApiBase");
  const OrtApi* api =
      entry == nullptr
          ? nullptr
          : reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    throw wrong_usage("cannot load ONNX Runtime 1.{} or later from {}", ORT_API_VERSION, name)
        .with_hint("set ONNX2EXPR_RUNTIME to its library, or give expected outputs with --data");
  }
  Ort::InitApi(api);
  return {ORT_LOGGING_LEVEL_FATAL, "onnx2expr"};
}

/// ONNX Runtime allows one environment in a process.
Ort::Env& environment() {
  static Ort::Env shared = load_library();
  return shared;
}

/// The names of a model's operators stand in its bytes as they are.
bool multiplies_bytes(std::string_view model) {
  return std::ranges::any_of(
      std::array{"MatMulInteger", "QLinearMatMul", "QLinearConv", "QGemm"},
      [&](const char* name) { return model.find(name) != std::string_view::npos; });
}

Ort::Value to_value(const Array& array) {
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(),
                                              array.shape.data(), array.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(array.dtype));
  if (array.dtype == DType::string) {
    // By length, since a text may hold a NUL.
    for (std::int64_t i = 0; i < array.size(); ++i) {
      const std::string& text = array.string_at(i);
      std::ranges::copy(text, value.GetResizedStringTensorElementBuffer(i, text.size()));
    }
  } else {
    std::ranges::copy(to_raw_data(array), static_cast<char*>(value.GetTensorMutableRawData()));
  }
  return value;
}

Ort::Value to_map(const Array& keys, Array values) {
  values.shape = keys.shape;
  Ort::Value own_keys = to_value(keys);
  Ort::Value own_values = to_value(values);
  return Ort::Value::CreateMap(own_keys, own_values);
}

Array to_array(const Ort::Value& value) {
  const Ort::TensorTypeAndShapeInfo description = value.GetTensorTypeAndShapeInfo();
  const DType dtype = dtype_numbered(description.GetElementType());
  const Shape shape = description.GetShape();
  if (dtype != DType::string) {
    return from_raw_data(dtype, shape,
                         {static_cast<const char*>(value.GetTensorRawData()),
                          static_cast<std::size_t>(raw_data_size(dtype, shape))});
  }
  Strings texts;
  while (std::ssize(texts) < cell_count(shape))
    texts.push_back(value.GetStringTensorElement(texts.size()));
  return {shape, texts};
}

Array maps_to_matrix(const Ort::Value& maps, const std::vector<expr::Label>& labels) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Array matrix(DType::float32, {static_cast<std::int64_t>(maps.GetCount()), std::ssize(labels)});
  for (int row = 0; row < matrix.shape[0]; ++row) {
    const Ort::Value map = maps.GetValue(row, allocator);
    const Array keys = to_array(map.GetValue(0, allocator));
    const Array scores = to_array(map.GetValue(1, allocator));
    for (std::int64_t i = 0; i < keys.size(); ++i) {
      const expr::Label key = keys.dtype == DType::string
                                  ? expr::Label(keys.string_at(i))
                                  : static_cast<std::int64_t>(keys.at(i).to_integer());
      const std::int64_t column = std::ranges::find(labels, key) - labels.begin();
      if (column < matrix.shape[1]) matrix.set((row * matrix.shape[1]) + column, scores.at(i));
    }
  }
  return matrix;
}

}  // namespace

struct Runtime::Session {
  Ort::Session session;
};

Runtime::Runtime(const std::string& model, const std::filesystem::path& folder, Arrays map_keys)
    : map_keys_(std::move(map_keys)) {
  const Ort::Env& shared = environment();
  try {
    Ort::SessionOptions options;
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL)
        .SetIntraOpNumThreads(1)
        .SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    if (multiplies_bytes(model)) {
      // The int8 kernels for AVX2 saturate, unless an optimiser of this level changes the weights.
      options.SetGraphOptimizationLevel(ORT_ENABLE_EXTENDED);
      options.AddConfigEntry("session.x64quantprecision", "1");
      options.AddConfigEntry("optimization.disable_specified_optimizers",
                             "DynamicQuantizeMatMulFusion;MatMulIntegerToFloatFusion");
    }
    options.AddConfigEntry("session.model_external_initializers_file_folder_path", folder.c_str());
    session_ = std::make_unique<Session>(Ort::Session(shared, model.data(), model.size(), options));
  } catch (const Ort::Exception& error) {
    throw unsupported("ONNX Runtime cannot load the model: {}", error.what())
        .with_hint("give expected outputs with --data");
  }
}

Runtime::~Runtime() = default;

Arrays Runtime::run(const Arrays& inputs, const std::vector<expr::Output>& described) const {
  try {
    Ort::IoBinding binding(session_->session);
    std::vector<std::string> wanted = session_->session.GetInputNames();
    std::ranges::sort(wanted);
    for (const auto& [name, array] : inputs) {
      if (!std::ranges::binary_search(wanted, name)) continue;
      binding.BindInput(name.c_str(), map_keys_.contains(name) ? to_map(map_keys_.at(name), array)
                                                               : to_value(array));
    }
    const std::vector<std::string> names = session_->session.GetOutputNames();
    const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    for (const std::string& name : names) binding.BindOutput(name.c_str(), memory);
    session_->session.Run(Ort::RunOptions(), binding);

    const std::vector<Ort::Value> values = binding.GetOutputValues();
    const std::vector<std::string> bound = binding.GetOutputNames();
    Arrays outputs;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto output = std::ranges::find(described, bound[i], &expr::Output::name);
      if (values[i].IsTensor()) {
        outputs.emplace(bound[i], to_array(values[i]));
      } else if (output != described.end() && !output->labels.empty()) {
        outputs.emplace(bound[i], maps_to_matrix(values[i], output->labels));
      }
    }
    return outputs;
  } catch (const Ort::Exception& error) {
    throw invalid("ONNX Runtime rejects the inputs: {}", error.what());
  }
}

}  // namespace onnx2expr::importer
