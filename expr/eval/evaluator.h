#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "expr/eval/matrix_product.h"
#include "expr/eval/tree_sum.h"
#include "expr/syntax/parsed_program.h"
#include "expr/syntax/program.h"
#include "expr/values/tensor.h"

namespace onnx2expr::expr {

using Values = std::map<std::string, Tensor>;

/// Evaluates one expression over named values. A tensor literal or a number needs none.
/// Throws Error.
Tensor evaluate(std::string_view expression, const Values& values = {},
                Engine engine = Engine::backend);

/// The same for the text of a binding or a score, which may also call `abs` and the other functions
/// that the backend lacks, since conversion replaces those.
Tensor evaluate_binding(std::string_view expression, const Values& values);

/// Runs a program from the text of its expressions, as the C++ backend would.
class Evaluator {
 public:
  enum class Products : std::uint8_t {
    in_double,
    /// As the backend does. It takes longer to set up, and much less time for each row.
    in_float,
  };

  /// Any thread may use it. Throws Error.
  explicit Evaluator(const Program& program, Products products = Products::in_double);

  /// The value of every function, given the value of each of the program's features. Those that
  /// only tell whether a stored field is current may be left out. A bound expression is not
  /// computed if it is given too.
  Values run(const Values& given_features) const;

  /// The same for only some functions, in the order of their names. It computes no more than they
  /// need.
  std::vector<Tensor> run(const Values& given_features, const Names& functions) const;

  /// The outputs by their names.
  Values outputs(const Values& given_features) const;

 private:
  class Run;

  /// Cells of another tensor.
  struct Copy {
    Id node;
    Id source;
    Positions offsets;
  };

  /// What a name stands for, or a node that has been prepared.
  struct Slot {
    enum class Kind : std::uint8_t { feature, constant, function, trees, set, copy, product };

    Kind kind;
    std::size_t position;  ///< Among those of its kind.
  };
  static constexpr std::uint32_t no_slot = -1;

  std::uint32_t add_slot(Slot::Kind kind, std::size_t position);
  void prepare_tensor(Term term);
  /// Null unless the node is the same for every row.
  const Tensor* known_value(Id id) const;

  ParsedProgram parsed_;
  std::vector<Feature> features_;
  std::vector<Output> outputs_;
  std::deque<Tensor> constants_;
  std::vector<Copy> copies_;
  std::vector<std::pair<Id, MatrixProduct>> products_;  ///< Each with its node.
  std::vector<TreeSum> trees_;
  std::vector<std::pair<Id, std::vector<double>>>
      sets_;  ///< What is tested, and the sorted members.
  std::vector<Slot> slots_;
  std::unordered_map<std::string, std::uint32_t> slots_by_name_;
  std::vector<std::uint32_t> slots_by_node_;
  Values defaults_;
  std::map<std::string, std::string> expressions_;  ///< By their functions.
};

}  // namespace onnx2expr::expr
