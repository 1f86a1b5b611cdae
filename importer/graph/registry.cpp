#include "importer/graph/operator.h"

#include "importer/graph/node.h"

namespace onnx2expr::importer {

void Registry::Domain::add(const std::string& name, int first_opset, Lowering lower,
                           Padding padding) {
  registry_.entries_[{domain_, name, first_opset}] = {std::move(lower), padding};
}

void Registry::Domain::cellwise(const std::string& name, int first_opset, Lowering lower) {
  add(name, first_opset, std::move(lower), Padding::cellwise);
}

void Registry::Domain::expand(const std::string& name, int first_opset) {
  add(name, first_opset, [](Node& n) { return n.expand(); });
}

void Registry::Domain::precede(const std::string& name,
                               const std::function<Results(Node&, const Lowering&)>& first) {
  for (auto& [key, entry] : registry_.entries_) {
    if (std::get<0>(key) == domain_ && std::get<1>(key) == name)
      entry.lower = [first, own = entry.lower](Node& n) { return first(n, own); };
  }
}

void Registry::Domain::refuse(std::initializer_list<const char*> names, const std::string& reason) {
  for (const char* name : names) {
    registry_.entries_[{domain_, name, 1}] = {.lower = nullptr, .refusal = reason};
  }
}

const Operator* Registry::find(const std::string& domain, const std::string& name,
                               int opset) const {
  auto entry = entries_.upper_bound({domain, name, opset});
  if (entry == entries_.begin()) return nullptr;
  const auto& [key, found] = *--entry;
  return std::get<0>(key) == domain && std::get<1>(key) == name ? &found : nullptr;
}

}  // namespace onnx2expr::importer
