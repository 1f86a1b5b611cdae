#pragma once

#include "expr/base/error.h"
#include "expr/syntax/program.h"
#include "importer/data/array.h"

namespace onnx2expr::importer {

/// What is known of a booster beyond its ONNX graph. For any other model, `library` is empty.
struct BoosterFacts {
  /// The rank feature by which Vespa imports its trees, if there is one.
  std::string_view vespa_feature() const {
    if (library == "LightGBM") return "lightgbm()";
    return library == "XGBoost" ? "xgboost()" : "";
  }

  std::string library = {};
  /// Those that met each split. ONNX Runtime takes no `nodes_hitrates` in an ensemble of doubles.
  std::vector<float> training_rows = {};

  /// What the user should know of how the file was read.
  Strings notes = {};
  /// What neither the file nor the options say. The model must not be converted while there is any.
  std::vector<Error> questions = {};
  /// What the file calls the features, if `NAME-features.txt` has renamed them.
  Strings former_names = {};
  /// A dump has only the columns that its trees test, and their order only if they are numbered.
  bool is_dump = false;
  bool has_column_order = true;
  /// In the order of the targets. With one target there are two, and it is for the second.
  std::vector<expr::Label> classes = {};
  /// For such a model, the value of the graph that has the probability of each.
  std::string both_classes = {};
};

}  // namespace onnx2expr::importer
