#pragma once

#include "expr/base/error.h"
#include "importer/builder/builder.h"
#include "importer/graph/node.h"
#include "importer/graph/operator.h"

namespace onnx2expr::importer {

/// Every operator that comes with onnx2expr.
Registry standard_operators();

inline const std::string ml_domain = "ai.onnx.ml";
inline const std::string microsoft_domain = "com.microsoft";

// One for each file of this folder.
void add_activations(Registry& registry);
void add_arithmetic(Registry& registry);
void add_attention(Registry& registry);
void add_bitwise(Registry& registry);
void add_block_quantization(Registry& registry);
void add_casts(Registry& registry);
void add_constants(Registry& registry);
void add_control_flow(Registry& registry);
void add_convolutions(Registry& registry);
void add_einsum(Registry& registry);
void add_gathers(Registry& registry);
void add_hashing(Registry& registry);
void add_linear_algebra(Registry& registry);
void add_logic(Registry& registry);
void add_ml_linear(Registry& registry);
void add_ml_preprocessing(Registry& registry);
void add_ml_svm(Registry& registry);
void add_ml_trees(Registry& registry);
void add_normalizations(Registry& registry);
void add_ordering(Registry& registry);
void add_pooling(Registry& registry);
void add_qlinear(Registry& registry);
void add_quantization(Registry& registry);
void add_ranges(Registry& registry);
void add_recurrent(Registry& registry);
void add_reductions(Registry& registry);
void add_refusals(Registry& registry);
void add_scatters(Registry& registry);
void add_sequences(Registry& registry);
void add_shapes(Registry& registry);
void add_slicing(Registry& registry);
void add_transformer_fusions(Registry& registry);
/// Goes before operators of the others, and so is added after them.
void add_wide_integers(Registry& registry);

}  // namespace onnx2expr::importer
