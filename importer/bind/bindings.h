#pragma once

#include "importer/bind/host.h"
#include "importer/bind/score_text.h"
#include "importer/bind/sizes.h"

namespace onnx2expr::importer {

/// What a request means for one model in one application. Nothing has been lowered yet.
struct Bindings {
  std::map<std::string, Binding> inputs;  ///< For every input.
  std::set<std::string> unbound;          ///< The inputs that read the query only by default.
  InputSizes sizes;
  ScoreText score;
  Host host;
  Remarks remarks;
};

/// `name` is the profile's. `options` must outlive the result. Throws Error.
Bindings bind_model(const model::Model& model, const std::string& name, const Options& options);

}  // namespace onnx2expr::importer
