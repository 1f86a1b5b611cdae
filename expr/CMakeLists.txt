add_library(onnx2expr_expr STATIC
  cost/estimate.cpp
  cost/steps.cpp
  emit/cut.cpp
  emit/emit.cpp
  emit/names.cpp
  emit/printer.cpp
  eval/evaluator.cpp
  eval/interpreter.cpp
  eval/kernels.cpp
  eval/parsed_program.cpp
  eval/parser.cpp
  eval/portability.cpp
  eval/scanner.cpp
  eval/tensor.cpp
  ir/builtin.cpp
  ir/forms.cpp
  ir/graph.cpp
  ir/sides.cpp
  ir/type.cpp
  optimize/cheaper_functions.cpp
  optimize/dense_layer.cpp
  optimize/fold_into_weights.cpp
  optimize/fuse_cellwise.cpp
  optimize/optimize.cpp
  optimize/rewrite.cpp
  optimize/rounding.cpp
  optimize/shared_doubles.cpp
  optimize/split_query_work.cpp
  optimize/vectorize_activations.cpp
  package/files.cpp
  package/schema.cpp
  text.cpp
  write/cell_text.cpp
  write/json.cpp
  write/model_calls.cpp
  write/profile.cpp
  write/sha1.cpp
  write/wrap.cpp)
target_include_directories(onnx2expr_expr PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/onnx2expr>)
target_include_directories(onnx2expr_expr SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_precompile_headers(onnx2expr_expr PRIVATE ${common_headers})
target_compile_features(onnx2expr_expr PUBLIC cxx_std_20)
target_link_libraries(onnx2expr_expr PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
