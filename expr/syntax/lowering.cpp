#include "expr/syntax/lowering.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "expr/base/error.h"
#include "expr/syntax/composites.h"
#include "expr/syntax/literals.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

using Kind = Ast::Kind;
using Operands = std::span<const Ast>;

constexpr int max_depth = 3000;

class Lowering {
 public:
  Lowering(Graph& graph, Environment& environment, Engine engine, const Arguments& parameters)
      : graph_(graph), environment_(environment), engine_(engine), parameters_(parameters) {}

  MaybeId value(const Ast& node) {
    if (++environment_.depth > max_depth)
      throw bad_expression("the expressions are past the limit of {} nested terms", max_depth);
    const MaybeId result = dispatch(node);
    --environment_.depth;
    return result;
  }

 private:
  MaybeId dispatch(const Ast& node) {
    switch (node.kind) {
      case Kind::number:
      case Kind::text: return graph_.number(node.number);
      case Kind::name: return named(node.name);
      case Kind::call: return call(node);
      case Kind::query: require_deployment(node); [[fallthrough]];
      case Kind::output: return feature(to_feature(node, parameters_));
      case Kind::unparsed: return value(parse(node.source));
      case Kind::group: return value(arguments(node, 1)[0]);
      case Kind::chain: return chain(node.operands);
      case Kind::prefix: return prefix(node);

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
    ids.reserve(nodes.size());
    for (const Ast& node : nodes) {
      if (const MaybeId id = value(node)) ids.push_back(*id);
    }
    return ids.size() == nodes.size() ? std::optional(std::move(ids)) : std::nullopt;
  }

  static std::string excerpt(const Ast& node) {
    constexpr std::size_t length = 60;
    return std::string(node.source.substr(0, length)) + (node.source.size() > length ? "..." : "");
  }

  void reject(Engine by, const std::string& reason) {
    if (engine_ == Engine::deployment) return environment_.rejected_by(by, reason);
    if (by == Engine::backend) throw bad_expression("{}", reason);
  }

  /// For a form that deployment replaces before the backend sees it.
  void require_deployment(const Ast& node) const {
    if (engine_ == Engine::backend)
      throw bad_expression("the backend cannot read '{}'", excerpt(node));
  }

  /// A value of which only the type is known.
  Id opaque(const Ast& node, const Type& type) {
    require_deployment(node);
    return graph_.reference(excerpt(node), type);
  }

  MaybeId feature(const FeatureRef& reference) {
    if (is_in_lambda_ && engine_ == Engine::backend)
      throw bad_expression("a lambda cannot see '{}'", reference.to_string());
    return environment_.feature(reference);
  }

  static Operands arguments(const Ast& node, std::size_t least, std::size_t optional = 0) {
    if (node.operands.size() < least || node.operands.size() - least > optional)
      throw bad_expression("'{}' has the wrong number of arguments", excerpt(node));
    return node.operands;
  }

  Names names(Operands nodes) const {
    Names result;
    for (const Ast& node : nodes) {
      if (node.kind != Kind::name) throw bad_expression("'{}' is not a name", excerpt(node));
      result.push_back(to_feature(node, parameters_).name);
    }
    return result;
  }

  std::string name(const Ast& node) const { return names({&node, 1})[0]; }

  CellType cell_type(const Ast& node) const {
    const std::optional<CellType> cell = cell_type_named(name(node));
    if (!cell) throw bad_expression("'{}' is not a cell type", excerpt(node));
    return *cell;
  }

  Argument argument(const Ast& node) {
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
    return environment_.is_function(*bare, 0) ? environment_.call(*bare, {}) : feature({*bare});
  }

  /// The number of trees that a chain starts by adding up.
  static std::size_t leading_trees(Operands terms) {
    std::size_t count = 0;
    while (count < terms.size() && terms[count].kind == Kind::unparsed &&
           terms[count].joined_by == Builtin::add)
      ++count;
    const bool last_is_a_factor =
        count > 0 && count < terms.size() &&
        info(terms[count].joined_by).precedence > info(Builtin::add).precedence;
    return last_is_a_factor ? count - 1 : count;
  }

  MaybeId chain(Operands terms) {
    std::vector<MaybeId> stack;
    std::vector<Builtin> pending;
    const auto apply_down_to = [&](int precedence) {
      for (; !pending.empty() && info(pending.back()).precedence >= precedence;
           pending.pop_back()) {
        const MaybeId right = stack.back();
        stack.pop_back();
        MaybeId& left = stack.back();
        left = left && right ? MaybeId(graph_.call(pending.back(), {*left, *right})) : std::nullopt;
      }
    };
    const std::size_t trees = leading_trees(terms);
    stack.push_back(trees > 1 ? forest(terms.first(trees)) : value(terms[0]));
    for (const Ast& term : terms.subspan(std::max<std::size_t>(trees, 1))) {
      apply_down_to(info(term.joined_by).precedence + (term.joined_by == Builtin::caret ? 1 : 0));
      if (term.kind == Kind::set) {
        if (&term != &terms.back()) reject(Engine::deployment, "no operator may follow 'in [...]'");
        stack.back() = member(stack.back(), term);
      } else {
        pending.push_back(term.joined_by);
        stack.push_back(value(term));
      }
    }
    apply_down_to(0);
    return stack[0];
  }

  /// A sum of trees is one flat node, because it can have thousands of terms.
  MaybeId forest(Operands trees) {
    std::optional<Ids> ids = values(trees);
    if (!ids) return std::nullopt;
    if (std::ranges::all_of(*ids, [&](Id id) { return graph_.type(id).is_scalar(); }))
      return graph_.sum(std::move(*ids));
    return std::accumulate(ids->begin() + 1, ids->end(), ids->front(),
                           [&](Id sum, Id term) { return graph_.call(Builtin::add, {sum, term}); });
  }

  MaybeId prefix(const Ast& node) {
    const MaybeId operand = value(node.operands[0]);
    if (!operand) return std::nullopt;
    if (node.name == "!") return graph_.call(Builtin::logical_not, {*operand});
    return graph_[*operand].op == Op::number ? graph_.number(-graph_[*operand].number())
                                             : graph_.call(Builtin::negate, {*operand});
  }

  MaybeId member(MaybeId tested, const Ast& list) {
    const std::optional<Ids> set = values(list.operands);
    if (!tested || !set) return std::nullopt;
    if (std::ranges::all_of(*set, [&](Id id) { return graph_[id].op == Op::number; }))
      return graph_.member(*tested, *set);
    require_deployment(list);
    Id is_any = graph_.number(0);
    for (const Id each : *set)
      is_any =
          graph_.call(Builtin::logical_or, {graph_.call(Builtin::equal, {*tested, each}), is_any});
    return is_any;
  }

  Id choose(const Ast& node, Id condition, Id if_true, Id if_false) {
    const Type& type = graph_.type(if_true);
    if (type == graph_.type(if_false) || type.dimensions() != graph_.type(if_false).dimensions())
      return graph_.branch(condition, if_true, if_false);
    reject(Engine::backend, fmt::format("the branches of '{}' have other cells", excerpt(node)));
    return opaque(node, Type::join(type, graph_.type(if_false)));
  }

  MaybeId cases(const Ast& node) {
    require_deployment(node);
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
  std::string dimension_of(const Ast& address, const Type& type) const {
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

  MaybeId peek(const Ast& node) {
    if (node.operands[0].kind == Kind::peek)
      reject(Engine::deployment, "two peeks follow each other");
    const MaybeId tensor = value(node.operands[0]);
    Names dimensions;
    Ids indices;
    for (const Ast& address : Operands(node.operands).subspan(1)) {
      const Ast& index = address.operands[0];
      const bool is_digits = index.source.find_first_not_of("0123456789") == std::string_view::npos;
      // Deployment prints `{k:"007"}` and `{k:"true"}` without the quotes, and the backend reads
      // those labels.
      const Dimension* named = tensor ? graph_.type(*tensor).find(address.name) : nullptr;
      const bool is_bare_label = named != nullptr && named->is_mapped() &&
                                 index.kind == Kind::number &&
                                 (is_digits || is_identifier(index.source));
      const bool is_label =
          is_bare_label ||
          (address.name != "[" && (index.kind == Kind::name || index.kind == Kind::text));
      if (address.name == "[" || address.name == "{" ||
          !(is_label || is_digits || index.kind == Kind::group))
        require_deployment(node);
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
  Id or_in_container(const Ast& node, const Type& type, Build build) {
    try {
      return build();
    } catch (const Error& error) {
      if (error.cause() != Cause::expression) throw;
      reject(Engine::backend, error.message());
      return opaque(node, type);
    }
  }

  MaybeId with_locals(const Names& words, const std::vector<MaybeId>& ids, const Ast& body) {
    for (std::size_t i = 0; i < words.size(); ++i) locals_.emplace_back(words[i], ids[i]);
    const MaybeId result = value(body);
    locals_.resize(locals_.size() - words.size());
    return result;
  }

  MaybeId lambda(const Ast& node, const std::vector<MaybeId>& inputs) {
    if (node.kind != Kind::lambda || node.operands.size() != inputs.size() + 1)
      throw bad_expression("'{}' is not a lambda of {} argument(s)", excerpt(node), inputs.size());
    Names words;
    for (const Ast& word : Operands(node.operands).first(inputs.size()))
      words.emplace_back(word.name);
    auto outer = std::exchange(locals_, {});  // A lambda sees only its own arguments.
    const bool was_in_lambda = std::exchange(is_in_lambda_, true);
    const MaybeId body = with_locals(words, inputs, node.operands.back());
    is_in_lambda_ = was_in_lambda;
    locals_ = std::move(outer);
    return body;
  }

  /// The type of a generator or a literal. `order` receives its dimensions as they are written.
  Type declared_type(const Ast& node, Names& order) const {
    Scanner scanner(node.name);
    scanner.identifier();
    const Type type = scanner.tensor_type(&order);
    const Names written = order;
    for (std::string& word : order) word = name({.kind = Kind::name, .name = word});
    return written == order ? type : type.renamed(written, order);
  }

  MaybeId generator(const Ast& node) {
    Names order;
    const Type type = declared_type(node, order);
    if (node.operands.empty()) {
      require_deployment(node);
      const MaybeId made = named_generator(graph_, node.name, type);
      return made ? made : opaque(node, type);
    }
    std::vector<MaybeId> variables;
    for (const std::string& word : order) variables.emplace_back(graph_.variable(word));
    const MaybeId body = with_locals(order, variables, node.operands[0]);
    return body && !type.is_scalar() ? graph_.generate(type, *body) : opaque(node, type);
  }

  MaybeId literal(const Ast& node) {
    Names order;
    const Type type = declared_type(node, order);
    const std::optional<Ids> cells = values(node.operands);
    if (node.kind == Kind::array && std::ssize(node.operands) != type.size()) {
      const std::string reason = fmt::format("'{}' needs {} cells", excerpt(node), type.size());
      // The backend fills a short list with zeros.
      if (std::ssize(node.operands) > type.size() || order.size() > 1)
        throw bad_expression("{}", reason);
      reject(Engine::deployment, reason);
    }
    const MaybeId made = cells ? literal_of(graph_, node, type, order, *cells) : std::nullopt;
    return made ? made : opaque(node, type);
  }

  MaybeId call(const Ast& node) {
    using Form = std::pair<std::string_view, MaybeId (Lowering::*)(const Ast&)>;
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
    if (aggregator && builtin == builtins().end() && !operands.empty()) {
      require_deployment(node);
      return reduced(node, value(operands[0]), *aggregator, names(operands.subspan(1)));
    }
    // The user's functions hide Vespa's scalar functions and rank features.
    if (environment_.is_function(node.name, operands.size())) {
      std::vector<Argument> passed;
      for (const Ast& operand : operands) passed.push_back(argument(operand));
      return environment_.call(node.name, passed);
    }
    if (aggregator && builtin != builtins().end() && engine_ == Engine::deployment)
      return extreme(node, *aggregator, builtin->builtin);
    if (builtin != builtins().end()) {
      const std::optional<Ids> ids = values(operands);
      return ids ? MaybeId(graph_.call(builtin->builtin, *ids)) : std::nullopt;
    }
    if (const std::optional<Id> body = container_function(graph_, node.name)) {
      reject(Engine::backend, fmt::format("the backend has no function {}", node.name));
      const MaybeId operand = value(arguments(node, 1)[0]);
      return operand ? MaybeId(graph_.map(*operand, *body)) : std::nullopt;
    }
    return feature(to_feature(node, parameters_));
  }

  MaybeId branch(const Ast& node) {
    const std::optional<Ids> ids = values(arguments(node, 3, 1).first(3));
    return ids ? MaybeId(choose(node, (*ids)[0], (*ids)[1], (*ids)[2])) : std::nullopt;
  }

  MaybeId map(const Ast& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const MaybeId body = lambda(node.operands[1], {graph_.argument(0)});
    return tensor && body ? MaybeId(graph_.map(*tensor, *body)) : std::nullopt;
  }

  MaybeId join(const Ast& node) {
    const std::optional<Ids> ids = values(arguments(node, 3).first(2));
    const MaybeId body = lambda(node.operands[2], {graph_.argument(0), graph_.argument(1)});
    if (!ids || !body) return std::nullopt;
    return node.name == "join" ? graph_.join((*ids)[0], (*ids)[1], *body)
                               : graph_.merge((*ids)[0], (*ids)[1], *body);
  }

  MaybeId subspaces(const Ast& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const MaybeId block =
        tensor ? MaybeId(graph_.argument(0, graph_.type(*tensor).dense_part())) : std::nullopt;
    const MaybeId body = lambda(node.operands[1], {block});
    if (!tensor || !body) return std::nullopt;
    return node.name == "map_subspaces" ? graph_.map_subspaces(*tensor, *body)
                                        : graph_.filter_subspaces(*tensor, *body);
  }

  MaybeId reduced(const Ast& node, MaybeId tensor, Aggregator aggregator, const Names& over) {
    if (!tensor) return over.empty() ? MaybeId(opaque(node, {})) : std::nullopt;
    const Type& type = graph_.type(*tensor);
    Names present = type.names();
    std::erase_if(present, [&](const auto& word) { return std::ranges::count(over, word) == 0; });
    return or_in_container(node, type.without(present).decayed(),
                           [&] { return graph_.reduce(*tensor, aggregator, over); });
  }

  MaybeId reduce(const Ast& node) {
    const Operands operands = arguments(node, 2, node.operands.size());
    const std::optional<Aggregator> aggregator = aggregator_named(name(operands[1]));
    if (!aggregator) throw bad_expression("'{}' is not an aggregator", excerpt(operands[1]));
    return reduced(node, value(operands[0]), *aggregator, names(operands.subspan(2)));
  }

  /// `max(t, x)` reduces if `x` is a dimension of `t`.
  MaybeId extreme(const Ast& node, Aggregator aggregator, Builtin builtin) {
    const MaybeId left = value(arguments(node, 2)[0]);
    const Ast& second = node.operands[1];
    if (second.kind == Kind::name && !left) {
      if (environment_.is_function(second.name, 0)) value(second);
      return std::nullopt;
    }
    if (second.kind == Kind::name && graph_.type(*left).find(name(second)) != nullptr)
      return graph_.reduce(*left, aggregator, {name(second)});
    const MaybeId right = value(second);
    return left && right ? MaybeId(graph_.call(builtin, {*left, *right})) : std::nullopt;
  }

  MaybeId composite(const Ast& node, const Composite& form) {
    require_deployment(node);
    const Operands operands = form.takes_one_dimension
                                  ? arguments(node, form.tensors + 1)
                                  : arguments(node, form.tensors, node.operands.size());
    const std::optional<Ids> ids = values(operands.first(form.tensors));
    const Names dimensions = names(operands.subspan(form.tensors));
    return ids ? MaybeId(form.expand(graph_, *ids, dimensions)) : std::nullopt;
  }

  MaybeId rename(const Ast& node) {
    const auto listed = [&](const Ast& list) {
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

  MaybeId concat(const Ast& node) {
    const std::optional<Ids> ids = values(arguments(node, 3).first(2));
    return ids ? MaybeId(graph_.concat((*ids)[0], (*ids)[1], name(node.operands[2])))
               : std::nullopt;
  }

  MaybeId cell_cast(const Ast& node) {
    const MaybeId tensor = value(arguments(node, 2)[0]);
    const CellType cell = cell_type(node.operands[1]);
    if (!tensor) return std::nullopt;
    return or_in_container(node, {}, [&] { return graph_.cell_cast(*tensor, cell); });
  }

  /// `cell_order(t, max)` and `top(n, t)`
  MaybeId ordering(const Ast& node) {
    if (node.name == "top") require_deployment(node);
    const std::optional<Ids> ids = values(arguments(node, 2).first(node.name == "top" ? 2 : 1));
    if (!ids) return std::nullopt;
    return or_in_container(node, graph_.type(ids->back()).decayed(), [&] {
      if (node.name == "top") return largest_cells(graph_, ids->back(), ids->front());
      return graph_.cell_order(ids->back(),
                               aggregator_named(name(node.operands[1])).value_or(Aggregator::sum));
    });
  }

  MaybeId unpack_bits(const Ast& node) {
    require_deployment(node);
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
  Engine engine_;
  const Arguments& parameters_;
  /// The arguments of lambdas and the variables of generators.
  std::vector<std::pair<std::string, MaybeId>> locals_;
  bool is_in_lambda_ = false;
};

}  // namespace

MaybeId lower(Graph& graph, const Ast& expression, Environment& environment, Engine engine,
              const Arguments& parameters) {
  return Lowering(graph, environment, engine, parameters).value(expression);
}

}  // namespace onnx2expr::expr
