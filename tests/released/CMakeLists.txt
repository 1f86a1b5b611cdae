cmake_minimum_required(VERSION 3.24)
project(released LANGUAGES CXX)

find_package(onnx2expr CONFIG REQUIRED)
add_executable(program program.cpp)
target_link_libraries(program PRIVATE onnx2expr::onnx2expr)
