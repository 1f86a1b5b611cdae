#include "expr/eval/fast_evaluator.h"

#include <variant>

#include "expr/eval/interpreter.h"
#include "expr/eval/matrix_product.h"
#include "expr/eval/tree_sum.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {

class FastEvaluator::Plan {
 public:
  explicit Plan(const Program& program) : parsed_(program) {
    Ids roots;
    for (const ParsedProgram::Function& function : parsed_.functions)
      roots.push_back(functions_[function.name] = function.root);
    for (const Constant& constant : program.constants)
      constants_["constant(" + constant.name + ")"] =
          Tensor::of(constant.type, constant.cells, constant.labels);
    for (const Output& output : program.outputs)
      outputs_.emplace_back(output.name, functions_.at(output.function));
    step_of_.resize(parsed_.graph.size());
    for (const Id id : reachable(parsed_.graph, roots)) {
      if (std::optional<Step> step = prepared({parsed_.graph, id})) {
        step_of_[id] = steps_.size();
        steps_.push_back(std::move(*step));
      }
    }
  }

  Values run(const Values& features) const {
    Run run(*this, features);
    Values outputs;
    for (const auto& [name, root] : outputs_) outputs[name] = *run.value(root);
    return outputs;
  }

 private:
  struct Given {
    std::string feature;
  };
  struct Call {
    Id function;
  };
  struct Copy {
    Id source;
    Positions offsets;
  };
  using Step = std::variant<Given, const Tensor*, Call, Copy, MatrixProduct, TreeSum>;

  /// One row. A step is done when it is first needed, and at most once.
  class Run {
   public:
    Run(const Plan& plan, const Values& features)
        : plan_(plan), features_(features), results_(plan.steps_.size()) {}

    std::shared_ptr<const Tensor> value(Id id) {
      if (const Tensor* known = stepped(id)) return borrowed(*known);
      return std::make_shared<const Tensor>(interpret(
          plan_.parsed_.graph, id, nullptr, [this](Id operand) { return stepped(operand); }));
    }

   private:
    const Tensor* stepped(Id id) {
      const std::optional<std::size_t> index = plan_.step_of_[id];
      if (!index) return nullptr;
      std::shared_ptr<const Tensor>& result = results_[*index];
      if (!result) result = perform(plan_.steps_[*index], plan_.parsed_.graph[id]);
      return result.get();
    }

    std::shared_ptr<const Tensor> perform(const Step& step, const Node& node) {
      if (const auto* given = std::get_if<Given>(&step))
        return borrowed(features_.at(given->feature));
      if (const auto* constant = std::get_if<const Tensor*>(&step)) return borrowed(**constant);
      if (const auto* call = std::get_if<Call>(&step)) return value(call->function);
      Tensor result{*node.type, {}};
      if (const auto* trees = std::get_if<TreeSum>(&step)) {
        const Shortcut shortcut = [this](Id operand) { return stepped(operand); };
        result.cells = {
            trees->run([&](Id id) { return interpret_scalar(plan_.parsed_.graph, id, shortcut); })};
      } else if (const auto* copy = std::get_if<Copy>(&step)) {
        const std::shared_ptr<const Tensor> source = value(copy->source);
        result.cells.reserve(copy->offsets.size());
        for (const std::int64_t offset : copy->offsets)
          result.cells.push_back(source->cells[offset]);
      } else {
        const auto& product = std::get<MatrixProduct>(step);
        const Node& factors = plan_.parsed_.graph[node.operand()];
        result.cells = product.of(*value(factors.left()), *value(factors.right()));
      }
      return std::make_shared<const Tensor>(std::move(result));
    }

    const Plan& plan_;
    const Values& features_;
    std::vector<std::shared_ptr<const Tensor>> results_;
  };

  std::optional<Step> prepared(Term term) {
    if (term->op == Op::reference) {
      const std::string& name = term->names[0];
      if (constants_.contains(name)) return &constants_.at(name);
      return functions_.contains(name) ? Step(Call{functions_.at(name)}) : Given{name};
    }
    if (term->op == Op::sum && !term->open) return TreeSum(term.graph(), term.id());
    if (term->open || term.type().is_scalar() || !term.type().is_dense()) return std::nullopt;
    if (const Tensor* known = weights(term)) return known;
    if (const std::optional<View> view = View::spelled_by(term)) {
      Copy copy{view->source.id(), view->merged(view->names(), "").axes.at("")};
      for (std::int64_t& offset : copy.offsets) offset += view->base;
      return copy;
    }
    if (!MatrixProduct::takes(term)) return std::nullopt;
    return MatrixProduct(term, weights(term.operand().left()), weights(term.operand().right()));
  }

  /// Null unless the term is the same for every row.
  const Tensor* weights(Term term) {
    if (term->side() != Side::constant) return nullptr;
    const ValueLookup lookup = [&](const std::string& name) -> const Tensor& {
      return constants_.at(name);
    };
    if (term->op == Op::reference) return &lookup(term->names[0]);
    const auto [known, is_new] = known_.try_emplace(term.id());
    if (is_new) known->second = interpret(parsed_.graph, term.id(), lookup);
    return &known->second;
  }

  ParsedProgram parsed_;
  std::unordered_map<std::string, Id> functions_;
  std::unordered_map<std::string, Tensor> constants_;
  std::unordered_map<Id, Tensor> known_;
  std::vector<std::pair<std::string, Id>> outputs_;
  std::vector<std::optional<std::size_t>> step_of_;
  std::vector<Step> steps_;
};

FastEvaluator::FastEvaluator(const Program& program) : plan_(std::make_unique<Plan>(program)) {}
FastEvaluator::~FastEvaluator() = default;

Values FastEvaluator::run(const Values& features) const { return plan_->run(features); }

}  // namespace onnx2expr::expr
