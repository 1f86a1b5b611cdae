#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expr/application/schema.h"
#include "expr/base/limits.h"
#include "expr/syntax/program.h"

namespace onnx2expr {

namespace importer {
class Registry;
}

using expr::Phase;

/// How to convert a model. The command line has an option for each member; see docs/cli.md.
struct Options {
  /// The prefix of every emitted name. By default the file's stem, made valid.
  std::string name;

  std::map<std::string, std::int64_t> dims;                 ///< By symbol.
  std::map<std::string, std::vector<std::int64_t>> shapes;  ///< By input.
  std::map<std::string, std::string> constants;  ///< By input: a JSON literal or a .pb file.
  std::optional<std::int64_t> max_length;

  std::map<std::string, std::string> bindings;  ///< By input, or by inner value.
  std::map<std::string, std::string> types;     ///< By rank feature: a Vespa type, or "string".
  /// The schema that the profile is for, from which the types of bound features are read.
  std::optional<expr::Schema> schema;
  /// Whether rows of a mapped tensor that do not fit are dropped. Otherwise they give NaN.
  bool cut_rows = false;

  std::vector<std::string> outputs;  ///< By default the model's own.
  std::vector<std::string> exposed;  ///< Values to list in match-features.
  std::string score;                 ///< `OUTPUT`, `OUTPUT[index or label]` or an expression.
  std::optional<Phase> phase;        ///< By default the first, if there is a score.
  std::optional<int> rerank_count;
  std::vector<std::string> inherits;
  /// For a `.model` file: inputs are plain names, and there is no phase.
  bool stateless = false;

  bool optimize = true;
  Limits limits;

  /// Adds the caller's own operators; see docs/library.md.
  std::function<void(importer::Registry&)> add_operators;

  /// The user's profile in which the model is to be usable. Only `phase` changes its phases.
  std::string into = {};

  /// How many bytes the optimiser may add to the constants to gain speed. By default 4,000,000.
  std::optional<std::int64_t> extra_constants = {};

  /// Whether work that needs only the document is read from a field; see docs/precompute.md.
  bool precompute = false;
  /// How many bytes that field may take in each document. By default 4,096.
  std::optional<std::int64_t> max_stored = {};
  /// By rank feature: what it stands for when it is not set.
  std::map<std::string, std::string> defaults = {};
  /// By multi-hot input: a file with the label of each cell, one on each line.
  std::map<std::string, std::string> vocabularies = {};

  /// Called with what the conversion turns to, such as "optimising".
  std::function<void(std::string_view)> progress = {};
};

}  // namespace onnx2expr
