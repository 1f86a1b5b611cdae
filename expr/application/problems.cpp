#include "expr/application/problems.h"

#include <algorithm>

#include "expr/application/resolver.h"
#include "expr/base/error.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

class ProfileChecker {
 public:
  ProfileChecker(const Application& application, const Profile& profile)
      : application_(application), profile_(profile), resolver_(application.resolver(profile)) {}

  std::vector<Problem> run() && {
    problems_ = profile_.problems;
    for (Conflict& conflict : conflicts_of(profile_))
      problems_.push_back(std::move(conflict.problem));
    for (const auto& [key, definition] : resolver_.visible()) {
      if (key.first == Part::function) attempt([&] { check_function(key.second, definition); });
      if (key.first == Part::phase) attempt([&] { check_phase(key.second, definition); });
    }
    check_counts();
    for (const std::string_view list : feature_lists) {
      for (const Statement* own : profile_.own_lists(list)) attempt([&] { check_list(*own); });
      for (const auto& [feature, place] : profile_.features(list))
        attempt([&] {
          check_in_backend(list, resolver_.meaning(std::string(place.at), place), place);
        });
    }
    return std::move(problems_);
  }

 private:
  template <typename Check>
  void attempt(Check check) {
    try {
      check();
    } catch (const Problem& problem) {
      problems_.push_back(problem);
    }
  }

  /// A number of hits is either for each node or for all together.
  void check_counts() {
    for (const auto& [phase, count] :
         {std::pair("second-phase", "rerank-count"), std::pair("first-phase", "keep-rank-count")}) {
      const Definition* total =
          resolver_.find(Part::setting, fmt::format("{} total-{}", phase, count));
      if (total == nullptr ||
          resolver_.find(Part::setting, fmt::format("{} {}", phase, count)) == nullptr)
        continue;
      problems_.emplace_back(
          total->place(),
          fmt::format("the profile '{0}' would have both {1} and total-{1}", profile_.name, count),
          fmt::format("keep one of them: leave out --{}, or change the total here", count));
    }
  }

  /// Java parses every function, and types each that takes no arguments, used or not.
  void check_function(const std::string& name, const Definition& function) {
    if (const Definition* constant = resolver_.find(Part::constant, name)) {
      throw Problem(
          function.place(), fmt::format("'{}' is both a function and a constant", name),
          fmt::format("rename one; the constant is at {}", constant->place().to_string()));
    }
    application_.expression(function);
    if (function.statement->first(Role::parameter).empty())
      resolver_.meaning(Ast{.kind = Ast::Kind::name, .name = name}, function.place());
  }

  void check_phase(const std::string& phase, const Definition& expression) {
    const Place place = expression.place();
    const Meaning meaning = resolver_.meaning(expression);
    if (meaning.type && !meaning.type->is_scalar())
      throw Problem(place,
                    fmt::format("the {} gives {}, not a number", phase, meaning.type->to_string()));
    const bool is_first = phase == "first-phase";
    if (is_first && meaning.dependencies.has(Dependency::first_phase)) {
      throw Problem(place, "the first-phase reads firstPhase, its own result: a cycle",
                    "rank with --phase second");
    }
    if (phase != "global-phase") {
      if (meaning.dependencies.has(Dependency::second_phase))
        throw Problem(place, fmt::format("the {} reads secondPhase: a cycle", phase),
                      "rank with --phase global");
      return check_in_backend(phase, meaning, place);
    }
    check_second_phase(phase, meaning, place);
    std::ranges::copy_if(
        meaning.problems, std::back_inserter(problems_),
        [](const Problem& problem) { return problem.kind != Problem::Kind::container_only; });
    if (meaning.container_fault.empty()) return;
    problems_.emplace_back(place, "the global-phase reads " + meaning.container_fault,
                           "read it in a function of its own, and list that in match-features",
                           Problem::Kind::container_only);
  }

  void check_second_phase(std::string_view reader, const Meaning& meaning,
                          const Place& place) const {
    if (meaning.dependencies.has(Dependency::second_phase) &&
        resolver_.find(Part::phase, "second-phase") == nullptr)
      throw Problem(place, fmt::format("the {} reads secondPhase, but the profile '{}' has none",
                                       reader, profile_.name));
  }

  void check_in_backend(std::string_view reader, const Meaning& meaning, const Place& place) {
    check_second_phase(reader, meaning, place);
    if (meaning.dependencies.has(Dependency::container)) {
      throw Problem(place,
                    fmt::format("the {} reads a feature that only the global phase has", reader),
                    "rank with --phase global");
    }
    problems_.insert(problems_.end(), meaning.problems.begin(), meaning.problems.end());
  }

  void check_list(const Statement& list) const {
    const Place place = profile_.file->place(list);
    for (const std::string_view parent : list.all(Role::parent)) {
      if (std::ranges::count(profile_.statement->all(Role::parent), parent) > 0) continue;
      throw Problem(place,
                    fmt::format("{} inherits '{}', which is not a parent of '{}'", list.keyword(),
                                parent, profile_.name),
                    "name a profile that stands after the profile's own 'inherits'");
    }
    try {
      parse_feature_list(list.first(Role::value));
    } catch (const Error& error) {
      throw Problem(place, error.message(), "separate the features by white space");
    }
  }

  const Application& application_;
  const Profile& profile_;
  Resolver& resolver_;
  std::vector<Problem> problems_;
};

}  // namespace

std::vector<Problem> problems_of(const Application& application, const Profile& profile) {
  return ProfileChecker(application, profile).run();
}

std::vector<Problem> problems_of(const SchemaModel& schema) {
  std::vector<Problem> problems = schema.problems;
  std::map<std::string, const Definition*> files;
  const auto add_files = [&](const Definitions& definitions) {
    for (const auto& [key, constant] : definitions) {
      if (key.first != Part::constant || constant.statement->first(Role::path).empty()) continue;
      const Definition& other = *files.try_emplace(key.second, &constant).first->second;
      if (other.value() == constant.value()) continue;
      Problem& problem = problems.emplace_back(
          constant.place(), fmt::format("two constants in files are called '{}'", key.second),
          "a schema may have only one: rename the constant, or choose another --name");
      problem.subject = FeatureRef{key.second};
      problem = problem.described_by(
          problem.with_details({"the other is at " + other.place().to_string()}));
    }
  };
  add_files(schema.shared);
  for (const Profile* profile : schema.reachable_profiles()) {
    if (schema.has_profiles_of(*profile->schema)) add_files(profile->own);
  }
  return problems;
}

}  // namespace onnx2expr::expr
