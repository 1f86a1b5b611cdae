#include "expr/application/splice.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/application/edit_record.h"
#include "expr/application/phase_edits.h"
#include "expr/application/resolver.h"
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
      : application_(application),
        target_(target),
        host_(host_of(target)),
        in_target_(application.resolver(target)),
        program_(std::move(program)),
        edit_(edit) {}

  Spliced run(std::vector<Diagnostic>& remarks) && {
    take_place();
    Profile ours{program_.name, target_.schema};
    for (const std::string& name : program_.inherits) {
      if (const Profile* parent = target_.schema->find_profile(name))
        ours.parents.push_back(parent);
    }
    settle_conflicts(ours);
    for (const Profile* above : ours.lineage()) {
      for (const auto& [key, definition] : above->own) {
        // What another model declares or copies may go with that model.
        const bool is_copy =
            key.first == Part::input ||
            (key.first == Part::constant && !key.second.starts_with(above->name + '_'));
        if (!definition.is_stand_in() && (above->into.empty() || !is_copy))
          above_.emplace(key, definition);
      }
    }
    for (Feature& feature : program_.features) supply(feature);
    std::vector<Key> settings =
        set_phase(application_, target_, program_, edit_, records_, remarks);
    program_.phase = Phase::none;
    program_.rerank_count.reset();
    expose();
    program_.edit_records = lines_of(records_);
    for (const EditRecord& record : records_) {
      if (record.kind == "migration") program_.constants_owner = record["model"];
    }
    return {std::move(program_), std::move(settings), std::move(lacks_)};
  }

 private:
  void take_place() {
    const Profile* old = target_.schema->find_profile(program_.name);
    host_parents_ = written_parents(*host_.statement);
    if (old != nullptr) records_ = records_of(*old);
    if (old != nullptr && is_in_place(*old, target_)) {
      const Program shell = hollowed(*old);
      program_.inherits = shell.inherits;
      program_.statements = shell.statements;
      return;
    }
    lacks_.push_back(fmt::format("the profile '{}' does not inherit it", host_.name));
    if (old == nullptr || old->into.empty() || has_records(*old)) record_spellings();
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

  /// The names of the host's parents move to our profile, but not the way they were written.
  void record_spellings() {
    std::erase_if(records_, [](const EditRecord& record) { return record.kind == "parents"; });
    const auto record = [&](const Statement& statement) {
      const bool has_model = std::ranges::any_of(written_parents(statement), [&](const auto& name) {
        const Profile* parent = host_.schema->find_profile(name);
        return parent != nullptr && !parent->into.empty();
      });
      if (has_model) return;
      add_record(records_, {"parents",
                            {{"of", std::string(statement.keyword())},
                             {"was", std::string(inheritance_of(statement))}}});
    };
    record(*host_.statement);
    for (const std::string_view list : feature_lists) {
      for (const Statement* each : host_.own_lists(list)) {
        if (!written_parents(*each).empty()) record(*each);
      }
    }
    for (const Profile* parent : host_.parents) {
      for (EditRecord& other : records_of(*parent)) {
        if (other.kind == "parents") add_record(records_, std::move(other));
      }
    }
    if (std::ranges::count(records_, "parents", &EditRecord::kind) == 0)
      records_.push_back({"parents"});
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

  /// A list of ours would be hidden by the target's own. Several lists in one profile add up.
  void expose() {
    constexpr std::string_view list = "match-features";
    Names entries = std::exchange(program_.match_features, {});
    const std::vector<const Statement*> lists = target_.own_lists(list);
    const auto old = std::ranges::find_if(
        lists, [&](const Statement* each) { return is_exposure(*each, program_.name); });
    const std::string lack = fmt::format("the {} of '{}' differ", list, target_.name);
    if (entries.empty()) {
      if (old == lists.end()) return;
      lacks_.push_back(lack);
      return edit_.remove_with_comment(**old);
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
    if (old == lists.end() || (*old)->text() != statement) lacks_.push_back(lack);
    if (old != lists.end()) return edit_.replace((*old)->text(), statement);
    append_to(target_, "", {std::string(exposure_mark) + program_.name, statement}, edit_,
              records_);
  }

  const Application& application_;
  const Profile& target_;
  const Profile& host_;
  Resolver& in_target_;
  Program program_;
  Edit& edit_;
  Names host_parents_;  ///< After the edit.
  Definitions above_;   ///< What our profile inherits or has been given.
  EditRecords records_;
  Names lacks_;
};

/// Sets the parents as the user had written them, if they are the same again.
void restore_parents(const Profile& profile, const Statement& statement, const Names& parents,
                     const Profile& ours, Edit& edit) {
  const auto as_set = [&](const auto& names) {
    std::set<std::string, std::less<>> set(names.begin(), names.end());
    set.erase(profile.name);
    return set;
  };
  for (const EditRecord& record : records_of(ours)) {
    if (record.kind != "parents" || record["of"] != statement.keyword() || profile.is_generated)
      continue;
    const SourceFile probe("probe.profile", fmt::format("rank-profile p{} {{}}", record["was"]));
    if (!probe.problem && as_set(written_parents(probe.tree.body.at(0))) == as_set(parents))
      return edit.replace(inheritance_of(statement), edit.with_own_line_ends(record["was"]));
  }
  edit.set_parents(statement, parents);
}

/// The next model below takes over what ours had settled between several parents.
void hand_down_statements(const Profile& ours, const Profile& below, Edit& edit) {
  std::string text;
  for (const Statement& item : ours.statement->body) {
    if (item.kind == Statement::Kind::features || item.kind == Statement::Kind::phase ||
        item.kind == Statement::Kind::setting)
      text += fmt::format("\n    {}", item.text());
  }
  const std::vector<Statement>& body = below.statement->body;
  const auto next = std::ranges::find_if(body, [&](const Statement& item) {
    return item.keyword() == "constants" || Definition{below.file, &item, &below}.is_stand_in();
  });
  const std::string_view space =
      next == body.end() ? below.statement->end.space : next->head[0].space;
  edit.replace(space.substr(0, 0), edit.with_own_line_ends(text));
}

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
    if (is_link) {
      restore_parents(*below, *below->statement,
                      replaced(written_parents(*below->statement), {ours.name}, parents), ours,
                      edit(*below));
    }
    if (is_link && !below->into.empty()) hand_down_statements(ours, *below, edit(*below));
    for (const std::string_view list : feature_lists) {
      const Names kept = ours.own_lists(list).empty() ? parents : parents_of_lists(ours, list);
      for (const Statement* each : below->own_lists(list)) {
        if (is_exposure(*each, ours.name))
          edit(*below).remove_with_comment(*each);
        else if (is_link)
          restore_parents(*below, *each, replaced(written_parents(*each), {ours.name}, kept), ours,
                          edit(*below));
      }
    }
  }
}

Spliced splice(const Application& application, const Profile& target, Program program, Edits& edits,
               std::vector<Diagnostic>& remarks) {
  return Splicer(application, target, std::move(program), edits.of(*target.file)).run(remarks);
}

Profile place_of(const Program& program, const SchemaModel& schema) {
  Profile place{program.name, &schema};
  for (const std::string& name : program.into.empty() ? program.inherits : Names{program.into}) {
    if (const Profile* parent = schema.find_profile(name)) place.parents.push_back(parent);
  }
  return place;
}

bool has_records(const Profile& ours) {
  return std::ranges::count(records_of(ours), "parents", &EditRecord::kind) > 0;
}

Program hollowed(const Profile& ours) {
  Program shell;
  shell.edit_records = lines_of(records_of(ours));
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
