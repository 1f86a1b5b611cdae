#include "importer/report/scorer.h"

#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/syntax/query_text.h"
#include "importer/rows/columns.h"
#include "importer/rows/features.h"
#include "importer/rows/listed_names.h"

namespace onnx2expr::importer {
namespace {

bool are_equal(const expr::Tensor& a, const expr::Tensor& b) {
  return a.labels == b.labels && std::ranges::equal(a.cells, b.cells, [](double x, double y) {
           return x == y || (std::isnan(x) && std::isnan(y));
         });
}

std::string text_with_hash(double hash, const Strings& words) {
  if (hash == expr::hash_of("")) return "not set";
  const auto word = std::ranges::find_if(words, [&](const std::string& each) {
    return expr::hash_of(each) == hash || expr::value_of_query_text(each) == hash;
  });
  return word == words.end() ? fmt::format("a text with the hash {:.3g}", hash) : '"' + *word + '"';
}

std::string number_text(double number) {
  if (std::isnan(number)) return "not set";
  // An id or a time needs all its digits.
  return number == std::trunc(number) && std::abs(number) < largest_exact
             ? fmt::format("{:.0f}", number)
             : fmt::format("{:.6g}", number);
}

/// A score that reads the places of its own hits cannot be computed for one hit alone.
void require_own_score(const expr::Program& program) {
  if (program.score_function.empty()) {
    throw wrong_usage("the model has no single score to rank by")
        .with_hint("choose one with --score; 'onnx2expr inspect' lists the outputs");
  }
  for (const expr::Feature& feature : program.features) {
    const auto is_own = [&](const expr::FeatureRef& argument) {
      return std::ranges::count(program.functions, argument.name, &expr::Function::name) > 0;
    };
    if (!feature.ref.is_normalizer() || std::ranges::none_of(feature.ref.arguments, is_own))
      continue;
    throw wrong_usage("{} depends on all the hits of a query, which logged rows do not show",
                      feature.name)
        .with_hint("leave it out of --score");
  }
}

}  // namespace

double BoundFeature::number_in(const expr::Values& features) const {
  const expr::Tensor& value = features.at(parts[0]);
  return parts.size() == 1 && !is_text && value.type.is_dense() && value.cells.size() == 1
             ? value.cells[0]
             : not_a_number;
}

bool BoundFeature::differs(const expr::Values& features, const expr::Values& others) const {
  return std::ranges::any_of(parts, [&](const std::string& part) {
    return !are_equal(features.at(part), others.at(part));
  });
}

void BoundFeature::exchange(expr::Values& features, expr::Values& others) const {
  for (const std::string& part : parts) std::swap(features.at(part), others.at(part));
}

std::string BoundFeature::value_in(const expr::Values& features, const Strings& words) const {
  constexpr std::size_t shown_cells = 3;
  Strings cells;
  std::size_t count = 0;
  std::optional<double> length;
  for (const std::string& part : parts) {
    const expr::Tensor& value = features.at(part);
    if (!value.type.is_dense()) return fmt::format("{} labels", value.labels.size());
    if (parts.size() > 1 && part.ends_with(".count")) {
      length = value.cells[0];
      continue;
    }
    for (const double cell : value.cells) {
      if (count++ < shown_cells)
        cells.push_back(is_text ? text_with_hash(cell, words) : number_text(cell));
    }
  }
  if (length && *length >= 0 && *length < static_cast<double>(count))
    count = static_cast<std::size_t>(*length);
  cells.resize(std::min(count, cells.size()));
  return count == 1 && !length
             ? cells[0]
             : fmt::format("[{}{}]", fmt::join(cells, ", "), count > shown_cells ? ", ..." : "");
}

Scorer::Scorer(const Source& source, Options options) {
  // Nothing is written, so the model needs no place among the application's phases.
  if (options.into.empty() && !options.phase) options.phase = Phase::none;
  const model::Model model = load(source, options);
  compilation_ = compile(model, source, options);
  report_for(source.file, [&] {
    require_own_score(program());
    columns_ = columns_of(model, options, program(), compilation_.interface);
    evaluator_.emplace(program(), expr::Evaluator::Products::in_float);
  });
  std::erase_if(columns_.inputs, [](const Column& column) { return column.wiring == nullptr; });
  columns_.outputs.clear();
  columns_.functions.clear();
  columns_.whole_features = &compilation_.interface.whole_features;
  wanted_ = {program().score_function};
}

void Scorer::read(const std::filesystem::path& data, const RowSink& sink) const {
  const auto without_query = [](const std::string& place) {
    return invalid("{}the rows do not say which query each hit is for", place)
        .with_hint("log a query_id and a doc_id with each row, or give Vespa's responses");
  };
  report_for(data, [&] {
    if (is_positional(data)) throw without_query("");
    read_rows(data, columns_, [&](Row row) {
      if (row.query.empty()) throw without_query(row.origin + ": ");
      if (row.id.empty()) row.id = row.origin;
      sink(std::move(row));
    });
  });
}

/// A feature that only the score reads belongs to no input, so the readers do not insist on it.
void Scorer::require_features(const Row& row) const {
  std::set<std::string> given;
  for (const expr::Input& input : program().inputs) {
    if (!row.inputs.contains(input.name)) continue;
    given.insert(input.wiring.count);
    for (const expr::InputSource& source : input.wiring.sources) {
      given.insert(source.text);
      for (const expr::FeatureRef& read : source.reads) given.insert(read.to_string());
    }
  }
  Strings missing;
  for (const expr::Feature& feature : columns_.features) {
    if (!given.contains(feature.name) && !row.fields.contains(feature.name) &&
        feature.when_unset.empty())
      missing.push_back(feature.name);
  }
  if (!missing.empty()) throw missing_features(columns_, missing);
}

expr::Values Scorer::take_features(Row& row) const {
  if (row.features) return std::move(*row.features);
  for (const Array& input : std::views::values(row.inputs)) {
    if (input.vocabulary) std::ranges::copy(*input.vocabulary, std::back_inserter(row.words));
  }
  try {
    require_features(row);
    return carry(program(), std::move(row.inputs), *columns_.whole_features, row.fields).features;
  } catch (const Error& error) {
    throw error.within(row.origin);
  }
}

std::optional<double> Scorer::score(const expr::Values& features) const {
  const double value = evaluator_.value().run(features, wanted_)[0].cells[0];
  return std::isfinite(value) && value != expr::invalid_score ? std::optional(value) : std::nullopt;
}

std::vector<BoundFeature> Scorer::bound_features(const expr::Values& features) const {
  std::vector<BoundFeature> all;
  std::map<std::string, std::size_t> positions;
  std::set<std::string> arrays;
  for (const expr::Feature& feature : columns_.features) {
    if (feature.ref.is_element()) arrays.insert(feature.ref.subject());
  }
  for (const expr::Feature& feature : columns_.features) {
    const bool is_of_array = feature.ref.kind() == expr::FeatureRef::Kind::attribute &&
                             arrays.contains(feature.ref.subject());
    const std::string name = is_of_array || feature.ref.is_tensor_of_collection()
                                 ? feature.ref.origin().to_string()
                                 : feature.name;
    const auto [position, is_new] = positions.try_emplace(name, all.size());
    BoundFeature& bound = is_new ? all.emplace_back(name) : all[position->second];
    bound.parts.push_back(feature.name);
    bound.is_text |= feature.is_string;
  }
  // Rows may give the value of a bound expression in the place of what it reads.
  for (const std::string& text : std::views::keys(program().bound_expressions)) {
    if (features.contains(text)) all.push_back({text, {text}});
  }
  return all;
}

std::int64_t Scorer::scores_per_second() const {
  // An estimate, unlike a clock, gives the same result in every run.
  constexpr double slowdown = 4;
  constexpr double for_each_feature = 400;
  const expr::Estimate cost = expr::estimate(program());
  const double nanoseconds =
      (slowdown * (cost.nanoseconds_per_document + cost.nanoseconds_per_query)) +
      (for_each_feature * static_cast<double>(columns_.features.size() + 10));
  return static_cast<std::int64_t>(1e9 / nanoseconds);
}

std::uint64_t tie_breaker(std::size_t row) {
  // The multiples of the golden ratio, modulo 1.
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  return (row + 1) * golden;
}

}  // namespace onnx2expr::importer
