#include "importer/boosters/training.h"

#include <cmath>

#include "importer/boosters/categories.h"
#include "importer/boosters/feature_list.h"
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

void apply_missing(Booster& booster, const std::string& missing) {
  if (missing.empty() || missing == "nan") return;
  if (booster.library != Booster::Library::xgboost) {
    throw wrong_usage("--missing is for XGBoost; a file of {} says what is missing",
                      booster.facts.library)
        .with_hint("leave it out")
        .about("missing");
  }
  booster.missing = missing == "absent" ? 0 : static_cast<float>(json_number(missing));
}

void apply_classes(Booster& booster, const Training& training) {
  const auto trees = std::ssize(booster.trees);
  if (!booster.facts.is_dump) {
    if (!training.classes || training.classes == std::ssize(booster.bases)) return;
    throw wrong_usage("--classes is {}, but the file says {}", *training.classes,
                      booster.bases.size())
        .with_hint("leave it out: only a dump of XGBoost's trees needs it")
        .about("classes");
  }
  if (!training.classes && !training.is_written && trees > 1) {
    ask(booster, wrong_usage("a dump of XGBoost's trees does not say how many classes it has")
                     .with_hint("add --classes 1 for a ranker, a regressor or a binary classifier, "
                                "and otherwise their number; or save the model with save_model"));
  }
  const std::int64_t classes = training.classes.value_or(1);
  if (trees % classes != 0) {
    throw wrong_usage("{} trees cannot take turns for {} classes", trees, classes)
        .with_hint("a binary classifier has --classes 1")
        .about("classes");
  }
  booster.bases.resize(classes);
  for (std::int64_t i = 0; i < trees; ++i) booster.trees[i].target = i % classes;
  booster.facts.notes.push_back(fmt::format(
      "a dump of XGBoost's trees has no objective or base score, so the prediction is the sum of "
      "{}; save_model keeps those",
      classes == 1 ? "all trees" : "each class's trees"));
}

void apply_class_labels(Booster& booster, const Strings& labels) {
  if (labels.empty()) return;
  const std::size_t count = std::max<std::size_t>(booster.bases.size(), 2);
  if (labels.size() != count) {
    throw wrong_usage("there are {} class labels, but the model has {} classes", labels.size(),
                      count)
        .with_hint("give each one, in the order of the estimator's classes_")
        .about("class-label");
  }
  booster.facts.classes = as_labels(labels);
  // An estimator sorts its labels, so numerals in another order were texts.
  if (!std::ranges::is_sorted(booster.facts.classes))
    booster.facts.classes.assign(labels.begin(), labels.end());
}

void ask_for_link(Booster& booster) {
  ask(booster, wrong_usage("{}, so what the model predicts from its margin is not known",
                           booster.objective.empty()
                               ? "the file names no objective"
                               : fmt::format("the objective is '{}'", booster.objective))
                   .with_hint("add --score margin, or an expression over it, such as --score "
                              "'sigmoid(margin)'"));
}

}  // namespace

void complete(Booster& booster, const Training& training) {
  apply_feature_list(booster, training.file);
  apply_missing(booster, training.missing);
  apply_classes(booster, training);
  apply_class_labels(booster, training.class_labels);
  settle_categories(booster, training);
  if (booster.link == Booster::Link::unknown && !training.chooses_value) ask_for_link(booster);
}

}  // namespace onnx2expr::importer
