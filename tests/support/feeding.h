#pragma once

#include "tests/support/check.h"

namespace onnx2expr::test {

/// A model that is converted with `precompute` into a package of its own.
class Precomputed {
 public:
  /// The schema has an attribute for each that `options` bind.
  Precomputed(Source source, Options options);

  const expr::Program& program() const { return program_; }
  /// What the filter adds to a document with these inputs; zeros if nothing.
  expr::Tensor stored_for(Arrays inputs) const;

  /// As test::faults(), against ONNX Runtime, for each row with its own field, with none, with that
  /// of another row, with that of `older`, and after a partial update of one cell. Only its own
  /// may be used, and must be where the row is finite.
  std::string faults(const std::vector<Arrays>& inputs, const Tolerance& tolerance, bool deploy,
                     const Precomputed* older = nullptr) const;

 private:
  /// The same row with one cell of a fed attribute changed by the least amount.
  Arrays updated(Arrays inputs) const;

  Source source_;
  TemporaryFolder package_;
  expr::Program program_;
};

}  // namespace onnx2expr::test
