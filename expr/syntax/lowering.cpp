#include "expr/syntax/lowering.h"

#include <algorithm>
#include <ranges>

#include "expr/base/error.h"
#include "expr/syntax/composites.h"
#include "expr/syntax/literals.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

using Kind = Written::Kind;
using Operands = std::span<const Written>;

constexpr int max_depth = 3000;

class Lowering {
 public:
  Lowering(Graph& graph, Environment& environment, const Arguments& parameters)
      : graph_(graph), environment_(environment), parameters_(parameters) {}

  MaybeId value(const Written& node) {
    if (++environment_.depth > max_depth)
      throw bad_expression("the expressions are past the limit of {} nested terms", max_depth);
    const MaybeId result = dispatch(node);
    --environment_.depth;
    return result;
  }

 private:
  MaybeId dispatch(const Written& node) {
    switch (node.kind) {
      case Kind::number:
      case Kind::text: return graph_.number(node.number);
      case Kind::name: return named(node.name);
      case Kind::call: return call(node);
      case Kind::output:
      case Kind::query: return environment_.feature(to_reference(node, parameters_));
      case Kind::group: return value(arguments(node, 1)[0]);
      case Kind::chain: return chain(node.operands);
      case Kind::prefix: return prefix(node);
      case Kind::member: return member(node);
      case Kind::peek: return peek(node);
      case Kind::generator: return generator(node);
      case Kind::array:
      case Kind::cells: return literal(node);
      case Kind::cases: return cases(node);
      default: throw bad_expression("'{}' is not a value", excerpt(node));
    }
  }

  /// Lowers every one, so that all their names are resolved. Nothing if any is unknown.
  std::optional<Ids> values(Operands nodes) {
    Ids ids;
    for (const Written& node : nodes) {
      if (const MaybeId id = value(node)) ids.push_back(*id);
    }
    return ids.size() == nodes.size() ? std::optional(std::move(ids)) : std::nullopt;
  }

  static std::string excerpt(const Written& node) {
    constexpr std::size_t length = 60;
    return std::string(node.source.substr(0, length)) + (node.source.size() > length ? "..." : "");
  }

  Id opaque(const Written& node, const Type& type) { return graph_.reference(excerpt(node), type); }

  static Operands arguments(const Written& node, std::size_t least, std::size_t optional = 0) {
    if (node.operands.size() < least || node.operands.size() - least > optional)
      throw bad_expression("'{}' has the wrong number of arguments", excerpt(node));
    return node.operands;
  }

  Names names(Operands nodes) const {
    Names result;
    for (const Written& node : nodes) {
      if (node.kind != Kind::name) throw bad_expression("'{}' is not a name", excerpt(node));
      result.push_back(to_reference(node, parameters_).name);
    }
    return result;
  }

  std::string name(const Written& node) const { return names({&node, 1})[0]; }

  CellType cell_type(const Written& node) const {
    const std::optional<CellType> cell = cell_type_named(name(node));
    if (!cell) throw bad_expression("'{}' is not a cell type", excerpt(node));
    return *cell;
  }

  Argument argument(const Written& node) {
    if (node.kind != Kind::name) return value(node);
    return meaning_of(node.name);
  }

  Argument meaning_of(std::string_view word) const {
    for (const auto& [local, id] : std::views::reverse(locals_)) {
      if (local == word) return id;
    }
    const auto bound = parameters_.find(word);
    return bound != parameters_.end() ? bound->second : Argument(std::string(word));
  }

  MaybeId named(std::string_view word) {
    const Argument meaning = meaning_of(word);
    const auto* bare = std::get_if<std::string>(&meaning);
    if (bare == nullptr) return std::get<MaybeId>(meaning);
    return environment_.is_function(*bare, 0) ? environment_.call(*bare, {})
                                              : environment_.feature({*bare});
  }

