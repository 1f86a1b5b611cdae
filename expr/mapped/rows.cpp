#include "expr/mapped/rows.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "expr/eval/interpreter.h"
#include "expr/mapped/forms.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// A generator that reads a row of a known table for each cell of a vector of ids.
struct RowsOfTable {
  static std::optional<RowsOfTable> of(Term generator) {
    if (generator->op != Op::generate) return std::nullopt;
    const Term read = generator.body();
    if (read->op != Op::peek || !read.operand()->is_known) return std::nullopt;
    for (std::size_t i = 0; i < read->names.size(); ++i) {
      const Term index = read.at(read->indices()[i]);
      if (index->op == Op::peek && index->names.size() == 1)
        return RowsOfTable{read.operand(), read->names[i], index.operand()};
    }
    return std::nullopt;
  }

  std::int64_t size() const { return size_along(table, axis); }

  /// What the ids are, through steps that change none that the table has.
  Term source() const {
    Graph& graph = table.graph();
    const Term all =
        table.at(graph.generate({CellType::float64, {{axis, size()}}}, graph.variable(axis)));
    Term term = ids;
    while (term->op == Op::rename || term->op == Op::exact ||
           (term->op == Op::map && value_of(map(all, term.body())).cells == value_of(all).cells) ||
           (term->op == Op::cell_cast && term.type().cell() == CellType::float64))
      term = term.operand();
    return term;
  }

  Term table;
  std::string axis;
  Term ids;
};

double over_no_rows(Aggregator aggregator) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (aggregator) {
    case Aggregator::max: return -infinity;
    case Aggregator::min: return infinity;
    case Aggregator::prod: return 1;
    default: return 0;
  }
}

class Lifter {
 public:
  Lifter(Graph& graph, const OpenRows& rows) : graph_(graph), rows_(rows) {}

  Lifted run(const Ids& roots) && {
    const ScopedLabel outer_label(graph_, "");
    for (const Id id : reachable(graph_, roots)) {
      graph_.adopt_label(id);
      const Term term(graph_, id);
      if (term->open) continue;
      const Ids reads = closed_operands(term);
      if (!std::ranges::all_of(reads, [&](Id each) { return lifted_.contains(each); })) continue;
      try {
        lifted_[id] = lift(term, reads).id();
      } catch (const Unsound& unsound) {
        if (std::ranges::count(result_.obstacles, graph_.label(id), &RowsObstacle::label) == 0)
          result_.obstacles.push_back({graph_.label(id), unsound.reason, unsound.is_look_up});
      }
    }
    for (const Id root : result_.obstacles.empty() ? roots : Ids()) {
      graph_.adopt_label(root);
      result_.roots.push_back(in_full({graph_, root}).id());
    }
    return std::move(result_);
  }

 private:
  struct Unsound {
    const char* reason;
    bool is_look_up;
  };
  static constexpr Unsound by_position{"it depends on the order or the positions of the rows",
                                       false};

  /// A reduction, with what it is instead if there are no rows.
  struct Guarded {
    Term count;
    Term value;
    Term otherwise;

    Term term() const { return choice(count, value, otherwise); }
  };

  /// Its operands, or for a generator those of its body that read no variable.
  Ids closed_operands(Term term) const {
    Ids found;
    for (const Id id : term->operands()) {
      const Ids inner = graph_[id].open ? closed_operands(term.at(id)) : Ids{id};
      found.insert(found.end(), inner.begin(), inner.end());
    }
    return found;
  }

  bool is_open(const Dimension& dimension) const { return rows_.sets.contains(dimension.size); }
  /// Whether it has the rows together with another axis.
  bool is_merged(const Dimension& dimension) const {
    return std::ranges::any_of(std::views::keys(rows_.sets), [&](std::int64_t id) {
      return dimension.size > id && dimension.size % id == 0;
    });
  }

  bool has_rows(Id id) const {
    return std::ranges::any_of(graph_.type(id).dimensions(),
                               [&](const Dimension& each) { return is_open(each); });
  }
  Type fixed_part(const Type& type) const {
    std::vector<Dimension> dimensions = type.dimensions();
    std::erase_if(dimensions, [&](const Dimension& each) { return is_open(each); });
    return {type.cell(), dimensions};
  }
  Term rows_along(const Dimension& dimension) const {
    return {graph_, rows_.sets.at(dimension.size).rows};
  }
  Term keys_along(const Dimension& dimension) const {
    return Term(graph_, rename_to(graph_, keys_of(rows_along(dimension)).id(), {dimension.name}));
  }

  Term lifted(Term original) const {
    // A constant is named after itself, so it is blamed where it is used.
    if (original->op == Op::constant && has_rows(original.id())) throw by_position;
    return original.at(lifted_.at(original.id()));
  }

