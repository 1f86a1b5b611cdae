#pragma once

#include <functional>
#include <set>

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
    /// If a normaliser reads it, which takes only names: the label of the function for that.
    std::string normalized = {};
  };

  ScoreText() = default;
  /// `profile` is the prefix of the model's functions. A name that `is_of_application` means the
  /// function, even though an input has it too. Throws Error.
  ScoreText(const model::GraphDef& graph, const std::string& text, const std::string& profile,
            const std::function<bool(const std::string&)>& is_of_application);

  /// A binary booster's `prediction` has one cell, so `prediction[LABEL]` reads another value.
  /// Throws Error.
  void choose_among(const std::string& prediction, const BoosterFacts& booster);

  std::string expression;  ///< Empty if the score is one term.
  std::vector<Term> terms;
  std::vector<expr::FeatureRef> features;     ///< Those that the application has to supply.
  std::vector<expr::FeatureRef> normalizers;  ///< Those that read the model's own functions.

 private:
  using Values = std::set<std::string, std::less<>>;

  /// Null unless the name is that of a term or of one of `values`, which then becomes a term.
  Term* term_called(const std::string& name, const Values& values);
  /// The text that stands for a normaliser in `expression`.
  std::string renamed(const expr::FeatureRef& normalizer, const Values& values,
                      const std::string& profile);
};

}  // namespace onnx2expr::importer
