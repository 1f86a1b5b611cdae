#include "expr/forests/serve.h"

#include <algorithm>
#include <cmath>

#include "expr/forests/engines.h"
#include "expr/forests/forms.h"
#include "expr/forests/sets.h"
#include "expr/forests/shaping.h"

namespace onnx2expr::expr {
namespace {

// Two engines keep leaves as floats, and sums of these stay far from score_of_doubt.
constexpr double largest_plain_leaf = 1e12;
// A function more is a small part of the time of a larger forest.
constexpr std::size_t max_splits_to_copy = 10'000;
constexpr double time_of_rounding = 50;

/// Memory that is reserved costs nothing until it is used, whereas moving the splits does.
Forest with_room_to_grow(const Forest& forest) {
  Forest copy;
  copy.splits.reserve(3 * forest.splits.size());
  copy = forest;
  return copy;
}

class EngineChooser {
 public:
  EngineChooser(const Forest& forest, std::vector<Comparand> features, const ForestTarget& target)
      : forest_(forest),
        features_(std::move(features)),
        target_(target),
        odds_(forest, features_.size()),
        size_(forest, odds_, features_.size()),
        sets_(forest, odds_, values_of(features_)) {}

  const ForestSize& size() const { return size_; }

  /// The container gains nothing from helpers, and a `.model` file repeats one at each use.
  Term for_container() const {
    ForestForm form = compiled();
    form.uses_tables = false;
    // The backend can run a `.model` file too.
    form.may_be_interpreted = size_.is_interpreted() && has_plain_leaves() && !has_doubles();
    if (form.may_be_interpreted) {
      form.engine = Forest::Engine::tree_interpreter;
      form.is_divided = false;
    }
    return written_as({forest_, odds_, features_}, form);
  }

  Term for_backend(bool& misses_fast_forest) const {
    std::vector<Choice> choices;
    choices.push_back({compiled(), price_of_compiling(size_)});
    if (has_plain_leaves()) {
      add_interpreter(choices);
      add_fast_forests(choices);
    }
    std::ranges::stable_sort(choices, {}, &Choice::price);

    const auto is_allowed = [&](const Choice& choice) {
      return choice.form.engine != Forest::Engine::fast_forest ||
             target_.fast_forest != FastForest::off;
    };
    misses_fast_forest |= !is_allowed(choices[0]);
    const Choice& best = *std::ranges::find_if(choices, is_allowed);
    const Term sum =
        written_as({best.shaped ? *best.shaped : forest_, odds_, features_}, best.form);
    if (best.form.doubles != ForestForm::Doubles::banded) return sum;
    const Term exact = [&] {
      const ScopedLabel label(sum.graph(), sum.graph().current_label() + "_exactly");
      ForestForm form = compiled();
      form.is_divided = true;
      return written_as({forest_, odds_, features_}, form);
    }();
    return unless_in_doubt(sum, sum, exact);
  }

 private:
  using Doubles = ForestForm::Doubles;

  struct Choice {
    double price() const { return form.nanoseconds + extra; }

    ForestForm form;
    double extra;  ///< Outside the forest's own function, and for start-up.
    std::optional<Forest> shaped = {};
  };

  bool has_plain_leaves() const {
    return std::ranges::all_of(forest_.splits, [](const Forest::Split& split) {
      return !split.is_leaf() || std::fabs(split.value) < largest_plain_leaf;
    });
  }

  bool has_doubles() const { return time_of_searches() > 0; }

  bool has_bands() const {
    return std::ranges::all_of(forest_.splits, [](const Forest::Split& split) {
      return split.value == -HUGE_VAL || Band::exists_for(split.value);
    });
  }

  double time_of_searches() const {
    double time = 0;
    for (const Comparand& feature : features_)
      time += feature.scale == nullptr ? 0 : feature.scale->nanoseconds() / feature.forests;
    return time;
  }

  /// Of making the features fit for an engine that rounds thresholds.
  double time_of_helpers(const ForestForm& form) const {
    double time = form.doubles == Doubles::searched ? time_of_searches() : 0;
    for (const Comparand& feature : features_) {
      if (feature.kind == Comparand::Kind::rounded && form.may_be_interpreted)
        time += time_of_rounding / feature.forests;
    }
    return time;
  }

