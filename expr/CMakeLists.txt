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
  ir/type.cpp
  optimize/optimize.cpp
  optimize/rewrite.cpp
  optimize/rounding.cpp
  package/files.cpp
  package/schema.cpp
  spelling.cpp
  write/cell_text.cpp
  write/json.cpp
  write/profile.cpp
  write/wrap.cpp)
target_include_directories(onnx2expr_expr PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(onnx2expr_expr SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_features(onnx2expr_expr PUBLIC cxx_std_20)
target_link_libraries(onnx2expr_expr PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
