#pragma once

#include <tuple>
#include <variant>

#include "expr/syntax/program.h"
#include "importer/builder/primitives.h"

/// What an operator is given, what it returns, and where it is registered.
namespace onnx2expr::importer {

namespace model {
struct Function;
struct GraphDef;
struct Model;
struct NodeDef;
}  // namespace model

class NodeAttributes;
class Scope;
struct Operator;
struct WideInteger;

/// For a tensor whose size depends on the data: it is padded along `axis`, where only the first
/// `count` cells mean anything.
struct Length {
  std::int64_t axis;
  Value count;  ///< An int64 scalar, no greater than the padded size.
};

/// How far doubles may have taken some integers from their true values.
struct Drift {
  Value bound;                ///< A scalar, which is 0 where they are exact.
  bool may_be_small = false;  ///< Whether they may be off even though they are small.
};

/// Whatever a name in an ONNX graph can stand for.
struct Item {
  /// An omitted input, or an optional with no element.
  Item() = default;
  Item(Value tensor)
      : content(std::move(tensor)) {}  // NOLINT(*-explicit-*): most items are tensors
  Item(Value tensor, std::optional<Length> true_length)
      : content(std::move(tensor)), length(std::move(true_length)) {}
  static Item sequence(Values elements);

  bool is_absent() const { return std::holds_alternative<std::monostate>(content); }
  bool is_tensor() const { return std::holds_alternative<Value>(content); }
  /// These two throw Error if the item is something else.
  const Value& tensor() const;
  const Values& elements() const;
  /// The tensor, the elements of a sequence, or nothing.
  std::span<const Value> tensors() const;

  std::variant<std::monostate, Value, Values> content;
  std::optional<Length> length;
  /// A scalar that is positive or NaN if something that this was computed from did not fit.
  std::optional<Value> overflow;
  std::shared_ptr<const WideInteger> wide;
  /// For a classifier's scores, the class of each column.
  std::vector<expr::Label> classes;
  /// For a list of sizes of which some are open: a constant with the ids of their symbols.
  std::optional<Value> symbols;
  /// For a result of 64-bit integers that may have been rounded on the way.
  std::optional<Drift> drift;
  /// Whether it comes from a field that may be unset. A look-up then tests it, whatever its range.
  bool may_be_unset = false;
  /// Whether its cells are the labels of a mapped tensor, which are tested where they are read.
  bool holds_labels = false;
};

using Items = std::vector<Item>;

/// A node's outputs, from whichever form an operator returns them in.
struct Results {
  // NOLINTBEGIN(*-explicit-*)
  Results(Value tensor) : items{Item(std::move(tensor))} {}
  Results(Item item) : items{std::move(item)} {}
  Results(const Values& tensors) : items(tensors.begin(), tensors.end()) {}
  Results(Items all) : items(std::move(all)) {}
  // NOLINTEND(*-explicit-*)

