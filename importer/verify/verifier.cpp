#include "importer/verify/verifier.h"

#include <algorithm>
#include <cmath>

#include "expr/base/error.h"
#include "expr/syntax/portability.h"
#include "expr/syntax/precomputation.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/by_name.h"
#include "importer/rows/columns.h"
#include "importer/rows/features.h"
#include "importer/verify/blend.h"
#include "importer/verify/order.h"
#include "importer/verify/random_fields.h"
#include "importer/verify/random_rows.h"
#include "importer/verify/reference.h"
#include "importer/verify/responses.h"
#include "importer/verify/score_spread.h"

namespace onnx2expr::importer {
namespace {

using MismatchKind = Verification::Mismatch::Kind;

/// A value of the model that Vespa would serve, or for the score one cell of it.
struct Judged {
  expr::Output value;
  std::optional<std::int64_t> cell;
  Verification::Output summary;
  bool is_compared = false;
  ScoreSpread spread = {};  ///< Only for the score.
};

/// One row on its way through the comparisons.
struct Trial {
  Row row;
  expr::Values features = {};
  expr::Values functions = {};
  bool has_narrow_cells = false;
  bool fits_model = true;
  std::set<std::string> from_runtime = {};  ///< The expected values that the row did not have.
};

class Verifier {
 public:
  Verifier(const Subject& subject, const Compilation& compilation, const VerifyOptions& settings,
           Baseline baseline)
      : subject_(subject),
        compilation_(compilation),
        program_(compilation.conversion.program),
        settings_(settings),
        baseline_(baseline),
        columns_(columns_of(subject.model, subject.options, program_, compilation.interface)),
        interesting_(subject.model.graph),
        evaluator_(program_),
        random_fields_(program_, compilation.interface.whole_features, interesting_.words,
                       settings.seed) {
    if (compilation.interface.score)
      columns_.ranked_hits = hits_ranked_by(program_, subject.options);
    for (const expr::Output& output : program_.outputs)
      judged_.push_back({output, std::nullopt, {output.name}});
    for (const expr::Output& value : compilation.interface.exposed)
      judged_.push_back({value, std::nullopt, {value.function}});
    if (const auto& score = compilation.interface.score)
      judged_.push_back({score->value, score->offset, {score->value.function}});
    if (program_.precomputation) {
      field_filler_.emplace(program_.precomputation->values, expr::Evaluator::Products::in_float);
      with_stored_ = with_stale_ = judged_;
    }
    const auto add_value = [&](const expr::Output& value) {
      if (std::ranges::count(values_, value.name, &expr::Output::name) == 0)
        values_.push_back(value);
    };
    for (const Judged& each : std::span(judged_).first(judged_.size() - (is_blend() ? 1 : 0)))
      add_value(each.value);
    for (const Interface::Term& term : compilation.interface.terms) add_value(term.value);
  }

  Verification run() && {
    result_.hazards = expr::portability_hazards(program_);
    const RowSink sink = [&](Row row) { judge({std::move(row)}); };
    if (is_random()) {
      const bool divides = compilation_.caveats.contains(Caveat::integer_division);
      draw_rows(interesting_, columns_, runtime(), {settings_.rows, settings_.seed, divides}, sink);
    } else {
      report_for(settings_.data, [&] { read_rows(settings_.data, columns_, sink); });
    }
    summarize();
    return std::move(result_);
  }

 private:
  bool is_random() const { return settings_.data.empty(); }
  bool is_blend() const { return !compilation_.interface.terms.empty(); }

  void judge(Trial trial) {
    const std::string loss = evaluate(trial);
    if (!loss.empty() && !result_.first_mismatch)
      result_.first_mismatch = {trial.row.origin, "", loss,
                                std::nullopt,     "", MismatchKind::binding};
    if (const model::Model& model = subject_.model;
        !model.booster.library.empty() && trial.row.expected.empty()) {
      remark(Severity::warning,
             fmt::format("the rows have no predictions of {}, so this checks the conversion of the "
                         "trees, but not how the file was read",
                         model.booster.library),
             fmt::format("give --data with a column for each feature, and one called '{}'",
                         model.graph.outputs[0]));
    }
    if (trial.fits_model) ask_runtime(trial);
    if (is_blend())
      add_expected_blend(compilation_.interface, with_defaults(program_, trial.features),
                         trial.row.expected);
    for (Judged& judged : judged_) compare_expected(trial, judged, !loss.empty());
    for (const Served& served : trial.row.served) compare_served(trial, served);
    record_score(trial);
    if (field_filler_) judge_with_field(trial, !loss.empty());
    ++rows_;
    if (settings_.progress) settings_.progress(rows_);
  }

