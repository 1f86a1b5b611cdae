#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expr/base/error.h"
#include "expr/syntax/program.h"
#include "importer/request/options.h"

namespace onnx2expr {

/// Where a model is: in a file, or in memory.
struct Source {
  Source(std::filesystem::path path) : file(std::move(path)) {}  // NOLINT(*-explicit-*)
  /// A model in ONNX's binary or text format. `name` stands for it in messages, and is the default
  /// name of the profile.
  static Source from_bytes(std::string bytes, const std::string& name = "model");
  /// Reads to the end. Throws Error past the limit on a file's size.
  static Source from_stream(std::istream& in, const Limits& limits = {});

  std::filesystem::path file;
  std::shared_ptr<const std::string> bytes;
};

struct Conversion {
  expr::Program program;
  std::vector<Diagnostic> remarks;  ///< Warnings and notes.
};

/// Converts a model. Throws Error, which names every node in the way.
/// Any number of conversions may run at once.
Conversion convert(const Source& source, const Options& options = {});

/// The name in the options, or else the file's stem made valid.
std::string profile_name(const Source& source, const Options& options);

struct OperatorInfo {
  std::string domain;
  std::string name;
  std::vector<int> versions;  ///< Those that ONNX defines; empty for another domain's operator.
  std::string refusal;        ///< Empty if the operator is converted.
};

/// Every operator that is converted or refused, sorted by domain and name.
std::vector<OperatorInfo> list_operators();

std::string_view version();

}  // namespace onnx2expr
