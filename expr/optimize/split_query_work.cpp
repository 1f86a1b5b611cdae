#include <algorithm>
#include <map>
#include <set>

#include "expr/cost/steps.h"
#include "expr/ir/sides.h"
#include "expr/optimize/dense_layer.h"
#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// What another function costs for each document, in nanoseconds.
constexpr double function_boundary = 12;
constexpr std::size_t max_pieces = 4096;

/// What a rename makes of these dimensions.
Names renamed(Names names, const Node& rename) {
  const auto count = std::ssize(rename.names) / 2;
  for (std::string& name : names) {
    const auto position = std::ranges::find(rename.names, name) - rename.names.begin();
    if (position < count) name = rename.names[count + position];
  }
  return names;
}

class QuerySplitter {
 public:
  QuerySplitter(Graph& graph, const Rewriter& rewriter)
      : graph_(graph), rewriter_(rewriter), sides_(graph) {}

  Id split(Id id) {
    if (!needs_document(id)) return id;
    if (graph_[id].is_call(Builtin::add)) return regroup(id);
    const std::optional<DenseLayer> layer = DenseLayer::match(graph_, id);
    return layer ? split_layer(id, *layer) : id;
  }

 private:
  /// Pieces of the input that are on one side and of one shape, with their rows of the weights.
  struct Group {
    Ids pieces;
    std::vector<std::int64_t> rows;
  };

  /// The groups of a layer's input. The document's come first.
  struct Parts {
    std::map<std::pair<bool, Type>, Group> groups = {};
    std::set<Id> leaves = {};
    std::int64_t next_row = 0;
  };

  bool needs_document(Id id) { return sides_[id] == Side::document; }

  /// `(document + a) + b` becomes `document + (a + b)`.
  Id regroup(Id id) {
    const auto document_first = [&](Id sum) {
      const Ids& terms = graph_[sum].children;
      return needs_document(terms[0]) ? std::pair(terms[0], terms[1])
                                      : std::pair(terms[1], terms[0]);
    };
    const auto [inner, last] = document_first(id);
    if (needs_document(last) || rewriter_.is_shared(inner) || !graph_[inner].is_call(Builtin::add))
      return id;
    const auto [document, first] = document_first(inner);
    // Only a layer's result is known to be of the same size as the terms that are added to it.
    if (needs_document(first) || sides_[first] != Side::query || !is_layer_sum(document)) return id;
    const Id regrouped =
        apply(graph_, Builtin::add, {document, apply(graph_, Builtin::add, {first, last})});
    return graph_.type(regrouped) == graph_.type(id) ? regrouped : id;
  }

  bool is_layer_sum(Id id) const {
    while (graph_[id].is_call(Builtin::add)) id = graph_[id].children[0];
    return DenseLayer::match(graph_, id).has_value();
  }

  void add_piece(Id piece, const std::string& dimension, Parts& parts) {
    const Node& node = graph_[piece];
    // A piece that is only repeated along other dimensions is multiplied once.
    if (node.is_call(Builtin::multiply) && !graph_.type(node.children[0]).is_scalar() &&
        node.children[1] == ones_like(node.children[1]) &&
        graph_.type(node.children[1]).find(dimension) == nullptr) {
      piece = node.children[0];
    }
    parts.leaves.insert(piece);
    if (graph_.type(piece).find(dimension) == nullptr) {
      piece = repeat(graph_, piece, {graph_.type(piece).cell(), {{dimension, 1}}});
    }
    const Type& type = graph_.type(piece);
    Group& group = parts.groups[{!needs_document(piece), type.without({dimension})}];
    group.pieces.push_back(piece);
    for (std::int64_t i = 0; i < type.find(dimension)->size; ++i)
      group.rows.push_back(parts.next_row++);
  }

  std::optional<Id> ones_like(Id id) {
    return graph_[id].op == Op::generate
               ? std::optional(graph_.generate(graph_.type(id), graph_.number(1)))
               : std::nullopt;
  }

  /// A literal's cells are pieces too: those of each side stay one literal.
  void add_cells(const Node& literal, const std::string& dimension, Parts& parts) {
    std::array<Ids, 2> cells;
    for (const Id cell : literal.children) {
      const bool is_query = !needs_document(cell);
      cells.at(is_query ? 1 : 0).push_back(cell);
      parts.groups[{is_query, Type()}].rows.push_back(parts.next_row++);
      parts.leaves.insert(cell);
    }
    for (const Ids& side : cells) {
      if (side.empty()) continue;
      const Id piece =
          graph_.literal({literal.type->cell(), {{dimension, std::ssize(side)}}}, side);
      parts.groups[{!needs_document(piece), Type()}].pieces.push_back(piece);
    }
  }

