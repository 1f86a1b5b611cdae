file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/*.cpp)
add_executable(onnx2expr ${sources})
target_link_libraries(onnx2expr PRIVATE
  onnx2expr_importer CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
# The sanitizers need their own allocator.
find_package(mimalloc CONFIG QUIET)
if(mimalloc_FOUND AND NOT ONNX2EXPR_SANITIZE)
  target_link_libraries(onnx2expr PRIVATE mimalloc)
  target_compile_definitions(onnx2expr PRIVATE ONNX2EXPR_MIMALLOC)
endif()
set_target_properties(onnx2expr PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing arguments takes no time, but optimising its templates does.
target_compile_options(onnx2expr PRIVATE -O1)
compile_by_folder(onnx2expr)
