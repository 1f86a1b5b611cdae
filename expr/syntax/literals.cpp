#include "expr/syntax/literals.h"

#include <algorithm>
#include <ranges>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

// A literal may leave out cells, which are then zeros.
constexpr std::int64_t max_omitted_cells = std::int64_t{1} << 20;

/// The labels in `{dimension:label, ...}`, or the one of `only`.
std::map<std::string, std::string> address_in(std::string_view key, const std::string& only) {
  Scanner scanner(key);
  if (!scanner.accept("{")) return {{only, unquoted(key)}};
  std::map<std::string, std::string> address;
  while (!scanner.accept("}")) {
    std::string& label = address[scanner.identifier()];
    scanner.expect(":");
    if (scanner.accept("-")) label = "-";
    label +=
        scanner.next() == '"' || scanner.next() == '\'' ? scanner.quoted() : scanner.identifier();
    scanner.accept(",");
  }
  return address;
}

/// Of the cell that is written at `position` in an array.
std::int64_t offset_in_array(const Type& type, const Names& order, std::int64_t position) {
  std::int64_t offset = 0;
  for (const std::string& name : std::views::reverse(order)) {
    const std::int64_t size = type.find(name)->size;
    if (size == Dimension::mapped) continue;
    offset += position % size * type.stride(name);
    position /= size;
  }
  return offset;
}

}  // namespace

std::string unquoted(std::string_view label) {
  return label.starts_with('"') || label.starts_with('\'') ? Scanner(label).quoted()
                                                           : std::string(label);
}

MaybeId literal_of(Graph& graph, const Ast& literal, const Type& type, const Names& order,
                   const Ids& cells) {
  const Names mapped = type.mapped_names();
  if (mapped.size() > 1 || type.is_scalar() || (cells.empty() && !mapped.empty()))
    return std::nullopt;
  const std::string& keyed = mapped.empty() ? order[0] : mapped[0];
  std::map<std::string, std::map<std::int64_t, Id>> blocks;
  if (mapped.empty()) blocks.try_emplace("");
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string_view key = literal.operands[i].key;
    auto address = key.empty() ? std::map<std::string, std::string>() : address_in(key, keyed);
    std::map<std::int64_t, Id>& block = blocks[mapped.empty() ? "" : address[keyed]];
    if (!mapped.empty()) address.erase(keyed);
    std::int64_t offset = address.empty() ? offset_in_array(type, order, std::ssize(block)) : 0;
    if (!address.empty() && address.size() != type.sizes().size()) return std::nullopt;
    for (const auto& [name, label] : address) {
      const std::int64_t index = Scanner(label).integer();
      if (type.find(name) == nullptr || index >= type.find(name)->size)
        throw bad_expression("{} has no cell {}:{}", type.to_string(), name, label);
      offset += index * type.stride(name);
    }
    block[offset] = cells[i];
  }
  if ((std::ssize(blocks) * type.size()) - std::ssize(cells) > max_omitted_cells)
    return std::nullopt;
  Ids all;
  for (const auto& block : std::views::values(blocks)) {
    for (std::int64_t i = 0; i < type.size(); ++i)
      all.push_back(block.contains(i) ? block.at(i) : graph.number(0));
  }
  if (mapped.empty()) return graph.literal(type, std::move(all));
  std::vector<double> numbers;
  for (const Id cell : all) {
    if (graph[cell].op != Op::number) return std::nullopt;
    numbers.push_back(store_in(type.cell(), graph[cell].number()));
  }
  const auto labels = std::views::keys(blocks);
  const Type held = type.decayed();
  const Cells stored = held.cell() == CellType::float64
                           ? Cells(numbers)
                           : Cells(std::vector<float>(numbers.begin(), numbers.end()));
  return cast_cells(graph,
                    graph.constant(held, stored, graph.current_label() + "_cells",
                                   {labels.begin(), labels.end()}),
                    type.cell());
}

}  // namespace onnx2expr::expr
