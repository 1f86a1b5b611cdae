#pragma once

#include "tests/support/check.h"

namespace onnx2expr::test {

/// A model of testdata/corpus, as a real exporter wrote it.
struct CorpusModel {
  explicit CorpusModel(const std::string& name);
  static std::vector<std::string> names();

  /// All its data sets and rows.
  std::vector<Row> rows() const;

  fs::path folder;
  fs::path file;
  Options options;  ///< With its open sizes fixed.
  Tolerance tolerance;
};

}  // namespace onnx2expr::test
