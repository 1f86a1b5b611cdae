#include "importer/verify/verify.h"

#include <fmt/ranges.h>

#include "expr/base/error.h"
#include "importer/rows/rows.h"
#include "importer/verify/verifier.h"

namespace onnx2expr {
namespace {

Diagnostic describe(const Verification::Mismatch& mismatch) {
  using Kind = Verification::Mismatch::Kind;
  if (mismatch.kind == Kind::binding) {
    return {.message = fmt::format("{}: {}", mismatch.row, mismatch.difference),
            .hint = "bind the input to a field of a type that holds its values"};
  }
  Diagnostic diagnostic{.message = fmt::format("{}, output '{}': {}", mismatch.row, mismatch.output,
                                               mismatch.difference)};
  if (!mismatch.deliberate.empty())
    diagnostic.details = {"onnx2expr differs on purpose, and follows ONNX: " + mismatch.deliberate};
  diagnostic.hint =
      mismatch.kind == Kind::spread
          ? "check that the expected scores are this model's, with all their digits; "
            "--atol sets a fixed tolerance"
      : mismatch.kind == Kind::served && mismatch.output == importer::served_relevance
          ? "the response may be from another profile, from an older deployment, or "
            "from a later page of hits; if it is only for its features, add --phase none"
      : mismatch.kind == Kind::served

          ? "check that this model, with these bindings, is the one that was deployed"
          : mismatch.first_node
                ? "the first node that differs is " + mismatch.first_node->to_string()
                : "no node differs from ONNX Runtime: check that the rows' expected "
                  "values are this model's";
  return diagnostic;
}

}  // namespace

std::vector<Diagnostic> Verification::failures() const {
  std::vector<Diagnostic> all;
  for (const std::string& hazard : hazards) {
    all.push_back({.message = "Vespa's two engines would not read this alike: " + hazard,
                   .hint = "please report it"});
  }
  if (first_mismatch) {
    all.push_back(describe(*first_mismatch));
  } else if (!uncompared.empty()) {
    all.push_back({.message = fmt::format(
                       "nothing was compared for '{}': no row gave a finite expected value",
                       fmt::join(uncompared, "', '")),
                   .hint = "give such rows with --data, or choose the outputs with --output"});
  }
  return all;
}

Verification verify(const Source& source, const Options& options, const VerifyOptions& settings) {
  using namespace importer;
  const model::Model model = load(source, options);
  return verify(model, source, options, compile(model, source, options, Purpose::comparison),
                settings, Baseline::model);
}

}  // namespace onnx2expr
