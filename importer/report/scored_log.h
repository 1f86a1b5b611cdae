#pragma once

#include "importer/report/scorer.h"

namespace onnx2expr::importer {

/// What one model makes of all logged rows. It keeps a few numbers of each, and a sample whole.
struct ScoredLog {
  struct Hit {
    std::string id;
    std::optional<double> label;
  };

  struct Query {
    std::string id;
    std::vector<std::size_t> rows;
  };

  /// Only the first model's log needs the hits and the queries, since both read the same rows.
  enum class Keep : std::uint8_t { scores, hits_too };

  /// Throws Error.
  ScoredLog(const Scorer& scorer, const std::filesystem::path& data, Keep keep,
            const std::function<void(std::int64_t)>& progress);

  std::vector<double> scores;  ///< For each row, as Vespa would rank it.
  std::vector<Hit> hits;
  std::vector<Query> queries;
  /// The features of random rows, which are the same rows for every model.
  std::vector<expr::Values> sample;
};

}  // namespace onnx2expr::importer
