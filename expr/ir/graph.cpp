#include "expr/ir/graph.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include "expr/base/error.h"

namespace onnx2expr::expr {
namespace {

// Below this size, declaring a constant again reads better than renaming it.
constexpr std::size_t min_cells_to_share = 32;
constexpr std::size_t hashed_bytes = 1U << 16U;
constexpr std::size_t initial_slots = 64;  // A power of two.

/// A word that tells payloads apart. Constants never come here, and forests are all distinct.
std::uint64_t payload_key(const Node& node) {
  switch (node.op) {
    case Op::number:
    case Op::argument: return std::bit_cast<std::uint64_t>(node.number());
    case Op::call: return static_cast<std::uint64_t>(node.builtin());
    case Op::cell_order:
    case Op::reduce: return static_cast<std::uint64_t>(node.aggregator());
    case Op::forest: return reinterpret_cast<std::uintptr_t>(&node.forest());
    default: return 0;
  }
}

std::size_t hash(const Node& node) {
  auto result = static_cast<std::size_t>(node.op);
  const auto mix = [&](std::uint64_t word) {
    result = (std::rotl(result, 23) ^ word) * 0x9e3779b97f4a7c15ULL;
  };
  mix(payload_key(node));
  mix(reinterpret_cast<std::uintptr_t>(node.type));
  for (const Id child : node.children) mix(child);
  for (const std::string& name : node.names) mix(std::hash<std::string>{}(name));
  return result;
}

bool same(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && a.children == b.children && a.names == b.names &&
         payload_key(a) == payload_key(b);
}

std::string_view raw(const Cells& cells) {
  return {reinterpret_cast<const char*>(cells.bytes().data()), cells.bytes().size()};
}

Ids prepend(Id first, const Ids& rest) {
  Ids result = {first};
  result.insert(result.end(), rest.begin(), rest.end());
  return result;
}

}  // namespace

std::span<const Id> Node::operands() const {
  const bool has_body = op == Op::map || op == Op::join || op == Op::merge ||
                        op == Op::map_subspaces || op == Op::filter_subspaces;
  return std::span(children).first(children.size() - (has_body ? 1 : 0));
}

std::string Node::new_name(const std::string& name) const {
  const auto count = std::ssize(names) / 2;
  const auto position = std::ranges::find(names, name) - names.begin();
  return position < count ? names[count + position] : name;
}

Graph::Graph() : types_{Type()}, slots_(initial_slots), labels_(1) {}

/// The slot of a node equal to `node`, or else the free one where it belongs.
Graph::Slot& Graph::find_slot(std::uint32_t hash, const Node* node) {
  for (std::size_t i = hash;; ++i) {
    Slot& slot = slots_[i & (slots_.size() - 1)];
    if (slot.hash == 0 || (slot.hash == hash && node != nullptr && same((*this)[slot.id], *node)))
      return slot;
  }
}

Id Graph::add(Node node, const Type& type) {
  if (observer_) observer_();
  // Most nodes are scalars or have the type of an operand, which saves looking it up.
  const Type* first = node.children.empty() ? &*types_.begin() : (*this)[node.left()].type;
  node.type = &type == first || type == *first ? first : &*types_.insert(type).first;
  node.label = label_;
  if (node.op != Op::generate) {
    node.open |= std::ranges::any_of(node.operands(), [&](Id id) { return (*this)[id].open; });
  }
  node.is_known = node.op != Op::reference && node.op < Op::forest;
  for (const Id operand : node.operands()) {
    node.dependencies.add((*this)[operand].dependencies);
    node.is_known &= (*this)[operand].is_known;
  }
  const auto id = size_;
  if (3 * size() >= 2 * slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.hash != 0) find_slot(old.hash, nullptr) = old;
    }
  }
  if (node.op != Op::constant) {
    const std::uint32_t key = static_cast<std::uint32_t>(hash(node) >> 32U) | 1U << 31U;
    Slot& slot = find_slot(key, &node);
    if (slot.hash != 0) return slot.id;
    slot = {key, id};
  }
  ops_present_ |= 1U << static_cast<unsigned>(node.op);
  if (size_++ % block_size == 0) blocks_.emplace_back().reserve(block_size);
  blocks_.back().push_back(std::move(node));
  return id;
}

void Graph::require_scalars(std::span<const Id> ids, std::string_view role) const {
  for (const Id id : ids) {
    if (!type(id).is_scalar()) {
      throw bad_expression("{} must be a scalar, not {}", role, type(id).to_string());
    }
  }
}

Id Graph::number(double value) { return add({.op = Op::number, .payload = value}, {}); }

Id Graph::reference(std::string text, const Type& type, Dependencies dependencies) {
  return add({.op = Op::reference, .dependencies = dependencies, .names = {std::move(text)}}, type);
}

