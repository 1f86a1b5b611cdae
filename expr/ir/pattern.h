#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/ir/walk.h"

namespace onnx2expr::expr {

/// A term that a walk has come to, and what the variables of a pattern stand for in it.
struct Match {
  Term subject;
  const Walk& walk;
  std::vector<std::pair<std::string_view, Id>> variables = {};
};

/// A term with variables. It can be matched, and built once its variables are known.
class Pattern {
 public:
  using Matcher = std::function<bool(Term, Match&)>;
  using Builder = std::function<Term(const Match&)>;

  /// Without a matcher, it is only for conditions and replacements.
  explicit Pattern(Builder build, Matcher match = {}, Op op = Op::number);

  /// Stands for any one term that `accepts` does.
  static Pattern variable(std::string_view name, bool (*accepts)(Term) = nullptr);
  static Pattern number(double value);
  static Pattern argument();
  /// The operands of `+` and `*` match in either order.
  static Pattern call(Builtin builtin, const std::vector<Pattern>& operands);

  /// Of the terms that it matches, unless it is a variable.
  Op op() const { return op_; }
  bool matches(Term term, Match& match) const { return parts_->second(term, match); }
  Term build(const Match& match) const { return parts_->first(match); }

 private:
  std::shared_ptr<const std::pair<Builder, Matcher>> parts_;
  Op op_;
};

Pattern branch(const Pattern& condition, const Pattern& if_true, const Pattern& if_false);
Pattern map(const Pattern& tensor, const Pattern& body);
/// Over all dimensions.
Pattern reduce(const Pattern& tensor, Aggregator aggregator);

/// `function` of the terms that `arguments` stand for. It may return a term or a number.
template <typename Function, std::same_as<Pattern>... Arguments>
Pattern lift(Function function, const Arguments&... arguments) {
  return Pattern([=](const Match& match) {
    const auto result = function(arguments.build(match)...);
    if constexpr (std::same_as<decltype(result), const Term>)
      return result;
    else
      return match.subject.number(static_cast<double>(result));
  });
}

// Numbers for conditions.

Pattern cell_count(const Pattern& tensor);
/// Whether arithmetic on it is in float.
Pattern has_floats(const Pattern& tensor);
Pattern is_shared(const Pattern& value);

}  // namespace onnx2expr::expr
