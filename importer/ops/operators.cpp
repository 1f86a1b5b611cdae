#include "importer/ops/operators.h"

namespace onnx2expr::importer {

Registry standard_operators() {
  Registry registry;
  for (const auto add : {add_activations,
                         add_arithmetic,
                         add_attention,
                         add_bitwise,
                         add_block_quantization,
                         add_casts,
                         add_constants,
                         add_control_flow,
                         add_convolutions,
                         add_einsum,
                         add_gathers,
                         add_hashing,
                         add_linear_algebra,
                         add_logic,
                         add_ml_linear,
                         add_ml_preprocessing,
                         add_ml_svm,
                         add_ml_trees,
                         add_normalizations,
                         add_ordering,
                         add_pooling,
                         add_qlinear,
                         add_quantization,
                         add_ranges,
                         add_recurrent,
                         add_reductions,
                         add_refusals,
                         add_scatters,
                         add_sequences,
                         add_shapes,
                         add_slicing,
                         add_transformer_fusions,
                         add_wide_integers}) {
    add(registry);
  }
  return registry;
}

}  // namespace onnx2expr::importer
