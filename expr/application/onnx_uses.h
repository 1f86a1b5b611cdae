#pragma once

#include "expr/application/application.h"
#include "expr/application/onnx_models.h"

/// Where an application serves models through `onnx()`.
namespace onnx2expr::expr {

struct OnnxUse {
  const Profile* profile;
  Place place;  ///< Of the whole feature, with its output.
  FeatureRef feature;
  std::string holder = {};  ///< The function, the phase or the list in which it stands.
  bool is_listed = false;
};

/// A model with all that reads it.
struct UsedModel {
  /// The profiles that use it and inherit none that does.
  std::vector<const Profile*> roots() const;
  Place place() const {
    return uses.empty() || model.block.file != nullptr ? model.block.place() : uses[0].place;
  }

  OnnxModel model;
  const SchemaModel* schema;
  std::vector<OnnxUse> uses = {};
  /// The phases and lists that reach it in any profile. A global phase does not reach what it gets
  /// from match-features.
  std::set<std::string> readers = {};
  /// Where one use stands for this model and for another too, if anywhere.
  std::optional<Place> shared_use = {};
};

/// Every block, and every model that is named by its file. Throws Problem if an expression that
/// may have a use cannot be read.
std::vector<UsedModel> find_onnx_models(const Application& application);

}  // namespace onnx2expr::expr
