#include "expr/application/edit.h"

#include <algorithm>
#include <span>

#include <fmt/ranges.h>

#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Where the last line end in `text` starts.
std::size_t last_line_end(std::string_view text) {
  const std::size_t newline = text.rfind('\n');
  return newline != npos && newline > 0 && text[newline - 1] == '\r' ? newline - 1 : newline;
}

}  // namespace

std::string_view inheritance_of(const Statement& statement) {
  const std::vector<std::string_view> parents = statement.all(Role::parent);
  const std::string_view name =
      statement.head[statement.kind == Statement::Kind::profile ? 1 : 0].text;
  return {name.end(), parents.empty() ? name.end() : parents.back().end()};
}

Edit::Edit(const SourceFile& file)
    : file_(file), line_end_(file.text.find("\r\n") == npos ? "\n" : "\r\n") {}

void Edit::replace(std::string_view span, std::string text) {
  if (span != text) replacements_.push_back({span, std::move(text)});
}

void Edit::set_parents(const Statement& statement, const std::vector<std::string>& parents) {
  const std::vector<std::string_view> old = statement.all(Role::parent);
  if (std::ranges::equal(old, parents)) return;
  const std::string list = fmt::format("{}", fmt::join(parents, ", "));
  if (old.empty() || parents.empty())
    replace(inheritance_of(statement), parents.empty() ? "" : " inherits " + list);
  else
    replace({old.front().begin(), old.back().end()}, list);
}

std::string_view Edit::indentation(std::string_view at) const {
  const std::string_view text = file_.text;
  const std::string_view line =
      text.substr(text.substr(0, at.data() - text.data()).rfind('\n') + 1);
  return line.substr(0, line.find_first_not_of(" \t"));
}

void Edit::append(const Statement& block, const std::vector<std::string>& lines) {
  const std::string_view outer = indentation(block.keyword());
  const std::string_view inner = block.body.empty() ? outer : indentation(block.body[0].keyword());
  std::string level(inner.starts_with(outer) ? inner.substr(outer.size()) : "");
  if (level.empty()) level = outer.ends_with('\t') ? "\t" : "    ";
  std::string text;
  for (const std::string& line : lines) {
    text += line_end_ + std::string(outer) + level;
    text += line.starts_with('\t') ? level + line.substr(1) : line;
  }
  // A brace that has no line of its own yet gets one.
  const std::string_view space = block.end.space;
  const std::size_t at = last_line_end(space);
  if (at == npos && space.empty()) text += line_end_ + std::string(outer);
  replace(space.substr(at == npos ? 0 : at, 0), std::move(text));
}

void Edit::remove(const Statement& statement) {
  const std::string_view space = statement.head[0].space;
  std::string_view after(statement.text().end(), std::string_view(file_.text).end());
  // What follows on its line must not move into a comment on the line before.
  const bool keeps_line = space.find('#') != npos && !trimmed(take_line(after)).empty();
  const std::size_t start = keeps_line ? space.size() : last_line_end(space);
  replace({space.begin() + (start == npos ? 0 : start), statement.text().end()}, "");
}

void Edit::remove_with_comment(const Statement& statement) {
  const std::string_view space = statement.head[0].space;
  const std::size_t start = last_line_end(space.substr(0, space.rfind('#')));
  replace({space.begin() + (start == npos ? 0 : start), statement.text().end()}, "");
}

Edit::Replacement Edit::removal_of(const Statement& block) const {
  const std::string_view indent = indentation(block.keyword());
  std::string comments;
  const auto keep_comments = [&](const Token& token) {
    for (std::string_view space = token.space; !space.empty();) {
      if (const std::string_view line = trimmed(take_line(space)); !line.empty())
        comments += fmt::format("{}{}{}", indent, line, line_end_);
    }
  };
  std::ranges::for_each(std::span(block.head).subspan(1), keep_comments);
  for (const Statement& item : block.body) std::ranges::for_each(item.head, keep_comments);
  keep_comments(block.end);

  const std::string_view file = file_.text;
  std::string_view after(block.text().end(), file.end());
  const auto takes_blank_line = [&] {
    std::string_view rest = after;
    if (after.empty() || !trimmed(take_line(rest)).empty()) return false;
    after = rest;
    return true;
  };
  if (indent.end() != block.text().begin() || !takes_blank_line())
    return {block.text(), comments.empty() ? "" : line_end_ + comments + std::string(indent)};
  // Of the blank lines around it, one is enough.
  const std::string_view above = file.substr(0, last_line_end({file.begin(), indent.begin()}));
  if (comments.empty() && trimmed(above.substr(above.rfind('\n') + 1)).empty()) takes_blank_line();
  return {{indent.begin(), after.begin()}, comments};
}

std::string Edit::with_own_line_ends(std::string kept) const {
  const auto returns = std::ranges::count(file_.text, '\r');
  if (returns > 0 && returns != std::ranges::count(file_.text, '\n')) return kept;
  std::erase(kept, '\r');
  std::string text;
  for (const char c : kept) text += c == '\n' ? line_end_ : std::string(1, c);
  return text;
}

std::string Edit::result() const {
  auto ordered = replacements_;
  std::ranges::stable_sort(ordered, {}, [](const auto& each) { return each.span.data(); });
  std::string text;
  // Several profiles may ask for the same change of an `.expression` file.
  const auto is_repeated = [](const Replacement& a, const Replacement& b) {
    return !a.span.empty() && a.span.data() == b.span.data() && a.text == b.text;
  };
  ordered.erase(std::ranges::unique(ordered, is_repeated).begin(), ordered.end());
  const char* copied = file_.text.data();
  for (const auto& [span, replacement] : ordered) {
    text.append(copied, std::max(copied, span.data())).append(replacement);
    copied = std::max(copied, span.data() + span.size());
  }
  return text.append(copied, file_.text.data() + file_.text.size());
}

void Edit::apply(Sources& sources) const {
  if (!replacements_.empty()) sources.put(file_.path, result());
}

void Edits::apply(Sources& sources) {
  for (const auto& [file, edit] : std::exchange(edits_, {})) edit.apply(sources);
}

}  // namespace onnx2expr::expr
