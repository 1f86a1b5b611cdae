#include "importer/interface/score.h"

#include <algorithm>
#include <charconv>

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

}  // namespace

std::optional<Score> obvious_score(const Scope& scope, const Strings& names, const Items& outputs) {
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = outputs[i].tensor().dtype();
    if (is_float(dtype) || (outputs.size() == 1 && dtype != DType::string)) candidates.push_back(i);
  }
  if (candidates.size() != 1) return std::nullopt;
  const std::string& name = names[candidates[0]];
  const Item& item = outputs[candidates[0]];
  if (item.tensor().size() == 1) return Score{name, 0};
  const model::NodeDef* producer = scope.producer(name);
  const bool is_softmax = producer != nullptr && producer->op_type.ends_with("Softmax");
  if (item.tensor().size() == 2 && (item.classes.size() == 2 || is_softmax)) return Score{name, 1};
  return std::nullopt;
}

std::string scored_value(const Scope& scope, const std::string& text) {
  if (scope.defines(text) || !text.ends_with(']')) return text;
  // Both a name and a label may hold brackets.
  std::size_t open = text.find('[');
  while (open != text.rfind('[') && !scope.defines(text.substr(0, open)))
    open = text.find('[', open + 1);
  return text.substr(0, open);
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
