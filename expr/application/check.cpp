#include "expr/application/check.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "expr/application/problems.h"
#include "expr/application/resolver.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {
namespace {

class ChangeChecker {
 public:
  ChangeChecker(const Application& before, const Application& after,
                std::span<const AddedModel> models)
      : before_(before), after_(after), models_(models) {}

  Findings run() && {
    for (const AddedModel& model : models_) check_model(model);
    for (const auto& [name, schema] : after_.schemas()) {
      for (const Problem& problem : problems_of(schema)) {
        const auto is_named = [&](const AddedModel& model) {
          return model.schema == name && problem.subject &&
                 (problem.subject->name == model.program->name ||
                  problem.subject->name == model.program->into);
        };
        judge(problem, std::ranges::any_of(models_, is_named),
              [&] { return problems_of(before_.schemas().at(name)); });
      }
    }
    for (const Profile& profile : after_.profiles()) {
      if (!profile.is_generated || affected_.contains(&profile) || written_.contains(&profile))
        check_profile(profile);
    }
    // A problem that blocks in one profile is no warning for having been found in another too.
    std::erase_if(findings_.warnings,
                  [&](const Problem& each) { return errors_.contains(each.identity); });
    return std::move(findings_);
  }

 private:
  void error(const Problem& problem) {
    if (errors_.insert(problem.identity).second) findings_.errors.push_back(problem);
  }

  /// `earlier` gives the problems of the same thing before the change.
  template <typename Earlier>
  void judge(const Problem& problem, bool is_written, Earlier earlier) {
    if (problem.subject && vouched_.contains(problem.subject->to_string())) return;
    const auto names_a_model = [&](const AddedModel& model) {
      return problem.subject && problem.subject->name.starts_with(model.program->name + '_');
    };
    const auto was_there = [&] {
      return !fresh_files_.contains(problem.path) && std::ranges::none_of(models_, names_a_model) &&
             std::ranges::count(earlier(), problem.identity, &Problem::identity) > 0;
    };
    if (problem.kind != Problem::Kind::doubt &&
        ((is_written && problem.kind == Problem::Kind::fatal) || !was_there()))
      error(problem);
    else if (warnings_.insert(problem.identity).second)
      findings_.warnings.push_back(problem);
  }

  void check_profile(const Profile& profile) {
    std::optional<std::vector<Problem>> known;
    const auto earlier = [&]() -> const std::vector<Problem>& {
      if (known) return *known;
      known.emplace();
      // A new profile had none, but it inherits those of its parents.
      for (const Profile* each : profile.is_generated ? profile.lineage() : std::vector{&profile}) {
        const auto& old = before_.schemas().at(each->schema->name).profiles;
        if (!old.contains(each->name) || old.at(each->name)->is_generated) continue;
        std::ranges::copy(problems_of(before_, *old.at(each->name)), std::back_inserter(*known));
      }
      return *known;
    };
    for (const Problem& problem : problems_of(after_, profile)) {
      // A name with no arguments is hardly a rank feature that is newer than we are.
      const bool lacks_function = problem.subject && problem.subject->arguments.empty();
      if (lacks_function && profile.is_generated && fresh_files_.contains(profile.file->path))
        error(problem);
      else if (affected_.contains(&profile) || written_.contains(&profile))
        judge(problem, written_.contains(&profile), earlier);
      else if (warnings_.insert(problem.identity).second)
        findings_.warnings.push_back(problem);
    }
  }

  void check_model(const AddedModel& model) {
    const Program& program = *model.program;
    const SchemaModel& schema = after_.schemas().at(model.schema);
    const Profile* ours = schema.find_profile(program.name);
    const Profile* target = program.into.empty() ? ours : schema.find_profile(program.into);
    // If a file cannot be read, or the name is taken twice, that is among the schema's problems.
    if (ours == nullptr || target == nullptr || !ours->is_generated) return;
    fresh_files_.insert(ours->file->path);
    const std::vector<const Profile*> lineage = target->lineage();
    written_.insert(lineage.begin(), lineage.end());
    for (const Feature& feature : program.features) {
      vouched_.insert(feature.vouched.begin(), feature.vouched.end());
      if (feature.is_stated && !feature.ref.arguments.empty()) vouched_.insert(feature.name);
    }
    for (const Profile* other : lineage) {
      if (other != ours) check_names(model, other->own, other->is_or_inherits(*ours));
    }
    check_names(model, schema.shared, false);
    if (const Profile* old = before_.schemas().at(model.schema).find_profile(program.name)) {
      for (const Profile* below : before_.descendants(*old))
        affected_.insert(after_.schemas().at(below->schema->name).find_profile(below->name));
    }
    for (const Profile* below : after_.descendants(*ours)) {
      affected_.insert(below);
      try {
        check_features(program, *below);
        if (below != ours) check_overrides(program, *below);
        if (below != ours && program.precomputation) check_stored_work(program, *below);
      } catch (const Problem&) {
        continue;  // It is found again when the profile is checked.
      }
    }
  }

