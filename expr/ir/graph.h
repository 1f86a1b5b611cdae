#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include <algorithm>
#include "expr/ir/forest.h"
#include "expr/values/builtin.h"
#include "expr/values/feature.h"
#include "expr/values/tensor.h"
#include "expr/values/type.h"

namespace onnx2expr::expr {

/// A node's position in its Graph. Children always have lower ids than their parents.
using Id = std::uint32_t;
using Ids = std::vector<Id>;

enum class Op : std::uint8_t {
  number,
  reference,         ///< A rank feature or a function; `names` is its text.
  constant,          ///< Weights, which the emitter names and declares. `names` are any labels.
  argument,          ///< A lambda's argument; the number is its position.
  variable,          ///< A generator's dimension, in `names`.
  label,             ///< The index of a peek along a mapped dimension, in `names`.
  call,              ///< A Builtin.
  sum,               ///< A flat `a + b + c` of scalars.
  branch,            ///< `if(condition, a, b)`
  member,            ///< `x in [...]`
  map,               ///< Children: the tensor and the body.
  join,              ///< Children: two tensors and the body.
  merge,             ///< Like join.
  map_subspaces,     ///< Like map.
  filter_subspaces,  ///< Like map.
  cell_order,        ///< By an Aggregator.
  reduce,            ///< Over `names`; over everything when there are none.
  rename,            ///< `names` holds the old names and then the new ones.
  concat,
  generate,
  literal,
  peek,  ///< Children: the tensor and one index for each of `names`.
  cell_cast,
  forest,
  // The rest are markers with no text of their own.
  function,  ///< Its child is always a function of its own.
  verbatim,  ///< A user wrote its child, down to the next functions, so no rule may see that.
  either,    ///< A plain and an exactly rounded form of one value; see settle_rounding().
  exact,     ///< Its child feeds a step function, so its rounding matters.
};

inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::exact) + 1;

struct Node {
  Op op = Op::number;
  /// Whether this reads a lambda's argument or a generator's variable from outside itself.
  bool open = false;
  /// Whether there are only numbers and weights under it, and no marker.
  bool is_known = false;
  Dependencies dependencies = {};
  std::uint32_t label = 0;
  const Type* type = nullptr;
  Ids children = {};
  Names names = {};
  std::variant<std::monostate, double, Builtin, Aggregator, const Cells*, const Forest*> payload =
      {};

  double number() const { return std::get<double>(payload); }
  Builtin builtin() const { return std::get<Builtin>(payload); }
  Aggregator aggregator() const { return std::get<Aggregator>(payload); }
  const Cells& cells() const { return *std::get<const Cells*>(payload); }
  const Forest& forest() const { return *std::get<const Forest*>(payload); }

  bool is_call(Builtin wanted) const { return op == Op::call && builtin() == wanted; }
  bool is_reduce(Aggregator wanted) const { return op == Op::reduce && aggregator() == wanted; }
  bool is_cellwise() const { return op == Op::call || op == Op::map || op == Op::join; }
  Side side() const { return dependencies.side(); }

  /// The children that are values: all of them but a lambda's body.
  std::span<const Id> operands() const;
  /// What is mapped, reduced, renamed, cast, peeked at, tested or marked.
  Id operand() const { return children.front(); }
  /// With one operand, both are that one.
  Id left() const { return children.front(); }
  Id right() const { return operands().back(); }
  /// Of a lambda or a generator.
  Id body() const { return children.back(); }
  Id condition() const { return children[0]; }
  Id if_true() const { return children[1]; }
  Id if_false() const { return children[2]; }
  Id plain() const { return children[0]; }
  Id rounded() const { return children[1]; }
  /// Of a peek, one for each of `names`.
  std::span<const Id> indices() const { return std::span(children).subspan(1); }
  /// The list after `in`.
  std::span<const Id> members() const { return std::span(children).subspan(1); }
  /// What a rename makes of a dimension.
  std::string new_name(const std::string& name) const;
};

