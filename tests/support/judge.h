#pragma once

#include <nlohmann/json.hpp>

#include "expr/values/tensor.h"

/// The conversation with tests/vespa/Judge.java, in one JVM for all tests.
namespace onnx2expr::test {

nlohmann::json ask_judge(const nlohmann::json& request);

nlohmann::json to_json(const expr::Tensor& tensor);
expr::Tensor to_tensor(const nlohmann::json& value);
/// A number, or the name of one that is not finite.
double to_number(const nlohmann::json& value);

}  // namespace onnx2expr::test
