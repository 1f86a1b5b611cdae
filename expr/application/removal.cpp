#include "expr/application/removal.h"

#include <algorithm>
#include <ranges>

#include "expr/application/calls.h"
#include "expr/application/migration_edits.h"
#include "expr/application/phase_edits.h"
#include "expr/application/problems.h"
#include "expr/application/resolver.h"
#include "expr/application/splice.h"
#include "expr/application/stored_field.h"
#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

using Profiles = std::vector<const Profile*>;

/// The same profile in another state of the application, or null.
const Profile* counterpart(const Profile& profile, const Application& application) {
  const auto& profiles = application.schemas().at(profile.schema->name).profiles;
  const auto found = profiles.find(profile.name);
  return found == profiles.end() ? nullptr : found->second;
}

Profiles profiles_of_model(const Application& application, const SchemaModel& schema,
                           const std::string& name) {
  Profiles found;
  Names models;
  for (const Profile& profile : application.profiles()) {
    if (!profile.is_generated ||
        (!schema.has_profiles_of(*profile.schema) && !profile.schema->has_profiles_of(schema)))
      continue;
    const std::string migration = migration_of(profile);
    if (migration == name ||
        (migration.empty() && profile.name == name && profile.schema == &schema))
      found.push_back(&profile);
    if (profile.name == name && !migration.empty() && migration != name) {
      throw wrong_usage("'{}' is one copy of the migrated model '{}'", name, migration)
          .with_hint(fmt::format("remove '{}', which gives all of them back to Vespa", migration));
    }
    if (profile.schema == &schema) models.push_back(migration.empty() ? profile.name : migration);
  }
  if (!found.empty()) return found;
  throw(schema.profiles.contains(name)
            ? wrong_usage("onnx2expr did not write the profile '{}'", name)
            : wrong_usage("the schema '{}' has no model '{}'", schema.name, name))
      .with_hint(models.empty() ? "it has none that onnx2expr wrote"
                                : real_names("models", name, models));
}

class Remover {
 public:
  Remover(std::shared_ptr<const Application> before, const Profiles& profiles, std::string name)
      : before_(std::move(before)),
        profiles_(profiles),
        name_(std::move(name)),
        view_(before_),
        sources_(before_->sources()) {}

  Sources run(std::vector<Diagnostic>& remarks) && {
    for_each_copy([&](const Profile& ours) {
      remove_added_functions(*view_, ours, edits_);
      restore_settings(ours, edits_);
      if (!ours.into.empty() && !has_records(ours)) remove_unrecorded_phases(ours, edits_, remarks);
    });
    for_each_copy([&](const Profile& ours) { remove_empty_phases(ours, edits_); });
    for_each_copy([&](const Profile& ours) { unsplice(*view_, ours, nullptr, edits_); });
    for_each_copy([&](const Profile& ours) { close_blocks(ours, edits_); });
    for_each_copy([&](const Profile& ours) { restore_block_and_uses(*view_, ours, edits_); });
    refuse_callers();
    for (const Profile* ours : profiles_) sources_.files.erase(ours->file->path);
    refuse_new_problems(Application(sources_));
    return std::move(sources_);
  }

 private:
  template <typename Step>
  void for_each_copy(Step step) {
    for (const Profile* original : profiles_) {
      step(*counterpart(*original, *view_));
      if (edits_.empty()) continue;
      edits_.apply(sources_);
      for (const auto& file : std::views::values(sources_.files)) {
        if (file->problem && file.get() != before_->sources().find(file->path)) {
          throw wrong_usage("{}: the edits of '{}' cannot be undone here", file->path, name_)
              .with_hint("take its phase out by hand, and run the command again");
        }
      }
      view_ = std::make_shared<const Application>(sources_);
    }
  }

  bool is_copy(const Profile& profile) const {
    return std::ranges::any_of(
        profiles_, [&](const Profile* ours) { return ours->file->path == profile.file->path; });
  }

  /// Those that could call the model, as they are now.
  Profiles heirs() const {
    Profiles found;
    for (const Profile* original : before_->descendants(profiles_)) {
      if (!is_copy(*original)) found.push_back(counterpart(*original, *view_));
    }
    return found;
  }

