#include "importer/bind/score_text.h"

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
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

ScoreText::ScoreText(const model::GraphDef& graph, const std::string& text) {
  if (text.empty()) return;
  const auto values = values_of(graph);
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
  try {
    features = parse_source(expression).reads;
  } catch (const Error& error) {
    throw error.within("--score").about("score");
  }
  std::erase_if(features, [&](const expr::FeatureRef& feature) {
    const std::string name = feature.to_string();
    const bool is_known = std::ranges::count(terms, name, &Term::name) > 0;
    if (!is_known && values.contains(name)) terms.push_back({name, name, name});
    return is_known || values.contains(name);
  });
  if (terms.empty())
    throw wrong_usage("--score: '{}' reads no value of the model", text)
        .with_hint(expr::real_names("outputs", text, graph.outputs));
}

}  // namespace onnx2expr::importer
