#pragma once

#include <map>
#include <optional>
#include <string>

#include "expr/base/positions.h"
#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// Cells of a dense term, in another arrangement: a rename, a reshape, a slice, sliding windows, a
/// gather at fixed positions, or one cell. Changing a view makes no node.
struct View {
  /// How a view moves along one dimension of its source.
  struct Index {
    std::int64_t start = 0;
    std::map<std::string, Positions> steps = {};  ///< For the axes that change it.
    std::int64_t low = 0;
    std::int64_t high = 0;
  };
  using Indices = std::map<std::string, Index>;

  static View whole(Term term);
  /// If the term only rearranges another, by one step.
  static std::optional<View> spelled_by(Term term);
  /// Through as many such steps as make one view, and into the one piece of a concatenation that
  /// it reads.
  static View of(Term term);

  Type type() const;
  Names names() const;
  bool has(const std::string& axis) const { return axes.contains(axis); }
  std::int64_t size(const std::string& axis) const { return std::ssize(axes.at(axis)); }

  View selected(const std::string& axis, const Positions& positions) const;
  /// At one position, without that axis.
  View fixed(const std::string& axis, std::int64_t position) const;
  /// Several axes, outermost first, as one. With none it stays as it is.
  View merged(const Names& parts, const std::string& axis) const;
  /// Names that are no axis are ignored.
  View renamed(const std::map<std::string, std::string>& new_names) const;

  /// By dimension of the source, unless a step along one carries into another.
  std::optional<Indices> indices() const;
  /// The same arrangement of `other`, whose axes stand for the dimensions of the source. An axis
  /// along which `other` does not vary is left out, and those that it has besides are kept.
  std::optional<View> over(const View& other) const;

  /// A rename or a peek if that will do, and otherwise the generator.
  Term term() const;
  /// Its whole body is one peek that is always in range, which the backend resolves when it sets
  /// up: into a table of offsets, or into nothing if the cells are contiguous.
  Term generator() const;

  Term source;
  std::int64_t base = 0;
  /// For each axis, where its cells lie relative to the first.
  std::map<std::string, Positions> axes = {};
};

/// Where in its source the body of a generator reads one of its cells. The body must be a peek at
/// indices that are known.
std::int64_t offset_read(const Graph& graph, const Node& generator, std::int64_t cell);

}  // namespace onnx2expr::expr
