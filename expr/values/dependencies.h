#pragma once

#include <cstdint>
#include <string_view>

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
  all_hits,      ///< What only the global phase has, such as a rank among the hits.
  fed,           ///< A field whose value is known when the document is fed. See FedInputs.
};

class Dependencies {
 public:
  constexpr Dependencies() = default;
  constexpr Dependencies(Dependency one) : bits_(bit(one)) {}  // NOLINT(*-explicit-*)

  constexpr bool has(Dependency one) const { return (bits_ & bit(one)) != 0; }
  constexpr bool is_fed() const { return bits_ == bit(Dependency::fed); }
  constexpr void add(Dependencies others) { bits_ |= others.bits_; }

  /// By its name alone, which cannot tell what a function reads.
  static constexpr Dependencies of_feature(std::string_view name) {
    if (name.starts_with("constant(")) return {};
    if (name.starts_with("query(")) return Dependency::query;
    if (name.starts_with("attribute(")) return Dependency::field;
    return unknown();
  }
  static constexpr Dependencies unknown() {
    Dependencies all = Dependency::query;
    all.add(Dependency::field);
    all.add(Dependency::match);
    return all;
  }

  constexpr Side side() const {
    if (bits_ == 0) return Side::constant;
    return bits_ == bit(Dependency::query) ? Side::query : Side::document;
  }

 private:
  static constexpr std::uint8_t bit(Dependency one) { return 1U << static_cast<unsigned>(one); }

  std::uint8_t bits_ = 0;
};

}  // namespace onnx2expr::expr
