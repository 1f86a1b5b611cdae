#pragma once

#include "expr/values/feature.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// What `--score` says.
struct ScoreText {
  /// A value of the model, as `NAME` or `NAME[...]`.
  struct Term {
    std::string value;
    std::string text;
    std::string name;  ///< In `expression`.
  };

  /// Throws Error.
  ScoreText(const model::GraphDef& graph, const std::string& text);

  std::string expression;  ///< Empty if the score is one term.
  std::vector<Term> terms;
  std::vector<expr::FeatureRef> features;
};

}  // namespace onnx2expr::importer
