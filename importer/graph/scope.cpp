#include "importer/graph/scope.h"

#include <ranges>
#include <unordered_set>

#include "expr/base/error.h"
#include "importer/graph/dispatch.h"
#include "importer/graph/node.h"

namespace onnx2expr::importer {
namespace {

/// The errors of a scope, each already at its node. The scope around it passes them on as they are.
struct Obstacles : Error {
  explicit Obstacles(std::vector<Error> all) : Error(all_of(all)), each(std::move(all)) {}
  std::vector<Error> each;
};

/// A node's inputs, and then the values that its subgraphs capture.
const std::string* dependency(const model::NodeDef* node, std::size_t index) {
  if (node == nullptr) return nullptr;
  if (index < node->inputs.size()) return &node->inputs[index];
  index -= node->inputs.size();
  return index < node->captures.size() ? &node->captures[index] : nullptr;
}

}  // namespace

Scope::Scope(Context& context, const Frame& frame, const model::GraphDef& graph, Scope* outer)
    : context_(context), frame_(frame), graph_(graph), outer_(outer) {
  if (context.nesting > context.builder.limits().nesting) {
    throw past_limit("nesting", "subgraphs and functions nest past the limit of {} levels",
                     context.builder.limits().nesting);
  }
  context.builder.budget().spend_nodes(graph.bulk());
  values_.reserve(graph.initializers.size() + graph.nodes.size());
  for (const auto& initializer : graph.initializers)
    declare({&operations_.emplace_back(Operation{.initializer = &initializer}), 0});
  for (const model::NodeDef& node : graph.nodes) {
    operations_.push_back({.node = &node});
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) declare({&operations_.back(), i});
    }
  }
  ++context.nesting;
}

void Scope::declare(Source source) {
  if (!values_.insert(source).second)
    throw invalid("the value '{}' is defined twice", std::string_view(source));
}

void Scope::define(const std::string& name, std::function<Item()> make) {
  arguments_.push_back({name, std::move(make)});
  declare({&operations_.emplace_back(Operation{.argument = &arguments_.back()}), 0});
}

Scope::Source Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->values_.find(name);
    if (found != scope->values_.end()) return *found;
  }
  return {};
}

const model::NodeDef* Scope::producer(std::string_view name) const {
  const Source source = find(name);
  return source.operation == nullptr ? nullptr : source.operation->node;
}

std::string Scope::origin_of(std::string name, const Strings& operators) const {
  // The count ends the walk in a graph that has a cycle.
  for (std::size_t steps = 0; steps < graph_.nodes.size(); ++steps) {
    const model::NodeDef* node = producer(name);
    if (node == nullptr || node->inputs.empty() ||
        std::ranges::count(operators, node->op_type) == 0)
      break;
    name = node->inputs[0];
  }
  return name;
}

Items Scope::run(const Items& arguments, const Strings& names) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    define(graph_.inputs[i].name, [&argument = arguments[i]] { return argument; });
  }
  return resolve(names);
}

void Scope::count_readers(const Strings& names) {
  const auto count = [&](const Strings& read) {
    for (const std::string& name : read) {
      if (Operation* source = find(name).operation) ++source->readers;
    }
  };
  count(names);
  for (const model::NodeDef& node : graph_.nodes) {
    count(node.inputs);
    count(node.captures);
  }
}

Items Scope::resolve(const Strings& names) {
  count_readers(names);
  Items items;
  std::vector<const Operation*> failed;
  for (const std::string& name : names) {
    items.emplace_back();
    if (name.empty()) continue;
    const Source source = find(name);
    if (source.operation == nullptr) throw invalid("no node makes the output '{}'", name);
    resolve(*source.operation);
    if (source.operation->state == Operation::State::done) {
      items.back() = source.operation->results[source.output];
    } else {
      failed.push_back(source.operation);
    }
  }
  if (!failed.empty()) fail_with_all(failed);
  return items;
}

// The stack is explicit because a graph may be a chain of any length. What a subgraph captures is
// resolved before its node is lowered, so this only ever starts operations of its own scope.
void Scope::resolve(Operation& target) {
  std::vector<std::pair<Operation*, std::size_t>> stack;
  const auto start = [&](Operation* operation) {
    if (operation == nullptr || operation->state != Operation::State::waiting) return;
    operation->state = Operation::State::started;
    stack.emplace_back(operation, 0);
  };
  start(&target);
  while (!stack.empty()) {
    auto& [operation, next] = stack.back();
    if (const std::string* name = dependency(operation->node, next++)) {
      start(find(*name).operation);
    } else {
      finish(*operation);
      stack.pop_back();
    }
  }
}