Id Graph::constant(const Type& type, Cells cells, const std::string& label, Names keys) {
  // Weights that differ at all differ early.
  const std::size_t key =
      std::hash<std::string_view>{}(raw(cells).substr(0, hashed_bytes)) + cells.size();
  for (auto [known, end] = constants_by_hash_.equal_range(key); known != end; ++known) {
    const Node& other = (*this)[known->second];
    if (other.type->cell() != type.cell() || raw(other.cells()) != raw(cells) ||
        other.names != keys)
      continue;
    if (*other.type == type) return known->second;
    const bool same_sizes = std::ranges::equal(other.type->dimensions(), type.dimensions(), {},
                                               &Dimension::size, &Dimension::size);
    if (same_sizes && cells.size() >= min_cells_to_share) {
      return rename(known->second, other.type->names(), type.names());
    }
  }
  const ScopedLabel own_label(*this, label);
  const Id id = add({.op = Op::constant,
                     .names = std::move(keys),
                     .payload = &cells_.emplace_back(std::move(cells))},
                    type);
  constants_by_hash_.emplace(key, id);
  return id;
}

Id Graph::argument(int position, const Type& type) {
  return add({.op = Op::argument, .open = true, .payload = static_cast<double>(position)}, type);
}

Id Graph::variable(std::string dimension) {
  return add({.op = Op::variable, .open = true, .names = {std::move(dimension)}}, {});
}

Id Graph::key(std::string label) { return add({.op = Op::label, .names = {std::move(label)}}, {}); }

Id Graph::call(Builtin builtin, Ids operands) {
  if (std::ssize(operands) != info(builtin).arity) {
    throw bad_expression("{} takes {} argument(s)", info(builtin).spelling, info(builtin).arity);
  }
  const Type& left = type(operands.front());
  const Type& right = type(operands.back());
  Node node{.op = Op::call, .children = std::move(operands), .payload = builtin};
  const bool keeps_type = &left == &right && left.cell() <= CellType::float32;
  return keeps_type ? add(std::move(node), left) : add(std::move(node), Type::join(left, right));
}

Id Graph::sum(Ids terms) {
  require_scalars(terms, "a term");
  return add({.op = Op::sum, .children = std::move(terms)}, {});
}

Id Graph::branch(Id condition, Id if_true, Id if_false) {
  if (type(if_true) != type(if_false)) {
    throw bad_expression("the branches of an if are {} and {}", type(if_true).to_string(),
                         type(if_false).to_string());
  }
  return add({.op = Op::branch, .children = {condition, if_true, if_false}}, type(if_true));
}

Id Graph::member(Id value, const Ids& set) {
  if (!std::ranges::all_of(set, [&](Id id) { return (*this)[id].op == Op::number; })) {
    throw bad_expression("the list after 'in' must hold literals");
  }
  return add({.op = Op::member, .children = prepend(value, set)}, type(value).decayed());
}

Id Graph::map(Id tensor, Id body) {
  require_scalars({&body, 1}, "a lambda's result");
  return add({.op = Op::map, .children = {tensor, body}}, type(tensor).decayed());
}

Id Graph::join(Id left, Id right, Id body) {
  require_scalars({&body, 1}, "a lambda's result");
  return add({.op = Op::join, .children = {left, right, body}},
             Type::join(type(left), type(right)));
}

Id Graph::merge(Id left, Id right, Id body) {
  if (type(left).dimensions() != type(right).dimensions()) {
    throw bad_expression("cannot merge {} with {}", type(left).to_string(),
                         type(right).to_string());
  }
  return add({.op = Op::merge, .children = {left, right, body}}, type(join(left, right, body)));
}

Id Graph::map_subspaces(Id tensor, Id body) {
  if (!type(body).is_dense()) throw bad_expression("map_subspaces needs a dense result");
  std::vector<Dimension> dimensions = type(body).dimensions();
  std::ranges::copy_if(type(tensor).dimensions(), std::back_inserter(dimensions),
                       &Dimension::is_mapped);
  const CellType cell = type(body).is_scalar() ? type(tensor).decayed().cell() : type(body).cell();
  return add({.op = Op::map_subspaces, .children = {tensor, body}}, {cell, std::move(dimensions)});
}

Id Graph::filter_subspaces(Id tensor, Id body) {
  if (type(tensor).is_dense()) throw bad_expression("filter_subspaces needs a mapped dimension");
  return add({.op = Op::filter_subspaces, .children = {tensor, body}}, type(tensor));
}

Id Graph::cell_order(Id tensor, Aggregator first) {
  if (first != Aggregator::max && first != Aggregator::min)
    throw bad_expression("cell_order takes max or min");
  return add({.op = Op::cell_order, .children = {tensor}, .payload = first},
             type(tensor).decayed());
}

