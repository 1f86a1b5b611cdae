#include "expr/emit/relays.h"

#include <fmt/ranges.h>

namespace onnx2expr::expr {
namespace {

/// Nested lists with a call for each cell, whose arguments are its indices along the long
/// dimensions.
std::string calls_of(const std::string& function, std::span<const Dimension> dimensions,
                     std::vector<std::int64_t> indices = {}) {
  if (dimensions.empty())
    return indices.empty() ? function + "(0)"
                           : fmt::format("{}({})", function, fmt::join(indices, ","));
  const std::int64_t size = dimensions.front().size;
  if (size > 1) indices.push_back(0);
  Names cells;
  for (std::int64_t i = 0; i < size; ++i) {
    if (size > 1) indices.back() = i;
    cells.push_back(calls_of(function, dimensions.subspan(1), indices));
  }
  return fmt::format("[{}]", fmt::join(cells, ", "));
}

}  // namespace

std::vector<Relay> relays_for(const Function& function, NameTable& names) {
  const Type& type = function.type;
  Relay on_node{names.claim(function.name + "_on_node")};
  std::vector<Relay> relays;
  // Deployment keeps the text of a function with arguments twice, which is too much for a large
  // forest.
  constexpr std::size_t max_repeated_characters = 100'000;
  if (function.expression.size() > max_repeated_characters || !type.is_scalar()) {
    const bool is_name = is_identifier(function.expression);
    on_node.expression = is_name ? function.expression
                                 : relays.emplace_back(names.claim(function.name + "_whole")).name;
  }
  Names address;
  for (const Dimension& dimension : type.dimensions()) {
    if (dimension.size > 1)
      on_node.parameters.push_back(fmt::format("_{}", on_node.parameters.size()));
    address.push_back(fmt::format(
        "{}:{}", dimension.name, dimension.size > 1 ? '(' + on_node.parameters.back() + ')' : "0"));
  }
  if (!address.empty()) on_node.expression += fmt::format("{{{}}}", fmt::join(address, ","));
  if (on_node.parameters.empty()) on_node.parameters = {"_"};
  const std::string calls = calls_of(on_node.name, type.dimensions());
  relays.push_back(std::move(on_node));
  relays.push_back({function.name,
                    {},
                    type.is_scalar() ? calls : fmt::format("{}:{}", type.to_string(), calls)});
  return relays;
}

}  // namespace onnx2expr::expr