  /// With a label for each row, also where its cells are the same for all.
  Term in_full(Term original) const {
    Term term = lifted(original);
    for (const Dimension& dimension : original.type().dimensions()) {
      if (is_open(dimension) && term.type().find(dimension.name) == nullptr)
        term = times(keys_along(dimension), term);
    }
    return term.at(cast_cells(graph_, term.id(), original.type().cell()));
  }

  Term lift(Term term, const Ids& reads) {
    if (const auto input = rows_.inputs.find(term.id()); input != rows_.inputs.end())
      return term.at(input->second);
    if (rows_.ids.contains(term.id())) return ids_as_numbers(term.type().dimensions()[0]);
    if (term->op == Op::constant) return term;
    if (std::ranges::any_of(term.type().dimensions(),
                            [&](const Dimension& each) { return is_merged(each); }))
      throw by_position;
    const auto with_rows = [&](Id id) { return has_rows(id); };
    if (!has_rows(term.id()) && std::ranges::none_of(reads, with_rows)) return rebuilt(term);
    if (term->op == Op::generate) return generated(term);
    if (term->op == Op::reduce) return reduced(term);
    Ids operands;
    for (const Id id : term->operands()) operands.push_back(lifted(term.at(id)).id());
    const Term first = term.at(operands.at(0));
    const bool is_number = first->op == Op::number;
    switch (term->op) {
      case Op::call:
      case Op::map:
      case Op::join: return apply_folding(formula_of(term), operands);
      case Op::cell_cast: return term.at(cast_cells(graph_, first.id(), term.type().cell()));
      case Op::rename: return renamed(first, term.node());
      case Op::concat:
        if (fixed_part(term.type()).find(term->names[0]) == nullptr || is_along_rows(term))
          throw by_position;
        return term.at(cast_cells(graph_, graph_.concat(operands[0], operands[1], term->names[0]),
                                  term.type().cell()));
      case Op::branch: {
        const Term if_true = in_full(term.at(term->if_true()));
        return choice(first, if_true, in_full(term.at(term->if_false())));
      }
      case Op::peek: return peeked(term, first);
      case Op::function: return is_number ? first : term.at(graph_.function(first.id()));
      case Op::verbatim: return term.at(graph_.verbatim(first.id()));
      case Op::exact: return is_number ? first : term.at(graph_.exact(first.id()));
      case Op::either: return is_number ? first : term.at(graph_.either(operands[0], operands[1]));
      default: throw by_position;
    }
  }

  bool is_along_rows(Term concat) const {
    return rows_.sets.contains(size_along(concat.left(), concat->names[0])) ||
           rows_.sets.contains(size_along(concat.right(), concat->names[0]));
  }

  /// The same node over lifted operands, which have the types that they had.
  Term rebuilt(Term term) const {
    Ids children = term->children;
    for (Id& id : std::span(children).first(term->operands().size()))
      id = graph_[id].open ? rebuilt(term.at(id)).id() : lifted_.at(id);
    return term.at(graph_.with_children(term.id(), std::move(children)));
  }

  static Term renamed(Term term, const Node& rename) {
    std::map<std::string, std::string> names;
    for (const std::string& name : term.type().names()) names[name] = rename.new_name(name);
    return with_names(term, names);
  }

  Term peeked(Term peek, Term source) const {
    const Type fixed = fixed_part(peek.operand().type());
    Ids indices;
    for (std::size_t i = 0; i < peek->names.size(); ++i) {
      if (fixed.find(peek->names[i]) == nullptr) throw by_position;
      indices.push_back(lifted_.at(peek->indices()[i]));
    }
    return peek.at(graph_.peek(source.id(), peek->names, indices));
  }

  Term ids_as_numbers(const Dimension& dimension) const {
    const std::int64_t count = rows_.sets.at(dimension.size).id_count;
    const Term keys = keys_along(dimension);
    return keys.at(graph_.cell_cast(keys.id(), CellType::float64)) *
           positions_of(graph_, numbered_labels(count), dimension.name, CellType::float64);
  }

  Term generated(Term generator) const {
    const Type fixed = fixed_part(generator.type());
    const Term body = generator.body();
    if (!body->open) return generator.at(repeat(graph_, lifted(body).id(), fixed));
    if (const std::optional<RowsOfTable> read = RowsOfTable::of(generator))
      return looked_up(*read, generator.type());
    if (body->op != Op::peek || body.operand()->open) throw by_position;
    // A view that keeps the rows apart is one of each row.
    const Term source = lifted(body.operand());
    std::map<std::string, std::string> aside;
    std::map<std::string, std::string> back;
    Names names;
    Ids indices;
    for (std::size_t i = 0; i < body->names.size(); ++i) {
      const Dimension& own = *body.operand().type().find(body->names[i]);
      const Term index = body.at(body->indices()[i]);
      if (!is_open(own)) {
        require_only(fixed, index);
        names.push_back(own.name);
        indices.push_back(index.id());
        continue;
      }
      if (index->op != Op::variable || generator.type().find(index->names[0])->size != own.size ||
          !back.emplace("row_" + index->names[0], index->names[0]).second)
        throw by_position;
      aside[own.name] = "row_" + index->names[0];
    }
    if (names.empty())
      return with_names(generator.at(repeat(graph_, with_names(source, aside).id(), fixed)), back);
    const Id cell = graph_.peek(graph_.argument(0, source.type().dense_part()), names, indices);
    const Id block = fixed.is_scalar() ? cell : graph_.generate(fixed, cell);
    return with_names(generator.at(graph_.map_subspaces(with_names(source, aside).id(), block)),
                      back);
  }

