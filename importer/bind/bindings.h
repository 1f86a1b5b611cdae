#pragma once

#include "importer/bind/binding_rule.h"
#include "importer/bind/host.h"
#include "importer/bind/sizes.h"

namespace onnx2expr::importer {

struct InputBinding {
  Binding binding;
  NamedInput::By by = NamedInput::By::option;
  Strings columns = {};  ///< The name of each cell, if the row is bound column by column.
};

/// What a request means for one model in one application. Nothing has been lowered yet.
struct Bindings {
  std::map<std::string, InputBinding> inputs;  ///< For every input that is not made constant.
  std::set<std::string> gone;  ///< The inputs and features that options name in vain.
  InputSizes sizes;
  ScoreText score;
  Host host;
  Remarks remarks;
};

/// `name` is the profile's. `options` must outlive the result. Throws Error.
Bindings bind_model(const model::Model& model, const std::string& name, const Options& options);

}  // namespace onnx2expr::importer
