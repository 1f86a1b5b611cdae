#include <algorithm>
#include <cmath>

#include "expr/base/text.h"
#include "importer/report/reports.h"
#include "importer/report/scorer.h"
#include "importer/report/shapley.h"

namespace onnx2expr {
namespace {

using namespace importer;

struct ScoredHit {
  std::string id;
  expr::Values features;
  Strings words;
  std::optional<double> score;
  std::size_t row;
};

/// The hits of one logged query, from the best to the worst.
class LoggedQuery {
 public:
  LoggedQuery(const Scorer& scorer, const ExplainOptions& settings) : id_(settings.query) {
    constexpr std::size_t most_ids_to_keep = 10'000;
    std::set<std::string> others;
    std::size_t number = 0;
    scorer.read(settings.data, [&](Row row) {
      const std::size_t own_number = number++;
      // A response has no id but its line.
      if (id_.empty() || (hits_.empty() && row.query == "line " + id_)) id_ = row.query;
      if (row.query != id_) {
        if (others.size() < most_ids_to_keep) others.insert(row.query);
        if (row.id == settings.hit || row.id == settings.against)
          elsewhere_.try_emplace(row.id, row.query);
        return;
      }
      expr::Values features = scorer.take_features(row);
      const std::optional<double> score = scorer.score(features);
      hits_.push_back({row.id, std::move(features), row.words, score, own_number});
    });
    if (hits_.empty()) {
      throw wrong_usage("no row is for the query '{}'", id_)
          .with_hint(expr::real_names("queries", id_, {others.begin(), others.end()}) +
                     "; log its hits with that query_id to explain them")
          .in_file(settings.data);
    }
    std::ranges::sort(hits_, std::greater(), [](const ScoredHit& hit) {
      return std::pair(hit.score, tie_breaker(hit.row));
    });
  }

  const std::string& id() const { return id_; }
  std::vector<ScoredHit>& hits() { return hits_; }

  /// The last part of one of Vespa's document ids will do.
  std::size_t place_of(const std::string& id) const {
    std::vector<std::size_t> exact;
    std::vector<std::size_t> by_key;
    Strings ids;
    for (std::size_t place = 0; place < hits_.size(); ++place) {
      ids.push_back(hits_[place].id);
      if (ids.back() == id) exact.push_back(place);
      if (ids.back().starts_with("id:") && ids.back().ends_with(':' + id)) by_key.push_back(place);
    }
    const std::vector<std::size_t>& found = exact.empty() ? by_key : exact;
    if (found.size() == 1) return found[0];
    if (!found.empty()) {
      throw wrong_usage("the query '{}' has {} hits with the id '{}'", id_, found.size(), id)
          .with_hint("log each run of a query under a query_id of its own");
    }
    throw wrong_usage("the query '{}' has no hit '{}'", id_, id)
        .with_hint(
            elsewhere_.contains(id)
                ? fmt::format("the query '{}' has one; choose that with --query", elsewhere_.at(id))
                : expr::real_names("hits", id, ids) + "; log more hits, each with its doc_id");
  }

  /// The middle hit among those with a valid score, unless that place is taken.
  std::size_t middle(std::size_t taken) const {
    const auto valid = static_cast<std::size_t>(
        std::ranges::count_if(hits_, [](const ScoredHit& hit) { return hit.score.has_value(); }));
    const std::size_t place = valid / 2;
    return place != taken ? place : place > 0 ? place - 1 : 1;
  }

 private:
  std::string id_;
  std::vector<ScoredHit> hits_;
  std::map<std::string, std::string> elsewhere_;  ///< A query for each hit that is asked for.
};

class Explainer {
 public:
  Explainer(const Scorer& scorer, const std::vector<ScoredHit>& hits)
      : scorer_(scorer), hits_(hits), features_(scorer.bound_features(hits[0].features)) {
    // Rows may differ in whether they give an expression or what it reads.
    std::erase_if(features_, [&](const BoundFeature& feature) {
      return std::ranges::any_of(
          hits, [&](const ScoredHit& hit) { return !hit.features.contains(feature.parts[0]); });
    });
  }

  Explanation::Hit describe(std::size_t place) const {
    const ScoredHit& hit = hits_[place];
    return {hit.id, static_cast<std::int64_t>(place) + 1, hit.score,
            hit.score ? Strings() : causes_of_no_score(hit)};
  }