  /// The attributes behind a bound function are not in the rows, and count as unset.
  void judge_with_field(Trial& trial, bool is_lost) {
    const expr::Precomputation& precomputation = *program_.precomputation;
    for (const expr::Feature& feature : precomputation.guard_features)
      trial.features.try_emplace(feature.name, expr::Tensor::zeros(feature.type));
    const auto judge_with = [&](const expr::Tensor& field, std::vector<Judged>& all) {
      trial.features[precomputation.feature().to_string()] = field;
      trial.functions = evaluator_.run(trial.features);
      const bool had_mismatch = result_.first_mismatch.has_value();
      for (Judged& judged : all) compare_expected(trial, judged, is_lost);
      if (!had_mismatch && result_.first_mismatch)
        result_.first_mismatch->row +=
            &all == &with_stale_ ? ", with stale values" : ", with stored values";
    };
    if (last_field_) judge_with(*last_field_, with_stale_);
    last_field_ = field_filler_->outputs(trial.features).begin()->second;
    // The feed stores no other.
    if (!std::ranges::all_of(last_field_->cells, [](double cell) { return std::isfinite(cell); }))
      last_field_ = expr::Tensor::zeros(precomputation.type);
    judge_with(*last_field_, with_stored_);
    result_.rows_precomputed += trial.functions.at(precomputation.guard).cells[0] == 1 ? 1 : 0;
  }

  /// Runs the expressions, and leaves the row with the inputs that the model is to get. Returns
  /// what the bound features cannot hold.
  std::string evaluate(Trial& trial) {
    Row& row = trial.row;
    has_rows_from_vespa_ |= row.features.has_value();
    for (const Column& column : columns_.inputs) {
      if (column.constant) row.inputs.insert_or_assign(column.name, *column.constant);
    }
    if (row.has_nulls && !row.served.empty()) {
      settle_nulls(*row.features, [&](const expr::Values& features) {
        trial.functions = evaluator_.run(features);
        return std::ranges::all_of(row.served, [&](const Served& served) {
          return served.function.empty() || comparison_with(trial, served).mismatch.empty();
        });
      });
    }
    if (row.features) {
      trial.functions = evaluator_.run(trial.features = *row.features);
      return "";
    }
    try {
      Carried carried =
          carry(program_, row.inputs, compilation_.interface.whole_features, row.fields);
      const bool has_fields = reads_fields(program_) || !row.fields.empty();
      if (is_random() && (has_fields || is_blend()))
        carried.features = random_fields_.varied(std::move(carried.features));
      trial.functions = evaluator_.run(trial.features = carried.features);
      if (!is_random()) {
        trial.has_narrow_cells = carried.has_narrow_cells;
        const std::string misfit = has_fields ? take_inputs_from_features(trial) : "";
        return misfit.empty() ? carried.loss : misfit;
      }
      const bool loses_integer =
          baseline_ == Baseline::model && !row.is_extreme && !carried.lost_integer.empty();
      if (loses_integer) return carried.lost_integer;
      if (baseline_ == Baseline::onnx_feature || has_fields)
        row.features = std::move(carried.features);
      row.inputs = std::move(carried.held);
      return "";
    } catch (const Error& error) {
      throw error.within(row.origin);
    }
  }

