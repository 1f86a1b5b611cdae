cmake_minimum_required(VERSION 3.24)
project(generator LANGUAGES CXX)

find_package(onnx2expr CONFIG REQUIRED)
add_executable(generator generator.cpp)
target_link_libraries(generator PRIVATE onnx2expr::onnx2expr)
