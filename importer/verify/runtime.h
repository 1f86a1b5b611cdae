#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "expr/syntax/program.h"
#include "importer/data/array.h"

namespace onnx2expr::importer {

/// A model in ONNX Runtime, with its graph optimisations off unless int8 products need them.
///
/// The library is loaded on first use, so that converting neither needs it nor waits for it. It is
/// `libonnxruntime.so.1` on the library path, or the file in the variable ONNX2EXPR_RUNTIME.
class Runtime {
 public:
  /// `model` is in binary form, and its external data is in `folder`. Throws Error.
  /// `map_keys` has the key of each cell for the inputs that the model takes as maps.
  explicit Runtime(const std::string& model, const std::filesystem::path& folder = {},
                   Arrays map_keys = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// The outputs that are tensors. A ZipMap's is a matrix, with its columns in the order of the
  /// labels in `described`. Throws Error.
  Arrays run(const Arrays& inputs, const std::vector<expr::Output>& described = {}) const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
  Arrays map_keys_;
};

}  // namespace onnx2expr::importer
