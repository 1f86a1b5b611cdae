#pragma once

#include <set>

#include "importer/request/option_table.h"

namespace onnx2expr::importer {

/// The names of a model that options may refer to.
struct ModelNames {
  /// Every name is taken to fit a model that cannot be read, since converting it will say why not.
  bool has(Option::Entry kind, const std::string& name) const;

  bool is_readable = false;
  std::set<std::string> inputs = {};
  std::set<std::string> symbols = {};  ///< Of the inputs' sizes.
  /// Those that the model reads. Nothing if its bindings are wrong.
  std::optional<std::vector<expr::FeatureRef>> features = {};
};

ModelNames names_in(const Request& request);

}  // namespace onnx2expr::importer
