#include "importer/package/read_application.h"

#include "importer/onnx/loader.h"

namespace onnx2expr::importer {
namespace {

using expr::ModelSignature;

// The whole file is read for its signature, and that must not take long.
constexpr std::int64_t max_model_bytes = std::int64_t{512} << 20;

expr::CellType cells_in_backend(std::int64_t element_type) {
  const DType dtype = dtype_numbered(element_type);
  if (dtype == DType::int8) return expr::CellType::int8;
  if (dtype == DType::bfloat16) return expr::CellType::bfloat16;
  return dtype == DType::float32 || info(dtype).bits < 32 ? expr::CellType::float32
                                                          : expr::CellType::float64;
}

ModelSignature::Value value_of(const model::InputDef& declared) {
  ModelSignature::Value value{declared.name, expr::CellType::float32, std::nullopt};
  if (!declared.shape || declared.element_type == 0) return value;
  value.cell = cells_in_backend(declared.element_type);
  value.shape.emplace();
  for (const Extent& extent : *declared.shape) {
    if (extent.size.value_or(0) > 0)
      value.shape->emplace_back(*extent.size);
    else
      value.shape->emplace_back(extent.symbol);
  }
  return value;
}

std::shared_ptr<const ModelSignature> read_signature(const std::filesystem::path& file) {
  try {
    const model::Model model = load_model(file, {.file_size = max_model_bytes}, {.file = file});
    auto signature = std::make_shared<ModelSignature>();
    for (const model::InputDef& input : model.graph.inputs)
      signature->inputs.push_back(value_of(input));
    for (const model::InputDef& output : model.graph.declared_outputs)
      signature->outputs.push_back(value_of(output));
    return signature;
  } catch (const Error&) {
    return nullptr;  // Many packages get their models only when they are built.
  }
}

}  // namespace

std::shared_ptr<const expr::Application> read_application(const std::filesystem::path& root) {
  struct Cache {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const ModelSignature>> signatures;
  };
  expr::Sources sources = expr::Sources::read(root);
  sources.read_signature = [root, cache = std::make_shared<Cache>()](const std::string& path) {
    const std::scoped_lock lock(cache->mutex);
    const auto [entry, is_new] = cache->signatures.try_emplace(path);
    if (is_new) entry->second = read_signature(root / path);
    return entry->second;
  };
  return std::make_shared<const expr::Application>(std::move(sources));
}

}  // namespace onnx2expr::importer