  /// Returns why the model cannot take them.
  std::string take_inputs_from_features(Trial& trial) const {
    Row& row = trial.row;
    Strings words = interesting_.words;
    words.insert(words.end(), row.words.begin(), row.words.end());
    for (const Array& given : std::views::values(row.inputs)) {
      if (given.vocabulary)
        words.insert(words.end(), given.vocabulary->begin(), given.vocabulary->end());
    }
    try {
      const ByName bound_inputs(program_.inputs);
      for (auto& [name, array] : to_inputs(program_, columns_, trial.features, words)) {
        // An integer that a double cannot hold stays as it is, so that the difference shows.
        const auto given = row.inputs.find(name);
        const expr::Input* input = bound_inputs[name];
        const bool stays =
            given != row.inputs.end() &&
            (input == nullptr || (is_integer(array.dtype) && !input->wiring.open_axis));
        if (!stays) row.inputs.insert_or_assign(name, std::move(array));
      }
      return "";
    } catch (const Error& error) {
      trial.fits_model = false;
      return fmt::format("{}, so the hit has no valid score", error.message());
    }
  }

  const Runtime& runtime() {
    if (runtime_) return *runtime_;
    Strings names;
    std::ranges::transform(values_, std::back_inserter(names), &expr::Output::name);
    if (names == subject_.model.graph.outputs) names.clear();
    return *(runtime_ = start_runtime(subject_, names));
  }

  /// For the values that the row does not give. A random row, or one from Vespa, may be invalid in
  /// a way that could not be foreseen. A row of the user's that has nothing else to go by may not.
  void ask_runtime(Trial& trial) {
    Row& row = trial.row;
    const auto is_given = [&](const expr::Output& value) {
      return row.expected.contains(value.name);
    };
    if (std::ranges::all_of(values_, is_given)) return;
    const bool is_needed = row.expected.empty() && row.served.empty();
    if (!is_needed && !can_start_runtime()) return;
    const Runtime& reference = runtime();
    try {
      if (row.features)
        row.inputs = to_inputs(program_, columns_, *row.features, interesting_.words);
      for (auto& [name, array] : reference.run(row.inputs, values_)) {
        if (row.expected.emplace(name, std::move(array)).second) trial.from_runtime.insert(name);
      }
    } catch (const Error& error) {
      if (is_needed && !is_random() && !row.features) throw error.within(row.origin);
      if (!std::exchange(has_skipped_, true)) {
        remark(is_random() ? Severity::note : Severity::warning,
               fmt::format("rows are skipped, starting with {}: {}", row.origin, error.message()));
      }
    }
  }

  bool can_start_runtime() {
    try {
      if (!lacks_runtime_) runtime();
    } catch (const Error& error) {
      lacks_runtime_ = true;
      remark(Severity::note, "only the rows' own values are compared: " + error.message());
    }
    return !lacks_runtime_;
  }

  bool is_narrow(const Trial& trial, const std::string& value) const {
    return trial.has_narrow_cells || compilation_.census.narrow_values.contains(value);
  }

  Tolerance tolerance_of(const Trial& trial, const std::string& value) const {
    const double usual = is_narrow(trial, value) ? 1e-2 : 1e-4;
    return {settings_.relative_tolerance.value_or(usual),
            settings_.absolute_tolerance.value_or(usual)};
  }

  /// The invalid score stands for whatever is not finite.
  static double unguarded(double score, double expected) {
    return score == expr::invalid_score && !std::isfinite(expected) ? expected : score;
  }

  static std::optional<double> expected_score(const Row& row, const Judged& score) {
    const auto expected = row.expected.find(score.value.name);
    if (expected == row.expected.end()) return std::nullopt;
    const std::vector<double> cells = as_emitted(score.value, expected->second);
    return cells.empty() ? std::nullopt : std::optional(cells[*score.cell]);
  }

  void compare_expected(const Trial& trial, Judged& judged, bool is_lost) {
    const expr::Output& value = judged.value;
    const Tolerance tolerance = tolerance_of(trial, value.name);
    const auto expected = trial.row.expected.find(value.name);
    const auto score = judged.cell ? expected_score(trial.row, judged) : std::nullopt;
    if (expected == trial.row.expected.end() || (judged.cell && !score)) return;
    const Comparison comparison =
        score
            ? compare_cells(
                  value, std::array{unguarded(trial.functions.at(value.function).cells[0], *score)},
                  {&*score, 1}, tolerance)
            : compare_output(value, trial.functions, expected->second, tolerance);
    judged.is_compared |= comparison.finite_cells > 0;
    if (score) {
      judged.spread.add({trial.functions.at(value.function).cells[0], *score,
                         is_narrow(trial, value.name), trial.from_runtime.contains(value.name)},
                        comparison.mismatch.empty() && !is_lost, trial.row.origin);
    }
    if (count(comparison, judged.summary, is_lost))
      result_.first_mismatch = explain(trial, judged, comparison);
  }

