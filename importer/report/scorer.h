#pragma once

#include "importer/compile/compile.h"
#include "importer/rows/rows.h"

namespace onnx2expr::importer {

/// What a user thinks of as one feature. An array is several rank features.
struct BoundFeature {
  std::string name;
  expr::Names parts;
  bool is_text = false;

  /// Its value if that is one number, and otherwise NaN.
  double number_in(const expr::Values& features) const;
  bool differs(const expr::Values& features, const expr::Values& others) const;
  /// Exchanges its values in two hits.
  void exchange(expr::Values& features, expr::Values& others) const;
  /// For people. A text is found among `words` by its hash.
  std::string value_in(const expr::Values& features, const Strings& words) const;
};

/// Scores logged hits with a converted model. Its functions throw Error.
class Scorer {
 public:
  Scorer(const Source& source, Options options);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer() = default;

  const expr::Program& program() const { return compilation_.conversion.program; }

  /// Each row has a query and an id.
  void read(const std::filesystem::path& data, const RowSink& sink) const;
  /// Takes the values of the row's features out of it, and leaves the texts among them in `words`.
  expr::Values take_features(Row& row) const;
  /// Nothing if the hit has no valid score.
  std::optional<double> score(const expr::Values& features) const;
  /// Of which a hit's values consist.
  std::vector<BoundFeature> bound_features(const expr::Values& features) const;

  /// How many scores may be computed in about a second.
  std::int64_t scores_per_second() const;

 private:
  void require_features(const Row& row) const;

  Compilation compilation_;
  Columns columns_;
  std::optional<expr::Evaluator> evaluator_;
  expr::Names wanted_;
};

/// Gives hits of equal score an order that is the same for every model, and has nothing to do with
/// the order in which they were logged.
std::uint64_t tie_breaker(std::size_t row);

}  // namespace onnx2expr::importer
