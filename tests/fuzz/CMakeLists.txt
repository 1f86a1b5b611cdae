add_library(onnx2expr_fuzz_support STATIC exercise.cpp)
target_link_libraries(onnx2expr_fuzz_support PUBLIC onnx2expr_importer)

set(seeds ${PROJECT_BINARY_DIR}/seeds)
add_test(NAME fuzz_seeds COMMAND python ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds})
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)

foreach(name binding expression feed model rows schema)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE onnx2expr_fuzz_support)
  target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  # Only the seeds are run here, so that the tests give the same result every time.
  add_test(NAME fuzz_${name} COMMAND ${name}_fuzzer -runs=0 ${seeds}/${name})
  set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED seeds)
endforeach()

target_sources(model_fuzzer PRIVATE mutate.cpp)
target_link_libraries(model_fuzzer PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
