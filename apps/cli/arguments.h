#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "onnx2expr.h"

namespace onnx2expr::cli {

enum class Command : std::uint8_t { convert, inspect, verify, eval, build, feed, migrate, ops };
enum class Format : std::uint8_t { profile, json, model, expr };
enum class DiagnosticStyle : std::uint8_t { text, json, github };
enum class Report : std::uint8_t { text, json, dot, starter };

/// One model, and what is to become of it.
struct Job {
  std::string model;  ///< "-" is standard input.
  Options options;
  Format format = Format::profile;
  Destination destination;  ///< With no root, the result goes to standard output.
  bool check = false;
  std::optional<double> max_cost;  ///< Microseconds for each document.
  std::optional<std::int64_t> max_size;
  VerifyOptions verification;
};

struct MigrateJob {
  std::filesystem::path application;
  MigrateOptions options;
  std::filesystem::path project;  ///< By default the one in the working folder.
  bool is_dry_run = false;
};

/// An option as it was given.
struct GivenOption {
  enum class Form : std::uint8_t { flag, value, list, pairs };

  std::string key;  ///< Its long name.
  Form form;
  std::vector<std::string> values;
};

struct Invocation {
  Command command = Command::convert;
  Job job;
  MigrateJob migration;
  FeedOptions feed;
  std::map<std::string, std::string> inputs;  ///< For eval.
  Report report = Report::text;
  std::vector<GivenOption> given;  ///< For inspect: those that a project may have.
  bool verify = false;             ///< For build.
  DiagnosticStyle diagnostics = DiagnosticStyle::text;
  bool quiet = false;
  /// What to print instead of doing anything: the help or the version.
  std::string answer;
};

/// Throws Error, and by then has set how to report it.
void parse_arguments(std::vector<std::string> arguments, Invocation& invocation);

/// A model of a project file, from its keys written as options. Throws Error.
Job parse_job(std::vector<std::string> arguments);
/// The keys that a model of a project file may have.
std::vector<std::string> job_keys();

}  // namespace onnx2expr::cli