  /// By the backend's precedence, since deployment passes a chain on as it is.
  MaybeId chain(Operands terms) {
    const std::optional<Ids> ids = values(terms);
    if (!ids) return std::nullopt;
    Ids stack = {ids->front()};
    std::vector<Builtin> pending;
    const auto apply_down_to = [&](int precedence) {
      for (; !pending.empty() && info(pending.back()).precedence >= precedence;
           pending.pop_back()) {
        const Id right = stack.back();
        stack.pop_back();
        stack.back() = graph_.call(pending.back(), {stack.back(), right});
      }
    };
    for (std::size_t i = 1; i < terms.size(); ++i) {
      const Builtin joiner = terms[i].joined_by;
      apply_down_to(info(joiner).precedence + (joiner == Builtin::caret ? 1 : 0));
      pending.push_back(joiner);
      stack.push_back((*ids)[i]);
    }
    apply_down_to(0);
    return stack[0];
  }

  MaybeId prefix(const Written& node) {
    const MaybeId operand = value(node.operands[0]);
    if (!operand) return std::nullopt;
    if (node.name == "!") return graph_.call(Builtin::logical_not, {*operand});
    return graph_[*operand].op == Op::number ? graph_.number(-graph_[*operand].number())
                                             : graph_.call(Builtin::negate, {*operand});
  }

  MaybeId member(const Written& node) {
    const std::optional<Ids> ids = values(node.operands);
    if (!ids) return std::nullopt;
    const Ids set(ids->begin() + 1, ids->end());
    if (std::ranges::all_of(set, [&](Id id) { return graph_[id].op == Op::number; }))
      return graph_.member(ids->front(), set);
    Id is_any = graph_.number(0);
    for (const Id each : set)
      is_any = graph_.call(Builtin::logical_or,
                           {graph_.call(Builtin::equal, {ids->front(), each}), is_any});
    return is_any;
  }

  Id choose(const Written& node, Id condition, Id if_true, Id if_false) {
    const Type& type = graph_.type(if_true);
    if (type == graph_.type(if_false) || type.dimensions() != graph_.type(if_false).dimensions())
      return graph_.branch(condition, if_true, if_false);
    environment_.backend_rejects(
        fmt::format("the branches of '{}' have other cells", excerpt(node)));
    return opaque(node, Type::join(type, graph_.type(if_false)));
  }

  MaybeId cases(const Written& node) {
    const std::optional<Ids> ids = values(node.operands);
    if (!ids) return std::nullopt;
    Id result = ids->back();
    for (std::size_t i = ids->size() - 1; i > 1; i -= 2) {
      const Id matches = graph_.call(Builtin::equal, {ids->front(), (*ids)[i - 2]});
      result = choose(node, matches, (*ids)[i - 1], result);
    }
    return result;
  }

  /// `t[0]` is of the only indexed dimension, and `t{a}` of the only mapped one.
  std::string dimension_of(const Written& address, const Type& type) const {
    if (address.name != "[" && address.name != "{")
      return name({.kind = Kind::name, .name = address.name});
    const Names indexed = type.dense_part().names();
    const Names mapped = type.without(indexed).names();
    const Names& choices =
        mapped.empty() || (address.name == "[" && !indexed.empty()) ? indexed : mapped;
    if (choices.size() != 1)
      throw bad_expression("'{}' must name a dimension of {}", excerpt(address), type.to_string());
    return choices[0];
  }

  /// A parameter may stand for a label, or for a value.
  MaybeId label(std::string_view text) {
    return parameters_.contains(text) ? std::nullopt : MaybeId(graph_.key(unquoted(text)));
  }

