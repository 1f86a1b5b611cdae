find_package(Catch2 3 CONFIG REQUIRED)
find_package(reproc++ CONFIG REQUIRED)

# ONNX's conformance cases come with its Python package.
find_program(PYTHON_WITH_ONNX NAMES python3 python REQUIRED)
execute_process(
  COMMAND ${PYTHON_WITH_ONNX} -c "import onnx; print(onnx.__path__[0], end='')"
  OUTPUT_VARIABLE onnx_package COMMAND_ERROR_IS_FATAL ANY)

# Not part of `all`, because converting needs no Java. Without it, the tests fail.
set(judge ${CMAKE_CURRENT_BINARY_DIR}/judge)
file(GLOB judge_sources CONFIGURE_DEPENDS vespa/*.java)
add_custom_command(OUTPUT ${judge}/jars.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${judge}/jars
  COMMAND mvn --batch-mode --quiet --file ${CMAKE_CURRENT_SOURCE_DIR}/vespa/pom.xml
          org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
          -DoutputDirectory=${judge}/jars -Dmdep.prependGroupId=true
  COMMAND ${CMAKE_COMMAND} -E touch ${judge}/jars.stamp
  DEPENDS vespa/pom.xml COMMENT "Fetching Vespa's jars" VERBATIM)
add_custom_command(OUTPUT ${judge}/Judge.class
  COMMAND javac -proc:none -classpath ${judge}/jars/* -d ${judge} ${judge_sources}
  DEPENDS ${judge}/jars.stamp ${judge_sources} VERBATIM)
add_custom_target(vespa_judge DEPENDS ${judge}/Judge.class)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp
  apps/*/*.cpp expr/*/*.cpp importer/*/*.cpp random/*.cpp support/*.cpp)
add_executable(onnx2expr_tests ${sources})
target_link_libraries(onnx2expr_tests PRIVATE
  onnx2expr_importer Catch2::Catch2WithMain nlohmann_json::nlohmann_json ONNX::onnx
  protobuf::libprotobuf reproc++ )
target_compile_definitions(onnx2expr_tests PRIVATE
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  SANITIZED=$<BOOL:${ONNX2EXPR_SANITIZE}>
  BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  CONFORMANCE_FOLDER="${onnx_package}/backend/test/data")
add_dependencies(onnx2expr_tests onnx2expr)
compile_by_folder(onnx2expr_tests)
# The linter looks for its settings above those units.
configure_file(.clang-tidy .clang-tidy COPYONLY)
# Tests run briefly, and compile in half the time this way.
target_compile_options(onnx2expr_tests PRIVATE -O0)

add_test(NAME conformance COMMAND onnx2expr_tests "[conformance]")
# In parts, so that no core waits for the longest.
foreach(half 0 1)
  add_test(NAME conversion_${half} COMMAND onnx2expr_tests --order decl --shard-count 2 --shard-index ${half}
    "~[conformance]~[random]~[applications]~[migrations]~[precompute]")
endforeach()
foreach(part random applications migrations precompute)
  add_test(NAME ${part} COMMAND onnx2expr_tests "[${part}]")
endforeach()
# Java's optimising compiler pays only over the conformance cases with large tensors.
set_tests_properties(conversion_0 conversion_1 random applications migrations
  PROPERTIES ENVIRONMENT JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1)
# The longest start first.
set_tests_properties(conformance conversion_0 conversion_1 PROPERTIES COST 2)

if(ONNX2EXPR_SANITIZE)
  add_subdirectory(fuzz)
else()
  # Never built: it gives the linter their flags.
  file(GLOB fuzzer_sources fuzz/*.cpp)
  add_library(fuzzer_sources OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
  target_link_libraries(fuzzer_sources PRIVATE onnx2expr_importer ONNX::onnx_proto)

  add_test(NAME python COMMAND python -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT ONNX2EXPR_BUILD=${PROJECT_BINARY_DIR} COST 1)
endif()

add_library(interruption MODULE interfaces/interruption.cpp)

add_executable(request_program interfaces/request_program.cpp)
target_link_libraries(request_program PRIVATE onnx2expr::onnx2expr nlohmann_json::nlohmann_json)

# The Python tests build this against the installed library. Here it gets its flags for the linter.
add_executable(released_program EXCLUDE_FROM_ALL released/program.cpp)
target_link_libraries(released_program PRIVATE onnx2expr::onnx2expr)
