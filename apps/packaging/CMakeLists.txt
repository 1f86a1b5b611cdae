# What pip builds: the program with all its libraries, inside the Python package.
cmake_minimum_required(VERSION 3.24)
project(onnx2expr_wheel LANGUAGES NONE)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  message(FATAL_ERROR "onnx2expr runs only on Linux")
endif()

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(ONNX2EXPR_ENVIRONMENT "" CACHE PATH "An installed environment.yml; by default a new one")
set(ONNX2EXPR_PROGRAM "" CACHE FILEPATH "The program, if it is already built in that")

if(NOT ONNX2EXPR_ENVIRONMENT)
  # PyPI has no C++ library of ONNX. The compiler must match the libraries, and the wheel's tag.
  set(ONNX2EXPR_ENVIRONMENT ${PROJECT_BINARY_DIR}/environment)
  message(STATUS "Installing the libraries and their compiler from conda-forge")
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${root}/bootstrap.py ${root}/environment.yml ${ONNX2EXPR_ENVIRONMENT}
            libonnx cli11 eigen fmt libboost-headers magic_enum mimalloc nlohmann_json pugixml simdjson
            tomlplusplus xxhash onnxruntime-cpp cxx-compiler sysroot_linux-64 help2man patchelf
    COMMAND_ERROR_IS_FATAL ANY)
endif()

if(NOT ONNX2EXPR_PROGRAM)
  include(ExternalProject)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  ExternalProject_Add(program
    SOURCE_DIR ${root}
    BINARY_DIR ${PROJECT_BINARY_DIR}/program
    CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DCMAKE_CXX_FLAGS=
               -DCMAKE_EXE_LINKER_FLAGS= -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
               -DCMAKE_PREFIX_PATH=${ONNX2EXPR_ENVIRONMENT}
               -DCMAKE_CXX_COMPILER=${ONNX2EXPR_ENVIRONMENT}/bin/c++ -DONNX2EXPR_BUILD_TESTS=OFF
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel ${cores} --target onnx2expr
    USES_TERMINAL_BUILD ON
    INSTALL_COMMAND "")
  set(ONNX2EXPR_PROGRAM ${PROJECT_BINARY_DIR}/program/onnx2expr)
endif()

add_custom_target(bundle ALL
  COMMAND ${CMAKE_COMMAND} -E rm -rf bundle
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/bundle.py ${ONNX2EXPR_PROGRAM}
          ${ONNX2EXPR_ENVIRONMENT} bundle
  VERBATIM)
if(TARGET program)
  add_dependencies(bundle program)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/bundle DESTINATION onnx2expr USE_SOURCE_PERMISSIONS)
