#include "expr/application/resolver.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include <fmt/ranges.h>

#include "expr/application/rank_features.h"
#include "expr/base/error.h"
#include "expr/ir/walk.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t max_problems = 16;
// A function is typed anew for each list of arguments, and a few lines can ask for very many.
constexpr std::size_t max_calls = 200'000;

/// Whether it has several `if`s among its terms.
bool looks_like_trees(const Ast& written) {
  if (written.kind == Ast::Kind::chain &&
      std::ranges::count(written.operands, "if", &Ast::name) > 1)
    return true;
  return std::ranges::any_of(written.operands, looks_like_trees);
}

/// Deployment expands no feature inside the cells of a tensor literal, and the backend knows none.
void check_cells(const Ast& written, const Place& place, Meaning& meaning) {
  visit_parts(written, [&](const Ast& literal) {
    if (literal.kind != Ast::Kind::array && literal.kind != Ast::Kind::cells) return true;
    visit_parts(literal, [&](const Ast& part) {
      if (part.kind != Ast::Kind::call || part.name == "onnx" ||
          !is_expanded_by_deployment(to_feature(part)))
        return true;
      meaning.absorb(
          {.problems = {Problem(
               place, fmt::format("Vespa does not expand {} in the cell of a tensor", part.source),
               "put it in a function of its own, and name that in the cell",
               Problem::Kind::unknown_name)}});
      return false;
    });
    return false;
  });
}

}  // namespace

void Meaning::absorb(const Meaning& part) {
  dependencies.add(part.dependencies);
  fingerprint = (std::rotl(fingerprint, 23) ^ part.fingerprint) * 0x9e3779b97f4a7c15ULL;
  for (const Problem& problem : part.problems) {
    if (problems.size() < max_problems &&
        std::ranges::count(problems, problem.identity, &Problem::identity) == 0)
      problems.push_back(problem);
  }
  if (container_fault.empty()) container_fault = part.container_fault;
  undeclared_inputs.insert(part.undeclared_inputs.begin(), part.undeclared_inputs.end());
  later_features.insert(part.later_features.begin(), part.later_features.end());
  has_trees |= part.has_trees;
  runs_model |= part.runs_model;
  has_normalizer |= part.has_normalizer;
}

bool Meaning::needs_container() const {
  return dependencies.has(Dependency::container) ||
         std::ranges::count(problems, Problem::Kind::container_only, &Problem::kind) > 0;
}

Resolver::Resolver(const Application& application, const Profile& profile)
    : application_(application),
      profile_(profile),
      visible_(profile.visible()),
      match_features_(profile.features("match-features")) {}

std::optional<int> Resolver::rerank_count(std::string_view phase) const {
  const Definition* setting = find(Part::setting, fmt::format("{}-phase rerank-count", phase));
  const std::string_view digits = setting == nullptr ? "" : setting->statement->first(Role::value);
  int count = 0;
  const auto read =
      std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), count);
  return read.ec == std::errc() ? std::optional(count) : std::nullopt;
}

Meaning Resolver::meaning(const Ast& feature, const Place& place) {
  const std::scoped_lock lock(mutex_);
  frames_.clear();
  callers_.clear();
  depth = 0;
  return evaluate(feature, place, {}).meaning;
}

Meaning Resolver::meaning(const std::string& feature, const Place& place) {
  return reading_expression_at(place, [&] { return meaning(parse(feature), place); });
}

Meaning Resolver::meaning(const Definition& phase) {
  const Expression& expression = application_.expression(phase);
  return meaning(expression.ast, {expression.file, expression.ast.source});
}

Resolver::Result Resolver::evaluate(const Ast& written, const Place& place,
                                    const Arguments& parameters) {
  Result result;
  frames_.push_back({place, &result.meaning});
  result.node = reading_expression_at(
      place, [&] { return lower(graph_, written, *this, Engine::deployment, parameters); });
  frames_.pop_back();
  check_cells(written, place, result.meaning);
  result.meaning.has_trees |=
      result.node ? is_sum_of_branches(graph_, *result.node) : looks_like_trees(written);
  if (!result.node) return result;
  result.meaning.type = graph_.type(*result.node);
  if (const auto known = contents_.find(*result.node); known != contents_.end())
    result.meaning.content = known->second;
  return result;
}