  /// An index in a lambda can read no more than the variables of its own generator.
  static void require_only(const Type& variables, Term index) {
    if (index->op == Op::variable ? variables.find(index->names[0]) == nullptr
                                  : index->op == Op::reference || index->op == Op::peek)
      throw by_position;
    for (const Id operand : index->operands()) require_only(variables, index.at(operand));
  }

  Term looked_up(const RowsOfTable& read, const Type& result) const {
    if (!rows_.ids.contains(read.source().id()))
      throw Unsound{"Vespa can look up the labels of a mapped tensor in a table, but not its cells",
                    true};
    const Dimension& along = *result.find(read.axis);
    const Term table = with_labels(read.table, read.axis, along.name,
                                   numbered_labels(rows_.sets.at(along.size).id_count));
    return table.at(cast_cells(graph_, keys_along(along).id(), table.type().cell())) * table;
  }

  Term reduced(Term term) {
    // Under the guard, the backend can take a sum of maxima as one kernel.
    const auto inner = guarded_.find(term->operand());
    const Guarded result =
        reduced(term, inner == guarded_.end() ? lifted(term.operand()) : inner->second.value);
    if (inner != guarded_.end()) {
      const Term otherwise = reduced(term, inner->second.otherwise).term();
      return guarded_.emplace(term.id(), Guarded{inner->second.count, result.term(), otherwise})
          .first->second.term();
    }
    if (result.count->op != Op::number) guarded_.emplace(term.id(), result);
    return result.term();
  }

  Guarded reduced(Term term, Term source) const {
    const Aggregator aggregator = term->aggregator();
    const Type& whole = term.operand().type();
    Names present;
    Term count = term.number(1);
    Term repeats = term.number(1);
    const Term product = term.argument() * term.at(graph_.argument(1));
    for (const std::string& name : reduced_by(term)) {
      const Dimension& dimension = *whole.find(name);
      if (source.type().find(name) != nullptr) present.push_back(name);
      if (!is_open(dimension)) continue;
      const Id own = count_of_labels(rows_along(dimension)).id();
      if (source.type().find(name) == nullptr)
        repeats = apply_folding(product, {repeats.id(), own});
      // With none of these rows, a result that has them is empty as it is.
      if (std::ranges::count(term.type().sizes(), dimension.size) == 0)
        count = apply_folding(product, {count.id(), own});
    }
    // The backend's kernels for the best similarity need the dimension by its name.
    Term value =
        present.empty() ? source : term.at(graph_.reduce(source.id(), aggregator, present));
    if (aggregator == Aggregator::sum) value = apply_folding(product, {value.id(), repeats.id()});
    if (aggregator == Aggregator::prod && repeats->op != Op::number)
      value = term.at(apply(graph_, Builtin::pow, {value.id(), repeats.id()}));
    const double empty = over_no_rows(aggregator);
    const bool is_count = aggregator == Aggregator::sum && source->op == Op::number;
    if (empty == 0 && value.type().is_dense() && (repeats->op == Op::number || is_count))
      return {term.number(1), value, value};
    Term otherwise = term.at(repeat(graph_, graph_.number(empty), value.type().dense_part()));
    for (const std::string& name : value.type().mapped_names())
      otherwise = apply_folding(term.at(graph_.argument(1)),
                                {keys_along(*whole.find(name)).id(), otherwise.id()});
    return {count, value, term.at(cast_cells(graph_, otherwise.id(), value.type().cell()))};
  }

  Graph& graph_;
  const OpenRows& rows_;
  std::map<Id, Id> lifted_;
  std::map<Id, Guarded> guarded_;
  Lifted result_;
};

}  // namespace

Lifted lift_rows(Graph& graph, const Ids& roots, const OpenRows& rows) {
  return Lifter(graph, rows).run(roots);
}

std::int64_t count_of_ids(Graph& graph, const Ids& roots, Id ids) {
  std::int64_t count = 0;
  for (const Id id : reachable(graph, roots)) {
    const std::optional<RowsOfTable> read = RowsOfTable::of({graph, id});
    if (read && read->source().id() == ids && (count == 0 || read->size() < count))
      count = read->size();
  }
  return count;
}

}  // namespace onnx2expr::expr
