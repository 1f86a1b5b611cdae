// Makes one request through the C++ library, for tests/python/test_interfaces.py. It sets each
// member by hand, so that it shares nothing with the table of options.

#include <iostream>

#include <onnx2expr.h>
#include <nlohmann/json.hpp>

namespace {

onnx2expr::Request request_of(const nlohmann::json& given) {
  onnx2expr::Request request{std::filesystem::path(given.at("file"))};
  const auto read = [&]<typename Value>(const char* key, Value& member) {
    if (given.contains(key)) member = given.at(key).get<Value>();
  };
  const auto read_number = [&]<typename Value>(const char* key, std::optional<Value>& member) {
    if (given.contains(key)) member = given.at(key).get<Value>();
  };
  onnx2expr::Options& options = request.options;
  read("name", options.name);
  read("bind", options.bindings);
  read("default", options.defaults);
  read("dim", options.dims);
  read("into", options.into);
  read("inherits", options.inherits);
  read("score", options.score);
  read("expose", options.exposed);
  read("cut-rows", options.cut_rows);
  read_number("rerank-count", options.rerank_count);
  read_number("max-size", request.max_size);
  options.optimize = !given.value("no-optimize", false);
  using enum onnx2expr::Phase;
  for (const onnx2expr::Phase phase : {none, first, second, global}) {
    if (given.value("phase", "") == to_string(phase)) options.phase = phase;
  }
  request.destination = {"app", given.value("schema", "")};
  if (given.value("constants", "") == "binary")
    request.destination.constants = onnx2expr::ConstantFormat::binary;
  return request;
}

}  // namespace

int main() try {
  return onnx2expr::build({request_of(nlohmann::json::parse(std::cin))}).status();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
