#include <unordered_map>

#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// A longer lambda is hard to read.
constexpr int max_operations = 16;

int operations_in(Term body) {
  int count = body->children.empty() ? 0 : 1;
  for (const Id child : body->children) count += operations_in(body.at(child));
  return count;
}

/// Sees each cellwise operation on one tensor as a `map`, of which it keeps a record, because a
/// chain may pay although its beginning does not.
class Fuser {
 public:
  std::optional<Term> operator()(Term term, const RewriteContext& context) {
    if (term.type().is_scalar()) return std::nullopt;
    std::optional<Term> source;
    Ids arguments;
    bool is_chain = false;
    for (const Id id : term->operands()) {
      const Term operand = term.at(id);
      arguments.push_back(id);
      if (operand->op == Op::number) continue;
      const auto inner = formulas_.find(id);
      const bool extends = inner != formulas_.end() && !context.is_shared(operand);
      const Formula own = extends ? inner->second : Formula{id, term.argument().id()};
      if ((source && source->id() != own.source) || term.at(own.source).type() != term.type())
        return std::nullopt;
      source = term.at(own.source);
      arguments.back() = own.body;
      is_chain |= extends;
    }
    const Term body = term.at(term->op == Op::call ? term.graph().call(term->builtin(), arguments)
                                                   : with_arguments(term.body(), arguments).id());
    if (!source || operations_in(body) > max_operations) return std::nullopt;
    formulas_.emplace(term.id(), Formula{source->id(), body.id()});
    if (!is_chain) return std::nullopt;
    const Term fused = map(*source, body);
    formulas_.emplace(fused.id(), Formula{source->id(), body.id()});
    return fused;
  }

 private:
  struct Formula {
    Id source;
    Id body;
  };

  std::unordered_map<Id, Formula> formulas_;
};

}  // namespace

Rules fusion_rules() {
  return {{"cellwise operations as one lambda",
           Changes::rounding,
           {Op::call, Op::map, Op::join},
           Fuser()}};
}

}  // namespace onnx2expr::expr
