#include "expr/mapped/multi_hot.h"

#include <algorithm>
#include <cmath>

#include "expr/eval/interpreter.h"
#include "expr/ir/walk.h"
#include "expr/mapped/forms.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/names.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// A stretch of a term along one dimension. Where a multi-hot vector lies, `cells` are those that
/// have an entry, and `rest` is known and gives the others.
struct Stretch {
  Term cells;
  std::int64_t size;
  const MultiHot* vector = nullptr;
  std::optional<Term> rest = {};
  bool has_only_known_labels = false;
  /// `cells` less `rest`, where that is had more cheaply than by subtracting.
  std::optional<Term> excess = {};
};

/// A term as stretches, perhaps multiplied or divided by a scalar afterwards.
struct Stretches {
  std::string axis;
  std::vector<Stretch> parts;
  std::optional<Term> scaling = {};
};

/// A number if all its cells are the same. Nothing unless they are finite.
std::optional<Term> folded(Term known, const std::string& label) {
  Graph& graph = known.graph();
  const Tensor value = value_of(known);
  const std::vector<double>& cells = value.cells;
  if (!std::ranges::all_of(cells, [](double cell) { return std::isfinite(cell); }))
    return std::nullopt;
  if (std::ranges::count(cells, cells[0]) == std::ssize(cells)) return known.number(cells[0] + 0);
  return known.at(graph.constant(value.type, value.to_cells(), label));
}

bool is_zero(Term term) { return term == term.number(0); }

bool has_numbered_labels(const MultiHot& vector) {
  return *vector.labels == numbered_labels(std::ssize(*vector.labels));
}

Term written_out(const MultiHot& vector, Term stand_in) {
  Graph& graph = stand_in.graph();
  const Type& type = stand_in.type();
  const Id position = graph.variable(type.names()[0]);
  if (has_numbered_labels(vector))
    return stand_in.at(
        graph.generate(type, graph.peek(vector.entries, {key_dimension}, {position})));
  const Term entries = stand_in.at(vector.entries);
  const Term places = map(entries, entries.number(1)) *
                      positions_of(graph, *vector.labels, key_dimension, type.cell());
  const Term is_there = binary(Builtin::equal, places, stand_in.at(graph.generate(type, position)));
  const Id pick = graph.branch(graph.argument(0), graph.argument(1), graph.number(0));
  return sum_over(stand_in.at(graph.join(is_there.id(), entries.id(), pick)), {key_dimension});
}

Term excess_of(const Stretch& part, const std::string& axis) {
  const Term rest = *part.rest;
  if (part.excess || is_zero(rest)) return part.excess.value_or(part.cells);
  const bool varies = rest.type().find(axis) != nullptr;
  return part.cells -
         (varies ? with_labels(rest, axis, key_dimension, *part.vector->labels) : rest);
}

class SparseKeeper {
 public:
  SparseKeeper(Graph& graph, const Ids& roots, const std::map<Id, MultiHot>& vectors)
      : walk_(graph, roots), vectors_(vectors) {}

  KeptSparse run() && {
    KeptSparse result{walk_.run([&](Term term) { return visit(term); }), {}};
    const Ids needed = reachable(walk_.graph(), result.roots);
    for (const auto& [stand_in, full] : full_) {
      if (std::ranges::binary_search(needed, full))
        result.written_out[stand_in] = obstacles_[&vectors_.at(stand_in)];
    }
    return result;
  }

 private:
  Term visit(Term term) {
    if (const auto found = vectors_.find(term.id()); found != vectors_.end()) {
      const Term full = written_out(found->second, term);
      full_[term.id()] = full.id();
      known_[full.id()] = {
          term.type().names()[0],
          {{term.at(found->second.entries), term.type().size(), &found->second, term.number(0)}}};
      return full;
    }
    const auto operand =
        std::ranges::find_if(term->operands(), [&](Id id) { return known_.contains(id); });
    if (operand == term->operands().end()) return term;
    const Stretches& source = known_.at(*operand);
    if (const std::optional<Term> result = consumed(term, source)) return *result;
    if (std::optional<Stretches> next =
            source.scaling ? std::nullopt : followed(term, term.at(*operand), source)) {
      known_.emplace(term.id(), std::move(*next));
    } else {
      for (const Stretch& part : source.parts)
        obstacles_.emplace(part.vector, term.graph().label(term.id()));
    }
    return term;
  }