  std::set<std::string> names_of_model() const {
    std::set<std::string> names;
    for (const Profile* ours : profiles_) {
      for (const auto& [key, definition] : ours->own) {
        const bool is_callable = key.first == Part::function || key.first == Part::constant;
        if (is_callable && key.second.starts_with(ours->name + '_')) names.insert(key.second);
      }
      for (const EditRecord& record : records_of(*ours)) {
        if (record.kind == "function") names.insert(record["name"]);
      }
    }
    return names;
  }

  /// The lines are those of the files on disk.
  Place place_before(const Profile& profile, const Mention& mention) const {
    const Profile& old = *counterpart(profile, *before_);
    for (const Mention& each : mentions_in(*before_, old)) {
      if (each.holder == mention.holder && each.name == mention.name) return each.place;
    }
    return old.place();
  }

  void refuse_callers() const {
    const std::set<std::string> names = names_of_model();
    std::vector<std::string> callers;
    const auto add = [&](const Place& place, const std::string& what) {
      const std::string line = fmt::format("{}: {}", place.to_string(), what);
      if (std::ranges::count(callers, line) == 0) callers.push_back(line);
    };
    for (const Profile* profile : heirs()) {
      const Place start = counterpart(*profile, *before_)->place();
      for (const Profile* parent : profile->parents) {
        if (parent->is_generated && is_copy(*parent))
          add(start, fmt::format("the profile '{}' inherits '{}'", profile->name, parent->name));
      }
      for (const Mention& mention : mentions_in(*view_, *profile)) {
        if (!names.contains(mention.name) || keeps_definition(*profile, mention.name)) continue;
        if (profile->is_generated)
          add(start, fmt::format("the model '{}' reads {}", profile->name, mention.name));
        else
          add(place_before(*profile, mention),
              fmt::format("{} of the profile '{}' calls {}", mention.holder, profile->name,
                          mention.name));
      }
    }
    if (callers.empty()) return;
    throw wrong_usage("the model '{}' is still in use:", name_)
        .with_details(std::move(callers))
        .with_hint("take it out of those, and run the command again" + replaced_expressions());
  }

  /// Whether the user has a definition of that name too.
  bool keeps_definition(const Profile& profile, const std::string& name) const {
    const Definition* function = view_->resolver(profile).find(Part::function, name);
    return function != nullptr && !function->owner->is_generated;
  }

  std::string replaced_expressions() const {
    std::string text;
    for (const EditRecord& record : records_of(*profiles_[0])) {
      if (record.kind == "setting" && record["key"] == "expression" && record.has("was")) {
        text += fmt::format("; before the model, the {} of '{}' was {}", record["phase"],
                            record["profile"], on_one_line(record["was"].substr(0, 200)));
      }
    }
    return text;
  }

  /// An expression that was put back may call what is no longer there.
  void refuse_new_problems(const Application& after) const {
    std::vector<Diagnostic> errors;
    for (const Profile* old : before_->descendants(profiles_)) {
      if (is_copy(*old)) continue;
      const std::vector<Problem> known = problems_of(*before_, *old);
      for (const Problem& problem : problems_of(after, *counterpart(*old, after))) {
        if (problem.kind == Problem::Kind::doubt ||
            std::ranges::count(known, problem.identity, &Problem::identity) > 0)
          continue;
        add_remark(errors,
                   problem.within(fmt::format("without '{}', the package would not deploy", name_))
                       .with_hint("write the phase as it should be without the model, and run the "
                                  "command again" +
                                  replaced_expressions())
                       .diagnostic());
      }
    }
    if (!errors.empty()) throw Error(Fault::usage, "", std::move(errors));
  }

  std::shared_ptr<const Application> before_;
  const Profiles& profiles_;
  std::string name_;
  std::shared_ptr<const Application> view_;
  Sources sources_;
  Edits edits_;
};

}  // namespace

WithoutModel::WithoutModel(const std::shared_ptr<const Application>& before,
                           const std::string& schema, const std::string& name) {
  // A file that cannot be read may hide a call.
  before->sources().require_readable();
  profiles = profiles_of_model(*before, before->schema(schema), name);
  sources = Remover(before, profiles, name).run(remarks);
  for (const Profile* ours : profiles) {
    Program nothing;
    nothing.name = ours->name;
    std::ranges::copy(notes_on_old_fields(*ours->schema, nothing), std::back_inserter(remarks));
  }
}

}  // namespace onnx2expr::expr
