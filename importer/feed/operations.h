#pragma once

#include <deque>
#include <span>

#include "expr/base/error.h"
#include "expr/precompute/field_filler.h"
#include "importer/feed/feed.h"
#include "importer/feed/records.h"

namespace onnx2expr::importer {

/// What some operations have become.
struct Filtered {
  std::string lines;
  FeedSummary summary;
  std::vector<Diagnostic> diagnostics;
};

/// Adds stored fields to feed operations. Any thread may use it.
class OperationFilter {
 public:
  /// Both must outlive it.
  OperationFilter(std::span<const expr::Program> programs, const FeedOptions& options);

  Filtered filter(std::vector<Record> records) const;

 private:
  class Operation;
  struct Parsers;

  struct Model {
    explicit Model(const expr::Precomputation& stored) : precomputation(stored), filler(stored) {}

    const expr::Precomputation& precomputation;
    expr::FieldFiller filler;
  };

  /// The text of each field that the operation gets. Throws Error.
  std::map<std::string, std::string> fields_for(const Operation& operation,
                                                bool& is_reliable) const;

  std::deque<Model> models_;
  std::string only_type_;  ///< Of the documents that they are for, if there is just one.
  const FeedOptions& options_;
};

}  // namespace onnx2expr::importer
