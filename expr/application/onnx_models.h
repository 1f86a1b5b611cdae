#pragma once

#include <map>

#include "expr/application/model_signature.h"
#include "expr/application/profile.h"
#include "expr/syntax/environment.h"

/// Vespa's own `onnx()` feature, which the user's functions may read.
namespace onnx2expr::expr {

/// As Vespa lists a feature: with no spaces, and a function by its name alone.
std::string listed_name(std::string_view feature);

/// What Vespa calls an input, an output or a file that has no name of the user's.
std::string default_name(std::string name);

/// An `onnx-model` block, or the one that `onnx("file")` implies.
struct OnnxModel {
  /// The one that `feature` names among a profile's definitions; nothing if there is none.
  static std::optional<OnnxModel> named_by(const FeatureRef& feature,
                                           const Definitions& definitions);

  /// As an expression names it, such as `onnx(m)` or `lightgbm("m.json")`.
  std::string label() const;
  /// The first of its paths at which there is a model; null if there is none.
  const std::string* file(const Sources& files) const;
  /// The feature or the function that an input is read from.
  std::string source_of(const std::string& input) const;
  /// What follows the dot in `onnx(model).name`.
  std::string alias_of(const std::string& output) const;
  /// The output that `feature` stands for; null if there is none.
  const ModelSignature::Value* output_for(const FeatureRef& feature,
                                          const ModelSignature& signature) const;

  /// Of an `onnx-model` block.
  static OnnxModel of(const Definition& block);

  std::string name;
  Definition block;                ///< Without a statement if it is implied.
  std::vector<std::string> paths;  ///< Where its file may be, from the package's root.
  std::map<std::string, std::string> sources = {};  ///< By input.
  std::map<std::string, std::string> aliases = {};  ///< By output.
  bool uses_gpu = false;
  /// `lightgbm` or `xgboost` if the model is read by that feature instead.
  std::string booster_feature = {};
};

/// The type of an output, given those of the inputs. Nothing if only a trial run can tell.
std::optional<Type> type_of_output(const ModelSignature::Value& output,
                                   const ModelSignature& signature,
                                   const std::vector<std::optional<Type>>& inputs);

}  // namespace onnx2expr::expr
