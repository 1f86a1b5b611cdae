#include "expr/syntax/printer.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "expr/syntax/names.h"

namespace onnx2expr::expr {
namespace {

class Printer {
 public:
  Printer(const Graph& graph, const References& references)
      : graph_(graph), references_(references) {}

  std::string run(Id root) && {
    if (graph_[root].op == Op::constant) return references_.at(root);
    if (graph_[root].op == Op::function) {
      root = graph_[root].operand();
      if (references_.contains(root)) return references_.at(root);
    }
    // The container compiles a function that is a bare `if` against the wrong variables.
    if (graph_[root].op == Op::branch && graph_.type(root).is_scalar()) {
      put("(");
      expression(graph_[root]);
      put(" + 0)");
    } else if (has_bare_branch(graph_[root])) {
      put("(");
      expression(graph_[root]);
      put(")");
    } else {
      expression(graph_[root]);
    }
    return std::move(text_);
  }

 private:
  bool has_bare_branch(const Node& node) const {
    return node.op == Op::call && info(node.builtin()).notation == Notation::infix &&
           std::ranges::any_of(node.operands(), [&](Id id) {
             return graph_[id].op == Op::branch && !references_.contains(id);
           });
  }

  void put(std::string_view text) { text_ += text; }

  template <typename... Args>
  void format(fmt::format_string<Args...> pattern, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), pattern, std::forward<Args>(args)...);
  }

  void value(Id id) {
    const auto reference = references_.find(id);
    // Numbers are shared with lambda bodies, which cannot call functions.
    if (reference != references_.end() && graph_[id].op != Op::number) {
      put(reference->second);
    } else {
      expression(graph_[id]);
    }
  }

  /// The two engines disagree on precedence, so a nested operator always gets parentheses.
  void operand(Id id) {
    const Node& node = graph_[id];
    const bool is_operator =
        node.op == Op::sum ||
        (node.op == Op::call && info(node.builtin()).notation != Notation::call);
    const bool enclose = is_operator && !references_.contains(id);
    if (enclose) put("(");
    value(id);
    if (enclose) put(")");
  }

  void list(std::span<const Id> ids) {
    std::string_view separator;
    for (const Id id : ids) {
      put(std::exchange(separator, ", "));
      value(id);
    }
  }

  /// Leaves the parenthesis open.
  void open_call(std::string_view name, std::span<const Id> arguments) {
    format("{}(", name);
    list(arguments);
  }

  void expression(const Node& node) {
    switch (node.op) {
      case Op::number: return put(print_number(node.number()));
      case Op::reference:
      case Op::variable: return put(node.names[0]);
      case Op::label:
        return is_identifier(node.names[0]) && !is_keyword(node.names[0])
                   ? put(node.names[0])
                   : format("\"{}\"", node.names[0]);
      case Op::argument: return put(node.number() == 0 ? "a" : "b");
      case Op::call: return call(node);
      case Op::branch: open_call("if", node.children); return put(")");
      case Op::member:
        operand(node.operand());
        put(" in [");
        list(node.members());
        return put("]");
      case Op::map: return with_lambda("map", node);
      case Op::join: return with_lambda("join", node);
      case Op::merge: return with_lambda("merge", node);
      case Op::map_subspaces: return with_lambda("map_subspaces", node);
      case Op::filter_subspaces: return with_lambda("filter_subspaces", node);
      case Op::cell_order:
        open_call("cell_order", node.children);
        return format(", {})", to_string(node.aggregator()));
      case Op::reduce:
        open_call("reduce", node.children);
        format(", {}", to_string(node.aggregator()));
        for (const std::string& name : node.names) format(", {}", name);
        return put(")");
      case Op::rename: return rename(node);
      case Op::concat: open_call("concat", node.children); return format(", {})", node.names[0]);
      case Op::generate: open_call(node.type->to_string(), node.children); return put(")");
      case Op::literal:
        format("{}:", node.type->to_string());
        return cells(node.children, node.type->dimensions());
      case Op::peek: return peek(node);
      case Op::cell_cast:
        open_call("cell_cast", node.children);
        return format(", {})", to_string(node.type->cell()));
      case Op::forest: return forest(node);
      default: throw std::logic_error("the printer met a node that is never emitted");
    }
  }

  void call(const Node& node) {
    const BuiltinInfo& builtin = info(node.builtin());
    if (builtin.notation == Notation::call) {
      open_call(builtin.spelling, node.children);
      return put(")");
    }
    if (builtin.notation == Notation::infix) {
      operand(node.left());
      format(" {} ", builtin.spelling);
    } else {
      put(builtin.spelling);
    }
    operand(node.right());
  }

