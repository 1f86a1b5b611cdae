file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
add_library(onnx2expr_expr STATIC ${sources})
target_include_directories(onnx2expr_expr PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/onnx2expr>)
target_include_directories(onnx2expr_expr SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
compile_by_folder(onnx2expr_expr)
target_compile_features(onnx2expr_expr PUBLIC cxx_std_20)
target_link_libraries(onnx2expr_expr PUBLIC fmt::fmt $<BUILD_INTERFACE:magic_enum::magic_enum>
  PRIVATE pugixml::pugixml $<BUILD_INTERFACE:Eigen3::Eigen>
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
