#include "expr/application/migration_edits.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "expr/application/calls.h"
#include "expr/application/phase_edits.h"
#include "expr/base/files.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

/// What tells a statement from its neighbours, such as `function click`.
std::string signature_of(const Statement& statement) {
  return fmt::format("{} {}", statement.keyword(), statement.first(Role::name));
}

/// The first block in a tree for which `is_it` holds, or null.
template <typename Predicate>
const Statement* find_block(const Statement& tree, Predicate is_it) {
  for (const Statement& item : tree.body) {
    if (is_it(item)) return &item;
    if (const Statement* found = find_block(item, is_it)) return found;
  }
  return nullptr;
}

/// The start of a token, or of its line.
const char* anchor_of(const Token& token, bool is_line) {
  const std::size_t newline = token.space.rfind('\n');
  return is_line && newline != std::string_view::npos ? token.space.data() + newline + 1
                                                      : token.text.data();
}

const Profile* profile_of(const EditRecord& record, const Application& application) {
  const auto schema = application.schemas().find(record["schema"]);
  return schema == application.schemas().end() ? nullptr
                                               : schema->second.find_profile(record["profile"]);
}

/// The block goes before the first of the statements that followed it and are still there.
void restore_block(const EditRecord& record, const SourceFile& file, Edit& edit) {
  const Statement* parent = find_block(
      file.tree, [&](const Statement& item) { return signature_of(item) == record["in"]; });
  if (parent == nullptr) return;
  const std::string text = edit.with_own_line_ends(record["was"]);
  const std::string comments = edit.with_own_line_ends(record["now"]);
  const Token* next = &parent->end;
  std::string gap = record["gap"];
  for (int i = 1; record.has(fmt::format("before{}", i)); ++i) {
    const auto found =
        std::ranges::find(parent->body, record[fmt::format("before{}", i)], signature_of);
    if (found == parent->body.end()) continue;
    next = found->head.data();
    gap = record.has(fmt::format("gap{}", i)) ? record[fmt::format("gap{}", i)] : gap;
    break;
  }
  gap = edit.with_own_line_ends(gap);
  const std::string_view space =
      next->space.substr(0, anchor_of(*next, text.ends_with('\n')) - next->space.data());
  if (space.ends_with(comments + gap))
    return edit.replace(space.substr(space.size() - gap.size() - comments.size(), comments.size()),
                        text);
  edit.replace(space.substr(space.size()), text);
}

/// Gives each place the spelling that it had. There may be fewer places by now, but not more.
std::vector<std::string> spellings_for(const EditRecords& uses, const Profile& profile,
                                       const std::string& holder, const std::string& name,
                                       std::size_t places) {
  std::vector<std::string> spellings;
  for (const EditRecord& use : uses) {
    if (use["schema"] == profile.schema->name && use["profile"] == profile.name &&
        use["in"] == holder && use["now"] == name)
      spellings.push_back(use["was"]);
  }
  spellings.resize(spellings.size() < places ? 0 : places);
  return spellings;
}

/// Another model may have replaced a phase that read this one, and is to put it back one day.
void restore_kept_uses(const EditRecords& uses, const Profile& other, Edits& edits) {
  for (EditRecord record : records_of(other)) {
    const Profile* profile = other.schema->find_profile(record["profile"]);
    if (record.kind != "setting" || !record.has("was") || profile == nullptr) continue;
    const SourceFile kept("kept", record["was"]);
    std::map<std::string, std::vector<std::string_view>> places;
    if (kept.text.starts_with("file:")) continue;
    visit_names(parse(kept.text),
                [&](std::string_view name) { places[std::string(name)].push_back(name); });
    Edit edit(kept);
    for (const auto& [name, spans] : places) {
      for (std::size_t i = 0; std::string& spelling :
                              spellings_for(uses, *profile, record["phase"], name, spans.size()))
        edit.replace(spans[i++], std::move(spelling));
    }
    record.fields["was"] = edit.result();
    edits.of(*other.file).replace(record.text, record.to_string());
  }
}

}  // namespace

std::string migration_of(const Profile& ours) {
  const EditRecords records = records_of(ours);
  const auto found = std::ranges::find(records, "migration", &EditRecord::kind);
  return found == records.end() ? "" : (*found)["model"];
}

MigrationEdits::MigrationEdits(std::string model, Edits& edits)
    : edits_(edits), records_{{"migration", {{"model", std::move(model)}}}} {}

