#include "expr/application/calls.h"

#include "expr/application/onnx_models.h"
#include "expr/application/resolver.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {

void visit_names(const Ast& expression, const std::function<void(std::string_view)>& visit) {
  visit_parts(expression, [&](const Ast& part) {
    if (part.kind == Ast::Kind::name || part.kind == Ast::Kind::call) visit(part.name);
    const bool names_something_else =
        part.name == "attribute" || part.name == "query" || part.name.starts_with("onnx");
    return part.kind != Ast::Kind::call || !names_something_else;
  });
}

std::vector<Mention> mentions_in(const Application& application, const Profile& profile) {
  std::vector<Mention> mentions;
  const auto add = [&](std::string_view holder, const SourceFile* file, const Ast& expression) {
    visit_names(expression, [&](std::string_view name) {
      mentions.push_back({std::string(holder), {file, name}, std::string(name)});
    });
  };
  for (const auto& [key, definition] : profile.own) {
    if (key.first == Part::function || key.first == Part::phase) {
      const Expression& expression = application.expression(definition);
      add(key.second, expression.file, expression.ast);
    } else if (key.first == Part::model) {
      for (const auto& [input, source] : OnnxModel::of(definition).sources)
        mentions.push_back({key.second, definition.place(), listed_name(source)});
    }
  }
  for (const std::string_view list : feature_lists) {
    for (const Statement* own : profile.own_lists(list)) {
      reading_expression_at(profile.file->place(*own), [&] {
        for (const Ast& entry : parse_feature_list(own->first(Role::value)))
          add(list, profile.file, entry);
      });
    }
  }
  return mentions;
}

bool phase_calls(const Application& application, const Profile& profile, const std::string& phase,
                 const std::string& function) {
  const Resolver& resolver = application.resolver(profile);
  std::set<std::string_view> seen;
  std::vector<const Definition*> pending = {resolver.find(Part::phase, phase)};
  while (!pending.empty() && !seen.contains(function)) {
    const Definition* next = pending.back();
    pending.pop_back();
    if (next == nullptr || next->owner == nullptr || next->owner->is_generated) continue;
    try {
      visit_names(application.expression(*next).ast, [&](std::string_view name) {
        if (seen.insert(name).second) pending.push_back(resolver.find(Part::function, name));
      });
    } catch (const Problem&) {
      // It must not be replaced for a slip of the pen, which the check is about to report.
      if (next->statement->text().find(function) != std::string_view::npos) return true;
    }
  }
  return seen.contains(function);
}

}  // namespace onnx2expr::expr
