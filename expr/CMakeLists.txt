add_library(onnx2expr_expr STATIC
  application/application.cpp
  application/change.cpp
  application/check.cpp
  application/conflicts.cpp
  application/edit.cpp
  application/fields.cpp
  application/grammar.cpp
  application/lexer.cpp
  application/onnx_models.cpp
  application/onnx_uses.cpp
  application/parents.cpp
  application/problems.cpp
  application/profile.cpp
  application/rank_features.cpp
  application/resolver.cpp
  application/resolver_features.cpp
  application/schema.cpp
  application/schema_models.cpp
  application/sources.cpp
  application/splice.cpp
  application/tree.cpp
  base/diagnostic.cpp
  base/failure.cpp
  base/files.cpp
  base/text.cpp
  cost/estimate.cpp
  cost/saving.cpp
  cost/steps.cpp
  emit/cut.cpp
  emit/emit.cpp
  emit/json.cpp
  emit/marks.cpp
  emit/model_calls.cpp
  emit/package_files.cpp
  emit/profile.cpp
  emit/wrap.cpp
  eval/evaluator.cpp
  eval/interpreter.cpp
  eval/kernels.cpp
  eval/tensor.cpp
  eval/written_evaluator.cpp
  ir/builtin.cpp
  ir/graph.cpp
  ir/pattern.cpp
  ir/type.cpp
  ir/walk.cpp
  optimize/activations.cpp
  optimize/affine.cpp
  optimize/digits.cpp
  optimize/driver.cpp
  optimize/folding.cpp
  optimize/fusion.cpp
  optimize/optimize.cpp
  optimize/splitting.cpp
  syntax/cell_text.cpp
  syntax/composites.cpp
  syntax/environment.cpp
  syntax/forms.cpp
  syntax/lowering.cpp
  syntax/names.cpp
  syntax/parsed_program.cpp
  syntax/parser.cpp
  syntax/portability.cpp
  syntax/printer.cpp
  syntax/query_text.cpp
  syntax/scanner.cpp
  syntax/written.cpp)
target_include_directories(onnx2expr_expr PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/onnx2expr>)
target_include_directories(onnx2expr_expr SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
compile_by_folder(onnx2expr_expr)
target_compile_features(onnx2expr_expr PUBLIC cxx_std_20)
target_link_libraries(onnx2expr_expr PUBLIC fmt::fmt $<BUILD_INTERFACE:magic_enum::magic_enum>
  PRIVATE pugixml::pugixml
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
