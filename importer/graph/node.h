#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include <list>
#include "importer/graph/context.h"
#include "importer/onnx/schema.h"

namespace onnx2expr::importer {

class Scope;

/// A node as its operator's lowering sees it: with its inputs resolved, and with its attributes
/// completed from the schema. Whatever is missing or of the wrong kind throws Error.
class Node {
 public:
  Node(Scope& scope, const model::NodeDef& definition, int opset, std::vector<const Item*> inputs);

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
  /// An input of indices into an axis of that size. If it may hold any id, one that is out of range
  /// makes every result NaN.
  Value index_input(std::size_t index, std::int64_t size);

  std::size_t output_count() const { return definition_.outputs.size(); }
  bool has_output(std::size_t index) const;

  /// Whether the node has the attribute, or the schema a default for it.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  template <typename T>
  bool has_of_type(std::string_view name) const {
    return std::get_if<T>(find(name)) != nullptr;
  }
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
  /// Whether a text may come from a query, where Vespa reads what looks like a number as one.
  bool may_be_query_text(const Value& text) const;

  /// Checks the node against its schema, lowers it, and carries lengths and overflows across.
  Items lower(const Operator& op);

 private:
  const model::Attribute* find(std::string_view name) const;
  template <typename T>
  const T* get(std::string_view name, bool required) const;
  model::Attributes attributes() const;
  Signatures signatures() const;
  /// A number of rows is a constant only for as long as it goes into a shape.
  void read_counts_at_run_time();

  Scope& scope_;
  const model::NodeDef& definition_;
  int opset_;
  std::optional<OperatorSchema> schema_;
  std::vector<const Item*> inputs_;
  std::list<Item> counts_;
  std::optional<Value> overflow_;
  mutable model::Attributes defaults_;
};

/// A diagnostic about a node.
Diagnostic describe(const model::NodeDef& node, int opset, std::string message,
                    std::string hint = {});

}  // namespace onnx2expr::importer
