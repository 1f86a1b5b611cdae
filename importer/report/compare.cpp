#include <algorithm>
#include <future>

#include "importer/project/model_names.h"
#include "importer/report/effects.h"
#include "importer/report/rankings.h"
#include "importer/report/reports.h"

namespace onnx2expr {
namespace {

using namespace importer;

constexpr std::int64_t default_overlap_top = 10;
constexpr std::int64_t fewest_trials = 32;
constexpr std::int64_t most_trials = 1000;

/// The options less the entries that only the other model has a name for. An entry that neither
/// has stays, so that converting refuses it.
Options options_for(const ModelNames& own, const ModelNames& other, Options options) {
  const auto is_other = [&](Option::Entry kind, const std::string& name) {
    return !own.has(kind, name) && other.has(kind, name);
  };
  const auto narrow = [&](Option::Entry kind, auto&... maps) {
    (std::erase_if(maps, [&](const auto& entry) { return is_other(kind, entry.first); }), ...);
  };
  narrow(Option::Entry::input, options.bindings, options.shapes, options.constants,
         options.vocabularies, options.unknown_ids);
  narrow(Option::Entry::symbol, options.dims);
  narrow(Option::Entry::feature, options.types, options.defaults);
  std::erase_if(options.codes,
                [&](const std::string& name) { return is_other(Option::Entry::input, name); });
  return options;
}

void check_settings(const CompareOptions& settings) {
  if (settings.top.value_or(1) < 1) throw wrong_usage("--top must be 1 or more");
  if (const double drop = settings.max_ndcg_drop.value_or(0);
      std::isnan(drop) || std::abs(drop) > 1)
    throw wrong_usage("--max-ndcg-drop must be between -1 and 1, such as 0.01");
  if (const double overlap = settings.min_overlap.value_or(0);
      std::isnan(overlap) || overlap < 0 || overlap > 1)
    throw wrong_usage("--min-overlap must be between 0 and 1, such as 0.8");
  if (std::filesystem::is_other(settings.data)) {
    throw wrong_usage("each model reads the rows by itself, so they cannot come from a pipe")
        .with_hint("save them to a file")
        .in_file(settings.data);
  }
}

Comparison::Model describe_model(const Source& source, const Source& other,
                                 const expr::Program& program, const ScoredLog& log) {
  Comparison::Model model{
      (source.file.filename() == other.file.filename() ? source.file : source.file.filename())
          .string()};
  model.microseconds_per_document = expr::estimate(program).microseconds_per_evaluation();
  for (const expr::Function& function : program.functions)
    model.bytes += std::ssize(function.expression);
  for (const expr::Constant& constant : program.constants) model.bytes += constant.bytes();
  model.invalid_scores = std::ranges::count(log.scores, expr::invalid_score);
  return model;
}

/// As many as fit in a second or two.
std::size_t affordable_trials(const Scorer& scorer) {
  const std::int64_t scores = 2 * scorer.scores_per_second();
  return std::clamp(scores / (std::ssize(scorer.program().features) + 1), fewest_trials,
                    most_trials);
}

void apply_thresholds(const CompareOptions& settings, Comparison& result) {
  if (settings.max_ndcg_drop && !result.ndcg_change) {
    throw wrong_usage("--max-ndcg-drop needs labels, and the rows have none")
        .with_hint("log a relevance_label with each row, or use --min-overlap")
        .in_file(settings.data);
  }
  if (settings.max_ndcg_drop && -result.ndcg_change->value > *settings.max_ndcg_drop) {
    result.failures.push_back(
        {Severity::error, fmt::format("NDCG drops by {:.4f}, and --max-ndcg-drop allows {}",
                                      -result.ndcg_change->value, *settings.max_ndcg_drop)});
  }
  if (settings.min_overlap && result.overlap.value < *settings.min_overlap) {
    result.failures.push_back(
        {Severity::error,
         fmt::format("the top {} hits overlap by {:.4f}, and --min-overlap asks for {}",
                     result.overlap_top, result.overlap.value, *settings.min_overlap)});
  }
}

void remark_on_short_queries(const ScoredLog& log, const CompareOptions& settings,
                             Comparison& result) {
  const auto is_longer = [&](const ScoredLog::Query& query) {
    return std::ssize(query.rows) > result.overlap_top;
  };
  if (!settings.min_overlap || std::ranges::any_of(log.queries, is_longer)) return;
  result.remarks.push_back(
      {Severity::warning,
       fmt::format("no query has more than {} hits, so their overlap is always 1",
                   result.overlap_top),
       "log more hits, or lower --top"});
}

}  // namespace

Comparison compare(const Source& old_model, const Source& new_model, const Options& options,
                   const CompareOptions& settings) {
  check_settings(settings);
  SchemaCache schemas = {{{}, options.schema}};
  const ModelNames old_names({old_model, options}, schemas);
  const Options& new_options = settings.new_options ? *settings.new_options : options;
  const ModelNames new_names({new_model, new_options}, schemas);
  const Scorer old_scorer(old_model, options_for(old_names, new_names, options));
  const Scorer new_scorer(new_model, options_for(new_names, old_names, new_options));
  // A conversion lets this pass, since retraining may have dropped the name.
  for (const std::string& name : old_scorer.program().gone) {
    if (std::ranges::count(new_scorer.program().gone, name) > 0)
      throw wrong_usage("an option names '{}', which neither model reads", name)
          .with_hint("'onnx2expr inspect' lists a model's inputs");
  }
  const std::size_t trials = std::min(affordable_trials(old_scorer), affordable_trials(new_scorer));

  // The old model has a thread of its own.
  const auto run = [&](const Scorer* scorer, ScoredLog::Keep keep) {
    ScoredLog log(*scorer, settings.data, keep,
                  keep == ScoredLog::Keep::hits_too ? settings.progress : nullptr);
    std::map<std::string, Trials> effects = try_features(*scorer, std::move(log.sample), trials);
    return std::pair(std::move(log), std::move(effects));
  };
  auto pending = std::async(std::launch::async, run, &old_scorer, ScoredLog::Keep::hits_too);
  const auto [after, new_effects] = run(&new_scorer, ScoredLog::Keep::scores);
  const auto [before, old_effects] = pending.get();
  if (before.scores.size() != after.scores.size()) {
    throw invalid("the two models found {} and {} rows in it", before.scores.size(),
                  after.scores.size())
        .with_hint("give a file with one header, which nothing is writing to")
        .in_file(settings.data);
  }

  Comparison result{describe_model(old_model, new_model, old_scorer.program(), before),
                    describe_model(new_model, old_model, new_scorer.program(), after),
                    std::ssize(before.scores),
                    std::ssize(before.queries),
                    settings.top,
                    settings.top.value_or(default_overlap_top)};
  compare_rankings(before, after.scores, result);
  result.features = compare_effects(old_effects, new_effects);
  apply_thresholds(settings, result);
  remark_on_short_queries(before, settings, result);
  return result;
}

}  // namespace onnx2expr
