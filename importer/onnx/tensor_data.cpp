#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "expr/base/error.h"
#include "importer/data/budget.h"
#include "importer/onnx/proto.h"
#include "importer/onnx/raw_data.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

template <typename Field>
Array from_field(DType dtype, const Shape& shape, const Field& field) {
  return from_words(dtype, shape, field.size(), [&](std::int64_t i) {
    std::uint64_t word = 0;
    std::memcpy(&word, &field[static_cast<int>(i)], sizeof(field[0]));
    return word;
  });
}

fs::path external_file(const std::string& location, const fs::path& folder) {
  if (folder.empty()) {
    throw invalid("its data is in the file '{}', but the model did not come from a file", location);
  }
  std::error_code error;
  const fs::path root = fs::weakly_canonical(folder, error);
  const fs::path relative(location);
  fs::path file = fs::weakly_canonical(root / relative, error);
  const bool inside = std::ranges::mismatch(root, file).in1 == root.end();
  if (relative.is_absolute() || std::ranges::count(relative, "..") > 0 || (!error && !inside)) {
    throw invalid("its data file '{}' is outside the model's folder", location)
        .with_hint("copy the file next to the model; links that lead elsewhere are not followed");
  }
  if (!fs::is_regular_file(file, error)) {
    throw invalid("its data file '{}' is missing", location)
        .with_hint("the exporter wrote it next to the model; keep the two together");
  }
  return file;
}

std::string read_external(const onnx::TensorProto& tensor, std::int64_t size,
                          const Storage& storage) {
  std::string location;
  std::int64_t offset = 0;
  std::int64_t length = size;
  for (const auto& entry : tensor.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") location = text;
    if (entry.key() != "offset" && entry.key() != "length") continue;
    std::int64_t& number = entry.key() == "offset" ? offset : length;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < 0) {
      throw invalid("the {} '{}' of its external data is not a size", entry.key(), text);
    }
  }
  const fs::path file = external_file(location, storage.folder);
  const auto available = static_cast<std::int64_t>(fs::file_size(file));
  if (offset > available || length > available - offset) {
    throw invalid("its {} bytes at offset {} lie past the end of '{}'", length, offset, location);
  }
  if (length != size) throw invalid("its shape needs {} bytes, but it holds {}", size, length);
  if (length > storage.limits.file_size - *storage.external_bytes) {
    throw past_limit("file-size", "the external data is past the limit of {} bytes",
                     storage.limits.file_size);
  }
  *storage.external_bytes += length;
  std::string bytes(static_cast<std::size_t>(length), '\0');
  std::ifstream in(file, std::ios::binary);
  if (!in.seekg(offset).read(bytes.data(), length)) {
    throw invalid("its data file '{}' cannot be read", location);
  }
  return bytes;
}

Array decode(const onnx::TensorProto& tensor, const Storage& storage) {
  const DType dtype = dtype_numbered(tensor.data_type());
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  check_size(shape, storage.limits);
  if (info(dtype).kind == Kind::complex) throw unsupported("Vespa has no complex numbers");
  if (dtype == DType::string) {
    if (tensor.string_data_size() != cell_count(shape)) {
      throw invalid("its shape {} does not fit its {} strings", to_string(shape),
                    tensor.string_data_size());
    }
    return {shape, Strings(tensor.string_data().begin(), tensor.string_data().end())};
  }
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    return from_raw_data(dtype, shape, read_external(tensor, raw_data_size(dtype, shape), storage));
  }
  if (tensor.has_raw_data()) return from_raw_data(dtype, shape, tensor.raw_data());
  switch (dtype) {
    case DType::float32: return from_field(dtype, shape, tensor.float_data());
    case DType::float64: return from_field(dtype, shape, tensor.double_data());
    case DType::int64: return from_field(dtype, shape, tensor.int64_data());
    case DType::uint32:
    case DType::uint64: return from_field(dtype, shape, tensor.uint64_data());
    default: return from_field(dtype, shape, tensor.int32_data());
  }
}

}  // namespace

Array decode_tensor(const onnx::TensorProto& tensor, const Storage& storage) {
  try {
    Array array = decode(tensor, storage);
    array.name = tensor.name();
    return array;
  } catch (const Error& error) {
    throw error.within(fmt::format("the tensor '{}'", tensor.name()));
  }
}

Array decode_sparse_tensor(const onnx::SparseTensorProto& tensor, const Storage& storage) {
  const Array values = decode_tensor(tensor.values(), storage);
  const Array indices = decode_tensor(tensor.indices(), storage);
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  check_size(shape, storage.limits);
  Budget(storage.limits).spend_cells(cell_count(shape) - values.size());
  if (values.dtype == DType::string) throw unsupported("sparse tensors of strings are not read");
  // The indices are either offsets or coordinates.
  const Shape radices = indices.shape.size() == 1 ? Shape{cell_count(shape)} : shape;
  if (indices.size() != values.size() * std::ssize(radices)) {
    throw invalid("the sparse tensor '{}' has not one index for each value", values.name);
  }
  Array array(values.dtype, shape);
  array.name = values.name;
  array.implied_cells = std::max<std::int64_t>(array.size() - values.size(), 0);
  std::int64_t next = 0;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    std::int64_t offset = 0;
    for (const std::int64_t radix : radices) {
      const Int128 index = indices.at(next++).to_integer();
      if (index < 0 || index >= radix) {
        throw invalid("the sparse tensor '{}' has an index out of range", values.name);
      }
      offset = (offset * radix) + static_cast<std::int64_t>(index);
    }
    array.set(offset, values.at(i));
  }
  return array;
}

}  // namespace onnx2expr::importer
