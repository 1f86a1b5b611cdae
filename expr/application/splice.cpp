#include "expr/application/splice.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"

namespace onnx2expr::expr {
namespace {

Names written_parents(const Statement& statement) {
  const std::vector<std::string_view> names = statement.all(Role::parent);
  return {names.begin(), names.end()};
}

/// The parents that a profile's own lists of that name add to.
Names parents_of_lists(const Profile& profile, std::string_view list) {
  Names names;
  for (const Statement* each : profile.own_lists(list)) {
    for (const std::string& name : written_parents(*each)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::string list_statement(std::string_view list, const Names& parents, const Names& entries) {
  return fmt::format("{}{}{} {{{}{}{}}}", list, parents.empty() ? "" : " inherits ",
                     fmt::join(parents, ", "), entries.empty() ? "" : " ", fmt::join(entries, " "),
                     entries.empty() ? "" : " ");
}

/// `names` with `replacements` in the place of the first of `old`, and without the others.
Names replaced(const Names& names, const Names& old, const Names& replacements) {
  Names result;
  for (const std::string& name : names) {
    for (const std::string& each : std::ranges::count(old, name) > 0 ? replacements : Names{name}) {
      if (std::ranges::count(result, each) == 0) result.push_back(each);
    }
  }
  return result;
}

bool is_exposure(const Statement& list, std::string_view model) {
  const std::string_view comment = trimmed(list.head[0].space);
  const std::size_t mark = comment.rfind(exposure_mark);
  return mark != std::string_view::npos &&
         (model.empty() || comment.substr(mark + exposure_mark.size()) == model);
}

std::string copy_of(const Definition& definition) {
  std::string text(definition.statement->text());
  std::erase(text, '\r');
  return text;
}

/// NaN, so that a score cannot look right if the override is ever lost.
std::string placeholder(const Type& type) {
  if (!type.is_dense()) return type.to_string() + ":{}";
  const std::string cell = type.cell() == CellType::int8 ? "0" : "sqrt(-1)";
  return type.is_scalar() ? cell : fmt::format("{}({})", type.to_string(), cell);
}

class Splicer {
 public:
  Splicer(const Application& application, const Profile& target, Program program, Edit& edit)
      : target_(target),
        host_(host_of(target)),
        in_target_(application.resolver(target)),
        program_(std::move(program)),
        edit_(edit) {}

  Program run(std::vector<Diagnostic>& remarks) && {
    take_place();
    Profile ours{program_.name, target_.schema};
    for (const std::string& name : program_.inherits) {
      if (const Profile* parent = target_.schema->find_profile(name))
        ours.parents.push_back(parent);
    }
    settle_conflicts(ours);
    for (const Profile* above : ours.lineage()) {
      for (const auto& [key, definition] : above->own) {
        // What another model declares may go with that model.
        if (!definition.is_stand_in() && (above->into.empty() || key.first != Part::input))
          above_.emplace(key, definition);
      }
    }
    for (Feature& feature : program_.features) supply(feature);
    set_phase(remarks);
    expose();
    return std::move(program_);
  }

 private:
  void take_place() {
    const Profile* old = target_.schema->find_profile(program_.name);
    host_parents_ = written_parents(*host_.statement);
    if (old != nullptr && is_in_place(*old, target_)) {
      const Program shell = hollowed(*old);
      program_.inherits = shell.inherits;
      program_.statements = shell.statements;
      return;
    }
    // In this schema, the name of a parent that the host extends would mean the host.
    const Names moved = replaced(host_parents_, {host_.name, program_.name}, {});
    program_.inherits = moved;
    host_parents_ = replaced(host_parents_, moved, {});
    if (host_.name == "default") std::erase(host_parents_, "default");
    if (std::ranges::count(host_parents_, program_.name) == 0)
      host_parents_.push_back(program_.name);
    edit_.set_parents(*host_.statement, host_parents_);
    for (const std::string_view list : feature_lists) {
      const Names kept = replaced(parents_of_lists(host_, list), {host_.name, program_.name}, {});
      if (!kept.empty() && moved.size() > 1)
        program_.statements.push_back(list_statement(list, kept, {}));
      for (const Statement* each : host_.own_lists(list)) {
        if (!is_exposure(*each, program_.name))
          edit_.set_parents(*each, replaced(written_parents(*each), moved, {program_.name}));
      }
    }
  }

  /// What the host settled between its parents, our profile now has to. The host overrides it.
  void settle_conflicts(const Profile& ours) {
    std::set<Key> keys;
    for (const Conflict& conflict : conflicts_of(ours)) keys.insert(conflict.key);
    for (const auto& [part, name] : keys) {
      const Definition* own = find(host_.own, part, name);
      const auto starts_so = [&](const std::string& text) { return text.starts_with(name); };
      const std::string phase = name.substr(0, name.find(' '));
      if (std::ranges::count(feature_lists, name) > 0 && !host_.own_lists(name).empty()) {
        if (std::ranges::none_of(program_.statements, starts_so))
          program_.statements.push_back(name + " {}");
      } else if (own != nullptr && part == Part::phase) {
        program_.statements.push_back(name + " { expression: 0 }");
      } else if (own != nullptr && part == Part::setting) {
        program_.statements.push_back(phase == name || !phase.ends_with("-phase")
                                          ? copy_of(*own)
                                          : fmt::format("{} {{ {} }}", phase, copy_of(*own)));
      }
    }
    std::ranges::sort(program_.statements);
  }

  /// Vespa checks our profile by itself, so it needs whatever the feature finds in the target.
  void supply(Feature& feature) {
    if (feature.is_query_input()) {
      const std::string name = feature.ref.subject();
      const Definition* inherited = find(above_, Part::input, name);
      const Definition* own = in_target_.find(Part::input, name);
      feature.is_inherited = inherited != nullptr && own != nullptr &&
                             type_name(inherited->statement->first(Role::type)) ==
                                 type_name(own->statement->first(Role::type));
      if (own != nullptr && !feature.is_inherited) feature.default_value = default_of(*own);
    } else {
      supply(feature.ref, feature.type);
    }
  }

  void supply(const FeatureRef& reference, const std::optional<Type>& type) {
    const bool is_constant = reference.kind() == FeatureRef::Kind::constant;
    const std::string& name = is_constant ? reference.arguments[0].name : reference.name;
    const Definition* function = is_constant ? nullptr : in_target_.find(Part::function, name);
    const Definition* constant = in_target_.find(Part::constant, name);
    if (function != nullptr &&
        function->statement->all(Role::parameter).size() == reference.arguments.size()) {
      if (above_.emplace(Key(Part::function, name), *function).second) {
        program_.statements.push_back(
            fmt::format("{}\n    function {}({}) {{\n        expression: {}\n    }}", stand_in_mark,
                        name, fmt::join(function->statement->all(Role::parameter), ", "),
                        placeholder(type.value_or(Type()))));
      }
    } else if (constant != nullptr && constant->owner != nullptr &&
               (is_constant || reference.is_bare())) {
      if (above_.emplace(Key(Part::constant, name), *constant).second)
        program_.statements.push_back(
            fmt::format("constants {{\n        {}\n    }}", copy_of(*constant)));
    } else if (reference.is_normalizer() || name.starts_with("token")) {
      for (const FeatureRef& argument : reference.arguments) supply(argument, std::nullopt);
    }
  }

  void set_phase(std::vector<Diagnostic>& remarks) {
    const Phase phase = std::exchange(program_.phase, Phase::none);
    const std::optional<int> count = std::exchange(program_.rerank_count, std::nullopt);
    if (phase == Phase::none) return;
    const std::string name = fmt::format("{}-phase", to_string(phase));
    std::vector<std::string> missing;
    const auto set = [&](const Definition* own, std::string_view key, const std::string& value) {
      if (own == nullptr) return missing.push_back(fmt::format("{}: {}", key, value));
      edit_.replace(own->statement->first(Role::value), value);
    };
    const Definition* expression = find(target_.own, Part::phase, name);
    set(expression, "expression", program_.score_function);
    if (count)
      set(find(target_.own, Part::setting, name + " rerank-count"), "rerank-count",
          std::to_string(*count));
    if (expression != nullptr &&
        expression->statement->first(Role::value) != program_.score_function) {
      Diagnostic& note = remarks.emplace_back(
          Diagnostic{.severity = Severity::note,
                     .message = fmt::format("{}: the model replaces the {} of '{}', which was:",
                                            expression->place().to_string(), name, target_.name)});
      for (std::string_view old = expression->statement->first(Role::value); !old.empty();)
        note.details.emplace_back(trimmed(take_line(old)));
    }
    if (missing.empty()) return;
    const auto block = std::ranges::find(target_.statement->body, name, &Statement::keyword);
    if (block != target_.statement->body.end()) return edit_.append(*block, missing);
    for (std::string& line : missing) line.insert(0, "\t");
    missing.insert(missing.begin(), name + " {");
    missing.emplace_back("}");
    edit_.append(*target_.statement, missing);
  }

  /// A list of ours would be hidden by the target's own. Several lists in one profile add up.
  void expose() {
    constexpr std::string_view list = "match-features";
    Names entries = std::exchange(program_.match_features, {});
    const std::vector<const Statement*> lists = target_.own_lists(list);
    const auto old = std::ranges::find_if(
        lists, [&](const Statement* each) { return is_exposure(*each, program_.name); });
    if (entries.empty()) {
      if (old != lists.end()) edit_.remove_with_comment(**old);
      return;
    }
    Names parents;
    if (std::ranges::all_of(lists, [](const Statement* each) { return is_exposure(*each, {}); })) {
      parents = &target_ == &host_ ? host_parents_ : written_parents(*target_.statement);
      // A list cannot name a parent that has a dot in its full name.
      const auto has_dot = [](const Profile* parent) {
        return parent->name.find('.') != std::string::npos;
      };
      if (&target_ != &host_ && std::ranges::any_of(target_.parents, has_dot)) {
        parents.clear();
        for (const Profile* parent : target_.parents)
          std::ranges::copy(std::views::keys(parent->features(list)), std::back_inserter(entries));
      }
    }
    const std::string statement = list_statement(list, parents, entries);
    if (old != lists.end()) return edit_.replace((*old)->text(), statement);
    edit_.append(*target_.statement, {std::string(exposure_mark) + program_.name, statement});
  }

  const Profile& target_;
  const Profile& host_;
  Resolver& in_target_;
  Program program_;
  Edit& edit_;
  Names host_parents_;  ///< After the edit.
  Definitions above_;   ///< What our profile inherits or has been given.
};

}  // namespace

const Profile& host_of(const Profile& target) {
  const Profile* host = &target;
  while (host->outer != nullptr) host = host->outer;
  return *host;
}

bool is_in_place(const Profile& ours, const Profile& target) {
  if (ours.into != target.name) return false;
  for (const Profile* link = &host_of(target); link != &ours;) {
    std::vector<const Profile*> parents = link->parents;
    std::erase_if(parents, [&](const Profile* parent) { return parent->name == link->name; });
    if (parents.size() != 1 || parents[0]->into.empty()) return false;
    link = parents[0];
  }
  return true;
}

void unsplice(const Application& application, const Profile& ours, const Profile* target,
              Edits& edits) {
  const auto edit = [&](const Profile& profile) -> Edit& { return edits.of(*profile.file); };
  const Profile* earlier = ours.into.empty() ? nullptr : ours.schema->find_profile(ours.into);
  const Names parents = written_parents(*ours.statement);
  for (const Profile* below : application.descendants(ours)) {
    const auto leads_to = [&](const Profile* end) {
      return end != nullptr && end->is_or_inherits(*below);
    };
    const bool is_link =
        std::ranges::count(below->parents, &ours) > 0 && (leads_to(earlier) || leads_to(target));
    if (is_link)
      edit(*below).set_parents(*below->statement,
                               replaced(written_parents(*below->statement), {ours.name}, parents));
    for (const std::string_view list : feature_lists) {
      const Names kept = ours.own_lists(list).empty() ? parents : parents_of_lists(ours, list);
      for (const Statement* each : below->own_lists(list)) {
        if (is_exposure(*each, ours.name))
          edit(*below).remove_with_comment(*each);
        else if (is_link)
          edit(*below).set_parents(*each, replaced(written_parents(*each), {ours.name}, kept));
      }
    }
  }
}

Program splice(const Application& application, const Profile& target, Program program, Edits& edits,
               std::vector<Diagnostic>& remarks) {
  return Splicer(application, target, std::move(program), edits.of(*target.file)).run(remarks);
}

Program hollowed(const Profile& ours) {
  Program shell;
  shell.name = ours.name;
  shell.inherits = written_parents(*ours.statement);
  shell.into = ours.into;
  for (const std::string_view list : feature_lists) {
    const Names parents = parents_of_lists(ours, list);
    if (!ours.into.empty() && !parents.empty())
      shell.statements.push_back(list_statement(list, parents, {}));
  }
  return shell;
}

}  // namespace onnx2expr::expr
