#include "expr/eval/interpreter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "expr/base/error.h"
#include "expr/eval/blocks.h"
#include "expr/eval/kernels.h"

namespace onnx2expr::expr {
namespace {

constexpr std::int64_t max_cells = std::int64_t{1} << 28;

/// A tensor that is either computed or borrowed.
using Result = std::shared_ptr<const Tensor>;

Result owned(Tensor tensor) { return std::make_shared<const Tensor>(std::move(tensor)); }

class Interpreter {
 public:
  Interpreter(const Graph& graph, const ValueLookup& lookup, const Shortcut& shortcut)
      : graph_(graph), lookup_(lookup), shortcut_(shortcut) {}

  Result tensor(Id id) {
    if (const Tensor* known = shortcut_ ? shortcut_(id) : nullptr) return borrowed(*known);
    const Node& node = graph_[id];
    return node.type->is_scalar() ? owned(Tensor::scalar(scalar(id))) : operation(node);
  }

  /// The common scalar operations, without building tensors.
  double scalar(Id id) {
    const Node& node = graph_[id];
    const Ids& children = node.children;
    switch (node.op) {
      case Op::number: return node.number();
      case Op::argument: return arguments_.at(static_cast<std::size_t>(node.number()));
      case Op::variable:
        return std::find_if(variables_.rbegin(), variables_.rend(),
                            [&](const auto& variable) { return variable.first == node.names[0]; })
            ->second;
      case Op::reference: return (shortcut_ ? *shortcut_(id) : lookup_(node.names[0])).cells[0];
      case Op::call: {
        const double left = scalar(node.left());
        return info(node.builtin()).apply(left, children.size() > 1 ? scalar(node.right()) : 0);
      }
      case Op::sum: {
        if (const Tensor* known = shortcut_ ? shortcut_(id) : nullptr) return known->cells[0];
        double total = 0;
        for (const Id term : children) total += scalar(term);
        return total;
      }
      case Op::branch: return scalar(holds(node.condition()) ? node.if_true() : node.if_false());
      case Op::member: {
        const Tensor* known = shortcut_ ? shortcut_(id) : nullptr;
        return known != nullptr ? known->cells[0] : is_member(node, scalar(node.operand()));
      }
      case Op::peek: {
        if (!graph_.type(node.operand()).is_dense()) return peek(node)->cells[0];
        const Result source = tensor(node.operand());
        const std::optional<std::int64_t> offset = address(node, source->type);
        return offset ? source->cells[*offset] : 0;
      }
      default: return operation(node)->cells[0];
    }
  }

 private:
  bool holds(Id condition) {
    if (graph_.type(condition).is_scalar()) return scalar(condition) != 0;
    const Result cells = tensor(condition);
    return std::reduce(cells->cells.begin(), cells->cells.end()) != 0;
  }

  double is_member(const Node& node, double value) const {
    const auto matches = [&](Id item) { return graph_[item].number() == value; };
    return std::ranges::any_of(node.members(), matches) ? 1 : 0;
  }

  double call_lambda(Id body, double a, double b) {
    const std::array outer = std::exchange(arguments_, {a, b});
    const double result = scalar(body);
    arguments_ = outer;
    return result;
  }