  /// A rename of a concatenation or of a row as that of its pieces, which it would hide.
  Id with_rename_inside(Id id) {
    const Node& node = graph_[id];
    if (node.op != Op::rename || !needs_document(id) ||
        step_of(graph_, id).kernel != Kernel::free_view)
      return id;
    const Node& inner = graph_[node.children[0]];
    if (inner.op == Op::literal && node.type->dimensions().size() == 1)
      return graph_.literal(*node.type, inner.children);
    if (inner.op != Op::concat) return id;
    Ids pieces = inner.children;
    for (Id& piece : pieces)
      piece = rename_to(graph_, piece, renamed(graph_.type(piece).names(), node));
    return graph_.concat(pieces[0], pieces[1], renamed(inner.names, node)[0]);
  }

  Parts parts_of(Id input, const std::string& dimension) {
    Parts parts;
    Ids pending = {input};
    for (std::size_t seen = 0; !pending.empty(); ++seen) {
      const Id id = with_rename_inside(pending.back());
      const Node& node = graph_[id];
      pending.pop_back();
      if (node.op == Op::concat && node.names[0] == dimension && needs_document(id) &&
          seen < max_pieces) {
        pending.insert(pending.end(), node.children.rbegin(), node.children.rend());
      } else if (node.op == Op::literal && node.type->names() == Names{dimension}) {
        add_cells(node, dimension, parts);
      } else {
        add_piece(id, dimension, parts);
      }
    }
    return parts;
  }

  /// The type of the weights, with only so many rows.
  Type narrowed(const DenseLayer& layer, std::int64_t rows) const {
    std::vector<Dimension> dimensions = graph_.type(layer.weights).dimensions();
    std::ranges::find(dimensions, layer.dimension, &Dimension::name)->size = rows;
    return {graph_.type(layer.weights).cell(), std::move(dimensions)};
  }

  Id select_rows(const DenseLayer& layer, const std::vector<std::int64_t>& rows,
                 const char* suffix) {
    const Id constant = constant_under(graph_, layer.weights).value_or(layer.weights);
    const Cells& source = graph_[constant].cells();
    const Type& type = graph_.type(layer.weights);
    const std::int64_t stride = type.stride(layer.dimension);
    const auto gather = [&](auto cells) {
      for (std::int64_t block = 0; block < type.size();
           block += stride * type.find(layer.dimension)->size) {
        for (const std::int64_t row : rows) {
          for (std::int64_t i = 0; i < stride; ++i)
            cells.emplace_back(source[block + (row * stride) + i]);
        }
      }
      return Cells(std::move(cells));
    };
    return graph_.constant(
        narrowed(layer, std::ssize(rows)),
        source.holds_floats() ? gather(std::vector<float>()) : gather(std::vector<double>()),
        graph_.label(constant) + suffix);
  }

  Id split_layer(Id id, const DenseLayer& layer) {
    const Parts parts = parts_of(layer.input, layer.dimension);
    if (parts.groups.size() < 2) return id;
    std::array<std::optional<Id>, 2> sums;
    for (const auto& [key, group] : parts.groups) {
      const char* suffix = key.first ? "_query" : "_document";
      const ScopedLabel label(graph_, graph_.current_label() + suffix);
      DenseLayer part = layer;
      part.input = concat_all(graph_, group.pieces, layer.dimension);
      part.weights = select_rows(layer, group.rows, suffix);
      const Id term = part.build(graph_);
      std::optional<Id>& sum = sums.at(key.first ? 1 : 0);
      sum = sum ? apply(graph_, Builtin::add, {*sum, term}) : term;
    }
    const Id document = sums[0].value_or(id);
    const Id result = sums[1] ? apply(graph_, Builtin::add, {document, *sums[1]}) : document;
    const auto is_given = [&](Id node) {
      return !needs_document(node) || parts.leaves.contains(node) || rewriter_.is_shared(node);
    };
    const bool pays =
        cost_of(graph_, result, is_given) + function_boundary < cost_of(graph_, id, is_given);
    return pays && graph_.type(result) == graph_.type(id) ? result : id;
  }

  Graph& graph_;
  const Rewriter& rewriter_;
  Sides sides_;
};

}  // namespace

void split_query_work(Graph& graph, Ids& roots) {
  Rewriter rewriter(graph, roots);
  QuerySplitter splitter(graph, rewriter);
  rewriter.run_where_rounding_is_free([&](Id id) { return splitter.split(id); });
}

}  // namespace onnx2expr::expr