  void split(const ScoredHit& hit, const ScoredHit& baseline, Explanation& result) const {
    std::vector<BoundFeature> players = features_;
    std::erase_if(players, [&](const BoundFeature& each) {
      return !each.differs(hit.features, baseline.features);
    });
    expr::Values mixed = baseline.features;
    expr::Values others = hit.features;
    const ShapleyValues parts = shapley_values(
        {players.size(), [&](std::size_t player) { players[player].exchange(mixed, others); },
         [&] { return scorer_.score(mixed); }},
        scorer_.scores_per_second());
    for (std::size_t i = 0; i < players.size(); ++i) {
      result.contributions.push_back({players[i].name, parts.values[i], parts.errors[i],
                                      players[i].value_in(hit.features, hit.words),
                                      players[i].value_in(baseline.features, baseline.words)});
    }
    std::ranges::stable_sort(result.contributions, std::greater(),
                             [](const auto& each) { return std::abs(each.contribution); });
    result.sampled_orders = parts.sampled_orders;
    if (parts.has_gaps) {
      result.remarks.push_back(
          {Severity::note,
           "some mixtures of the two hits have no valid score, so features that are valid only "
           "together share their part equally"});
    }
  }

 private:
  /// Its values go into the best hit one by one, and each that spoils that is a cause. If no hit
  /// has a valid score, those that are not finite must do.
  Strings causes_of_no_score(const ScoredHit& hit) const {
    expr::Values mixed = hits_[0].features;
    expr::Values own = hit.features;
    Strings causes;
    for (const BoundFeature& feature : features_) {
      if (hits_[0].score) {
        feature.exchange(mixed, own);
        if (scorer_.score(mixed)) continue;
        feature.exchange(mixed, own);
      } else if (std::ranges::all_of(feature.parts, [&](const std::string& part) {
                   return std::ranges::all_of(own.at(part).cells,
                                              [](double cell) { return std::isfinite(cell); });
                 })) {
        continue;
      }
      causes.push_back(
          fmt::format("{} = {}", feature.name, feature.value_in(hit.features, hit.words)));
    }
    return causes;
  }

  const Scorer& scorer_;
  const std::vector<ScoredHit>& hits_;
  std::vector<BoundFeature> features_;
};

void remark_on_whole_row(const expr::Program& program, Explanation& result) {
  if (program.inputs.size() != 1 || program.features.size() != 1 ||
      program.features[0].type.size() == 1)
    return;
  result.remarks.push_back(
      {Severity::note,
       fmt::format("all cells of {} count as one feature", program.features[0].name),
       fmt::format(
           "to tell them apart, bind each, as in --bind '{}=[bm25(title), attribute(price)]'",
           program.inputs[0].name)});
}

}  // namespace

Explanation explain(const Source& source, const Options& options, const ExplainOptions& settings) {
  const Scorer scorer(source, options);
  LoggedQuery query(scorer, settings);
  const std::vector<ScoredHit>& hits = query.hits();
  Explanation result{source.file.filename().string(), query.id(), std::ssize(hits), {}, {}};
  report_for(settings.data, [&] {
    if (hits.size() < 2) {
      throw wrong_usage("the query '{}' has only one hit, and so none to compare it with",
                        query.id())
          .with_hint("log more of its hits, or choose another with --query");
    }
    const auto chosen = [&](const std::string& id) {
      return id.empty() ? std::nullopt : std::optional(query.place_of(id));
    };
    const std::optional<std::size_t> given_baseline = chosen(settings.against);
    const std::size_t hit = chosen(settings.hit).value_or(given_baseline == 0 ? 1 : 0);
    const std::size_t baseline = given_baseline.value_or(query.middle(hit));
    const Explainer explainer(scorer, hits);
    result.hit = explainer.describe(hit);
    result.against = explainer.describe(baseline);
    if (result.hit.score && result.against.score)
      explainer.split(hits[hit], hits[baseline], result);
  });
  for (const std::string& name : scorer.program().gone)
    result.remarks.push_back(
        {Severity::warning,
         fmt::format("an option names '{}', which the model does not read", name)});
  remark_on_whole_row(scorer.program(), result);
  return result;
}

}  // namespace onnx2expr