  MaybeId peek(const Written& node) {
    const MaybeId tensor = value(node.operands[0]);
    Names dimensions;
    Ids indices;
    for (const Written& address : Operands(node.operands).subspan(1)) {
      const Written& index = address.operands[0];
      const bool is_label =
          address.name != "[" && (index.kind == Kind::name || index.kind == Kind::text);
      if (const MaybeId id = is_label ? label(index.source) : value(index)) indices.push_back(*id);
      if (tensor) dimensions.push_back(dimension_of(address, graph_.type(*tensor)));
    }
    if (!tensor) return std::nullopt;
    const Type rest = graph_.type(*tensor).without(dimensions);
    if (indices.size() < dimensions.size()) return opaque(node, rest);
    return or_in_container(node, rest, [&] { return graph_.peek(*tensor, dimensions, indices); });
  }

  /// Java has a type for some of what the backend rejects.
  template <typename Build>
  Id or_in_container(const Written& node, const Type& type, Build build) {
    try {
      return build();
    } catch (const Error& error) {
      environment_.backend_rejects(error.message());
      return opaque(node, type);
    }
  }

  MaybeId with_locals(const Names& words, const std::vector<MaybeId>& ids, const Written& body) {
    for (std::size_t i = 0; i < words.size(); ++i) locals_.emplace_back(words[i], ids[i]);
    const MaybeId result = value(body);
    locals_.resize(locals_.size() - words.size());
    return result;
  }

  MaybeId lambda(const Written& node, const std::vector<MaybeId>& inputs) {
    if (node.kind != Kind::lambda || node.operands.size() != inputs.size() + 1)
      throw bad_expression("'{}' is not a lambda of {} argument(s)", excerpt(node), inputs.size());
    Names words;
    for (const Written& word : Operands(node.operands).first(inputs.size()))
      words.emplace_back(word.name);
    auto outer = std::exchange(locals_, {});  // A lambda sees only its own arguments.
    const MaybeId body = with_locals(words, inputs, node.operands.back());
    locals_ = std::move(outer);
    return body;
  }

  /// The type of a generator or a literal. `order` receives its dimensions as they are written.
  Type declared_type(const Written& node, Names& order) const {
    Scanner scanner(node.name);
    scanner.identifier();
    const Type type = scanner.tensor_type(&order);
    const Names written = order;
    for (std::string& word : order) word = name({.kind = Kind::name, .name = word});
    return written == order ? type : type.renamed(written, order);
  }

  MaybeId generator(const Written& node) {
    Names order;
    const Type type = declared_type(node, order);
    if (node.operands.empty())
      return named_generator(graph_, node.name, type).value_or(opaque(node, type));
    std::vector<MaybeId> variables;
    for (const std::string& word : order) variables.emplace_back(graph_.variable(word));
    const MaybeId body = with_locals(order, variables, node.operands[0]);
    return body && !type.is_scalar() ? graph_.generate(type, *body) : opaque(node, type);
  }

  MaybeId literal(const Written& node) {
    Names order;
    const Type type = declared_type(node, order);
    const std::optional<Ids> cells = values(node.operands);
    if (node.kind == Kind::array && std::ssize(node.operands) != type.size())
      throw bad_expression("'{}' needs {} cells", excerpt(node), type.size());
    return (cells ? literal_of(graph_, node, type, order, *cells) : std::nullopt)
        .value_or(opaque(node, type));
  }