  const Judged& judged_for(const Served& served) const {
    return *std::ranges::find(judged_, served.function,
                              [](const Judged& each) { return each.value.function; });
  }

  Comparison comparison_with(const Trial& trial, const Served& served) const {
    const expr::Output& value = judged_for(served).value;
    const std::vector<double>& actual = trial.functions.at(served.function).cells;
    std::vector<double> wanted = served.cells;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (std::isnan(wanted[i]) && (std::isinf(actual[i]) || actual[i] == expr::invalid_score))
        wanted[i] = actual[i];
    }
    return compare_cells(value, actual, wanted, tolerance_of(trial, value.name));
  }

  void compare_served(const Trial& trial, const Served& served) {
    if (served.function.empty()) {
      return remark(
          Severity::warning,
          served.name + " is not compared, since it cannot be told which output it is",
          "give the model its name in Vespa with --name, and list one output of each size");
    }
    const Judged& judged = judged_for(served);
    const Comparison comparison = comparison_with(trial, served);
    if (judged.cell) {
      served_spreads_[served.name].add({trial.functions.at(served.function).cells[0],
                                        served.cells[0], is_narrow(trial, judged.value.name), true},
                                       comparison.mismatch.empty(), trial.row.origin);
    }
    // With no other value to go by, the score and its output vouch for each other.
    for (Judged& each : judged_)
      each.is_compared |= each.value.name == judged.value.name && comparison.finite_cells > 0;
    auto summary = std::ranges::find(result_.served, served.name, &Verification::Output::name);
    if (summary == result_.served.end()) summary = result_.served.insert(summary, {served.name});
    if (!count(comparison, *summary, false)) return;
    result_.first_mismatch = {trial.row.origin,
                              served.name,
                              fmt::format("Vespa served {:.9g}, but the expressions give {:.9g}",
                                          comparison.values->second, comparison.values->first),
                              std::nullopt,
                              "",
                              MismatchKind::served};
  }

  /// Returns whether it is the first mismatch of all.
  bool count(const Comparison& comparison, Verification::Output& summary, bool is_lost) {
    ++summary.rows;
    summary.wrong_rows += is_lost || !comparison.mismatch.empty() ? 1 : 0;
    summary.worst_error = std::max(summary.worst_error, comparison.worst_error);
    result_.finite_cells += comparison.finite_cells;
    return !comparison.mismatch.empty() && !result_.first_mismatch;
  }

  Verification::Mismatch explain(const Trial& trial, const Judged& judged,
                                 const Comparison& comparison) const {
    Verification::Mismatch mismatch{trial.row.origin, judged.summary.name, comparison.mismatch, {}};
    const std::optional<FirstDifference> first =
        find_first_difference(subject_, trial.row.inputs, judged.value.name,
                              [&](const std::string& value) { return tolerance_of(trial, value); });
    if (!first) return mismatch;
    mismatch.first_node = first->node;
    if (first->departure.empty() || !trial.from_runtime.contains(judged.value.name) ||
        !settings_.reference.empty())
      return mismatch;
    mismatch.deliberate = first->departure;
    if (const auto& values = comparison.values) {
      mismatch.deliberate +=
          fmt::format(", so onnx() would serve {:.9g} where the expressions give {:.9g}",
                      values->second, values->first);
    }
    return mismatch;
  }

  /// The order to keep is the one that Vespa served, if the row has it.
  void record_score(const Trial& trial) {
    const Judged& score = judged_.back();
    if (trial.row.query.empty() || !score.cell) return;
    std::optional<double> expected = expected_score(trial.row, score);
    const auto output = std::ranges::find(program_.outputs, score.value.name, &expr::Output::name);
    for (const Served& served : trial.row.served) {
      if (served.function == score.value.function) expected = served.cells[0];
      if (output != program_.outputs.end() && served.function == output->function)
        expected = served.cells[*score.cell];
    }
    if (!expected) return;
    if (!std::isfinite(*expected)) expected = expr::invalid_score;
    const auto [query, is_new] = queries_.try_emplace(trial.row.query);
    if (is_new) query_order_.push_back(&*query);
    query->second.push_back({*expected, trial.functions.at(score.value.function).cells[0]});
  }

