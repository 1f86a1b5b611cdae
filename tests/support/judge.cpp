#include "tests/support/judge.h"

#include <cmath>

#include "expr/syntax/scanner.h"
#include "tests/support/process.h"

namespace onnx2expr::test {

nlohmann::json ask_judge(const nlohmann::json& request) {
  if (!has_java()) throw std::logic_error("a test that needs Vespa must have the tag [java]");
  static const std::string classes = (build_folder / "tests" / "judge").string();
  // Vespa imports a .model file in the working folder, and leaves files there if it is stopped.
  static Conversation judge({"java", "-XX:+UseSerialGC", "-Xms512m", "-classpath",
                             classes + ':' + classes + "/jars/*", "Judge"},
                            classes);
  return nlohmann::json::parse(judge.ask(request.dump()));
}

nlohmann::json to_json(const expr::Tensor& tensor) {
  nlohmann::json cells = nlohmann::json::array();
  for (const double cell : tensor.cells) {
    cells.push_back(std::isfinite(cell) ? nlohmann::json(cell)
                                        : nlohmann::json(expr::Tensor::scalar(cell).to_string()));
  }
  return {{"type", tensor.type.to_string()}, {"cells", cells}, {"labels", tensor.labels}};
}

expr::Tensor to_tensor(const nlohmann::json& value) {
  const std::string type = value["type"];
  expr::Tensor tensor{type == "tensor()" ? expr::Type() : expr::parse_type(type), {}};
  for (const nlohmann::json& cell : value["cells"]) tensor.cells.push_back(to_number(cell));
  tensor.labels = value.value("labels", tensor.labels);
  return tensor;
}

double to_number(const nlohmann::json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

}  // namespace onnx2expr::test