  MaybeId call(const Written& node) {
    using Form = std::pair<std::string_view, MaybeId (Lowering::*)(const Written&)>;
    static constexpr Form forms[] = {{"if", &Lowering::branch},
                                     {"map", &Lowering::map},
                                     {"join", &Lowering::join},
                                     {"merge", &Lowering::join},
                                     {"reduce", &Lowering::reduce},
                                     {"rename", &Lowering::rename},
                                     {"concat", &Lowering::concat},
                                     {"cell_cast", &Lowering::cell_cast},
                                     {"map_subspaces", &Lowering::subspaces},
                                     {"filter_subspaces", &Lowering::subspaces},
                                     {"cell_order", &Lowering::ordering},
                                     {"top", &Lowering::ordering},
                                     {"unpack_bits", &Lowering::unpack_bits}};
    const Operands operands = node.operands;
    const auto* form = std::ranges::find(forms, node.name, &Form::first);
    if (form != std::end(forms)) return (this->*form->second)(node);
    if (const Composite* found = find_composite(node.name)) return composite(node, *found);
    const std::optional<Aggregator> aggregator = aggregator_named(node.name);
    const auto builtin = std::ranges::find(builtins(), node.name, &BuiltinInfo::spelling);
    if (aggregator && builtin == builtins().end() && !operands.empty())
      return reduced(node, value(operands[0]), *aggregator, names(operands.subspan(1)));
    // The user's functions hide Vespa's scalar functions and rank features.
    if (environment_.is_function(node.name, operands.size())) {
      std::vector<Argument> passed;
      for (const Written& operand : operands) passed.push_back(argument(operand));
      return environment_.call(node.name, std::move(passed));
    }
    if (aggregator && builtin != builtins().end())
      return extreme(node, *aggregator, builtin->builtin);
    if (builtin != builtins().end()) {
      const std::optional<Ids> ids = values(operands);
      return ids ? MaybeId(graph_.call(builtin->builtin, *ids)) : std::nullopt;
    }
    if (const std::optional<Id> body = container_function(graph_, node.name)) {
      environment_.backend_rejects(fmt::format("the backend has no function {}", node.name));
      const MaybeId operand = value(arguments(node, 1)[0]);
      return operand ? MaybeId(graph_.map(*operand, *body)) : std::nullopt;
    }
    return environment_.feature(to_reference(node, parameters_));
  }

  MaybeId branch(const Written& node) {
    const std::optional<Ids> ids = values(arguments(node, 3, 1).first(3));
    return ids ? MaybeId(choose(node, (*ids)[0], (*ids)[1], (*ids)[2])) : std::nullopt;
  }

  MaybeId map(const Written& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const MaybeId body = lambda(node.operands[1], {graph_.argument(0)});
    return tensor && body ? MaybeId(graph_.map(*tensor, *body)) : std::nullopt;
  }

  MaybeId join(const Written& node) {
    const std::optional<Ids> ids = values(arguments(node, 3).first(2));
    const MaybeId body = lambda(node.operands[2], {graph_.argument(0), graph_.argument(1)});
    if (!ids || !body) return std::nullopt;
    return node.name == "join" ? graph_.join((*ids)[0], (*ids)[1], *body)
                               : graph_.merge((*ids)[0], (*ids)[1], *body);
  }

  MaybeId subspaces(const Written& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const MaybeId block =
        tensor ? MaybeId(graph_.argument(0, graph_.type(*tensor).dense_part())) : std::nullopt;
    const MaybeId body = lambda(node.operands[1], {block});
    if (!tensor || !body) return std::nullopt;
    return node.name == "map_subspaces" ? graph_.map_subspaces(*tensor, *body)
                                        : graph_.filter_subspaces(*tensor, *body);
  }

  MaybeId reduced(const Written& node, MaybeId tensor, Aggregator aggregator, const Names& over) {
    if (!tensor) return over.empty() ? MaybeId(opaque(node, {})) : std::nullopt;
    const Type& type = graph_.type(*tensor);
    Names present = type.names();
    std::erase_if(present, [&](const auto& word) { return std::ranges::count(over, word) == 0; });
    return or_in_container(node, type.without(present).decayed(),
                           [&] { return graph_.reduce(*tensor, aggregator, over); });
  }

  MaybeId reduce(const Written& node) {
    const Operands operands = arguments(node, 2, node.operands.size());
    const std::optional<Aggregator> aggregator = aggregator_named(name(operands[1]));
    if (!aggregator) throw bad_expression("'{}' is not an aggregator", excerpt(operands[1]));
    return reduced(node, value(operands[0]), *aggregator, names(operands.subspan(2)));
  }

