#pragma once

#include <random>

#include "expr/eval/evaluator.h"
#include "importer/data/array.h"

namespace onnx2expr::importer {

/// Whether the model's inputs follow from the features, and not the features from the inputs.
bool reads_fields(const expr::Program& program);

/// Makes the features of random inputs look like fields: short arrays, few labels, and some that
/// are not set. It draws those that only expressions read.
class RandomFields {
 public:
  RandomFields(const expr::Program& program, const std::map<std::string, DType>& whole_features,
               Strings words, std::uint64_t seed);

  expr::Values varied(expr::Values features);

 private:
  std::size_t below(std::size_t count) { return engine_() % count; }
  expr::Tensor drawn(const expr::Feature& feature);
  void shorten_array(const expr::Wiring& wiring, std::int64_t size, expr::Values& features);
  void keep_few_labels(expr::Tensor& tensor);

  const expr::Program& program_;
  const std::map<std::string, DType>& whole_;
  Strings words_;
  Strings labels_ = {"0", "1", "2"};
  std::mt19937_64 engine_;
  int rows_ = 0;
};

}  // namespace onnx2expr::importer
