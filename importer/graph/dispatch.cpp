#include "importer/graph/dispatch.h"

#include <set>

#include "importer/graph/node.h"

namespace onnx2expr::importer {
namespace {

const model::Function* find_function(const Context& context, const model::NodeDef& node) {
  const auto found = context.model.functions.find({node.domain, node.op_type, node.overload});
  return found == context.model.functions.end() ? nullptr : &found->second;
}

std::string_view domain_name(const std::string& domain) {
  return domain.empty() ? std::string_view("ai.onnx") : domain;
}

}  // namespace

int opset_of(Context& context, const model::Opsets& opsets, const model::NodeDef& node) {
  const std::optional<int> latest = OperatorSchema::latest_opset(node.domain);
  const auto imported = opsets.find(node.domain);
  const int opset = imported == opsets.end() ? latest.value_or(1) : imported->second;
  if (latest && imported == opsets.end()) {
    context.remark({.severity = Severity::warning,
                    .message = fmt::format("the model imports no opset of {}, so {} is assumed",
                                           domain_name(node.domain), opset)});
  } else if (latest && opset > *latest) {
    context.remark({.severity = Severity::warning,
                    .message = fmt::format("opset {} of {} is newer than this program, so its "
                                           "operators are read as in opset {}",
                                           opset, domain_name(node.domain), *latest),
                    .hint = "check the result with 'onnx2expr verify --data'"});
  }
  return opset;
}

Operator find_operator(const Context& context, const model::NodeDef& node, int opset) {
  if (const model::Function* function = find_function(context, node)) {
    return {[function](Node& n) { return n.call(*function, false); }, Padding::handled};
  }
  if (const Operator* found = context.registry.find(node.domain, node.op_type, opset)) {
    if (!found->lower) throw unsupported("{}", found->refusal);
    return *found;
  }
  if (OperatorSchema::find(node.domain, node.op_type, opset)) {
    return {[](Node& n) { return n.expand(); }};
  }
  throw unsupported("the operator is not known in opset {} of {}", opset, domain_name(node.domain))
      .with_hint("'onnx2expr ops' lists the operators that can be converted");
}

Error obstacle_at(const model::NodeDef& node, int opset, const Error& error) {
  Fault fault = error.fault();
  Diagnostic diagnostic = describe(node, opset, error.message(), error.hint());
  if (error.cause() == Cause::limit) diagnostic.cause = Cause::limit;

  const std::optional<int> latest = OperatorSchema::latest_opset(node.domain);
  if (latest && opset > *latest && fault == Fault::invalid && diagnostic.hint.empty()) {
    fault = Fault::unsupported;
    diagnostic.message = fmt::format("opset {} is newer than those known, and in opset {} {}",
                                     opset, *latest, error.message());
    diagnostic.hint = fmt::format("export the model with opset {} or older", *latest);
  }
  if (fault == Fault::unsupported && diagnostic.hint.empty())
    diagnostic.hint = "--bind its output to a field that holds it, or serve the model with onnx()";
  return {fault, "", {diagnostic}};
}

std::vector<Error> find_unknown_operators(Context& context, const model::Opsets& opsets,
                                          const model::NodeDef& node) {
  std::vector<Error> entries;
  std::set<const model::Function*> entered;
  std::vector<std::pair<const model::NodeDef*, const model::Opsets*>> pending = {{&node, &opsets}};
  const auto enter = [&](const model::GraphDef& graph, const model::Opsets* versions) {
    for (const model::NodeDef& inner : graph.nodes) pending.emplace_back(&inner, versions);
  };
  while (!pending.empty()) {
    const auto [next, versions] = pending.back();
    pending.pop_back();
    const int opset = opset_of(context, *versions, *next);
    try {
      find_operator(context, *next, opset);
    } catch (const Error& error) {
      entries.push_back(obstacle_at(*next, opset, error));
    }
    const model::Function* function = find_function(context, *next);
    if (function != nullptr && entered.insert(function).second) {
      enter(function->body, &function->opsets);
    }
    for (const model::GraphDef* graph : next->subgraphs()) enter(*graph, versions);
  }
  return entries;
}

}  // namespace onnx2expr::importer