  /// `max(t, x)` reduces if `x` is a dimension of `t`.
  MaybeId extreme(const Written& node, Aggregator aggregator, Builtin builtin) {
    const MaybeId left = value(arguments(node, 2)[0]);
    const Written& second = node.operands[1];
    if (second.kind == Kind::name && !left) {
      if (environment_.is_function(second.name, 0)) value(second);
      return std::nullopt;
    }
    if (second.kind == Kind::name && graph_.type(*left).find(name(second)) != nullptr)
      return graph_.reduce(*left, aggregator, {name(second)});
    const MaybeId right = value(second);
    return left && right ? MaybeId(graph_.call(builtin, {*left, *right})) : std::nullopt;
  }

  MaybeId composite(const Written& node, const Composite& form) {
    const Operands operands = form.takes_one_dimension
                                  ? arguments(node, form.tensors + 1)
                                  : arguments(node, form.tensors, node.operands.size());
    const std::optional<Ids> ids = values(operands.first(form.tensors));
    const Names dimensions = names(operands.subspan(form.tensors));
    return ids ? MaybeId(form.expand(graph_, *ids, dimensions)) : std::nullopt;
  }

  MaybeId rename(const Written& node) {
    const auto listed = [&](const Written& list) {
      return list.kind == Kind::group ? names(list.operands) : Names{name(list)};
    };
    const MaybeId tensor = value(arguments(node, 3)[0]);
    if (!tensor) return std::nullopt;
    const Names from = listed(node.operands[1]);
    const Names to = listed(node.operands[2]);
    const Type& type = graph_.type(*tensor);
    const auto build = [&] { return graph_.rename(*tensor, from, to); };
    const bool has_none = std::ranges::none_of(from, [&](auto& word) { return type.find(word); });
    return has_none ? or_in_container(node, type, build) : build();
  }

  MaybeId concat(const Written& node) {
    const std::optional<Ids> ids = values(arguments(node, 3).first(2));
    return ids ? MaybeId(graph_.concat((*ids)[0], (*ids)[1], name(node.operands[2])))
               : std::nullopt;
  }

  MaybeId cell_cast(const Written& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const CellType cell = cell_type(node.operands[1]);
    if (!tensor) return std::nullopt;
    return or_in_container(node, {}, [&] { return graph_.cell_cast(*tensor, cell); });
  }

  /// `cell_order(t, max)` and `top(n, t)`
  MaybeId ordering(const Written& node) {
    const std::optional<Ids> ids = values(arguments(node, 2).first(node.name == "top" ? 2 : 1));
    if (!ids) return std::nullopt;
    return or_in_container(node, graph_.type(ids->back()).decayed(), [&] {
      if (node.name == "top") return largest_cells(graph_, ids->back(), ids->front());
      return graph_.cell_order(ids->back(),
                               aggregator_named(name(node.operands[1])).value_or(Aggregator::sum));
    });
  }

  MaybeId unpack_bits(const Written& node) {
    const MaybeId tensor = value(arguments(node, 1, 2)[0]);
    if (!tensor) return std::nullopt;
    const CellType cell =
        node.operands.size() > 1 ? cell_type(node.operands[1]) : CellType::float32;
    const std::string order = node.operands.size() > 2 ? name(node.operands[2]) : "big";
    if (order != "big" && order != "little")
      throw bad_expression("'{}' is not an order of bits", order);
    return unpacked_bits(graph_, *tensor, cell, order == "big");
  }

  Graph& graph_;
  Environment& environment_;
  const Arguments& parameters_;
  /// The arguments of lambdas and the variables of generators.
  std::vector<std::pair<std::string, MaybeId>> locals_;
};

}  // namespace

MaybeId lower(Graph& graph, const Written& expression, Environment& environment,
              const Arguments& parameters) {
  return Lowering(graph, environment, parameters).value(expression);
}

}  // namespace onnx2expr::expr