void MigrationEdits::remove_block(const Definition& block) {
  Edit& edit = edits_.of(*block.file);
  const auto [span, comments] = edit.removal_of(*block.statement);
  edit.replace(span, comments);
  const Statement& parent = *find_block(block.file->tree, [&](const Statement& item) {
    return std::ranges::any_of(item.body,
                               [&](const Statement& each) { return &each == block.statement; });
  });
  EditRecord record{"block",
                    {{"file", block.file->path},
                     {"in", signature_of(parent)},
                     {"was", std::string(span)},
                     {"now", comments}}};
  // The blocks that follow may go too, and leave only their comments in the gap.
  std::string gap;
  const char* from = span.data() + span.size();
  const auto gap_before = [&](const Token& token) {
    return gap + std::string(from, std::max(from, anchor_of(token, span.ends_with('\n'))));
  };
  const auto later = std::span(parent.body).subspan(block.statement - parent.body.data() + 1);
  int count = 0;
  for (const Statement& next : later) {
    record.fields[fmt::format("before{}", ++count)] = signature_of(next);
    if (next.kind != Statement::Kind::model) {
      record.fields["gap"] = gap_before(next.head[0]);
      break;
    }
    record.fields[fmt::format("gap{}", count)] = gap = gap_before(next.head[0]);
    const Edit::Replacement other = edit.removal_of(next);
    gap += other.text;
    from = other.span.data() + other.span.size();
  }
  if (!record.has("gap")) record.fields["gap"] = gap_before(parent.end);
  records_.push_back(std::move(record));
}

void MigrationEdits::replace_use(const OnnxUse& use, const std::string& function) {
  edits_.of(*use.place.file).replace(use.place.at, function);
  records_.push_back({"use",
                      {{"schema", use.profile->schema->name},
                       {"profile", use.profile->name},
                       {"in", use.holder},
                       {"was", std::string(use.place.at)},
                       {"now", function}}});
}

void MigrationEdits::add_function(const Profile& profile, const std::string& name,
                                  const std::string& expression) {
  append_to(profile, "",
            {fmt::format("function {}() {{", name), "\texpression: " + expression, "}"},
            edits_.of(*profile.file), records_);
  records_.push_back({"function",
                      {{"schema", profile.schema->name},
                       {"profile", profile.name},
                       {"name", name},
                       {"now", expression}}});
}

std::vector<std::string> MigrationEdits::records_for(std::size_t copy) const {
  return lines_of(copy == 0 ? records_ : EditRecords{records_[0]});
}

void remove_added_functions(const Application& application, const Profile& ours, Edits& edits) {
  for (const EditRecord& record : records_of(ours)) {
    const Profile* profile = record.kind == "function" ? profile_of(record, application) : nullptr;
    const Definition* function =
        profile == nullptr ? nullptr : find(profile->own, Part::function, record["name"]);
    if (function != nullptr && function->statement->body.at(0).first(Role::value) == record["now"])
      edits.of(*function->file).remove(*function->statement);
  }
}

void restore_block_and_uses(const Application& application, const Profile& ours, Edits& edits) {
  EditRecords uses;
  std::set<const Profile*> users;
  for (const EditRecord& record : records_of(ours)) {
    if (const SourceFile* file = application.sources().find(record["file"]);
        record.kind == "block" && file != nullptr)
      restore_block(record, *file, edits.of(*file));
    if (const Profile* profile = profile_of(record, application);
        record.kind == "use" && profile != nullptr) {
      uses.push_back(record);
      users.insert(profile);
    }
  }
  std::set<const Profile*> models;
  for (const Profile* profile : users) {
    std::map<std::pair<std::string, std::string>, std::vector<Place>> places;
    for (const Mention& mention : mentions_in(application, *profile))
      places[{mention.holder, mention.name}].push_back(mention.place);
    for (const auto& [key, all] : places) {
      for (std::size_t i = 0; const std::string& spelling :
                              spellings_for(uses, *profile, key.first, key.second, all.size())) {
        Edit& edit = edits.of(*all[i].file);
        edit.replace(all[i++].at, edit.with_own_line_ends(spelling));
      }
    }
    for (const Profile* above : profile->lineage()) {
      if (above->is_generated && models.insert(above).second)
        restore_kept_uses(uses, *above, edits);
    }
  }
}

}  // namespace onnx2expr::expr
