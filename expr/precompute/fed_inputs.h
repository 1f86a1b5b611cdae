#pragma once

#include <map>
#include <vector>

#include "expr/base/positions.h"
#include "expr/precompute/checksums.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A bound feature whose cells follow from fed fields.
struct FedInput {
  Id reference;
  /// The attributes that it reads, and whether it is more than one of them under another name.
  std::vector<Feature> attributes;
  bool is_computed = false;
  /// If only some cells of a vector do: their positions.
  Positions cells = {};
  bool holds_integers = false;
  bool holds_text = false;
};

/// Each document input gets a copy that is marked as known at feed time (Dependency::fed). Work on
/// the copies counts as almost free, so the optimiser moves work there. The copies last only while
/// the work is divided.
class FedInputs {
 public:
  /// What the stored values rest on.
  struct Evidence {
    std::vector<Witness> witnesses;
    std::vector<Feature> attributes;
    /// The attributes that have a linear witness, and whether they hold integers.
    std::map<std::string, bool> summed;
  };

  /// `lowered` are the served roots before they are optimised.
  FedInputs(Graph& graph, const Ids& lowered, const std::vector<FedInput>& inputs);

  Ids with_copies(const Ids& roots) const;
  /// With each copy as Vespa is to read it, and as the feed gives it.
  Ids as_served(const Ids& roots) const;
  Ids as_fed(const Ids& roots) const;

  Evidence evidence_for(const Ids& stored) const;

 private:
  struct Copy {
    /// The reference, or the function that gives the model its value, which users may override.
    Id original;
    const FedInput* input;
    bool feeds_step;
  };

  Term split_vector(Term vector, Id copy) const;
  void add_witnesses(Term copy, Evidence& evidence) const;

  Graph& graph_;
  std::map<Id, Copy> copies_;
};

}  // namespace onnx2expr::expr
