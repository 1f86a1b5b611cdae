#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "onnx2expr.h"

namespace onnx2expr::cli {

enum class Command : std::uint8_t {
  convert,
  inspect,
  verify,
  eval,
  explain,
  compare,
  build,
  feed,
  migrate,
  list,
  remove,
  ops,
  keywords
};
enum class DiagnosticStyle : std::uint8_t { text, json, github };
enum class Report : std::uint8_t { text, json, dot, starter };

struct MigrateJob {
  std::filesystem::path application;
  MigrateOptions options = {.project = default_project};

  bool is_dry_run = false;
};

struct Invocation {
  Command command = Command::convert;
  Request request;
  /// Whether the request came from Python, as one JSON object.
  bool has_keywords = false;
  std::filesystem::path project = default_project;
  BuildOptions build;
  MigrateJob migration;
  std::string removed_model;  ///< Its package is the request's, as is the one to list.
  FeedOptions feed;
  std::map<std::string, std::string> inputs;  ///< For eval.
  ExplainOptions explaining;
  CompareOptions comparing;
  std::filesystem::path new_model;  ///< The old one is the request's.
  std::filesystem::path page;       ///< For --report.
  Report report = Report::text;
  DiagnosticStyle diagnostics = DiagnosticStyle::text;
  bool quiet = false;
  /// What to print instead of doing anything: the help or the version.
  std::string answer;
};

/// Throws Error, and by then has set how to report it.
void parse_arguments(std::vector<std::string> arguments, Invocation& invocation);

}  // namespace onnx2expr::cli
