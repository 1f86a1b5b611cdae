#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// What the request and the application say about a booster, where its file may not.
struct Training {
  std::filesystem::path file = {};  ///< Empty for a model in memory.
  std::map<std::string, std::string> vocabularies = {};
  std::map<std::string, std::int64_t> unknown_ids = {};
  Strings codes = {};
  std::string missing = {};
  std::optional<std::int64_t> classes = {};
  Strings class_labels = {};
  bool binds_row = false;      ///< Whether all columns are bound at once.
  bool chooses_value = false;  ///< Whether the request says what to rank by, or what to convert.
  bool is_written = false;     ///< Whether the application has it already, as a plain sum.
  /// Whether a column's source is text. Nothing if that is not known.
  std::function<std::optional<bool>(const std::string&)> reads_text = {};
};

/// Applies what is said, and leaves a question in the booster's facts for what is still open.
/// Throws Error for an option that does not fit.
void complete(Booster& booster, const Training& training);

}  // namespace onnx2expr::importer
