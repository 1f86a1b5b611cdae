#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "importer/api/convert.h"

namespace onnx2expr {

struct VerifyOptions {
  /// A folder of ONNX test data, a JSON Lines file or a CSV file. Without it, rows are random.
  std::filesystem::path data;
  /// The model that ONNX Runtime runs, if it is not the one that is converted.
  std::filesystem::path reference;
  int rows = 64;
  std::uint64_t seed = 1;
  /// By default 1e-4, or 1e-2 for an output of 16 bits or less.
  std::optional<double> relative_tolerance;
  std::optional<double> absolute_tolerance;
};

struct Verification {
  struct Output {
    std::string name;
    int rows = 0;
    int wrong_rows = 0;
    double worst_error = 0;
  };

  struct Mismatch {
    std::string row;
    std::string output;
    std::string difference;
    /// The first node whose result differs from ONNX Runtime's, if one does.
    std::optional<Diagnostic> first_node;
  };

  std::vector<Output> outputs;
  std::optional<Mismatch> first_mismatch;
  std::int64_t finite_cells = 0;    ///< That were compared.
  std::vector<Diagnostic> remarks;  ///< About verifying; those about converting are left out.

  /// A run that compared nothing has not passed.
  bool passed() const { return !first_mismatch && finite_cells > 0; }
};

/// Converts a model, evaluates the emitted text, and compares the results with the expected outputs
/// in the data or else with ONNX Runtime's. Throws Error.
Verification verify(const Source& source, const Options& options,
                    const VerifyOptions& settings = {});

}  // namespace onnx2expr
