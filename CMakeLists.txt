cmake_minimum_required(VERSION 3.24)
project(onnx2expr VERSION 0.3.0 LANGUAGES CXX)

option(ONNX2EXPR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ONNX2EXPR_SANITIZE "Build with ASan and UBSan, and add the fuzzers; needs Clang" OFF)
option(ONNX2EXPR_FUZZ "With the sanitizers, trace all code to guide the fuzzers; much slower" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Fused multiply-add would make folded constants differ between machines.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
if(ONNX2EXPR_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow
    $<$<BOOL:${ONNX2EXPR_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
  # The second keeps Abseil's containers laid out as in the libraries, which have no sanitizer.
  add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER)
endif()

find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX 1.22 CONFIG REQUIRED)
find_package(CLI11 2 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(tomlplusplus 3 CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(magic_enum CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(INJA_INCLUDE_DIR inja/inja.hpp REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/hash2/sha1.hpp REQUIRED)

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Compiles the sources of each folder as one unit, which parses their headers and instantiates their
# templates once. Names at file scope must therefore be unique within a folder.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "folder_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

add_subdirectory(expr)
add_subdirectory(importer)
add_subdirectory(apps)
if(ONNX2EXPR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(TARGETS onnx2expr)
install(TARGETS onnx2expr_importer onnx2expr_expr EXPORT onnx2exprTargets)
install(SCRIPT apps/packaging/install_headers.cmake)
install(EXPORT onnx2exprTargets NAMESPACE onnx2expr:: DESTINATION lib/cmake/onnx2expr)
install(FILES apps/packaging/onnx2exprConfig.cmake DESTINATION lib/cmake/onnx2expr)
