#include "expr/application/phase_edits.h"

#include <algorithm>

#include "expr/application/calls.h"
#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"

namespace onnx2expr::expr {
namespace {

/// The profile's own block for a phase, or null. With no phase, it is the profile itself.
const Statement* block_of(const Profile& profile, const std::string& phase) {
  if (phase.empty()) return profile.statement;
  const auto block = std::ranges::find(profile.statement->body, phase, &Statement::keyword);
  return block == profile.statement->body.end() ? nullptr : &*block;
}

/// The expression or the count of one phase of one profile.
struct Setting {
  Key definition_key() const {
    return key == "expression" ? Key(Part::phase, phase) : Key(Part::setting, phase + ' ' + key);
  }

  /// Null if the profile has none of its own.
  const Statement* statement() const {
    const auto own = profile.own.find(definition_key());
    return own == profile.own.end() ? nullptr : own->second.statement;
  }

  bool is_in(const EditRecord& record) const {
    return record.kind == "setting" && record["profile"] == profile.name &&
           record["phase"] == phase && record["key"] == key;
  }

  /// Of all the profile's models, with the latest first.
  EditRecords turns() const {
    EditRecords all = records_above(profile, "setting");
    std::erase_if(all, [&](const EditRecord& record) { return !is_in(record); });
    std::ranges::stable_sort(all, std::greater(),
                             [](const EditRecord& record) { return record.number("turn"); });
    return all;
  }

  /// The record of the model that gave it its present value, if one did.
  std::optional<EditRecord> holder() const {
    for (const EditRecord& record : turns()) {
      if (statement() != nullptr && trimmed(statement()->first(Role::value)) == record["now"])
        return record;
    }
    return std::nullopt;
  }

  const Profile& profile;
  std::string phase;
  std::string key;
};

class PhaseSetter {
 public:
  PhaseSetter(const Profile& target, std::string phase, Edit& edit, EditRecords& records)
      : target_(target), phase_(std::move(phase)), edit_(edit), records_(records) {}

  Setting setting(std::string key) const { return {target_, phase_, std::move(key)}; }

  /// Whether this model has set that very value before, whatever the user has made of it since.
  bool has_set(const Setting& setting, const std::string& value) const {
    return std::ranges::any_of(records_, [&](const EditRecord& record) {
      return setting.is_in(record) && record["now"] == value;
    });
  }

  void set(const Setting& setting, const std::string& value) {
    const Statement* own = setting.statement();
    const std::optional<EditRecord> holder = setting.holder();
    const bool stays = own != nullptr && own->first(Role::value) == value;
    if (stays && !holder) return;
    const EditRecords turns = setting.turns();
    EditRecord record{"setting",
                      {{"profile", target_.name},
                       {"phase", phase_},
                       {"key", setting.key},
                       {"now", value},
                       {"turn", std::to_string(turns.empty() ? 1 : turns[0].number("turn") + 1)}}};
    if (holder ? holder->has("was") : own != nullptr)
      record.fields["was"] = holder ? (*holder)["was"] : std::string(own->first(Role::value));
    std::erase_if(records_, [&](const EditRecord& old) { return setting.is_in(old); });
    records_.push_back(std::move(record));
    is_touched_ = true;
    if (stays) return;
    changed_.push_back(setting.definition_key());
    if (own == nullptr) return missing_.push_back(fmt::format("{}: {}", setting.key, value));
    edit_.replace(own->first(Role::value), value);
  }

  std::vector<Key> finish() && {
    if (!is_touched_) return {};
    // Whichever model goes last clears away what the first one added.
    const EditRecord added{"phase", {{"profile", target_.name}, {"phase", phase_}}};
    const bool has_block = block_of(target_, phase_) != nullptr;
    if (!has_block || std::ranges::count(records_above(target_, "phase"), added) > 0)
      add_record(records_, added);
    for (EditRecord& record : records_above(target_, "brace")) {
      if (record["profile"] == target_.name) add_record(records_, std::move(record));
    }
    if (!has_block) {
      for (std::string& line : missing_) line.insert(0, "\t");
      missing_.insert(missing_.begin(), phase_ + " {");
      missing_.emplace_back("}");
    }
    if (!missing_.empty()) append_to(target_, has_block ? phase_ : "", missing_, edit_, records_);
    return std::move(changed_);
  }

