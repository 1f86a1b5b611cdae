#pragma once

#include <string>
#include <vector>

#include "importer/compile/convert.h"
#include "importer/rows/rows.h"
#include "importer/verify/compare.h"
#include "importer/verify/runtime.h"
#include "tests/support/process.h"

/// The check that every conversion test goes through.
namespace onnx2expr::test {

using importer::Array;
using importer::Arrays;
using importer::DType;
using importer::Row;
using importer::Shape;
using importer::Tolerance;

constexpr bool is_sanitized = SANITIZED;

/// Deploying runs none of our code and takes most of the time, so the sanitizers and the quick
/// tests leave it out.
inline bool deploys() { return !is_sanitized && has_java(); }

constexpr Tolerance float_tolerance{.relative = 1e-5, .absolute = 1e-6};
constexpr Tolerance no_tolerance{};

/// What is wrong with a program; empty if nothing is. Its text must be in the subset that both of
/// Vespa's engines read alike, and must give the expected outputs three times: in the project's
/// evaluator, in Vespa's container after deployment, and in the project's evaluator again as the
/// text that deployment hands to the backend.
///
/// `package` already holds the program. Without it, the profile is deployed with its constants
/// inline.
std::string faults(const expr::Program& program, std::vector<Row> rows, const Tolerance& tolerance,
                   const fs::path& package = {}, bool stateless = false);

struct Trial {
  expr::Program program;
  std::vector<Row> rows;
  Tolerance tolerance;
};

/// The same in one deployment, for programs of different names that read only the query.
std::vector<std::string> faults_of_each(std::vector<Trial> trials);

/// The same for a stateless program, deployed as a `.model` file.
std::string faults_as_model_file(const expr::Program& program, std::vector<Row> rows,
                                 const Tolerance& tolerance);

/// Only the first of those checks, for searches over very many models.
std::string faults_in_evaluator(const expr::Program& program, std::vector<Row> rows,
                                const Tolerance& tolerance);

/// The same for Vespa's real backend, if there is one; see ranking.h.
std::string faults_in_backend(const expr::Program& program, Row row, const Tolerance& tolerance);

/// Converts with the given inputs stored in the model, so that everything that depends on them
/// folds.
Conversion convert_with_constants(const Source& source, const Arrays& constants,
                                  Options options = {});

}  // namespace onnx2expr::test
