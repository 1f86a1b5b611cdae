// Prints a rank profile for each model on the command line, converting them all at once.

#include <future>
#include <iostream>
#include <vector>

#include <onnx2expr.h>
#include <onnx2expr_operators.h>

namespace {

void add_own_operators(onnx2expr::Registry& registry) {
  using onnx2expr::Scalar;
  registry.domain("acme").cellwise("Cube", 1, [](onnx2expr::Node& n) {
    return map(n.input(0), [](const Scalar& a) { return a * a * a; });
  });
}

}  // namespace

int main(int argc, char** argv) try {
  onnx2expr::Options options;
  options.add_operators = add_own_operators;
  std::vector<std::future<onnx2expr::Conversion>> conversions;
  for (int i = 1; i < argc; ++i) {
    conversions.push_back(
        std::async(std::launch::async, onnx2expr::convert, onnx2expr::Source(argv[i]), options));
  }
  for (auto& conversion : conversions)
    onnx2expr::write_profile(std::cout, conversion.get().program);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