void Scope::finish(Operation& operation) {
  try {
    std::vector<const Item*> inputs;
    std::vector<Operation*> sources;
    bool blocked = false;
    for (std::size_t i = 0; const std::string* name = dependency(operation.node, i); ++i) {
      const auto [source, output] = find(*name);
      if (source == nullptr && !name->empty())
        throw invalid("its input '{}' is not defined", *name);
      if (source != nullptr && source->state == Operation::State::started) {
        throw invalid("the graph has a cycle through its input '{}'", *name);
      }
      const bool failed = source != nullptr && source->state == Operation::State::failed;
      if (source != nullptr) sources.push_back(source);
      if (failed) operation.troubled().failed_inputs.push_back(source);
      // A captured value matters only if the branch that reads it is taken.
      if (i >= operation.node->inputs.size()) continue;
      blocked |= failed;
      static const Item none;
      inputs.push_back(source == nullptr || failed ? &none : &source->results[output]);
    }
    if (!blocked) {
      const std::int64_t narrow_before = context_.census.narrow_results;
      operation.results = lower(operation, inputs);
      take_census(operation, inputs, narrow_before);
      operation.state = Operation::State::done;
      for (Operation* source : sources) {
        if (--source->readers == 0) source->results = Items();
      }
      return;
    }
    operation.troubled().problems =
        find_unknown_operators(context_, frame_.opsets, *operation.node);
  } catch (const Obstacles& inner) {
    for (const Error& error : inner.each) {
      // The user knows nothing of the nodes in ONNX's definition of an operator.
      const Diagnostic diagnostic = error.diagnostic();
      if (diagnostic.node.empty() && !diagnostic.op_type.empty())
        report(operation, error);
      else
        operation.troubled().problems.push_back(error);
    }
  } catch (const Error& error) {
    report(operation,
           error.cause() == Cause::expression ? error.within("Vespa cannot express it") : error);
  }
  operation.state = Operation::State::failed;
}

Items Scope::lower(Operation& operation, std::vector<const Item*> inputs) {
  expr::Graph& graph = context_.builder.graph();
  if (operation.node == nullptr) {
    const expr::ScopedLabel label(graph, std::string(operation.name()));
    if (operation.argument != nullptr) return {operation.argument->make()};
    const std::shared_ptr<const Array>& array = operation.initializer->second.get();
    const bool is_main = &graph_ == &context_.model.graph;
    for (const std::int64_t size : array->shape) context_.builder.open_sizes().note_fixed(size);
    return {is_main ? context_.builder.stored_once(array) : context_.builder.stored(array)};
  }
  const model::NodeDef& node = *operation.node;
  const bool has_name = !frame_.is_definition && !node.outputs.empty() && !node.outputs[0].empty();
  const expr::ScopedLabel label(graph, has_name ? node.outputs[0] : graph.current_label());
  const int opset = opset_of(context_, frame_.opsets, node);
  Items results =
      Node(*this, node, opset, std::move(inputs)).lower(find_operator(context_, node, opset));
  for (std::size_t i = results.size(); i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty()) throw unsupported("its output {} cannot be computed", i);
  }
  return results;
}

void Scope::take_census(const Operation& operation, std::span<const Item* const> inputs,
                        std::int64_t narrow_before) {
  Census& census = context_.census;
  const model::NodeDef* node = operation.node;
  if (node != nullptr) census.workload.add(*node, inputs, operation.results, frame_.is_definition);
  census.narrow_results += std::ranges::count_if(operation.results, is_narrow_at_run_time);
  if (&graph_ != &context_.model.graph || census.narrow_results == 0) return;
  bool is_narrow = census.narrow_results > narrow_before;
  for (std::size_t i = 0; const std::string* name = dependency(node, i); ++i)
    is_narrow |= census.narrow_values.contains(*name);
  if (!is_narrow) return;
  if (node == nullptr)
    census.narrow_values.emplace(operation.name());
  else
    census.narrow_values.insert(node->outputs.begin(), node->outputs.end());
  census.narrow_values.erase("");
}

void Scope::report(Operation& operation, const Error& error) const {
  const model::NodeDef* node = operation.node;
  if (node == nullptr) return operation.troubled().problems.push_back(error);
  const Error obstacle = obstacle_at(*node, opset_of(context_, frame_.opsets, *node), error);
  Diagnostic diagnostic = obstacle.diagnostic();
  if (frame_.is_definition) diagnostic.node.clear();
  operation.troubled().problems.emplace_back(obstacle.fault(), "", std::vector{diagnostic});
}

void Scope::fail_with_all(const std::vector<const Operation*>& failed) {
  std::vector<Error> entries;
  std::unordered_set<const Operation*> seen;
  std::unordered_set<std::string> said;
  // Inputs first, so that the list reads in the order of the graph.
  std::vector<std::pair<const Operation*, bool>> stack;
  const auto push = [&](const std::vector<const Operation*>& operations) {
    for (const Operation* each : std::views::reverse(operations)) stack.emplace_back(each, false);
  };
  push(failed);
  while (!stack.empty()) {
    const auto [operation, expanded] = stack.back();
    stack.pop_back();
    if (expanded) {
      for (const Error& entry : operation->trouble->problems) {
        // Every node that comes after a limit is passed would say the same.
        const std::string key = entry.cause() == Cause::limit ? entry.message() : entry.what();
        if (said.insert(key).second) entries.push_back(entry);
      }
    } else if (seen.insert(operation).second) {
      stack.emplace_back(operation, true);
      push(operation->trouble->failed_inputs);
    }
  }
  throw Obstacles(std::move(entries));
}

}  // namespace onnx2expr::importer
