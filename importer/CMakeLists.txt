file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
add_library(onnx2expr_importer STATIC ${sources})
target_link_libraries(onnx2expr_importer
  PUBLIC onnx2expr_expr
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf simdjson::simdjson Threads::Threads
          tomlplusplus::tomlplusplus
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          ${CMAKE_DL_LIBS})
target_include_directories(onnx2expr_importer PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include/onnx2expr/importer/include>)
set_target_properties(onnx2expr_importer PROPERTIES EXPORT_NAME onnx2expr)
add_library(onnx2expr::onnx2expr ALIAS onnx2expr_importer)
compile_by_folder(onnx2expr_importer)
# ONNX Runtime is loaded at run time, so only its headers are needed here.
target_include_directories(onnx2expr_importer SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
target_compile_definitions(onnx2expr_importer PRIVATE ONNX2EXPR_VERSION="${PROJECT_VERSION}")

# The templates of the pages are compiled into the library.
foreach(name page axes comparison explanation)
  file(READ report/templates/${name}.html ${name}_template)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/templates/${name}.html)
endforeach()
configure_file(report/templates/page_templates.h.in generated/page_templates.h @ONLY)
target_include_directories(onnx2expr_importer SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/generated ${INJA_INCLUDE_DIR})