bool Resolver::is_function(std::string_view name, std::size_t arity) {
  const Definition* function = find(Part::function, name);
  return function != nullptr && function->statement->all(Role::parameter).size() == arity;
}

Resolver::Result Resolver::evaluate_function(const Definition& function,
                                             const std::vector<Argument>& arguments) {
  const std::string_view name = function.statement->first(Role::name);
  if (const auto again = std::ranges::find(callers_, name); again != callers_.end()) {
    throw Problem(place(),
                  fmt::format("'{}' depends on itself, a cycle: {} -> {}", name,
                              fmt::join(again, callers_.end(), " -> "), name),
                  "a function cannot call itself, nor the one that it overrides");
  }
  if (function.is_stand_in() && !profile_.is_generated && profile_.name == function.owner->into) {
    throw Problem(function.place(),
                  fmt::format("the model '{}' reads '{}', which the profile '{}' no longer defines",
                              function.owner->name, name, profile_.name),
                  "define it again, or convert that model with another binding");
  }
  if (calls_.size() > max_calls)
    throw bad_expression("the profile is past the limit of {} different calls of functions",
                         max_calls);
  Arguments parameters;
  auto argument = arguments.begin();
  for (const std::string_view parameter : function.statement->all(Role::parameter))
    parameters.emplace(parameter, *argument++);

  const Expression& body = application_.expression(function);
  callers_.push_back(name);
  Result result = evaluate(body.ast, {body.file, body.ast.source}, parameters);
  callers_.pop_back();
  result.meaning.absorb({.fingerprint = std::hash<std::string_view>()(body.ast.source)});
  const bool is_inline = std::ranges::count(function.statement->all(Role::syntax), "inline") > 0;
  if ((!arguments.empty() && !is_inline) || match_features_.contains(std::string(name)))
    leave_to_backend(function, result.meaning);
  if (arguments.empty() &&
      !(is_inline && result.node && is_sum_of_branches(graph_, *result.node, 1)))
    result.node = leaf({std::string(name)}, result.meaning.type, result.meaning.content);
  return result;
}

/// A global phase gets a match feature, and a call with arguments, from the backend.
void Resolver::leave_to_backend(const Definition& function, Meaning& meaning) const {
  meaning.container_fault.clear();
  meaning.runs_model = false;
  for (Problem& problem : meaning.problems) {
    if (problem.kind == Problem::Kind::container_only) problem.kind = Problem::Kind::unknown_name;
  }
  if (!meaning.dependencies.has(Dependency::container) ||
      function.statement->first(Role::parameter).empty())
    return;
  const bool is_ours = function.owner != nullptr && function.owner->is_generated;
  meaning.absorb(
      {.problems = {
           Problem(is_ours ? profile_.place() : function.place(),
                   fmt::format("the backend computes '{}', but in the profile '{}' it reads a "
                               "feature that only the global phase has",
                               function.statement->first(Role::name), profile_.name),
                   is_ours ? "convert the model again for this profile, with --into or --inherits"
                           : "take the arguments out of the function, or make it inline",
                   Problem::Kind::unknown_name)}});
}

MaybeId Resolver::call(std::string_view function, const std::vector<Argument>& arguments) {
  auto key = std::pair(find(Part::function, function), arguments);
  auto known = calls_.find(key);
  if (known == calls_.end()) {
    Result result = evaluate_function(*key.first, key.second);
    known = calls_.emplace(std::move(key), std::move(result)).first;
  }
  current().absorb(known->second.meaning);
  return known->second.node;
}

MaybeId Resolver::leaf(const FeatureRef& reference, const std::optional<Type>& type,
                       Content content) {
  if (!type) return std::nullopt;
  const Id id = graph_.reference(reference.to_string(), *type);
  contents_[id] = content;
  return id;
}

void Resolver::rejected_by(Engine engine, const std::string& reason) {
  if (engine == Engine::deployment) throw bad_expression("{}", reason);
  current().absorb({.problems = {Problem(place(), reason, "", Problem::Kind::container_only)}});
}

}  // namespace onnx2expr::expr