  Result operation(const Node& node) {
    const Ids& children = node.children;
    const Type& type = *node.type;
    if (type.size() > max_cells)
      throw bad_expression("{} is too large to evaluate", type.to_string());
    switch (node.op) {
      case Op::reference: return borrowed(lookup_(node.names[0]));
      case Op::constant: return owned(Tensor::of(type, node.cells(), node.names));
      case Op::argument: return subspace_;
      case Op::branch: return tensor(holds(node.condition()) ? node.if_true() : node.if_false());
      case Op::member: return map(node, [&](double a) { return is_member(node, a); });
      case Op::cell_cast: return map(node, [](double a) { return a; });
      case Op::map: return map(node, [&](double a) { return call_lambda(node.body(), a, 0); });
      case Op::call: {
        const auto apply = info(node.builtin()).apply;
        if (children.size() == 1) return map(node, [&](double a) { return apply(a, 0); });
        return join(node, apply);
      }
      case Op::join:
      case Op::merge:
        return join(node, [&](double a, double b) { return call_lambda(node.body(), a, b); });
      case Op::reduce: return reduce(node);
      case Op::rename: return owned(blocks::rename(*tensor(node.operand()), node.names, type));
      case Op::concat:
        return owned(blocks::join(*tensor(node.left()), *tensor(node.right()), type,
                                  [&](const Tensor& a, const Tensor& b, const Type& both) {
                                    return kernels::concat(a, b, node.names[0], both);
                                  }));
      case Op::cell_order:
        return owned(kernels::order(*tensor(node.operand()), node.aggregator(), type));
      case Op::generate: return owned(tabulate(type, node.body()).stored());
      case Op::literal: {
        Tensor result{type, {}};
        for (const Id cell : children) result.cells.push_back(scalar(cell));
        return owned(std::move(result).stored());
      }
      case Op::peek: return peek(node);
      case Op::map_subspaces:
      case Op::filter_subspaces: return by_subspace(node);
      default: throw std::logic_error("the evaluator met a node that the parser never makes");
    }
  }

  template <typename Function>
  Result map(const Node& node, Function function) {
    Tensor result = *tensor(node.operand());
    result.type = *node.type;
    for (double& cell : result.cells) cell = function(cell);
    return owned(std::move(result).stored());
  }

  Result join(const Node& node, const std::function<double(double, double)>& combine) {
    const auto of_blocks = [&](const Tensor& a, const Tensor& b, const Type& type) {
      return kernels::join(a, b, type, combine);
    };
    return owned((node.op == Op::merge ? blocks::merge : blocks::join)(
        *tensor(node.left()), *tensor(node.right()), *node.type, of_blocks));
  }

  Result reduce(const Node& node) {
    const Node& operand = graph_[node.operand()];
    const auto sums_only_cells = [&] {
      return operand.type->mapped_names() == node.type->mapped_names();
    };
    if (node.aggregator() == Aggregator::sum && operand.is_call(Builtin::multiply) &&
        sums_only_cells())
      return owned(blocks::join(*tensor(operand.left()), *tensor(operand.right()), *node.type,
                                kernels::contract));
    return owned(blocks::reduce(*tensor(node.operand()), node.aggregator(), *node.type));
  }

  /// The dimensions of `space` that a formula reads as variables, with double cells.
  Type space_of(Id formula, const Type& space) const {
    const Node& node = graph_[formula];
    const Dimension* own = node.op == Op::variable ? space.find(node.names[0]) : nullptr;
    Type read = own == nullptr ? Type() : Type(CellType::float64, {*own});
    for (const Id operand : node.operands()) {
      if (graph_[operand].open || graph_[operand].op == Op::generate)
        read = Type::join(read, space_of(operand, space));
    }
    return read;
  }

  /// A formula at each cell of `space`. Its parts are computed only along what they read.
  Tensor tabulate(const Type& space, Id formula) {
    const Node& node = graph_[formula];
    const auto part = [&](Id id) { return tabulate(space_of(id, space), id); };
    const Type wide = space.with_cell(CellType::float64);
    if (space.dimensions().size() < 2) return cell_by_cell(space, formula);
    if (node.op == Op::call) {
      const Tensor left = part(node.left());
      return {space,
              kernels::join(left, part(node.right()), wide, info(node.builtin()).apply).cells};
    }
    if (node.op != Op::peek || graph_[node.operand()].open ||
        !graph_.type(node.operand()).is_dense())
      return cell_by_cell(space, formula);
    const Result source = tensor(node.operand());
    Tensor offsets = Tensor::scalar(0);
    for (std::size_t i = 0; i < node.names.size(); ++i) {
      Tensor steps = part(node.indices()[i]);
      const auto size = static_cast<double>(source->type.find(node.names[i])->size);
      const auto stride = static_cast<double>(source->type.stride(node.names[i]));
      for (double& step : steps.cells)
        step = step > -1 && step < size ? std::trunc(step) * stride : std::nan("");
      offsets = kernels::join(offsets, steps, wide, std::plus());
    }
    for (double& cell : offsets.cells)
      cell = std::isnan(cell) ? 0 : source->cells[static_cast<std::size_t>(cell)];
    return {space, std::move(offsets.cells)};
  }