  ForestForm compiled() const {
    return {.is_divided = size_.is_interpreted() || size_.sets > 0,
            .nanoseconds = time_when_compiled(size_)};
  }

  void add_interpreter(std::vector<Choice>& choices) const {
    if (!size_.is_interpreted() || !sets_.suit(Forest::Engine::tree_interpreter)) return;
    const ForestForm form{.engine = Forest::Engine::tree_interpreter,
                          .doubles = Doubles::searched,
                          .may_be_interpreted = true,
                          .nanoseconds = time_in_interpreter(size_)};
    choices.push_back({form, time_of_helpers(form)});
  }

  void add_fast_forests(std::vector<Choice>& choices) const {
    if (!sets_.suit(Forest::Engine::fast_forest)) return;
    add_fast_forest(choices, Doubles::searched);
    // Bands need a compiled copy, which takes too long for a forest that Vespa would not compile.
    if (has_doubles() && has_bands() && !size_.is_interpreted())
      add_fast_forest(choices, Doubles::banded);
  }

  void add_fast_forest(std::vector<Choice>& choices, Doubles doubles) const {
    const int splits_per_test = doubles == Doubles::banded ? 2 : 1;
    Forest copy = with_room_to_grow(forest_);
    if (target_.reshapes) copy = with_levels_reordered(std::move(copy), odds_);
    std::optional<Forest> shaped =
        cut_to_size(std::move(copy), max_leaves_for_fast_forest / splits_per_test);
    if (!shaped || shaped->roots.size() < 2) return;
    const ForestSize size(*shaped, odds_, features_.size());
    ForestForm form{.engine = Forest::Engine::fast_forest,
                    .doubles = doubles,
                    .may_be_interpreted = target_.fast_forest < FastForest::fixed &&
                                          (splits_per_test > 1 || size.is_interpreted()),
                    .nanoseconds = time_in_fast_forest(size, target_.reshapes, splits_per_test)};
    for (std::size_t i = 0; target_.reshapes && i < features_.size(); ++i)
      form.mirrors.push_back(size.gain_of_mirroring(i, splits_per_test) > 0);
    const double start_up = doubles == Doubles::banded ? price_of_compiling(size_) : 0;
    choices.push_back({form, time_of_helpers(form) + start_up, std::move(shaped)});
  }

  const Forest& forest_;
  std::vector<Comparand> features_;
  const ForestTarget& target_;
  Odds odds_;
  ForestSize size_;
  SetTests sets_;
};

/// A forest that ends in a number anyway can take the model's base score.
Term with_addend(Term sum, const Walk& walk) {
  if (!sum->is_call(Builtin::add) || sum.left()->op != Op::forest || sum.right()->op != Op::number)
    return sum;
  const Forest& trees = sum.left()->forest();
  if (trees.engine == Forest::Engine::fast_forest || trees.addend != 0 ||
      trees.splits.size() > max_splits_to_copy || walk.is_shared(sum.left()) ||
      !std::isfinite(sum.right()->number()))
    return sum;
  Forest whole = trees;
  whole.addend = sum.right()->number();
  return sum.at(sum.graph().forest(std::move(whole), sum.left()->children));
}

}  // namespace

ServedForests serve_forests(Walk walk, const ForestTarget& target) {
  const Graph& graph = walk.graph();
  Ids forests;
  std::ranges::copy_if(walk.nodes(), std::back_inserter(forests),
                       [&](Id id) { return graph[id].op == Op::forest; });
  const Comparands comparands(graph, forests, target);
  ServedForests served;
  served.roots = walk.run([&](Term term) {
    if (term->op != Op::forest) return with_addend(term, walk);
    std::vector<Comparand> features;
    for (const Id original : graph[walk.original()].children) {
      features.push_back(
          comparands.of(term->forest(), original, term.at(term->children[features.size()])));
    }
    const EngineChooser chooser(term->forest(), std::move(features), target);
    served.nanoseconds_as_imported +=
        time_as_imported(chooser.size(), target.fast_forest == FastForest::stated);
    return target.is_container || term->dependencies.has(Dependency::container)
               ? chooser.for_container()
               : chooser.for_backend(served.misses_fast_forest);
  });
  return served;
}

}  // namespace onnx2expr::expr
