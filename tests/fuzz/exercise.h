#pragma once

#include <cstdint>
#include <string_view>

#include "expr/ir/graph.h"
#include "importer/compile/convert.h"

/// What the fuzzers share. A refusal is a right answer; any other exception is a finding.
namespace onnx2expr::fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Limits under which a conversion takes milliseconds.
Options frugal_options();

/// Writes the program in every format, and evaluates it. Throws unless its text is valid, and in
/// the subset that both of Vespa's engines read alike.
void exercise(const expr::Program& program);

/// Whether every expression of the graph can be evaluated in milliseconds.
bool is_cheap(const expr::Graph& graph);

}  // namespace onnx2expr::fuzz