  void with_lambda(std::string_view name, const Node& node) {
    open_call(name, node.operands());
    put(node.operands().size() == 1 ? ", f(a)(" : ", f(a,b)(");
    value(node.body());
    put("))");
  }

  void rename(const Node& node) {
    const std::size_t count = node.names.size() / 2;
    open_call("rename", node.children);
    if (count == 1) return format(", {}, {})", node.names[0], node.names[1]);
    const std::span names(node.names);
    format(", ({}), ({}))", fmt::join(names.first(count), ","), fmt::join(names.last(count), ","));
  }

  void cells(std::span<const Id> ids, std::span<const Dimension> dimensions) {
    put("[");
    if (dimensions.size() == 1) {
      list(ids);
    } else {
      const std::size_t block = ids.size() / static_cast<std::size_t>(dimensions[0].size);
      for (std::size_t start = 0; start < ids.size(); start += block) {
        if (start > 0) put(", ");
        cells(ids.subspan(start, block), dimensions.subspan(1));
      }
    }
    put("]");
  }

  void peek(const Node& node) {
    value(node.operand());
    for (std::size_t i = 0; i < node.names.size(); ++i) {
      format("{}{}:", i == 0 ? "{" : ",", node.names[i]);
      // Without parentheses, a computed index would be read as a label.
      const Op kind = graph_[node.indices()[i]].op;
      const bool computed = kind != Op::number && kind != Op::label;
      if (computed) put("(");
      value(node.indices()[i]);
      if (computed) put(")");
    }
    put("}");
  }

  /// The container needs the parentheses, and would drop them around a lone tree.
  void forest(const Node& node) {
    Names features;
    for (const Id child : node.children)
      features.push_back(references_.contains(child) ? references_.at(child)
                                                     : Printer(graph_, references_).run(child));
    // The text may be the largest thing in memory, so it should not be copied as it grows.
    constexpr std::size_t characters_without_name = 32;
    std::size_t size = text_.size();
    for (const Forest::Split& split : node.forest().splits)
      size += characters_without_name + (split.is_leaf() ? 0 : features[split.feature].size());
    text_.reserve(size);
    std::string_view separator = "(";
    for (const std::uint32_t root : node.forest().roots) {
      put(std::exchange(separator, " + "));
      tree(node.forest(), features, root);
    }
    if (node.forest().engine != Forest::Engine::fast_forest) format(" + {}", node.forest().addend);
    put(")");
  }

  void tree(const Forest& trees, const Names& features, std::uint32_t index) {
    const Forest::Split& split = trees.splits[index];
    if (split.test == Forest::Test::leaf) return put(print_number(split.value));
    put("if(");
    test(trees, std::span(features).subspan(split.feature), split);
    put(", ");
    tree(trees, features, split.if_true);
    put(", ");
    tree(trees, features, split.if_false);
    put(")");
  }

  /// Numbers stand on the left, since the container overwrites that operand.
  void test(const Forest& trees, std::span<const std::string> features,
            const Forest::Split& split) {
    using enum Forest::Test;
    const std::string& feature = features[0];
    switch (split.test) {
      case less: return format("{} < {}", feature, print_number(split.value));
      case not_at_least: return format("!({} >= {})", feature, print_number(split.value));
      case has_bit:
        return format("(((({0}) + {1}) - {1}) - ({0})) > 0",
                      shifted_masks(trees.sets[split.set], features), Forest::rounding);
      case near:
        format("((({1} * {0}) + (({2} * {0}) + {0})) * {3})", feature, Forest::coarsening,
               -Forest::coarsening, Forest::scattering);
        break;
      default: put(feature);
    }
    format(" in [{}]", fmt::join(trees.sets[split.set], ", "));
  }

  static std::string shifted_masks(std::span<const double> masks,
                                   std::span<const std::string> powers) {
    std::string sum;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (masks[i] == 0) continue;
      const std::string term = fmt::format("{} * {}", masks[i], powers[i]);
      sum = sum.empty() ? term : fmt::format("({}) + ({})", sum, term);
    }
    return sum;
  }

  const Graph& graph_;
  const References& references_;
  std::string text_;
};

}  // namespace

std::string print(const Graph& graph, Id root, const References& references) {
  return Printer(graph, references).run(root);
}

std::string print_number(double value) {
  if (std::isnan(value)) return "sqrt(-1)";
  if (std::isinf(value)) return value > 0 ? "exp(1000)" : "log(0)";
  return fmt::format("{}", value);
}

}  // namespace onnx2expr::expr