  /// A tolerance that the user has given stands alone.
  void hold_to_spread(const ScoreSpread& spread, Verification::Output& summary, MismatchKind kind) {
    const std::optional<ScoreSpread::Excess> excess = spread.excess();
    if (!excess || settings_.absolute_tolerance || settings_.relative_tolerance) return;
    summary.wrong_rows += excess->rows;
    if (!result_.first_mismatch)
      result_.first_mismatch = {excess->row,  summary.name, excess->difference,
                                std::nullopt, "",           kind};
  }

  void summarize() {
    for (auto* all : {&judged_, &with_stored_, &with_stale_}) {
      if (all->empty() || !all->back().cell) continue;
      Judged& score = all->back();
      hold_to_spread(score.spread, score.summary, MismatchKind::spread);
      for (Judged& output : std::span(*all).first(program_.outputs.size())) {
        if (output.value.name == score.value.name && output.value.type.size() == 1)
          output.summary.wrong_rows = std::max(output.summary.wrong_rows, score.summary.wrong_rows);
      }
    }
    for (Verification::Output& served : result_.served)
      hold_to_spread(served_spreads_[served.name], served, MismatchKind::served);
    for (const Judged& judged : judged_) {
      const bool is_output = result_.outputs.size() < program_.outputs.size();
      (is_output ? result_.outputs : result_.functions).push_back(judged.summary);
      if (!judged.is_compared) result_.uncompared.push_back(judged.summary.name);
    }
    std::ranges::transform(with_stored_, std::back_inserter(result_.stored), &Judged::summary);
    std::ranges::transform(with_stale_, std::back_inserter(result_.stale), &Judged::summary);
    for (const auto* query : query_order_) {
      const auto hits = static_cast<int>(query->second.size());
      result_.queries += hits > 1 ? 1 : 0;
      if (const std::optional<int> rank = first_changed_rank(query->second))
        result_.reorderings.push_back({query->first, hits, *rank});
    }
    if (has_rows_from_vespa_ && result_.served.empty() && !judged_.empty()) {
      remark(Severity::note, "the rows list no value of this model that Vespa served",
             fmt::format("add {} to match-features to compare that too",
                         judged_.back().value.function));
    }
  }

  void remark(Severity severity, std::string message, std::string hint = {}) {
    add_remark(result_.remarks, {severity, std::move(message), std::move(hint)});
  }

  using Queries = std::map<std::string, std::vector<HitScores>>;

  const Subject& subject_;
  const Compilation& compilation_;
  const expr::Program& program_;
  const VerifyOptions& settings_;
  Baseline baseline_;
  Columns columns_;
  InterestingValues interesting_;
  expr::Evaluator evaluator_;
  RandomFields random_fields_;
  std::vector<Judged> judged_;        ///< The outputs, the exposed values, and last the score.
  std::vector<expr::Output> values_;  ///< The model's values behind them, each once.
  std::unique_ptr<Runtime> runtime_;

  std::optional<expr::Evaluator> field_filler_;
  std::optional<expr::Tensor> last_field_;
  std::vector<Judged> with_stored_;
  std::vector<Judged> with_stale_;

  Verification result_;
  std::map<std::string, ScoreSpread> served_spreads_;
  Queries queries_;
  std::vector<const Queries::value_type*> query_order_;
  std::int64_t rows_ = 0;
  bool has_skipped_ = false;
  bool lacks_runtime_ = false;
  bool has_rows_from_vespa_ = false;
};

}  // namespace

Verification verify(const model::Model& model, const Source& source, const Options& options,
                    const Compilation& compilation, const VerifyOptions& settings,
                    Baseline baseline) {
  const Source reference = settings.reference.empty() ? source : settings.reference;
  const Subject subject{model,
                        source,
                        options,
                        reference,
                        compilation.conversion.program.takes_any_rows(),
                        baseline == Baseline::model};
  Verification result;
  report_for(source.file,
             [&] { result = Verifier(subject, compilation, settings, baseline).run(); });
  return result;
}

}  // namespace onnx2expr::importer
