#include "expr/forests/forms.h"

#include <cmath>

#include "expr/forests/sets.h"

namespace onnx2expr::expr {
namespace {

// LLVM's time grows faster than the size of a function. The tree interpreter takes no function of
// this size, nor one of a single tree.
constexpr std::size_t max_compiled_leaves = 3200;

std::size_t leaves_under(const Forest& forest, std::uint32_t index) {
  const Forest::Split& split = forest.splits[index];
  return split.is_leaf()
             ? 1
             : leaves_under(forest, split.if_true) + leaves_under(forest, split.if_false);
}

class ForestWriter {
 public:
  ForestWriter(const KnownForest& known, const ForestForm& form)
      : known_(known), form_(form), sets_(known.forest, known.odds, values_of(known.features)) {
    to_.forest.engine = form.engine;
    for (const Comparand& feature : known.features) readings_.push_back(reading_of(feature));
    if (form.doubles == ForestForm::Doubles::searched) read_marks();
  }

  Term run(std::span<const std::uint32_t> roots) && {
    // Growing by doubling would take three times the memory.
    std::size_t splits = 0;
    for (const std::uint32_t root : roots) splits += 2 * leaves_under(known_.forest, root);
    to_.forest.splits.reserve(form_.doubles == ForestForm::Doubles::banded ? 2 * splits : splits);
    for (const std::uint32_t root : roots) to_.forest.roots.push_back(copy(root));
    to_.forest.nanoseconds = form_.nanoseconds * static_cast<double>(roots.size()) /
                             static_cast<double>(known_.forest.roots.size());
    const Term any = known_.features[0].value;
    return any.at(std::move(to_).finish(any.graph()));
  }

 private:
  using Split = Forest::Split;
  using Test = Forest::Test;

  enum class Threshold : std::uint8_t { bound, of_float, of_rounding, band };

  struct Reading {
    Term value;
    Threshold threshold;
    const Scale* scale = nullptr;
    std::array<std::optional<std::uint32_t>, 2> slots = {};  ///< As it is, and negated.
  };

  Reading reading_of(const Comparand& feature) const {
    using enum Comparand::Kind;
    // What the evaluators of `verify` and the feed are given is then taken as the field stores it.
    if (feature.kind == declared) return {feature.unrounded, Threshold::of_rounding};
    if (feature.kind == rounded && !form_.may_be_interpreted)
      return {feature.unrounded, Threshold::of_rounding};
    if (feature.kind == floats) return {feature.unrounded, Threshold::of_float};
    if (feature.kind == rounded) return {feature.value, Threshold::of_float};
    return {feature.value,
            form_.doubles == ForestForm::Doubles::banded ? Threshold::band : Threshold::bound};
  }

  void read_marks() {
    std::vector<std::pair<Term, const Scale*>> doubles;
    for (const Comparand& feature : known_.features) {
      if (feature.scale != nullptr) doubles.emplace_back(feature.value, feature.scale);
    }
    const std::vector<Term> fit = fit_for_marks(doubles);
    for (std::size_t i = 0, next = 0; i < readings_.size(); ++i) {
      if (const Scale* scale = known_.features[i].scale)
        readings_[i] = {fit[next++], Threshold::of_float, scale};
    }
  }

  std::uint32_t slot_of(Reading& reading, bool is_negated) {
    std::optional<std::uint32_t>& slot = reading.slots.at(is_negated ? 1 : 0);
    if (!slot) {
      const ScopedLabel label(reading.value.graph(), name_of_feature(reading.value) + "_negated");
      // The container overwrites the left operand of a product.
      slot = to_.slot((is_negated ? -1 * reading.value : reading.value).id());
    }
    return *slot;
  }

  std::uint32_t copy(std::uint32_t index) {
    Split split = known_.forest.splits[index];
    if (split.is_leaf()) return to_.add(split);
    split.if_true = copy(split.if_true);
    split.if_false = copy(split.if_false);
    return split.test == Test::member ? to_.add(sets_.rewritten(split, form_.uses_tables, to_))
                                      : ordered(split);
  }

  std::uint32_t ordered(Split split) {
    Reading& reading = readings_[split.feature];
    // Only NaN is told apart by that bound.
    const bool has_bound = split.value != -HUGE_VAL;
    const bool is_mirrored = has_bound && !form_.mirrors.empty() && form_.mirrors[split.feature] &&
                             known_.odds.of_passing(split) < 0.5;
    split.feature = slot_of(reading, is_mirrored);
    if (!has_bound) return to_.add(split);
    if (reading.scale != nullptr) split.value = reading.scale->mark_of(split.value);
    if (is_mirrored) {
      split.test = split.test == Test::less ? Test::not_at_least : Test::less;
      split.value = std::nextafter(-split.value, HUGE_VAL);
      std::swap(split.if_true, split.if_false);
    }
    switch (reading.threshold) {
      case Threshold::band: return banded(split);
      case Threshold::of_float: split.value = float_threshold(split.value); break;
      case Threshold::of_rounding: split.value = rounding_threshold(split.value); break;
      case Threshold::bound: break;
    }
    return to_.add(split);
  }

  std::uint32_t banded(Split split) {
    const Band band(split.value);
    split.if_false = to_.add({.test = Test::less,
                              .feature = split.feature,
                              .if_true = to_.add({.value = score_of_doubt}),
                              .if_false = split.if_false,
                              .value = band.high});
    split.value = band.low;
    return to_.add(split);
  }

  const KnownForest& known_;
  const ForestForm& form_;
  SetTests sets_;
  std::vector<Reading> readings_;
  GrowingForest to_;
};

}  // namespace

std::vector<Term> values_of(const std::vector<Comparand>& features) {
  std::vector<Term> values;
  for (const Comparand& feature : features) values.push_back(feature.value);
  return values;
}

Term written_as(const KnownForest& known, const ForestForm& form) {
  const auto sum_of = [&](const auto& self, std::span<const std::uint32_t> roots) -> Term {
    std::size_t leaves = 0;
    for (const std::uint32_t root : roots) leaves += leaves_under(known.forest, root);
    if (roots.size() == 1 || leaves <= max_compiled_leaves)
      return ForestWriter(known, form).run(roots);
    const Term first = self(self, roots.first(roots.size() / 2));
    return first + self(self, roots.subspan(roots.size() / 2));
  };
  return form.is_divided ? sum_of(sum_of, known.forest.roots)
                         : ForestWriter(known, form).run(known.forest.roots);
}

}  // namespace onnx2expr::expr