/// An immutable, hash-consed DAG of Vespa expressions. Each constructor checks types by the
/// backend's rules, throws Error, and simplifies nothing; see forms.h for the portable spellings.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  const Node& operator[](Id id) const { return blocks_[id / block_size][id % block_size]; }
  const Type& type(Id id) const { return *(*this)[id].type; }
  std::size_t size() const { return size_; }

  /// Whether such a node was ever made.
  bool contains(Op op) const { return (ops_present_ >> static_cast<unsigned>(op)) % 2 == 1; }
  bool has_mapped_types() const { return !std::ranges::all_of(types_, &Type::is_dense); }

  Id number(double value);
  Id reference(std::string text, const Type& type,
               Dependencies dependencies = Dependencies::unknown());
  /// Equal cells are stored once: under other dimension names, the result is a free rename.
  /// A type may have one mapped dimension, with one of `keys` for each block of cells.
  Id constant(const Type& type, Cells cells, const std::string& label, Names keys = {});
  Id argument(int position, const Type& type = {});
  Id variable(std::string dimension);
  Id key(std::string label);
  Id call(Builtin builtin, Ids operands);
  Id sum(Ids terms);
  Id branch(Id condition, Id if_true, Id if_false);
  Id member(Id value, const Ids& set);
  Id map(Id tensor, Id body);
  Id join(Id left, Id right, Id body);
  Id merge(Id left, Id right, Id body);
  Id map_subspaces(Id tensor, Id body);
  Id filter_subspaces(Id tensor, Id body);
  Id cell_order(Id tensor, Aggregator first);
  Id reduce(Id tensor, Aggregator aggregator, Names dimensions);
  Id rename(Id tensor, Names from, const Names& to);
  Id concat(Id left, Id right, std::string dimension);
  Id generate(const Type& type, Id body);
  Id literal(const Type& type, Ids cells);
  Id peek(Id tensor, Names dimensions, const Ids& indices);
  Id cell_cast(Id tensor, CellType cell);
  Id forest(Forest trees, Ids features);
  Id function(Id body);
  Id verbatim(Id value);
  Id either(Id plain, Id rounded);
  Id exact(Id value);

  /// The same node over other children of the same types.
  Id with_children(Id id, Ids children);

  /// `observer` is called whenever a node is asked for, and may throw to refuse it.
  void observe(std::function<void()> observer) { observer_ = std::move(observer); }

  /// New nodes take this label, from which the emitter derives the names of functions.
  void set_label(const std::string& label);
  void adopt_label(Id id) { label_ = (*this)[id].label; }
  const std::string& current_label() const { return labels_[label_]; }
  const std::string& label(Id id) const { return labels_[(*this)[id].label]; }

 private:
  friend class ScopedLabel;

  struct Slot {
    std::uint32_t hash = 0;  ///< Never 0 in a slot that is taken.
    Id id = 0;
  };

  Id add(Node node, const Type& type);
  Slot& find_slot(std::uint32_t hash, const Node* node);
  void require_scalars(std::span<const Id> ids, std::string_view role) const;

  std::function<void()> observer_;
  /// Nodes never move. A std::deque would have only a few in a block, and divide to find one.
  static constexpr Id block_size = 256;
  std::vector<std::vector<Node>> blocks_;
  Id size_ = 0;
  std::set<Type> types_;
  std::deque<Cells> cells_;
  std::deque<Forest> forests_;
  /// An open-addressed table of the nodes, since a std::unordered_map misses the cache thrice.
  std::vector<Slot> slots_;
  std::uint32_t ops_present_ = 0;
  std::unordered_multimap<std::size_t, Id> constants_by_hash_;
  std::deque<std::string> labels_;
  std::uint32_t label_ = 0;
};

/// Gives the nodes made during its lifetime a label of their own.
class ScopedLabel {
 public:
  ScopedLabel(Graph& graph, const std::string& label)
      : graph_(graph), outer_(graph.label_), nodes_(graph.size()), labels_(graph.labels_.size()) {
    graph.set_label(label);
  }
  ScopedLabel(const ScopedLabel&) = delete;
  ScopedLabel& operator=(const ScopedLabel&) = delete;
  ~ScopedLabel() {
    graph_.label_ = outer_;
    if (graph_.size() == nodes_) graph_.labels_.resize(labels_);  // No node took it.
  }

 private:
  Graph& graph_;
  std::uint32_t outer_;
  std::size_t nodes_;
  std::size_t labels_;
};

/// The nodes that `roots` depend on, children first. Lambda bodies are not entered.
Ids reachable(const Graph& graph, std::span<const Id> roots);
/// The same along some of each node's operands.
Ids reachable(const Graph& graph, std::span<const Id> roots,
              std::span<const Id> (*operands)(const Graph&, const Node&));

/// For each node, how many times it is an operand of `nodes`, or one of `roots`.
std::vector<std::uint32_t> count_uses(const Graph& graph, const Ids& nodes,
                                      std::span<const Id> roots);

}  // namespace onnx2expr::expr