Id Graph::reduce(Id tensor, Aggregator aggregator, Names dimensions) {
  const Type result = dimensions.empty() ? Type() : type(tensor).without(dimensions).decayed();
  return add({.op = Op::reduce,
              .children = {tensor},
              .names = std::move(dimensions),
              .payload = aggregator},
             result);
}

Id Graph::rename(Id tensor, Names from, const Names& to) {
  const Type result = type(tensor).renamed(from, to);
  from.insert(from.end(), to.begin(), to.end());
  return add({.op = Op::rename, .children = {tensor}, .names = std::move(from)}, result);
}

Id Graph::concat(Id left, Id right, std::string dimension) {
  const Type result = Type::concat(type(left), type(right), dimension);
  return add({.op = Op::concat, .children = {left, right}, .names = {std::move(dimension)}},
             result);
}

Id Graph::generate(const Type& type, Id body) {
  if (type.is_scalar() || !type.is_dense())
    throw bad_expression("cannot generate {}", type.to_string());
  require_scalars({&body, 1}, "a generator's body");
  return add({.op = Op::generate, .children = {body}}, type);
}

Id Graph::literal(const Type& type, Ids cells) {
  require_scalars(cells, "a literal's cell");
  return add({.op = Op::literal, .children = std::move(cells)}, type);
}

Id Graph::peek(Id tensor, Names dimensions, const Ids& indices) {
  require_scalars(indices, "an index");
  const Type result = type(tensor).without(dimensions);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Node& index = (*this)[indices[i]];
    const Dimension& dimension = *type(tensor).find(dimensions[i]);
    if (index.op == Op::label && !dimension.is_mapped())
      throw bad_expression("'{}' is not an index of the dimension {}", index.names[0],
                           dimension.name);
    if (index.op == Op::number && !dimension.is_mapped() &&
        !(index.number() > -1 && index.number() < static_cast<double>(dimension.size))) {
      throw bad_expression("{} has no cell {}:{}", type(tensor).to_string(), dimension.name,
                           index.number());
    }
  }
  return add({.op = Op::peek, .children = prepend(tensor, indices), .names = std::move(dimensions)},
             result);
}

Id Graph::cell_cast(Id tensor, CellType cell) {
  if (type(tensor).is_scalar() && cell != CellType::float64) {
    throw bad_expression("a scalar cannot be cast to {}", to_string(cell));
  }
  return add({.op = Op::cell_cast, .children = {tensor}}, type(tensor).with_cell(cell));
}

Id Graph::forest(Forest trees, Ids features) {
  require_scalars(features, "a forest's feature");
  return add({.op = Op::forest,
              .children = std::move(features),
              .payload = &forests_.emplace_back(std::move(trees))},
             {});
}

Id Graph::function(Id body) {
  // The label is part of its identity: two inputs with one source can be overridden apart.
  return add({.op = Op::function, .children = {body}, .names = {current_label()}}, type(body));
}

Id Graph::verbatim(Id value) { return add({.op = Op::verbatim, .children = {value}}, type(value)); }

Id Graph::either(Id plain, Id rounded) {
  return add({.op = Op::either, .children = {plain, rounded}}, type(plain));
}

Id Graph::exact(Id value) { return add({.op = Op::exact, .children = {value}}, type(value)); }

Id Graph::with_children(Id id, Ids children) {
  const Node& old = (*this)[id];
  if (children == old.children) return id;
  return add(
      {.op = old.op, .children = std::move(children), .names = old.names, .payload = old.payload},
      *old.type);
}

void Graph::set_label(const std::string& label) {
  if (label.empty() || label == labels_[label_]) return;
  label_ = static_cast<std::uint32_t>(labels_.size());
  labels_.push_back(label);
}

Ids reachable(const Graph& graph, std::span<const Id> roots) {
  return reachable(graph, roots, [](const Graph&, const Node& node) { return node.operands(); });
}

Ids reachable(const Graph& graph, std::span<const Id> roots,
              std::span<const Id> (*operands)(const Graph&, const Node&)) {
  std::vector<bool> live(graph.size());
  for (const Id root : roots) live[root] = true;
  Ids result;
  for (auto id = static_cast<Id>(graph.size()); id-- > 0;) {
    if (!live[id]) continue;
    result.push_back(id);
    for (const Id child : operands(graph, graph[id])) live[child] = true;
  }
  std::ranges::reverse(result);
  return result;
}

std::vector<std::uint32_t> count_uses(const Graph& graph, const Ids& nodes,
                                      std::span<const Id> roots) {
  std::vector<std::uint32_t> uses(graph.size());
  for (const Id root : roots) ++uses[root];
  for (const Id id : nodes) {
    for (const Id child : graph[id].operands()) ++uses[child];
  }
  return uses;
}

}  // namespace onnx2expr::expr