  std::optional<Stretches> followed(Term term, Term operand, Stretches source) {
    if (term->op == Op::concat) return concatenated(term, source.axis);
    if (term->is_cellwise()) return cellwise(term, operand, std::move(source));
    if (term->op != Op::exact && term->op != Op::cell_cast && term->op != Op::rename)
      return std::nullopt;
    std::map<std::string, std::string> names;
    for (const std::string& name : operand.type().names()) names[name] = term->new_name(name);
    const auto follow = [&](Term& part) {
      part = term.at(cast_cells(term.graph(), with_names(part, names).id(), term.type().cell()));
    };
    for (Stretch& part : source.parts) {
      follow(part.cells);
      if (part.rest) follow(*part.rest);
      if (part.excess) follow(*part.excess);
      if (term->op == Op::exact) part.cells = term.at(term.graph().exact(part.cells.id()));
    }
    source.axis = names.at(source.axis);
    return source;
  }

  std::optional<Stretches> concatenated(Term term, const std::string& axis) const {
    if (term.type().names() != Names{axis}) return std::nullopt;
    Stretches both{axis, {}};
    for (const Term piece : {term.left(), term.right()}) {
      const auto found = known_.find(piece.id());
      if (found == known_.end())
        both.parts.push_back({piece, size_along(piece, axis)});
      else if (found->second.scaling)
        return std::nullopt;
      else
        std::ranges::copy(found->second.parts, std::back_inserter(both.parts));
    }
    return both;
  }

  std::optional<Stretches> cellwise(Term term, Term operand, Stretches source) const {
    const Term other = term.left() == operand ? term.right() : term.left();
    if (other != operand && !other->is_known) return with_computed(term, other, std::move(source));
    const Term formula = formula_of(term);
    const auto applied = [&](Term own, Term weights) {
      Ids operands;
      for (const Id id : term->operands())
        operands.push_back((id == operand.id() ? own : weights).id());
      return apply_folding(formula, operands);
    };
    std::int64_t start = 0;
    for (Stretch& part : source.parts) {
      const Term weights =
          other == operand ? term.number(0) : stretch_of(other, source.axis, start, part);
      start += part.size;
      const bool varies = weights.type().find(source.axis) != nullptr;
      if (part.vector == nullptr) {
        part.cells = applied(part.cells, weights);
        continue;
      }
      const Term keyed =
          varies ? with_labels(weights, source.axis, key_dimension, *part.vector->labels) : weights;
      const bool scales =
          term->is_call(Builtin::multiply) && other != operand && weights->op != Op::literal;
      part.excess =
          scales ? std::optional(applied(excess_of(part, source.axis), keyed)) : std::nullopt;
      if (!scales || !is_zero(*part.rest))
        part.rest = folded(applied(*part.rest, weights), term.graph().current_label() + "_absent");
      if (!part.rest) return std::nullopt;
      part.cells = applied(part.cells, keyed);
      part.has_only_known_labels |= varies;
    }
    return source;
  }

  /// A scalar waits for the sum, since it may make the absent cells NaN.
  std::optional<Stretches> with_computed(Term term, Term other, Stretches source) const {
    const bool multiplies = term->is_call(Builtin::multiply);
    if (other.type().is_scalar() &&
        (multiplies || (term->is_call(Builtin::divide) && other == term.right()))) {
      source.scaling = term;
      return source;
    }
    const auto found = known_.find(other.id());
    if (!multiplies || found == known_.end()) return std::nullopt;
    const auto is_plain = [&](const Stretches& each) {
      return each.axis == source.axis && !each.scaling && each.parts.size() == 1 &&
             is_zero(*each.parts[0].rest);
    };
    Stretch& part = source.parts[0];
    const Stretch& second = found->second.parts[0];
    if (!is_plain(source) || !is_plain(found->second) ||
        *part.vector->labels != *second.vector->labels)
      return std::nullopt;
    part.cells = part.cells * second.cells;
    part.excess.reset();
    return source;
  }

  /// The part of known weights that meets a stretch.
  static Term stretch_of(Term weights, const std::string& axis, std::int64_t start,
                         const Stretch& part) {
    const Dimension* own = weights.type().find(axis);
    if (own == nullptr || own->size == part.size) return weights;
    const View whole = View::whole(weights);
    const bool is_one_cell = part.vector == nullptr && part.cells.type().find(axis) == nullptr;
    const Term cells = (is_one_cell ? whole.fixed(axis, start)
                                    : whole.selected(axis, evenly_spaced(part.size, start)))
                           .term();
    const Tensor value = value_of(cells);
    return weights.at(expr::weights(weights.graph(), value.type, value.to_cells(),
                                    weights.graph().label(weights.id())));
  }