  Items items;
};

/// A node as its operator's lowering sees it: with its inputs resolved, and with its attributes
/// completed from the schema. Whatever is missing or of the wrong kind throws Error.
class Node {
 public:
  Node(Scope& scope, const model::NodeDef& definition, int opset, std::vector<const Item*> inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  Builder& builder() const;
  int opset() const { return opset_; }
  const model::Model& model() const;

  std::size_t input_count() const { return inputs_.size(); }
  bool has_input(std::size_t index) const { return !item(index).is_absent(); }
  const Item& item(std::size_t index) const;
  const Value& input(std::size_t index) const;
  std::optional<Value> optional_input(std::size_t index) const;
  /// The inputs from `first` on.
  Values inputs(std::size_t first = 0) const;
  /// An input that decides a shape, and so must be known when the model is converted.
  const Value& constant_input(std::size_t index) const;
  /// A constant input of one cell.
  std::int64_t integer_input(std::size_t index) const;
  /// The same for a list of sizes, which may also have the symbols of open ones.
  Shape shape_input(std::size_t index) const;
  /// An input of indices into an axis of that size, after checked_indices().
  Value index_input(std::size_t index, std::int64_t size);
  /// Indices from `-size` up to `size`, which are a part of the input `source` or follow from it.
  /// Any other becomes 0, and leaves the hit with no valid score.
  Value checked_indices(const Value& indices, std::int64_t size, std::size_t source);
  /// The same for an input of lengths or positions from 0 to `most`.
  Value input_up_to(std::size_t index, std::int64_t most);

  std::size_t output_count() const;
  bool has_output(std::size_t index) const;

  /// Whether the node has the attribute, or the schema a default for it.
  bool has(std::string_view name) const;
  bool has_text(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
  /// Runtimes disagree on a flag that is neither 0 nor 1, so that is invalid.
  bool flag(std::string_view name, bool fallback = false) const;
  DType dtype(std::string_view name) const { return dtype_numbered(integer(name)); }
  /// The position of a text attribute's value among `choices`.
  std::size_t choice(std::string_view name, std::span<const std::string_view> choices) const;
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return choice(name, std::span(choices));
  }
  /// A list that is absent is empty.
  const Ints& ints(std::string_view name) const;
  const std::vector<float>& reals(std::string_view name) const;
  const Strings& texts(std::string_view name) const;
  /// A number, a string, a list of either, or a tensor.
  Value tensor(std::string_view name) const;
  const model::GraphDef& graph(std::string_view name) const;
  /// A list that was an attribute in old opsets, and is a constant input in new ones.
  std::optional<Ints> ints_or_input(std::string_view name, std::size_t index) const;

  /// The outputs of a subgraph, which also sees the values around this node.
  Items run(const model::GraphDef& subgraph, const Items& arguments);
  /// The outputs of a function that is called with this node's inputs and attributes.
  Items call(const model::Function& function, bool is_definition);
  /// The outputs by ONNX's definition of the operator in terms of others.
  Items expand();

  /// The size to which a result of data-dependent size is padded: --max-length, or else `most`.
  std::int64_t max_length(std::optional<std::int64_t> most) const;
  /// Makes every output that depends on this node NaN after that overflow.
  void depend_on(const std::optional<Value>& overflow);
  /// Gives a value a function of its own, named after this node and `role`, under a comment.
  Value annotate(const Value& value, std::string_view role, std::string comment) const;
  void warn(std::string message, std::string hint = {}) const;
  void note(std::string message, std::string hint = {}) const;
  /// Whether a text may come from a query, where Vespa reads what looks like a number as one.
  bool may_be_query_text(const Value& text) const;

  /// Checks the node against its schema, lowers it, and carries lengths and overflows across.
  Items lower(const Operator& op);

 private:
  Value checked_between(const Value& indices, double low, double high, std::size_t source);
  /// The results of a node that assembles a list of sizes.
  Items lower_over_symbols(const Operator& op);

  Scope& scope_;
  const model::NodeDef& definition_;
  int opset_;
  std::unique_ptr<NodeAttributes> attributes_;
  std::vector<const Item*> inputs_;

  std::optional<Value> overflow_;
};

/// Gives a node's outputs, and with them their types. Throws Error.
using Lowering = std::function<Results(Node&)>;

/// What an operator does with an input whose size depends on the data.
enum class Padding : std::uint8_t {
  refused,
  cellwise,  ///< Its outputs take over the input's length.
  handled,   ///< The lowering sees to it.
};

struct Operator {
  Lowering lower;  ///< Empty if the operator is refused.
  Padding padding = Padding::refused;
  std::string refusal = {};
};

/// The operators, by domain, name and first opset. An entry holds until a later one replaces it.
class Registry {
 public:
  using Key = std::tuple<std::string, std::string, int>;

  /// Registers into one domain.
  class Domain {
   public:
    Domain(Registry& registry, std::string domain)
        : registry_(registry), domain_(std::move(domain)) {}

    void add(const std::string& name, int first_opset, Lowering lower,
             Padding padding = Padding::refused);
    void cellwise(const std::string& name, int first_opset, Lowering lower);
    /// Converts the operator through the definition that ONNX gives in terms of others.
    void expand(const std::string& name, int first_opset);
    /// Puts `first` before each version of an operator. Its own lowering is the second argument.
    void precede(const std::string& name,
                 const std::function<Results(Node&, const Lowering&)>& first);
    void refuse(std::initializer_list<const char*> names, const std::string& reason);

   private:
    Registry& registry_;
    std::string domain_;
  };

  Domain domain(std::string name) { return {*this, std::move(name)}; }

  /// Null if there is no entry.
  const Operator* find(const std::string& domain, const std::string& name, int opset) const;
  const std::map<Key, Operator>& entries() const { return entries_; }

 private:
  std::map<Key, Operator> entries_;
};

}  // namespace onnx2expr::importer
