#pragma once

#include <cmath>

#include "importer/package/package.h"
#include "tests/support/application.h"
#include "tests/support/check.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

/// A model in an application of its own, whose schema has some attributes.
class Fielded {
 public:
  /// Each field is `NAME type TYPE`. `profiles` is the rest of the schema.
  Fielded(Source source, const std::vector<std::string>& fields, Options options,
          const std::string& profiles = "", ConstantFormat format = ConstantFormat::json);

  const expr::Program& program() const { return conversion_.program; }
  std::string remarks() const;
  std::string profile() const { return app_.read("schemas/doc/m.profile"); }

  /// The score for a document, which is a JSON object of fields and query inputs. Our evaluator,
  /// the container and the text that deployment hands to the backend must agree on it.
  double score(const std::string& document) const;
  /// ONNX Runtime's first cell of the output `y`.
  double runtime(const Arrays& inputs) const;
  /// Why `verify` fails on random rows, or on these JSON Lines; empty if it passes.
  std::string verify(const std::string& rows = "") const;

 private:
  Source source_;
  App app_;
  Options options_;
  Conversion conversion_;
};

/// Close as floats are. NaN and the infinities must be the same.
bool is_close(double actual, double expected);

/// What Vespa is to rank by for a score of the model.
inline double as_ranked(double score) { return std::isfinite(score) ? score : -1e50; }

#define CHECK_SCORE(actual, expected)          \
  do {                                         \
    const double ours = (actual);              \
    const double theirs = as_ranked(expected); \
    CAPTURE(ours, theirs);                     \
    CHECK(is_close(ours, theirs));             \
  } while (false)

}  // namespace onnx2expr::test
