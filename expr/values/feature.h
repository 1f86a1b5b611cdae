#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace onnx2expr::expr {

/// How often Vespa computes a function: once, for each query, or for each document.
enum class Side : std::uint8_t { constant, query, document };

/// Something that a value may depend on.
enum class Dependency : std::uint8_t {
  query,
  field,         ///< Of the document.
  match,         ///< How the query matches the document, and whatever else differs between hits.
  first_phase,   ///< Its score.
  second_phase,  ///< Its score.
  container,     ///< What the backend cannot compute, such as a rank among all hits.
  backend,       ///< What the container would misread, such as a query's text.
  fed,           ///< A field whose value is known when the document is fed. See FedInputs.
};

class Dependencies {
 public:
  constexpr Dependencies() = default;
  constexpr Dependencies(Dependency one) : bits_(bit(one)) {}  // NOLINT(*-explicit-*)

  constexpr bool has(Dependency one) const { return (bits_ & bit(one)) != 0; }
  constexpr bool is_fed() const { return bits_ == bit(Dependency::fed); }
  constexpr void add(Dependencies others) { bits_ |= others.bits_; }

  static constexpr Dependencies unknown() {
    Dependencies all = Dependency::query;
    all.add(Dependency::field);
    all.add(Dependency::match);
    return all;
  }

  constexpr Side side() const {
    if (bits_ == 0) return Side::constant;
    return (bits_ & ~bit(Dependency::backend)) == bit(Dependency::query) ? Side::query
                                                                         : Side::document;
  }

 private:
  static constexpr std::uint8_t bit(Dependency one) { return 1U << static_cast<unsigned>(one); }

  std::uint8_t bits_ = 0;
};

/// A rank feature or a function, as an expression names it: `name(arguments).output`. Text becomes
/// one of these in the parser, and is printed again only for Vespa and for messages.
struct FeatureRef {
  enum class Kind : std::uint8_t {
    query,
    attribute,
    constant,
    named,  ///< A function or one of Vespa's other features. Only a profile can tell which.
    text,   ///< Not a feature at all, but a number, a string or an expression.
  };

  static FeatureRef query(std::string input) { return {"query", {{std::move(input)}}}; }
  static FeatureRef attribute(std::string field) { return {"attribute", {{std::move(field)}}}; }
  static FeatureRef of_text(std::string text) { return {.name = std::move(text), .is_text = true}; }

  Kind kind() const;
  bool is_bare() const { return arguments.empty() && output.empty(); }
  /// Whether it is all of something of that kind, such as `attribute(f)` but not `attribute(f,0)`.
  bool is_whole(Kind wanted) const {
    return kind() == wanted && arguments.size() == 1 && output.empty();
  }
  /// Whether it is an element of an array, such as `attribute(f,0)`.
  bool is_element() const {
    return kind() == Kind::attribute && arguments.size() == 2 && output.empty();
  }
  /// Whether it reads a weighted set, as `attribute(f,"a b").weight` does.
  bool has_quoted_key() const {
    return kind() == Kind::attribute && arguments.size() == 2 && arguments[1].name.starts_with('"');
  }
  /// Whether it is `tensorFromLabels` or `tensorFromWeightedSet`.
  bool is_tensor_of_collection() const;

  /// Whether it is `normalize_linear`, `reciprocal_rank` or `reciprocal_rank_fusion`.
  bool is_normalizer() const;
  /// The first argument as text, such as the field of an attribute. Empty if there is none.
  std::string subject() const { return arguments.empty() ? "" : arguments[0].to_string(); }
  /// The second argument without its quotes: a position in an array, or a key of a weighted set.
  std::string key() const;
  /// The whole attribute or query input that it is made from, or else the feature itself.
  FeatureRef origin() const;
  /// For an attribute: the length of its array, and one element of that.
  FeatureRef count() const { return {name, {arguments[0]}, "count"}; }
  FeatureRef element(std::int64_t position) const {
    return {name, {arguments[0], of_text(std::to_string(position))}};
  }
  /// `rankingExpression(f)` is how Vespa lists the function `f`.
  const FeatureRef& unwrapped() const;

  /// What its kind tells. A function may read anything.
  Dependencies dependencies() const;
  /// As Vespa prints it, with no spaces.
  std::string to_string() const;
  bool operator==(const FeatureRef& other) const { return to_string() == other.to_string(); }

  std::string name;
  std::vector<FeatureRef> arguments = {};
  std::string output = {};
  bool is_text = false;  ///< If so, `name` is all of the text.
};

}  // namespace onnx2expr::expr
