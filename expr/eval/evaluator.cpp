#include "expr/eval/evaluator.h"

#include <algorithm>
#include <cmath>

#include "expr/base/error.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/precomputation.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {

namespace {

// The interpreter recurses, and a long chain of operators is as deep as it is long.
constexpr int max_evaluated_depth = 3000;
constexpr std::size_t max_members_to_scan = 32;

class GivenValues final : public TypedNames {
 public:
  GivenValues(Graph& graph, const Values& values, bool has_all_functions)
      : TypedNames(graph), has_all_functions_(has_all_functions) {
    for (const auto& [name, value] : values) add(name, value.type);
  }

 private:
  void rejected_by(Engine engine, const std::string& reason) override {
    if (engine == Engine::backend && !has_all_functions_) throw bad_expression("{}", reason);
  }

  bool has_all_functions_;
};

Tensor value_of_text(std::string_view expression, const Values& values, Engine engine,
                     bool has_all_functions) {
  Graph graph;
  const Id root = GivenValues(graph, values, has_all_functions).read(expression, engine);
  std::vector<int> depths(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    for (const Id child : node.children) depths[id] = std::max(depths[id], depths[child] + 1);
    if (node.op == Op::reference && !values.contains(node.names[0]))
      throw bad_expression("'{}' has a type, but cannot be evaluated here", node.names[0]);
  }
  if (depths[root] > max_evaluated_depth)
    throw bad_expression("the expression is too long to evaluate");
  return interpret(graph, root,
                   [&](const std::string& name) -> const Tensor& { return values.at(name); });
}

}  // namespace

Tensor evaluate(std::string_view expression, const Values& values, Engine engine) {
  return value_of_text(expression, values, engine, false);
}

Tensor evaluate_binding(std::string_view expression, const Values& values) {
  return value_of_text(expression, values, Engine::deployment, true);
}

/// One row. A function is computed when it is first needed.
class Evaluator::Run {
 public:
  Run(const Evaluator& plan, const Values& features)
      : plan_(plan),
        features_(features),
        known_(plan.slots_.size()),
        computed_(plan.slots_.size()) {
    // The features have the first slots.
    for (std::size_t i = 0; const Feature& feature : plan.features_) {
      auto given = features.find(feature.name);
      const bool is_given = given != features.end();
      if (!is_given) given = plan.defaults_.find(feature.name);
      if (!is_given && given == plan.defaults_.end())
        throw bad_expression("{} has no value; it is a {}", feature.name, feature.type.to_string());
      if (given->second.type != feature.type) {
        throw bad_expression("{} is a {}, but its value is a {}", feature.name,
                             feature.type.to_string(), given->second.type.to_string());
      }
      known_[i++] = &given->second;
    }
  }

  const Tensor& named(const std::string& name) { return value(plan_.slots_by_name_.at(name)); }

 private:
  const Tensor& value(std::uint32_t slot) {
    if (known_[slot] != nullptr) return *known_[slot];
    const auto [kind, position] = plan_.slots_[slot];
    if (kind == Slot::Kind::constant) return plan_.constants_[position];
    const Graph& graph = plan_.parsed_.graph;
    if (kind == Slot::Kind::trees) {
      computed_[slot] = Tensor::scalar(plan_.trees_[position].run(
          [&](Id id) { return interpret_scalar(graph, id, shortcut_); }));
    } else if (kind == Slot::Kind::set) {
      const auto& [tested, members] = plan_.sets_[position];
      const double number = interpret_scalar(graph, tested, shortcut_);
      computed_[slot] = Tensor::scalar(
          !std::isnan(number) && std::ranges::binary_search(members, number) ? 1 : 0);
    } else if (kind == Slot::Kind::copy) {
      const auto& [node, source, offsets] = plan_.copies_[position];
      const std::shared_ptr<const Tensor> cells = operand(source);
      computed_[slot] = {graph.type(node), std::vector<double>(offsets.size())};
      std::ranges::transform(offsets, computed_[slot].cells.begin(),
                             [&](std::int64_t offset) { return cells->cells[offset]; });
    } else if (kind == Slot::Kind::product) {
      const auto& [node, product] = plan_.products_[position];
      const Node& factors = graph[graph[node].operand()];
      computed_[slot] = {graph.type(node),
                         product.of(*operand(factors.left()), *operand(factors.right()))};
    } else {
      const ParsedProgram::Function& function = plan_.parsed_.functions[position];
      const auto text = plan_.expressions_.find(function.name);
      if (text != plan_.expressions_.end() && features_.contains(text->second))
        return *(known_[slot] = &features_.at(text->second));
      computed_[slot] = graph.type(function.root).is_scalar()
                            ? Tensor::scalar(interpret_scalar(graph, function.root, shortcut_))
                            : interpret(graph, function.root, nullptr, shortcut_);
    }
    return *(known_[slot] = &computed_[slot]);
  }

