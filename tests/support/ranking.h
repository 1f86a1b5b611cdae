#pragma once

#include "expr/eval/evaluator.h"
#include "tests/support/process.h"

/// A query's way through a deployed application. The global phase is Vespa's own. The content node
/// is our evaluator on the text that deployment gives the backend, or else the program in
/// `VESPA_BACKEND`; see docs/testing.md.
namespace onnx2expr::test {

class Deployed {
 public:
  explicit Deployed(fs::path root, std::string schema = {});
  ~Deployed();

  /// Why deployment fails; empty if it does not.
  const std::string& error() const { return error_; }

  /// Why the backend would refuse any profile; empty if it would not. Only the real one can tell.
  std::string objection_of_backend() const;

  /// The final score of each hit, all of which go through every phase. A hit has the values of rank
  /// features and of the query's inputs, which are the same for all.
  std::vector<double> rank(const std::string& profile, const std::vector<expr::Values>& hits) const;

  /// Some functions of a profile, as the real backend computes them for a hit.
  expr::Values in_real_backend(const std::string& profile, const expr::Names& functions,
                               const expr::Values& hit) const;

  /// The match features that a response would show.
  std::vector<std::string> shown_features(const std::string& profile) const;

 private:
  struct Config;

  fs::path root_;
  std::string schema_;
  std::string error_;
  std::unique_ptr<Config> config_;
};

bool has_real_backend();

}  // namespace onnx2expr::test
