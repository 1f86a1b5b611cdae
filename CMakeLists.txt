cmake_minimum_required(VERSION 3.24)
project(onnx2expr VERSION 0.1.0 LANGUAGES CXX)

option(ONNX2EXPR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ONNX2EXPR_SANITIZE "Build with ASan and UBSan, and add the fuzzers; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Fused multiply-add would make folded constants differ between machines.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
if(ONNX2EXPR_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link)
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
find_package(Threads REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Most files spend a third of their time to compile on these.
set(common_headers <algorithm> <filesystem> <functional> <map> <memory> <ranges> <set> <sstream>
  <unordered_map> <variant> <fmt/format.h> <fmt/ranges.h>)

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
