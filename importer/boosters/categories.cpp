#include "importer/boosters/categories.h"

#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "expr/emit/header.h"
#include "importer/boosters/category_lists.h"
#include "importer/data/scalar.h"
#include "importer/data/text_lines.h"

namespace onnx2expr::importer {
namespace {

Categories categories_in(const std::string& file) {
  Categories categories{{}, false};
  std::set<std::string> seen;
  for (auto& [number, label] : read_lines(file)) {
    if (!seen.insert(label).second) {
      throw wrong_usage("'{}' is listed twice", label)
          .with_hint("list each category once, in the order of their codes")
          .at_line(number);
    }
    categories.are_texts |= !number_in(label);
    categories.labels.push_back(std::move(label));
  }
  return categories;
}

/// How many categories there must be for the sets that the trees test.
double codes_tested(const Booster& booster, std::int64_t feature) {
  double count = 1;
  for (const Booster::Tree& tree : booster.trees) {
    for (const Booster::Fork& fork : tree.forks) {
      if (fork.test != Booster::Test::member || fork.feature != feature) continue;
      for (const double code : tree.members_of(fork)) count = std::max(count, code + 1);
    }
  }
  return count;
}

void check_vocabulary(const Booster& booster, std::int64_t position, const Strings& labels) {
  const Booster::Feature& feature = booster.features[position];
  const Strings& recorded = feature.categories.labels;
  const std::string remedy =
      "list each category of training on a line, in the order of their codes";
  const double needed =
      std::max(codes_tested(booster, position), feature.seen ? feature.seen->high + 1 : 0);
  if (static_cast<double>(labels.size()) < needed)
    throw wrong_usage("it lists {} categories, but the model has the code {}", labels.size(),
                      needed - 1)
        .with_hint(remedy);
  const std::set<std::string> known(recorded.begin(), recorded.end());
  for (std::size_t code = 0; code < labels.size(); ++code) {
    if (!known.contains(labels[code]) || (code < recorded.size() && recorded[code] == labels[code]))
      continue;
    throw wrong_usage("it gives '{}' the code {}, but the model's file says otherwise",
                      labels[code], code)
        .with_hint(remedy);
  }
}

/// A category matches a number if it is written as one.
void check_numbers(const Booster::Feature& feature) {
  std::set<double> seen;
  for (const std::string& label : feature.categories.labels) {
    const double number = number_in(label).value();
    const bool is_rounded = std::abs(number) >= largest_exact && is_integer_text(label);
    if (seen.insert(number).second && !is_rounded) continue;
    throw unsupported("as a number, Vespa cannot tell the category {} of '{}' from others", label,
                      feature.name)
        .with_hint("bind it to a field of type string");
  }
}

class CategorySettler {
 public:
  CategorySettler(Booster& booster, const Training& training)
      : booster_(booster), training_(training), is_used_(booster.used_features()) {}

  void run() {
    for (std::size_t i = 0; i < booster_.features.size(); ++i) read_options(i);
    if (booster_.library == Booster::Library::catboost) return settle_without_codes();
    if (training_.binds_row) return;
    const std::set<std::size_t> undecided = assign_lists(booster_, evidence());
    Strings open;
    for (std::size_t i = 0; i < booster_.features.size(); ++i) {
      Booster::Feature& feature = booster_.features[i];
      if (const auto given = given_.find(i); given != given_.end())
        take_given(i, given->second);
      else if (undecided.contains(i))
        open.push_back(feature.name);
      else if (feature.has_only_codes && is_used_[i])
        ask_for_categories(feature.name);
      if (is_used_[i]) take_type_of_source(feature);
    }
    if (!open.empty()) ask_for_list(open);
  }

 private:
  /// `--codes` counts as a vocabulary with no labels.
  void read_options(std::size_t position) {
    const std::string& name = booster_.features[position].name;
    const auto file = training_.vocabularies.find(name);
    if (std::ranges::count(training_.codes, name) > 0) given_[position] = {};
    if (file == training_.vocabularies.end()) return;
    if (given_.contains(position) || training_.binds_row) {
      throw wrong_usage("'{}' has a vocabulary, but {} says that it is bound to its codes", name,
                        training_.binds_row ? "a bound row" : "--codes")
          .with_hint("leave out one of the two")
          .about("vocabulary", name);
    }
    with_vocabulary(name, [&] {
      given_[position] = categories_in(file->second);
      if (given_[position].labels.empty())
        throw wrong_usage("it is empty").with_hint("list each category on a line");
    });
  }

  void with_vocabulary(const std::string& name, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw error.within(training_.vocabularies.at(name)).about("vocabulary", name);
    }
  }

  std::optional<bool> reads_text(const std::string& name) const {
    return training_.reads_text ? training_.reads_text(name) : std::nullopt;
  }

  ListEvidence evidence() const {
    return {given_, is_used_,
            [this](std::size_t feature) { return reads_text(booster_.features[feature].name); }};
  }

  void take_given(std::size_t position, const Categories& given) {
    Booster::Feature& feature = booster_.features[position];
    if (!given.labels.empty())
      with_vocabulary(feature.name, [&] { check_vocabulary(booster_, position, given.labels); });
    if (given.labels != feature.categories.labels) feature.categories = given;
  }

  /// CatBoost numbers no category, so neither the options nor a row can stand for its codes.
  void settle_without_codes() {
    for (std::size_t i = 0; i < booster_.features.size(); ++i) {
      Booster::Feature& feature = booster_.features[i];
      if (given_.contains(i) ||
          (training_.binds_row && is_used_[i] && !feature.categories.labels.empty())) {
        throw wrong_usage("CatBoost has no codes for the categories of '{}'", feature.name)
            .with_hint("bind each column by its name, to a field that has its values");
      }
      if (is_used_[i]) take_type_of_source(feature);
    }
  }

  void take_type_of_source(Booster::Feature& feature) const {
    Categories& categories = feature.categories;
    const auto fits_number = [&](const std::string& label) {
      return categories.are_texts ? is_integer_text(label) : number_in(label).has_value();
    };
    if (categories.labels.empty() || !std::ranges::all_of(categories.labels, fits_number)) return;
    categories.are_texts = reads_text(feature.name).value_or(categories.are_texts);
    if (!categories.are_texts) check_numbers(feature);
  }

  static std::string remedy_for(const std::string& name) {
    return fmt::format(
        "add --vocabulary {} with its categories of training, one on each line in the order of "
        "their codes, or --codes {} if its field holds the codes",
        expr::shell_word(name + "=FILE"), expr::shell_word(name));
  }

  void ask_for_categories(const std::string& name) {
    ask(booster_, wrong_usage("the file has only the codes of the categories of '{}'", name)
                      .with_hint(remedy_for(name)));
  }

  void ask_for_list(const Strings& names) {
    ask(booster_,
        wrong_usage("the file lists categories under pandas_categorical, but does not say whether "
                    "they are those of '{}'",
                    fmt::join(names, "' or of '"))
            .with_hint("for each column that had the dtype 'category', " +
                       remedy_for(names.size() == 1 ? names[0] : "COLUMN")));
  }

  Booster& booster_;
  const Training& training_;
  std::vector<bool> is_used_;
  std::map<std::size_t, Categories> given_;
};

}  // namespace

void settle_categories(Booster& booster, const Training& training) {
  CategorySettler(booster, training).run();
}

}  // namespace onnx2expr::importer
