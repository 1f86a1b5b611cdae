#pragma once

#include <span>

#include "importer/report/reports.h"

namespace onnx2expr::importer {

/// With Student's interval, if there are several samples.
Comparison::Mean mean_of(std::span<const double> samples);

struct JudgedHit {
  double score;
  double label;
};

// These two take a query's hits by falling score, and count only the best `top`. Each is the mean
// over all orders of the hits that tie, and is 0 if no hit is relevant.

/// A hit's gain is its label, as in scikit-learn.
double ndcg_of(std::span<const JudgedHit> hits, std::size_t top);
/// Of the best hit with a label above 0.
double reciprocal_rank_of(std::span<const JudgedHit> hits, std::size_t top);

}  // namespace onnx2expr::importer
