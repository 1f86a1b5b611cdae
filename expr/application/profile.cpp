#include "expr/application/profile.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <unordered_set>

#include "expr/application/application.h"
#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"
#include "expr/syntax/environment.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

using Kind = Statement::Kind;

/// A profile's first comment is ours only at the root of a file: a copy in a schema is the user's.
std::string_view opening_comment(const Profile& profile) {
  if (profile.outer != nullptr || !profile.file->path.ends_with(".profile")) return {};
  const Statement& block = *profile.statement;
  return block.body.empty() ? block.end.space : block.body[0].head[0].space;
}

Key key_of_setting(const Statement& setting) {
  const std::string_view field = setting.first(Role::parameter);
  if (field.empty()) return {Part::setting, std::string(setting.keyword())};
  const bool is_block = setting.head.back().text.starts_with('{');
  return {is_block ? Part::setting : Part::rank_setting,
          fmt::format("{} {}", setting.keyword(), field)};
}

/// Adds the entries of one list. Its faults are found when the profile is checked.
void add_entries(const SourceFile& file, const Statement& list,
                 std::map<std::string, Place>& entries) {
  try {
    for (const Ast& entry : parse_feature_list(list.first(Role::value)))
      entries.try_emplace(to_feature(entry).to_string(), Place{&file, entry.source});
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::string canonical(std::string_view text) {
  std::string result;
  for (bool in_name = false; !text.empty();) {
    const char c = text[0];
    std::size_t length = c == '#' ? text.find('\n') : 1;
    double number = 0;
    if (!in_name && c >= '0' && c <= '9') {
      length = std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data();
      result += fmt::format("{}", number);
    } else if (c != '#' && c != '"' && c > ' ') {
      result += c;
      in_name =
          c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

std::string Definition::value() const {
  std::string text;
  for (const Token& token : statement->head) {
    if (token.role == Role::value || token.role == Role::path) text += ' ' + canonical(token.text);
  }
  return type_name(statement->first(Role::type)) + text;
}

bool Definition::is_stand_in() const {
  return owner != nullptr && owner->is_generated &&
         trimmed(statement->head[0].space).ends_with(stand_in_mark);
}

std::string default_of(const Definition& input) {
  std::string text;
  for (std::string_view rest = input.statement->first(Role::value); !rest.empty();) {
    const std::string_view line = trimmed(take_line(rest));
    const bool has_labels = line.find_first_of("\"'") != std::string_view::npos;
    text += (text.empty() ? "" : " ") +
            std::string(has_labels ? line : trimmed(line.substr(0, line.find('#'))));
  }
  return text;
}

const Definition* find(const Definitions& definitions, Part part, std::string_view name) {
  const auto found = definitions.find({part, std::string(name)});
  return found == definitions.end() ? nullptr : &found->second;
}

std::vector<std::string> names_of(const Definitions& definitions, Part part) {
  std::vector<std::string> names;
  for (auto entry = definitions.lower_bound({part, ""});
       entry != definitions.end() && entry->first.first == part; ++entry) {
    names.push_back(entry->first.second);
  }
  return names;
}

void Profile::read() {
  const std::string_view comment = opening_comment(*this);
  is_generated = comment.find(authorship) != std::string_view::npos;
  if (is_generated) {
    header = comment;
    into = marked_text(comment, into_mark);
    origin = marked_text(comment, origin_mark);
  }

  for (const Token& token : statement->head) {
    const bool is_mixed =
        token.text.find('.') != std::string::npos && token.text.find('-') != std::string::npos;
    // Before a brace, the word starts another token.
    if (is_mixed || (token.text == "expression" && &token == &statement->head.back() - 1)) {
      problems.emplace_back(
          is_generated ? Place() : Place{file, token.text},
          fmt::format("Vespa cannot read the name '{}' in the profile '{}'", token.text, name),
          is_mixed
              ? "a name may have dots or dashes, but not both: rename that profile, or use --into"
              : "choose another name");
    }
  }
  const auto define = [&](Part part, std::string_view key, const Statement& item) {
    const Definition definition{file, &item, this};
    const auto [entry, is_new] = own.try_emplace({part, std::string(key)}, definition);
    if (!is_new && part <= Part::phase) {
      problems.emplace_back(file->place(item),
                            fmt::format("the profile '{}' defines '{}' twice", name, key),
                            fmt::format("the other is at {}", entry->second.place().to_string()));
    }
  };
  for (const Statement& item : statement->body) {
    if (item.kind == Kind::function) define(Part::function, item.first(Role::name), item);
    if (item.kind == Kind::model) define(Part::model, item.first(Role::name), item);
    if (item.kind == Kind::setting) {
      const auto [part, key] =
          item.keyword() == "mutate" ? Key(Part::property, "vespa.mutate") : key_of_setting(item);
      define(part, key, item);
    }
    if (item.kind != Kind::section && item.kind != Kind::phase) continue;
    for (const Statement& entry : item.body) {
      switch (entry.kind) {
        case Kind::input: define(Part::input, entry.first(Role::name), entry); break;
        case Kind::constant: define(Part::constant, entry.first(Role::name), entry); break;
        case Kind::property:
          define(Part::property, canonical(entry.first(Role::name)), entry);
          break;
        case Kind::expression: define(Part::phase, item.keyword(), entry); break;
        default:
          define(Part::setting, fmt::format("{} {}", item.keyword(), entry.keyword()), entry);
      }
    }
  }
}

std::vector<const Profile*> Profile::lineage() const {
  std::vector<const Profile*> found;
  std::unordered_set<const Profile*> seen;
  for (std::vector<const Profile*> pending = {this}; !pending.empty();) {
    const Profile* profile = pending.back();
    pending.pop_back();
    if (!seen.insert(profile).second) continue;
    found.push_back(profile);
    pending.insert(pending.end(), profile->parents.rbegin(), profile->parents.rend());
  }
  return found;
}

bool Profile::is_or_inherits(const Profile& other) const {
  return std::ranges::count(lineage(), &other) > 0;
}

Definitions Profile::visible() const {
  Definitions all;
  const SchemaModel* last = nullptr;
  for (const Profile* profile : lineage()) {
    all.insert(profile->own.begin(), profile->own.end());
    // So a schema's constant loses to a profile's, but wins again in that profile's children.
    if (std::exchange(last, profile->schema) != profile->schema)
      all.insert(last->shared.begin(), last->shared.end());
  }
  return all;
}

std::vector<const Statement*> Profile::own_lists(std::string_view list) const {
  std::vector<const Statement*> lists;
  if (statement == nullptr) return lists;
  for (const Statement& item : statement->body) {
    if (item.kind == Kind::features && item.keyword() == list) lists.push_back(&item);
  }
  return lists;
}

std::map<std::string, Place> Profile::features(std::string_view list) const {
  std::map<std::string, Place> entries;
  std::unordered_set<const Profile*> seen;
  for (std::vector<const Profile*> pending = {this}; !pending.empty();) {
    const Profile& profile = *pending.back();
    pending.pop_back();
    if (!seen.insert(&profile).second) continue;
    const std::vector<const Statement*> lists = profile.own_lists(list);
    for (const Statement* each : lists) add_entries(*profile.file, *each, entries);
    for (const Profile* parent : profile.parents) {
      const auto names_parent = [&](const Statement* each) {
        return std::ranges::count(each->all(Role::parent), parent->name) > 0;
      };
      if (lists.empty() || std::ranges::any_of(lists, names_parent)) pending.push_back(parent);
    }
  }
  return entries;
}

}  // namespace onnx2expr::expr