  /// The term itself, if it is dense and can be had from the stretches.
  std::optional<Term> consumed(Term term, const Stretches& source) {
    if (term->op == Op::peek) return one_cell(term, source);
    if (source.scaling) return scaled_later(term, source);
    const bool is_mean = term->is_reduce(Aggregator::avg);
    if (!is_mean && !term->is_reduce(Aggregator::sum)) return std::nullopt;
    const Names summed = reduced_by(term);
    if (summed != Names{source.axis}) return std::nullopt;
    std::optional<Term> total;
    for (const Stretch& part : source.parts) {
      const Term sum = sum_of(part, source.axis);
      total = total ? plus(*total, sum) : sum;
    }
    if (total->type() != term.type()) return std::nullopt;
    return is_mean ? *total / static_cast<double>(size_along(term.operand(), source.axis)) : *total;
  }

  static Term sum_of(const Stretch& part, const std::string& axis) {
    Graph& graph = part.cells.graph();
    const auto sum = [&](Term cells, std::int64_t repeats) {
      if (cells.type().find(axis) != nullptr) return sum_over(cells, {axis});
      return apply_folding(cells.argument() * static_cast<double>(repeats), {cells.id()});
    };
    if (part.vector == nullptr) return sum(part.cells, part.size);
    const Names& labels = *part.vector->labels;
    const Term rest = *part.rest;
    Term cells = excess_of(part, axis);
    if (part.vector->drops_others && !part.has_only_known_labels)
      cells = cells * ones_for(graph, labels, key_dimension, cells.type().cell());
    const Term of_entries = sum_over(cells, {key_dimension});
    return is_zero(rest)
               ? of_entries
               : plus(of_entries, folded(sum(rest, part.size), graph.current_label() + "_bias")
                                      .value_or(sum(rest, part.size)));
  }

  /// `sum((x / s) * w)` is `sum(x * w) / s`.
  std::optional<Term> scaled_later(Term term, const Stretches& source) {
    const Term scaling = *source.scaling;
    const Term scalar = scaling.right().type().is_scalar() ? scaling.right() : scaling.left();
    const auto scaled = [&](Term value) {
      return term.at(apply(term.graph(), scaling->builtin(), {value.id(), scalar.id()}));
    };
    const bool is_linear =
        term->op == Op::rename || term->is_reduce(Aggregator::sum) ||
        (term->is_call(Builtin::multiply) && (term.left()->is_known || term.right()->is_known));
    if (!is_linear) return std::nullopt;
    Ids children = term->children;
    std::ranges::replace(children, scaling.id(),
                         (scalar == scaling.right() ? scaling.left() : scaling.right()).id());
    const Term plain = visit(term.at(term.graph().with_children(term.id(), children)));
    return known_.contains(plain.id()) ? visit(scaled(plain)) : scaled(plain);
  }

  static std::optional<Term> one_cell(Term peek, const Stretches& source) {
    const Term index = peek.at(peek->indices()[0]);
    if (source.scaling || peek.operand().type().dimensions().size() != 1 || index->op != Op::number)
      return std::nullopt;
    auto position = static_cast<std::int64_t>(index->number());
    auto part = source.parts.begin();
    for (; position >= part->size; ++part) position -= part->size;
    Graph& graph = peek.graph();
    if (part->vector == nullptr) return peek.at(cell_at(graph, part->cells.id(), position));
    const std::string& label = (*part->vector->labels)[position];
    if (!is_zero(*part->rest) || !is_plain_label(label)) return std::nullopt;
    return peek.at(graph.peek(part->cells.id(), {key_dimension}, {graph.key(label)}));
  }

  Walk walk_;
  const std::map<Id, MultiHot>& vectors_;
  std::map<Id, Stretches> known_;
  std::map<Id, Id> full_;
  std::map<const MultiHot*, std::string> obstacles_;
};

}  // namespace

KeptSparse keep_sparse(Graph& graph, const Ids& roots, const std::map<Id, MultiHot>& vectors) {
  if (vectors.empty()) return {roots, {}};
  const ScopedLabel outer_label(graph, "");
  return SparseKeeper(graph, roots, vectors).run();
}

}  // namespace onnx2expr::expr
