#include "importer/compile/score.h"

#include <algorithm>
#include <charconv>

#include <fmt/ranges.h>
#include <ranges>
#include <regex>

#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

std::string label_text(const expr::Label& label) {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, label);
}

/// The offset for one row-major index, or for one index along each axis.
std::optional<std::int64_t> offset_of_indices(std::string_view text, const Shape& shape) {
  const Shape radices = std::ranges::count(text, ',') == 0 ? Shape{cell_count(shape)} : shape;
  std::int64_t offset = 0;
  for (const std::int64_t radix : radices) {
    const std::string_view part = expr::trimmed(text.substr(0, text.find(',')));
    std::int64_t index = -1;
    const char* end = std::from_chars(part.data(), part.data() + part.size(), index).ptr;
    if (end != part.data() + part.size() || index < 0 || index >= radix) return std::nullopt;
    offset = (offset * radix) + index;
    text.remove_prefix(std::min(text.find(','), text.size() - 1) + 1);
  }
  return text.empty() ? std::optional(offset) : std::nullopt;
}

std::optional<std::int64_t> offset_of_label(std::string_view text, const Item& item) {
  const auto found = std::ranges::find(item.classes, text, label_text);
  if (found == item.classes.end() || item.tensor().size() != std::ssize(item.classes))
    return std::nullopt;
  return found - item.classes.begin();
}

/// Whether the scores are the decisions of a binary SVM, whose first is the one for the second
/// class.
bool are_reversed(const Scope& scope, const std::string& name) {
  const model::NodeDef* node =
      scope.producer(scope.origin_of(name, {"Cast", "Identity", "ZipMap"}));
  return node != nullptr && node->op_type == "SVMClassifier" &&
         node->attribute<std::vector<float>>("prob_a").empty() &&
         !node->attribute<std::vector<float>>("support_vectors").empty();
}

/// Nothing if the two labels do not say.
std::optional<std::size_t> positive_class(const std::vector<expr::Label>& classes) {
  if (!std::holds_alternative<std::string>(classes[0])) return classes[0] > classes[1] ? 0 : 1;
  const auto is_yes = [](const expr::Label& label) {
    static const std::regex yes("1|true|yes|pos|positive", std::regex::icase);
    return std::regex_match(label_text(label), yes);
  };
  if (is_yes(classes[0]) == is_yes(classes[1])) return std::nullopt;
  return is_yes(classes[0]) ? 0 : 1;
}

/// The cell of two that rises with the positive class. It says which one that is.
std::optional<Score> score_of_two(const Scope& scope, const std::string& name,
                                  const std::vector<expr::Label>& classes) {
  const bool is_reversed = are_reversed(scope, name);
  const auto cell_of = [&](std::size_t label) { return is_reversed ? 1 - label : label; };
  const auto selector = [&](std::size_t label) {
    return fmt::format("{}[index={}]", name, cell_of(label));
  };
  const std::optional<std::size_t> positive = classes.empty() ? 1 : positive_class(classes);
  if (!positive) {
    const Error question =
        wrong_usage("the labels '{}' and '{}' do not say which class is to rank first",
                    label_text(classes[0]), label_text(classes[1]))
            .with_hint(fmt::format("add --score '{}' for '{}', or --score '{}' for '{}'",
                                   selector(0), label_text(classes[0]), selector(1),
                                   label_text(classes[1])))
            .with_cause(Cause::other);
    if (scope.context().needs_score) throw Error(question);
    scope.context().remark(
        {Severity::note, "there is no score, since " + question.message(), question.hint()});
    return std::nullopt;
  }
  Diagnostic remark{Severity::note, fmt::format("the score is {}", selector(*positive))};
  if (!classes.empty())
    remark.message +=
        fmt::format(", which rises with the class '{}'", label_text(classes[*positive]));
  scope.context().remark(std::move(remark));
  return Score{name, static_cast<std::int64_t>(cell_of(*positive))};
}

}  // namespace

std::optional<Score> obvious_score(const Scope& scope, const Strings& names, const Items& outputs) {
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = outputs[i].tensor().dtype();
    if (is_float(dtype) || (outputs.size() == 1 && dtype != DType::string)) candidates.push_back(i);
  }
  // A booster's prediction comes before its margin.
  const model::Model& model = scope.context().model;
  const BoosterFacts& booster = model.booster;
  if (candidates.size() == 2 && !booster.library.empty() && names == model.graph.outputs)
    candidates.pop_back();
  if (candidates.size() != 1) return std::nullopt;
  const std::string& name = names[candidates[0]];
  const Item& item = outputs[candidates[0]];
  if (!booster.both_classes.empty() && name == model.graph.outputs[0] &&
      positive_class(booster.classes) != 1)
    return score_of_two(scope, booster.both_classes, booster.classes);
  if (item.tensor().size() == 1) return Score{name, 0};
  const model::NodeDef* producer = scope.producer(name);
  const bool is_softmax = producer != nullptr && producer->op_type.ends_with("Softmax");
  if (item.tensor().size() == 2 &&
      (item.classes.size() == 2 || is_softmax || are_reversed(scope, name)))
    return score_of_two(scope, name,
                        item.classes.size() == 2 ? item.classes : std::vector<expr::Label>());
  return std::nullopt;
}

Score chosen_score(const std::string& text, const std::string& name, const Item& item) {
  const Shape shape = item.tensor().shape();
  if (item.tensor().dtype() == DType::string) throw wrong_usage("--score: '{}' is text", name);
  if (text == name) {
    if (item.tensor().size() == 1) return {name, 0};
    throw wrong_usage("--score: '{}' has the shape {}", name, to_string(shape))
        .with_hint(fmt::format("pick one cell, as in --score '{}[0]'", name));
  }
  const std::string selector = text.substr(name.size() + 1, text.size() - name.size() - 2);
  constexpr std::size_t prefix = std::string_view("index=").size();
  const auto by_index =
      offset_of_indices(selector.substr(selector.starts_with("index=") ? prefix : 0), shape);
  const auto by_label =
      offset_of_label(selector.substr(selector.starts_with("label=") ? prefix : 0), item);
  if (by_index && by_label && by_index != by_label) {
    throw wrong_usage("--score: {} is both a label and the index of another class", selector)
        .with_hint(fmt::format("write {0}[label={1}] or {0}[index={1}]", name, selector));
  }
  if (by_index) return {name, *by_index};
  if (by_label) return {name, *by_label};
  Strings labels;
  std::ranges::transform(item.classes, std::back_inserter(labels), label_text);
  throw wrong_usage("--score: '{}' has the shape {}, and no cell [{}]", name, to_string(shape),
                    selector)
      .with_hint(labels.empty() ? "" : fmt::format("its labels are {}", fmt::join(labels, ", ")));
}

}  // namespace onnx2expr::importer
