#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A rank feature that Vespa reads straight from a fed field.
struct FedAttribute {
  Feature feature;
  std::string field;
  std::string declared;  ///< The type of the field, or of one of its elements.
  /// Whether indexing computes the field, so that a visit has it but a feed does not.
  bool is_computed = false;
};

/// The work that a program reads from a field of the document, and how to fill that field.
struct Precomputation {
  static constexpr std::string_view infix = "_precomputed_";

  /// Another width is another field, since Vespa cannot change a field's type in passing.
  static std::string field_name(std::string_view model, std::int64_t cells) {
    return std::string(model) + std::string(infix) + std::to_string(cells);
  }
  /// What fills the field if it needs a visit.
  static constexpr std::string_view visiting_command =
      "vespa visit --field-set '[all]' | onnx2expr feed --updates | vespa feed -";

  bool needs_visit() const { return std::ranges::any_of(attributes, &FedAttribute::is_computed); }
  FeatureRef feature() const { return FeatureRef::attribute(field); }

  std::string field;
  Type type;
  /// The function that is 1 for a document whose field is current, and otherwise 0.
  std::string guard = {};
  /// What the program reads only to tell that, the field included. They are its last features.
  std::vector<Feature> guard_features = {};
  /// Those that have the field. With none, any may.
  Names document_types = {};

  std::vector<FedAttribute> attributes = {};
  /// From those to the bound features. Each output is named after its feature.
  Program bindings = {};
  /// From both to the field.
  Program values = {};

  /// The field's first cells are checksums. A change of less than the cell at `resolution` may
  /// escape the first of them, in the `summed` attributes. Those that are true hold integers.
  std::int64_t checksum_cells = 0;
  std::int64_t resolution = 0;
  std::map<std::string, bool> summed = {};
};

}  // namespace onnx2expr::expr
