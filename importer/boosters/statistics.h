#pragma once

#include "importer/data/array.h"

namespace onnx2expr::importer {

/// CatBoost's target statistics, reduced to what its trees need: the bin that each falls in.
///
/// A statistic depends on some categories and on some conditions. All that depend on the same
/// categories share a table, whose row has their bins for every outcome of their conditions, packed
/// into words. So a document needs one look-up for each set of categories.
struct Statistics {
  static constexpr int bits_in_word = 52;

  struct Condition {
    enum class Kind : std::uint8_t { above, above_or_missing, equal };
    auto operator<=>(const Condition&) const = default;

    Kind kind;
    std::int64_t feature;
    double value;  ///< A border, or a category's code.
  };

  struct Table {
    std::size_t digits() const { return features.size() + conditions.size(); }

    /// The digits of a key are the codes of these features, and then the outcomes of the conditions
    /// that no word has room for.
    Ints features;
    std::vector<Condition> conditions;
    std::vector<std::int32_t> keys = {};
    Ints rows = {};  ///< For each key. Row 0 is for any other.
    std::size_t width = 0;
    std::vector<double> words = {};
  };

  struct Bin {
    std::size_t table;
    std::size_t word;
    int bits;
    /// Its lowest bit is `offset + bits * n`, where bit i of n is the outcome of condition i.
    int offset;
    std::vector<Condition> conditions;
  };

  std::vector<Table> tables;
  std::vector<Bin> bins;
};

}  // namespace onnx2expr::importer
