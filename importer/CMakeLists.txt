add_library(onnx2expr_importer STATIC
  api/compile.cpp
  api/convert.cpp
  api/evaluate.cpp
  api/inspect.cpp
  api/leftovers.cpp
  api/model_origin.cpp
  api/package.cpp
  api/package_draft.cpp
  api/package_writer.cpp
  api/read_application.cpp
  api/verify.cpp
  builder/arithmetic.cpp
  builder/cast.cpp
  builder/cellwise.cpp
  builder/contraction.cpp
  builder/indexing.cpp
  builder/layout.cpp
  builder/placement.cpp
  builder/reduction.cpp
  builder/value.cpp
  builder/view_formula.cpp
  builder/views.cpp
  data/array.cpp
  data/budget.cpp
  data/dtype.cpp
  data/number_formats.cpp
  data/scalar.cpp
  data/shape.cpp
  graph/caveats.cpp
  graph/dispatch.cpp
  graph/item.cpp
  graph/node.cpp
  graph/padding.cpp
  graph/registry.cpp
  graph/scope.cpp
  interface/adapt.cpp
  interface/binding_syntax.cpp
  interface/host.cpp
  interface/host_features.cpp
  interface/inputs.cpp
  interface/json_tensor.cpp
  interface/outputs.cpp
  interface/score.cpp
  interface/sizes.cpp
  onnx/loader.cpp
  onnx/model.cpp
  onnx/proto.cpp
  onnx/raw_data.cpp
  onnx/schema.cpp
  onnx/sniff.cpp
  onnx/tensor_data.cpp
  ops/activations.cpp
  ops/arithmetic.cpp
  ops/bitwise.cpp
  ops/casts.cpp
  ops/constants.cpp
  ops/control_flow.cpp
  ops/convolutions.cpp
  ops/einsum.cpp
  ops/gathers.cpp
  ops/linear_algebra.cpp
  ops/logic.cpp
  ops/ml_common.cpp
  ops/ml_linear.cpp
  ops/ml_preprocessing.cpp
  ops/ml_svm.cpp
  ops/ml_trees.cpp
  ops/normalizations.cpp
  ops/operators.cpp
  ops/ordering.cpp
  ops/pooling.cpp
  ops/quantization.cpp
  ops/ranges.cpp
  ops/recurrent.cpp
  ops/reductions.cpp
  ops/refusals.cpp
  ops/scatters.cpp
  ops/sequences.cpp
  ops/shapes.cpp
  ops/slicing.cpp
  ops/sliding_window.cpp
  ops/text.cpp
  trees/ensemble.cpp
  trees/forest_builder.cpp
  trees/readers.cpp
  verify/columns.cpp
  verify/compare.cpp
  verify/csv.cpp
  verify/features.cpp
  verify/random_rows.cpp
  verify/rows.cpp
  verify/runtime.cpp)
target_link_libraries(onnx2expr_importer
  PUBLIC onnx2expr_expr
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf 
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          ${CMAKE_DL_LIBS})
target_include_directories(onnx2expr_importer PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include/onnx2expr/importer/include>)
set_target_properties(onnx2expr_importer PROPERTIES EXPORT_NAME onnx2expr)
add_library(onnx2expr::onnx2expr ALIAS onnx2expr_importer)
target_precompile_headers(onnx2expr_importer PRIVATE ${common_headers})
# ONNX Runtime is loaded at run time, so only its headers are needed here.
target_include_directories(onnx2expr_importer SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(api/convert.cpp PROPERTIES
  COMPILE_DEFINITIONS ONNX2EXPR_VERSION="${PROJECT_VERSION}")