  std::shared_ptr<const Tensor> operand(Id id) {
    const Tensor* known = shortcut_(id);
    return known != nullptr ? borrowed(*known)
                            : std::make_shared<const Tensor>(
                                  interpret(plan_.parsed_.graph, id, nullptr, shortcut_));
  }

  const Evaluator& plan_;
  const Values& features_;
  std::vector<const Tensor*> known_;
  std::vector<Tensor> computed_;
  const Shortcut shortcut_ = [this](Id id) {
    const std::uint32_t slot = plan_.slots_by_node_[id];
    return slot == no_slot ? nullptr : &value(slot);
  };
};

Evaluator::Evaluator(const Program& program, Products products)
    : parsed_(program),
      features_(program.features),
      outputs_(program.outputs),
      slots_by_node_(parsed_.graph.size(), no_slot) {
  for (const Feature& feature : features_)
    slots_by_name_[feature.name] = add_slot(Slot::Kind::feature, slots_.size());
  for (const Constant& constant : program.constants) {
    slots_by_name_["constant(" + constant.name + ")"] =
        add_slot(Slot::Kind::constant, constants_.size());
    constants_.push_back(Tensor::of(constant.type, constant.cells, constant.labels));
  }
  for (std::size_t i = 0; i < parsed_.functions.size(); ++i)
    slots_by_name_[parsed_.functions[i].name] = add_slot(Slot::Kind::function, i);
  Ids roots;
  std::ranges::transform(parsed_.functions, std::back_inserter(roots),
                         &ParsedProgram::Function::root);
  for (Id id = 0; id < slots_by_node_.size(); ++id) {
    const Node& node = parsed_.graph[id];
    if (node.op == Op::reference) slots_by_node_[id] = slots_by_name_.at(node.names[0]);
    if (node.op == Op::member && !node.open && node.type->is_scalar() &&
        node.members().size() > max_members_to_scan) {
      slots_by_node_[id] = add_slot(Slot::Kind::set, sets_.size());
      std::vector<double>& members =
          sets_.emplace_back(node.operand(), std::vector<double>()).second;
      for (const Id member : node.members()) members.push_back(parsed_.graph[member].number());
      std::ranges::sort(members);
    }
    if (node.op != Op::sum || node.open) continue;
    slots_by_node_[id] = add_slot(Slot::Kind::trees, trees_.size());
    trees_.emplace_back(parsed_.graph, id);
  }
  if (products == Products::in_float) {
    for (const Id id : reachable(parsed_.graph, roots)) prepare_tensor({parsed_.graph, id});
  }
  for (const auto& [text, function] : program.bound_expressions) expressions_[function] = text;
  if (!program.precomputation) return;
  for (const Feature& feature : program.precomputation->guard_features)
    defaults_[feature.name] = Tensor::zeros(feature.type);
}

std::uint32_t Evaluator::add_slot(Slot::Kind kind, std::size_t position) {
  slots_.push_back({kind, position});
  return static_cast<std::uint32_t>(slots_.size() - 1);
}

const Tensor* Evaluator::known_value(Id id) const {
  const std::uint32_t slot = slots_by_node_[id];
  return slot != no_slot && slots_[slot].kind == Slot::Kind::constant
             ? &constants_[slots_[slot].position]
             : nullptr;
}

void Evaluator::prepare_tensor(Term term) {
  if (term->op == Op::reference || term->open || term.type().is_scalar() || !term.type().is_dense())
    return;
  std::uint32_t& slot = slots_by_node_[term.id()];
  if (term->side() == Side::constant) {
    Tensor value = interpret(parsed_.graph, term.id(), nullptr,
                             std::bind_front(&Evaluator::known_value, this));
    slot = add_slot(Slot::Kind::constant, constants_.size());
    constants_.push_back(std::move(value));
  } else if (const std::optional<View> view = View::spelled_by(term)) {
    slot = add_slot(Slot::Kind::copy, copies_.size());
    copies_.push_back({term.id(), view->source.id(), view->merged(view->names(), "").axes.at("")});
    for (std::int64_t& offset : copies_.back().offsets) offset += view->base;
  } else if (MatrixProduct::takes(term)) {
    slot = add_slot(Slot::Kind::product, products_.size());
    products_.emplace_back(term.id(), MatrixProduct(term, known_value(term.operand()->left()),
                                                    known_value(term.operand()->right())));
  }
}

Values Evaluator::outputs(const Values& given_features) const {
  Run run(*this, given_features);
  Values results;
  for (const Output& output : outputs_) results[output.name] = run.named(output.function);
  return results;
}

Values Evaluator::run(const Values& given_features) const {
  Run run(*this, given_features);
  Values results;
  for (const ParsedProgram::Function& function : parsed_.functions)
    results[function.name] = run.named(function.name);
  return results;
}

std::vector<Tensor> Evaluator::run(const Values& given_features, const Names& functions) const {
  Run run(*this, given_features);
  std::vector<Tensor> results;
  for (const std::string& function : functions) results.push_back(run.named(function));
  return results;
}

}  // namespace onnx2expr::expr
