#pragma once

#include <cstdint>
#include <string_view>

namespace onnx2expr::expr {

/// The first eight bytes of the SHA-1 of `text`, big-endian, as Vespa puts them in names.
std::uint64_t sha1_prefix(std::string_view text);

}  // namespace onnx2expr::expr
