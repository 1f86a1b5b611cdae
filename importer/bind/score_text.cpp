#include "importer/bind/score_text.h"

#include <fmt/ranges.h>

#include "expr/application/rank_features.h"
#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/environment.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

bool is_in_word(char c) { return expr::is_identifier(std::string{'a', c}); }

/// The length of `[...]` at the start of a text; 0 if there is none. A label may hold brackets.
std::size_t length_of_selector(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; text.starts_with('[') && i < text.size(); ++i) {
    depth += text[i] == '[' ? 1 : text[i] == ']' ? -1 : 0;
    if (depth == 0) return i + 1;
  }
  return 0;
}

std::set<std::string, std::less<>> values_of(const model::GraphDef& graph) {
  std::set<std::string, std::less<>> names(graph.outputs.begin(), graph.outputs.end());
  for (const model::InputDef& input : graph.inputs) names.insert(input.name);
  for (const auto& initializer : graph.initializers) names.insert(initializer.first);
  for (const model::NodeDef& node : graph.nodes)
    names.insert(node.outputs.begin(), node.outputs.end());
  names.erase("");
  return names;
}

/// The longest value at the start of `text` that an expression could not name: one with a selector,
/// or whose name is not a word or a number.
std::optional<ScoreText::Term> term_at(std::string_view text,
                                       const std::set<std::string, std::less<>>& values) {
  for (std::size_t size = text.size(); size > 0; --size) {
    const std::string_view name = text.substr(0, size);
    if (!values.contains(name) || (size < text.size() && is_in_word(text[size]))) continue;
    const std::size_t selector = length_of_selector(text.substr(size));
    if (selector == 0 && std::ranges::all_of(name, is_in_word)) return std::nullopt;
    return ScoreText::Term{std::string(name), std::string(text.substr(0, size + selector)), ""};
  }
  return std::nullopt;
}

}  // namespace

void ScoreText::choose_among(const std::string& prediction, const BoosterFacts& booster) {
  for (Term& term : terms) {
    if (booster.both_classes.empty() || term.value != prediction || term.text == term.value)
      continue;
    const std::string selector = term.text.substr(prediction.size());
    if (selector == "[0]" && booster.classes[0] == expr::Label(0)) {
      throw wrong_usage("--score: 0 is both a label and the index of the other class's probability")
          .with_hint(fmt::format("write {0}[label=0] or {0}", prediction))
          .about("score");
    }
    if (selector == "[0]" || selector == "[0,0]" || selector.starts_with("[index=")) continue;
    term.value = booster.both_classes;
    term.text =
        term.value + (selector.starts_with("[label=") ? selector : "[label=" + selector.substr(1));
  }
}

ScoreText::Term* ScoreText::term_called(const std::string& name, const Values& values) {
  const auto known = std::ranges::find(terms, name, &Term::name);
  if (known != terms.end()) return &*known;
  return values.contains(name) ? &terms.emplace_back(name, name, name) : nullptr;
}

std::string ScoreText::renamed(const expr::FeatureRef& normalizer, const Values& values,
                               const std::string& profile) {
  const bool is_fusion = normalizer.name == "reciprocal_rank_fusion";
  Strings parts;
  for (const expr::FeatureRef& argument : expr::normalized_by(normalizer)) {
    expr::FeatureRef part =
        is_fusion ? expr::FeatureRef{"reciprocal_rank", {argument}} : normalizer;
    if (Term* term = term_called(argument.to_string(), values)) {
      constexpr std::size_t max_length = 40;
      term->normalized = fmt::format(
          "{}_to_normalize_{}", expr::to_identifier(term->value.substr(0, max_length), "value"),
          term - terms.data());
      part.arguments[0] = {profile + '_' + term->normalized};
      normalizers.push_back(part);
    }
    parts.push_back(part.to_string());
  }
  return fmt::format("({})", fmt::join(parts, " + "));
}

ScoreText::ScoreText(const model::GraphDef& graph, const std::string& text,
                     const std::string& profile,
                     const std::function<bool(const std::string&)>& is_of_application) {
  if (text.empty()) return;
  Values values = values_of(graph);
  const std::optional<Term> first = term_at(text, values);
  const std::size_t word = std::ranges::find_if_not(text, is_in_word) - text.begin();
  if (values.contains(text) || (first && first->text == text)) {
    terms = {values.contains(text) ? Term{text, text, ""} : *first};
    return;
  }
  // A name alone that the model lacks is a misspelling.
  if (word > 0 && word + length_of_selector(std::string_view(text).substr(word)) == text.size()) {
    terms = {{text.substr(0, word), text, ""}};
    return;
  }
  for (std::size_t i = 0; i < text.size();) {
    std::optional<Term> term = i > 0 && is_in_word(text[i - 1])
                                   ? std::nullopt
                                   : term_at(std::string_view(text).substr(i), values);
    if (term)
      term->name = terms.emplace_back(*term).name =
          fmt::format("{}_term_{}", expr::to_identifier(term->value, "value"), terms.size());
    expression += term ? term->name : text.substr(i, 1);
    i += term ? term->text.size() : 1;
  }
  std::erase_if(values, [&](const std::string& name) {
    return expression.find(name) != std::string::npos && is_of_application(name);
  });
  try {
    parse_source(expression);
    const std::string written = expression;
    std::size_t copied = 0;
    expression.clear();
    expr::visit_parts(expr::parse(written), [&](const expr::Ast& part) {
      if (part.kind != expr::Ast::Kind::call || !expr::to_feature(part).is_normalizer())
        return true;
      const std::size_t start = part.source.data() - written.data();
      expression +=
          written.substr(copied, start - copied) + renamed(expr::to_feature(part), values, profile);
      copied = start + part.source.size();
      return false;
    });
    expression += written.substr(copied);
    features = parse_source(expression).reads;
  } catch (const Error& error) {
    throw wrong_usage("{}", error.message())
        .with_hint(error.hint())
        .within("--score")
        .about("score");
  }
  std::erase_if(features, [&](const expr::FeatureRef& feature) {
    return std::ranges::count(normalizers, feature) > 0 ||
           term_called(feature.to_string(), values) != nullptr;
  });
  if (terms.empty())
    throw wrong_usage("--score: '{}' reads no value of the model", text)
        .with_hint(expr::real_names("outputs", text, graph.outputs));
}

}  // namespace onnx2expr::importer