  Tensor cell_by_cell(const Type& space, Id formula) {
    const std::vector<Dimension>& dimensions = space.dimensions();
    const std::size_t first = variables_.size();
    for (const Dimension& dimension : dimensions) variables_.emplace_back(dimension.name, 0);
    Tensor result{space, std::vector<double>(static_cast<std::size_t>(space.size()))};
    for (double& cell : result.cells) {
      cell = scalar(formula);
      for (std::size_t i = dimensions.size(); i-- > 0;) {
        double& index = variables_[first + i].second;
        if (++index < static_cast<double>(dimensions[i].size)) break;
        index = 0;
      }
    }
    variables_.resize(first);
    return result;
  }

  /// Where a peek starts in a block of `source`, unless it is out of range.
  std::optional<std::int64_t> address(const Node& node, const Type& source) {
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < node.names.size(); ++i) {
      const Dimension& dimension = *source.find(node.names[i]);
      if (dimension.is_mapped()) continue;
      const double index = std::trunc(scalar(node.indices()[i]));
      if (!(index >= 0 && index < static_cast<double>(dimension.size))) return std::nullopt;
      offset += static_cast<std::int64_t>(index) * source.stride(dimension.name);
    }
    return offset;
  }

  Result peek(const Node& node) {
    const Result source = tensor(node.operand());
    const std::optional<std::int64_t> offset = address(node, source->type);
    if (!offset) return owned(Tensor::zeros(*node.type));
    if (source->type.is_dense()) return owned(kernels::slice(*source, *offset, *node.type));
    std::map<std::string, std::string> labels;
    for (std::size_t i = 0; const Id index : node.indices()) {
      const std::string& name = node.names[i++];
      if (!source->type.find(name)->is_mapped()) continue;
      labels[name] = graph_[index].op == Op::label
                         ? graph_[index].names[0]
                         : fmt::format("{:.0f}", std::trunc(scalar(index)) + 0);
    }
    return owned(blocks::peek(*source, labels, *offset, *node.type));
  }

  Result by_subspace(const Node& node) {
    const Result source = tensor(node.operand());
    Tensor result{*node.type, {}};
    const Result outer_subspace = subspace_;
    const std::array outer_arguments = arguments_;
    for (std::size_t i = 0; i < source->cells.size() / source->type.size(); ++i) {
      subspace_ = owned(blocks::block(*source, i));
      arguments_[0] = subspace_->cells[0];
      const bool filters = node.op == Op::filter_subspaces;
      if (filters && !holds(node.body())) continue;
      const Result block = filters ? subspace_ : tensor(node.body());
      result.cells.insert(result.cells.end(), block->cells.begin(), block->cells.end());
      if (!source->labels.empty()) result.labels.push_back(source->labels[i]);
    }
    subspace_ = outer_subspace;
    arguments_ = outer_arguments;
    return owned(std::move(result).stored());
  }

  const Graph& graph_;
  const ValueLookup& lookup_;
  const Shortcut& shortcut_;
  std::array<double, 2> arguments_{};
  Result subspace_;
  std::vector<std::pair<std::string_view, double>> variables_;
};

}  // namespace

double interpret_scalar(const Graph& graph, Id root, const Shortcut& shortcut) {
  return Interpreter(graph, nullptr, shortcut).scalar(root);
}

Tensor interpret(const Graph& graph, Id root, const ValueLookup& lookup, const Shortcut& shortcut) {
  return *Interpreter(graph, lookup, shortcut).tensor(root);
}

}  // namespace onnx2expr::expr
