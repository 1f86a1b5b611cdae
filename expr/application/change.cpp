#include "expr/application/change.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include <fmt/ranges.h>

#include "expr/application/calls.h"
#include "expr/application/parents.h"
#include "expr/application/phase_edits.h"
#include "expr/application/resolver.h"
#include "expr/application/splice.h"
#include "expr/application/stored_field.h"
#include "expr/emit/marks.h"
#include "expr/emit/writers.h"
#include "expr/syntax/limits.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

namespace {

/// `target` is where the model is to go now, or null.
void refuse_loss_of_phase(const Application& application, const Profile& ours,
                          const Profile* target, const Program& program) {
  const Profile* earlier = ours.into.empty() ? nullptr : ours.schema->find_profile(ours.into);
  if (earlier == nullptr || (target != nullptr && earlier->is_or_inherits(host_of(*target))))
    return;
  for (const Phase each : {Phase::first, Phase::second, Phase::global}) {
    if (!phase_calls(application, *earlier, phase_name(each), program.score_function)) continue;
    throw Problem(
        earlier->place(),
        fmt::format("the {} of '{}' calls {}, which it would lose", phase_name(each), earlier->name,
                    program.score_function),
        fmt::format("choose another --name to keep both, or first run 'onnx2expr remove {}'",
                    ours.name));
  }
}

}  // namespace

Change::Change(std::shared_ptr<const Application> before)
    : before_(std::move(before)), sources_(before_->sources()), view_(before_) {}

void Change::edit(Edits edits) {
  edits_ = std::move(edits);
  application();
}

const Profile* Change::earlier(const std::string& schema, const std::string& name) const {
  const auto found = before_->schemas().find(schema);
  if (found == before_->schemas().end() || !found->second.profiles.contains(name)) return nullptr;
  const Profile* profile = found->second.profiles.at(name);
  return profile->is_generated ? profile : nullptr;
}

std::string Change::path_for(const std::string& schema, const std::string& name) const {
  const Profile* old = earlier(schema, name);
  return old != nullptr ? old->file->path : fmt::format("schemas/{}/{}.profile", schema, name);
}

void Change::put(const std::string& path, std::string text) {
  sources_.put(path, std::move(text));
  unseen_files_.insert(path);
}

const std::shared_ptr<const Application>& Change::application() {
  if (unseen_files_.empty() && edits_.empty()) return view_;
  edits_.apply(sources_);
  unseen_files_.clear();
  unseen_models_.clear();
  unseen_hosts_.clear();
  return view_ = std::make_shared<const Application>(sources_);
}

void Change::forget(const std::string& schema, const std::string& name, const Names& records) {
  const Profile* old = earlier(schema, name);
  const std::string path = path_for(schema, name);
  const auto found = before_->schemas().find(schema);
  if (old == nullptr &&
      (found == before_->schemas().end() || found->second.find_profile(name) != nullptr ||
       sources_.find(path) != nullptr)) {
    return;
  }
  Program shell = old == nullptr ? Program() : hollowed(*old);
  shell.name = name;
  std::ranges::copy(records, std::back_inserter(shell.edit_records));
  std::ostringstream text;
  write_profile(text, shell);
  put(path, std::move(text).str());
  forgotten_.insert(path);
}

Problem name_is_taken(const Profile& other) {
  return {other.place(), fmt::format("there is already a profile called '{}'", other.name),
          fmt::format("choose another --name; to use the model in that profile, add --into {} too",
                      other.name)};
}

void Change::claim_name(const Program& program, const std::string& schema, bool force) const {
  if (earlier(schema, program.name) != nullptr) return;
  const std::string path = path_for(schema, program.name);
  const SourceFile* file = before_->sources().find(path);
  const auto found = before_->schemas().find(schema);
  const Profile* other =
      found == before_->schemas().end() ? nullptr : found->second.find_profile(program.name);
  if (other != nullptr && other->file != nullptr && other->file != file && !other->is_generated) {
    throw name_is_taken(*other);
  }
  const bool is_damaged =
      file != nullptr && file->problem && file->text.find(authorship) != std::string::npos;
  if (file != nullptr && !is_damaged && !force) {
    throw Error(Fault::output, "", path + ": onnx2expr did not write this file")
        .with_hint("choose another --name, or replace it with --force");
  }
}

bool Change::needs_new_view(const Program& program, const std::string& schema) const {
  const Profile* target = view_->schema(schema).find_profile(program.into);
  if (target == nullptr || unseen_files_.contains(path_for(schema, program.name))) return true;
  const auto is_unseen = [&](const Profile* above) {
    return above->is_generated && above->into.empty() && unseen_files_.contains(above->file->path);
  };
  const auto reads_unseen = [&](const Feature& feature) {
    for (std::size_t end = feature.ref.name.find('_'); end != std::string::npos;
         end = feature.ref.name.find('_', end + 1)) {
      if (unseen_models_.contains(feature.ref.name.substr(0, end))) return true;
    }
    return false;
  };
  return unseen_hosts_.contains(&host_of(*target)) ||
         std::ranges::any_of(target->lineage(), is_unseen) ||
         std::ranges::any_of(program.features, reads_unseen);
}

