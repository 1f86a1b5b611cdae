#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "importer/data/array.h"

/// The bit patterns of ONNX's numbers. Types of under a byte are packed, the first cell lowest.
namespace onnx2expr::importer {

std::int64_t raw_data_size(DType dtype, const Shape& shape);

/// These two throw Error unless there is exactly enough data.
Array from_raw_data(DType dtype, const Shape& shape, std::string_view bytes);
/// Each word holds one cell, or one byte of packed cells.
Array from_words(DType dtype, const Shape& shape, std::int64_t words,
                 const std::function<std::uint64_t(std::int64_t)>& word_at);

/// A cell that its type cannot hold takes the next value toward zero.
std::string to_raw_data(const Array& array);

}  // namespace onnx2expr::importer