 private:
  const Profile& target_;
  std::string phase_;
  Edit& edit_;
  EditRecords& records_;
  std::vector<std::string> missing_;
  std::vector<Key> changed_;
  bool is_touched_ = false;
};

Diagnostic note_on_expression(const Definition& expression, const std::string& message) {
  Diagnostic note{Severity::note, fmt::format("{}: {}", expression.place().to_string(), message)};
  for (std::string_view rest = expression.statement->first(Role::value); !rest.empty();)
    note.details.emplace_back(trimmed(take_line(rest)));
  return note;
}

/// Calls `undo` for each of the model's records of a kind, if its profile is still there.
template <typename Undo>
void for_each_record(const Profile& ours, std::string_view kind, Undo undo) {
  for (const EditRecord& record : records_of(ours)) {
    const Profile* profile = ours.schema->find_profile(record["profile"]);
    if (record.kind == kind && profile != nullptr && profile->statement != nullptr)
      undo(record, *profile);
  }
}

bool has_comments(const Statement& block) {
  return block.text().find('#') != std::string_view::npos;
}

}  // namespace

std::string phase_name(Phase phase) { return fmt::format("{}-phase", to_string(phase)); }

void append_to(const Profile& profile, const std::string& phase,
               const std::vector<std::string>& lines, Edit& edit, EditRecords& records) {
  const Statement& block = *block_of(profile, phase);
  edit.append(block, lines);
  if (block.end.space.empty()) {
    add_record(records, {"brace",
                         {{"profile", profile.name},
                          {"phase", phase},
                          {"after", std::to_string(block.body.size())}}});
  }
  for (EditRecord& record : records_above(profile, "brace")) {
    if (record["profile"] == profile.name) add_record(records, std::move(record));
  }
}

std::vector<Key> set_phase(const Application& application, const Profile& target,
                           const Program& program, Edit& edit, EditRecords& records,
                           std::vector<Diagnostic>& remarks) {
  if (program.phase == Phase::none) return {};
  const std::string phase = phase_name(program.phase);
  const std::string& score = program.score_function;
  PhaseSetter setter(target, phase, edit, records);
  const bool is_used = phase_calls(application, target, phase, score);
  if (!is_used) setter.set(setter.setting("expression"), score);
  if (const Definition* own = find(target.own, Part::phase, phase);
      own != nullptr && own->statement->first(Role::value) != score) {
    remarks.push_back(note_on_expression(
        *own, is_used ? fmt::format("the {} of '{}' uses {}, so it stays as you wrote it:", phase,
                                    target.name, score)
                      : fmt::format("the model replaces the {} of '{}', which was:", phase,
                                    target.name)));
    if (!is_used)
      remarks.back().hint = fmt::format("'onnx2expr remove {}' puts it back", program.name);
  }
  if (program.rerank_count) {
    const Setting count = setter.setting("rerank-count");
    const std::string value = std::to_string(*program.rerank_count);
    if (!is_used || !setter.has_set(count, value)) {
      setter.set(count, value);
    } else if (count.statement() == nullptr || count.statement()->first(Role::value) != value) {
      remarks.push_back(
          {Severity::note,
           fmt::format("{}: the rerank-count of '{}' is no longer {}, and stays as you changed it",
                       target.place().to_string(), target.name, value)});
    }
  }
  return std::move(setter).finish();
}

void restore_settings(const Profile& ours, Edits& edits) {
  for_each_record(ours, "setting", [&](const EditRecord& record, const Profile& profile) {
    const Setting setting{profile, record["phase"], record["key"]};
    if (setting.holder() != record) return;
    Edit& edit = edits.of(*profile.file);
    const EditRecords turns = setting.turns();
    const auto previous = std::ranges::find_if(turns, [&](const EditRecord& other) {
      return other != record && other["was"] == record["was"];
    });
    const std::string_view value = setting.statement()->first(Role::value);
    if (previous != turns.end()) return edit.replace(value, (*previous)["now"]);
    if (record.has("was")) return edit.replace(value, edit.with_own_line_ends(record["was"]));
    edit.remove(*setting.statement());
  });
}

void remove_empty_phases(const Profile& ours, Edits& edits) {
  for_each_record(ours, "phase", [&](const EditRecord& record, const Profile& profile) {
    const Statement* block = block_of(profile, record["phase"]);
    if (block != nullptr && block->body.empty() && !has_comments(*block))
      edits.of(*profile.file).remove(*block);
  });
}

void close_blocks(const Profile& ours, Edits& edits) {
  for_each_record(ours, "brace", [&](const EditRecord& record, const Profile& profile) {
    const Statement* block = block_of(profile, record["phase"]);
    if (block != nullptr && block->body.size() == record.number("after") &&
        trimmed(block->end.space).empty())
      edits.of(*profile.file).replace(block->end.space, "");
  });
}

void remove_unrecorded_phases(const Profile& ours, Edits& edits, std::vector<Diagnostic>& remarks) {
  const Profile* target = ours.schema->find_profile(ours.into);
  const auto header_has = [&](const std::string& text) {
    return ours.header.find(text) != std::string_view::npos;
  };
  if (target == nullptr || target->statement == nullptr) return;
  for (const Phase each : {Phase::first, Phase::second, Phase::global}) {
    const std::string phase = phase_name(each);
    const Statement* expression = Setting{*target, phase, "expression"}.statement();
    const bool may_be_ours =
        header_has(fmt::format("--phase {}", to_string(each))) || !header_has("--into ");
    if (!may_be_ours || expression == nullptr ||
        expression->first(Role::value) != ours.name + "_rank_score")
      continue;
    const Statement& block = *block_of(*target, phase);
    const bool has_count = Setting{*target, phase, "rerank-count"}.statement() != nullptr;
    const bool has_our_form = block.body.size() == (has_count ? 2U : 1U) && !has_comments(block) &&
                              block.body[0].head[0].space.find('\n') != std::string_view::npos &&
                              block.body.data() == expression;
    if (!has_our_form ||
        (each == Phase::first && find(ours.visible(), Part::phase, phase) == nullptr))
      continue;
    edits.of(*target->file).remove(block);
    remarks.push_back(
        {Severity::warning,
         fmt::format("{}: the {} of '{}' is removed, since the release that wrote it "
                     "kept no record of what was there",
                     target->place().to_string(), phase, target->name),
         "if it replaced an expression of yours, take that from your version control"});
  }
}

}  // namespace onnx2expr::expr