  /// Between our profile and the one that ranks, a shared name would override in silence. The user
  /// may override a function that we had written before.
  void check_names(const AddedModel& model, const Definitions& definitions, bool is_below) {
    const Program& program = *model.program;
    const auto check = [&](const std::string& name) {
      for (const Part part : {Part::function, Part::constant}) {
        const Definition* other = find(definitions, part, name);
        if (other == nullptr || (!is_below && other->is_stand_in())) continue;
        const Profile* old = before_.schemas().at(model.schema).find_profile(program.name);
        if (is_below && !other->owner->is_generated && old != nullptr &&
            old->own.contains({part, name}))
          continue;
        error({other->place(),
               fmt::format("'{}' is also a name in the model '{}'", name, program.name),
               "choose another --name"});
      }
    };
    for (const Function& function : program.functions) {
      check(function.name);
      for (const Relay& relay : function.relays) check(relay.name);
    }
    for (const Constant& constant : program.constants) check(constant.name);
  }

  void check_features(const Program& program, const Profile& profile) {
    for (const Feature& feature : program.features) {
      const Meaning meaning = after_.resolver(profile).meaning(feature.name);
      const bool is_text = meaning.content == Content::text;
      const bool is_number =
          !is_text && meaning.content != Content::any && feature.type.is_scalar();
      if (!meaning.type || (vouched_.contains(feature.name) && !meaning.problems.empty())) continue;
      if (*meaning.type == feature.type && (feature.is_string ? !is_number : !is_text)) continue;
      error({profile.is_generated ? Place() : profile.place(),
             fmt::format("the model '{}' reads {} as {}, but in the profile '{}' it is {}",
                         program.name, feature.name, feature.type_text(), profile.name,
                         is_text ? "string" : meaning.type->to_string()),
             "give them one type, or bind the input to something else"});
    }
  }

  /// The feed computes the stored field by the model as it is, and the guard notices only inputs.
  void check_stored_work(const Program& program, const Profile& profile) {
    const auto check = [&](Part part, const std::string& name) {
      const Definition* own = find(profile.own, part, name);
      if (own == nullptr) return;
      error(
          {own->place(),
           fmt::format("the profile '{}' overrides '{}', but the field {} is computed without that",
                       profile.name, name, program.precomputation->field),
           "leave out the override, or convert the model without --precompute"});
    };
    for (const Constant& constant : program.constants) check(Part::constant, constant.name);
    for (const Function& function : program.functions) {
      if (!function.is_input && function.name != program.score_function)
        check(Part::function, function.name);
    }
  }

  void check_overrides(const Program& program, const Profile& profile) {
    for (const Function& function : program.functions) {
      const Definition* own = find(profile.own, Part::function, function.name);
      if (own == nullptr) continue;
      if (profile.is_generated) {
        error({own->place(),
               fmt::format("'{}' is also a name in the model '{}'", function.name, program.name),
               "choose another --name"});
      }
      const Meaning meaning = after_.resolver(profile).meaning(function.name);
      if (!meaning.type ||
          (*meaning.type == function.type && own->statement->first(Role::parameter).empty()))
        continue;
      error(
          {own->place(),
           fmt::format(
               "'{}' overrides a function of the model '{}', which takes no arguments and gives {}",
               function.name, program.name, function.type.to_string()),
           "give it that type"});
    }
  }

  const Application& before_;
  const Application& after_;
  std::span<const AddedModel> models_;
  /// The profiles that must be right for the models to rank, and those that inherit a model.
  std::unordered_set<const Profile*> written_;
  std::unordered_set<const Profile*> affected_;
  std::set<std::string> fresh_files_;
  std::set<std::string> vouched_;
  std::set<std::string> errors_;
  std::set<std::string> warnings_;
  Findings findings_;
};

}  // namespace

Findings check_change(const Application& before, const Application& after,
                      std::span<const AddedModel> models) {
  return ChangeChecker(before, after, models).run();
}

}  // namespace onnx2expr::expr
