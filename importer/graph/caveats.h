#pragma once

#include <set>

#include "importer/builder/builder.h"
#include "importer/graph/operator.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// A case whose result ONNX leaves open. See docs/numbers.md.
enum class Caveat : std::uint8_t {

  nan_in_extreme,

  integer_division
};

/// A sentence for the user.
std::string_view to_string(Caveat caveat);

/// Adds the caveats that touch a node, which has been lowered from `inputs` to `results`.
void add_caveats(const model::NodeDef& node, std::span<const Item* const> inputs,
                 const Items& results, std::set<Caveat>& caveats);

}  // namespace onnx2expr::importer
