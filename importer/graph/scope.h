#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <string_view>

#include <boost/unordered/unordered_flat_set.hpp>

#include "expr/base/error.h"
#include "importer/graph/context.h"

namespace onnx2expr::importer {

/// One instance of a graph: the model's own, a branch, one turn of a loop, or one call of a
/// function.
///
/// Each node, initializer and input is an Operation, which is lowered when a value that it makes is
/// first asked for. So dead nodes are never lowered, and their weights are never decoded.
class Scope {
 public:
  /// `outer` is where a subgraph finds the names that it does not define.
  Scope(Context& context, const Frame& frame, const model::GraphDef& graph, Scope* outer);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { --context_.nesting; }

  Context& context() const { return context_; }
  const Frame& frame() const { return frame_; }

  /// Defines an input, which `make` gives on demand.
  void define(const std::string& name, std::function<Item()> make);
  bool defines(std::string_view name) const { return values_.contains(name); }

  /// The named values; "" gives an absent item. Throws Error, after trying all that it can.
  /// A scope is resolved once.
  Items resolve(const Strings& names);
  /// Defines the graph's inputs as `arguments`, and resolves `names`.
  Items run(const Items& arguments, const Strings& names);

  /// The node that makes a value, if a node does.
  const model::NodeDef* producer(std::string_view name) const;
  /// The value that becomes `name` by passing through any number of these operators.
  std::string origin_of(std::string name, const Strings& operators) const;

 private:
  struct Argument {
    std::string_view name;
    std::function<Item()> make;
  };

  struct Operation;
  struct Trouble {
    std::vector<Error> problems;
    std::vector<const Operation*> failed_inputs;
  };

  struct Operation {
    enum class State : std::uint8_t { waiting, started, done, failed };

    const model::NodeDef* node = nullptr;
    const std::pair<std::string, model::Weights>* initializer = nullptr;
    const Argument* argument = nullptr;
    State state = State::waiting;
    std::uint32_t readers = 0;  ///< Its results are dropped after the last.
    Items results = {};
    std::unique_ptr<Trouble> trouble = {};

    std::string_view name(std::size_t output = 0) const {
      if (node != nullptr) return node->outputs[output];
      return initializer != nullptr ? std::string_view(initializer->first) : argument->name;
    }
    Trouble& troubled() { return *(trouble ? trouble : trouble = std::make_unique<Trouble>()); }
  };

  struct Source {
    Operation* operation = nullptr;
    std::size_t output = 0;

    operator std::string_view() const { return operation->name(output); }  // NOLINT(*-explicit-*)
  };

  /// Lets a set of sources be searched by name, without a copy of the names.
  struct ByName {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const {
      return std::hash<std::string_view>()(name);
    }
    bool operator()(std::string_view a, std::string_view b) const { return a == b; }
  };

  void declare(Source source);
  Source find(std::string_view name) const;
  void count_readers(const Strings& names);
  void resolve(Operation& target);
  void finish(Operation& operation);
  Items lower(Operation& operation, std::vector<const Item*> inputs);
  /// What was counted since `narrow_before` lies inside the operation.
  void take_census(const Operation& operation, std::span<const Item* const> inputs,
                   std::int64_t narrow_before);
  void report(Operation& operation, const Error& error) const;
  [[noreturn]] static void fail_with_all(const std::vector<const Operation*>& failed);

  Context& context_;
  const Frame& frame_;
  const model::GraphDef& graph_;
  Scope* outer_;
  std::deque<Operation> operations_;
  std::deque<Argument> arguments_;
  boost::unordered_flat_set<Source, ByName, ByName> values_;
};

}  // namespace onnx2expr::importer