Program Change::place(const Program& program, const std::string& schema) {
  const auto look = [&] {
    const SchemaModel& model = view_->schema(schema);
    const Profile* ours = model.find_profile(program.name);
    return std::pair(
        ours != nullptr && ours->is_generated && ours->schema == &model ? ours : nullptr,
        program.into.empty() ? nullptr : &require_target(model, program.into));
  };
  const auto must_move = [&] {
    const auto [ours, target] = look();
    return ours != nullptr && (target == nullptr || !is_in_place(*ours, *target)) &&
           view_->descendants(*ours).size() > 1;
  };
  if (needs_new_view(program, schema) || must_move()) application();
  if (must_move()) {
    refuse_loss_of_phase(*view_, *look().first, look().second, program);
    unsplice(*view_, *look().first, look().second, edits_);
    application();
  }
  if (program.into.empty()) return program;
  const auto [ours, target] = look();
  const auto [ranker, is_first] =
      rankers_.try_emplace({schema, program.into, program.phase}, program.name);
  if (!is_first && program.phase != Phase::none) {
    throw Problem(target->place(),
                  fmt::format("both '{}' and '{}' are to be the {}-phase of '{}'", ranker->second,
                              program.name, to_string(program.phase), program.into),
                  "give neither a phase, and blend their scores in the profile");
  }
  if (ours == nullptr || !is_in_place(*ours, *target)) unseen_hosts_.insert(&host_of(*target));
  Spliced spliced = splice(*view_, *target, program, edits_, remarks_);
  lacks_.back() = std::move(spliced.lacks);
  for (const auto& [part, name] : spliced.new_settings) {
    lacks_.back().push_back(
        part == Part::phase
            ? fmt::format("the {} of '{}' does not use {}", name, program.into,
                          program.score_function)
            : fmt::format("the {} of '{}' is not {}", name, program.into, *program.rerank_count));
  }
  if (!program.with_children && !spliced.new_settings.empty())
    new_phases_.push_back({{&program, schema}, std::move(spliced.new_settings)});
  return std::move(spliced.program);
}

std::optional<Problem> Change::unasked_change(const NewPhase& phase) {
  const Program& program = *phase.model.program;
  const Application& after = *application();
  const Profile* target = after.schemas().at(phase.model.schema).find_profile(program.into);
  if (target == nullptr) return std::nullopt;
  Names children;
  for (const Profile* child : after.descendants(*target)) {
    const auto gets = [&](const Key& key) {
      const Definition* inherited = after.resolver(*child).find(key.first, key.second);
      return inherited != nullptr && inherited->owner == target;
    };
    const bool ranked_before =
        child->into.empty() &&
        before_->schemas().at(child->schema->name).profiles.contains(child->name);
    if (child != target && ranked_before && std::ranges::any_of(phase.settings, gets))
      children.push_back(fmt::format("'{}'", child->name));
  }
  if (children.empty()) return std::nullopt;
  const Profile* old = before_->schemas().at(phase.model.schema).find_profile(program.into);
  return Problem(
      old->place(),
      fmt::format("the new {} of '{}' would also change the ranking of what inherits it: {}",
                  phase_name(program.phase), program.into, fmt::join(children, ", ")),
      fmt::format("for a new profile, say --inherits {0} in the place of --into {0}; to "
                  "change those too, add --with-children",
                  program.into));
}

void Change::add(const Program& program, const std::string& schema, ConstantFormat format,
                 bool force, const std::string& origin, const Surroundings& surroundings) {
  claim_name(program, schema, force);
  lacks_.emplace_back();
  const Profile* old = earlier(schema, program.name);
  const bool stands_alone = program.into.empty() && (old == nullptr || old->into.empty());
  std::vector<PackageFile> files =
      profile_files(stands_alone ? program : spliced_.emplace_back(place(program, schema)), schema,
                    format, surroundings);
  if (program.precomputation) {
    if (const std::string& field = program.precomputation->field;
        !before_->schema(schema).fields.types.contains(field))
      lacks_.back().push_back(fmt::format("the schema has no field '{}'", field));
    add_stored_field(view_->schema(schema), program, edits_);
  }
  std::ostringstream out;
  files.back().write(out);
  std::string text = std::move(out).str();
  if (!origin.empty())
    text.insert(text.find('\n', text.find(authorship)) + 1,
                fmt::format("    {}{}\n", origin_mark, origin));
  files.back().path = path_for(schema, program.name);
  if (text.size() >= limits::bytes_per_profile) {
    throw unsupported(
        "the profile would take {} MB, but Vespa keeps each file under schemas/ in a ZooKeeper "
        "node of at most {} MB",
        text.size() / 1'000'000, limits::bytes_per_profile / 1'000'000)
        .with_hint(
            "train fewer or shallower trees, or convert parts of the model under names of their "
            "own");
  }
  put(files.back().path, std::move(text));
  forgotten_.erase(files.back().path);
  unseen_models_.insert(program.name);

  std::ranges::transform(files, std::back_inserter(paths_.emplace_back()), &PackageFile::path);
  constants_.insert(constants_.end(), files.begin(), files.end() - 1);
  if (!before_->schemas().contains(schema)) return;
  models_.push_back({&program, schema});
  std::ranges::copy(notes_on_old_fields(before_->schemas().at(schema), program),
                    std::back_inserter(remarks_));
}

Findings Change::check() {
  Findings findings = check_change(*before_, *application(), models_);
  for (const NewPhase& phase : new_phases_) {
    if (std::optional<Problem> problem = unasked_change(phase))
      findings.errors.push_back(std::move(*problem));
  }
  return findings;
}

std::vector<PackageFile> Change::files() {
  application();
  std::vector<PackageFile> files = constants_;
  const auto add_file = [&](const std::shared_ptr<const SourceFile>& file) {
    files.push_back({file->path, [file](std::ostream& out) { out << file->text; }});
  };
  std::set<std::string> listed = forgotten_;
  for (const std::vector<std::string>& paths : paths_) {
    if (listed.insert(paths.back()).second) add_file(sources_.files.at(paths.back()));
  }
  for (const auto& [path, file] : sources_.files) {
    if (file.get() != before_->sources().find(path) && listed.insert(path).second) add_file(file);
  }
  return files;
}

}  // namespace onnx2expr::expr
