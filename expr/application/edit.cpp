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

Edit::Edit(const SourceFile& file)
    : file_(file), line_end_(file.text.find("\r\n") == npos ? "\n" : "\r\n") {}

void Edit::replace(std::string_view span, std::string text) {
  if (span != text) replacements_.emplace_back(span, std::move(text));
}

void Edit::set_parents(const Statement& statement, const std::vector<std::string>& parents) {
  const std::vector<std::string_view> old = statement.all(Role::parent);
  if (std::ranges::equal(old, parents)) return;
  const std::string list = fmt::format("{}", fmt::join(parents, ", "));
  const std::string_view name =
      statement.head[statement.kind == Statement::Kind::profile ? 1 : 0].text;
  if (old.empty())
    replace(name.substr(name.size()), " inherits " + list);
  else
    replace({parents.empty() ? name.end() : old.front().begin(), old.back().end()}, list);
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

void Edit::remove_with_comment(const Statement& statement) {
  const std::string_view space = statement.head[0].space;
  const std::size_t start = last_line_end(space.substr(0, space.rfind('#')));
  replace({space.begin() + (start == npos ? 0 : start), statement.text().end()}, "");
}

void Edit::remove_block(const Statement& block) {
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
    return replace(block.text(),
                   comments.empty() ? "" : line_end_ + comments + std::string(indent));
  // Of the blank lines around it, one is enough.
  const std::string_view above = file.substr(0, last_line_end({file.begin(), indent.begin()}));
  if (comments.empty() && trimmed(above.substr(above.rfind('\n') + 1)).empty()) takes_blank_line();
  replace({indent.begin(), after.begin()}, comments);
}

void Edit::apply(Sources& sources) const {
  if (replacements_.empty()) return;
  auto ordered = replacements_;
  std::ranges::stable_sort(ordered, {}, [](const auto& each) { return each.first.data(); });
  std::string text;
  const char* copied = file_.text.data();
  for (const auto& [span, replacement] : ordered) {
    text.append(copied, std::max(copied, span.data())).append(replacement);
    copied = std::max(copied, span.data() + span.size());
  }
  sources.put(file_.path, text.append(copied, file_.text.data() + file_.text.size()));
}

void Edits::apply(Sources& sources) {
  for (const auto& [file, edit] : std::exchange(edits_, {})) edit.apply(sources);
}

}  // namespace onnx2expr::expr
