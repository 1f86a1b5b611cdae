#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>

#include "importer/graph/item.h"

namespace onnx2expr::importer {

class Node;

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
