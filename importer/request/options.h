#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "expr/base/limits.h"
#include "expr/emit/writers.h"

/// What a user can ask for. option_table.cpp spells each member for the command line, the project
/// file and Python, and docs/cli.md explains it.
namespace onnx2expr {

namespace expr {
class Application;
}
namespace importer {
class Registry;
}

using expr::ConstantFormat;
using expr::Phase;

/// Where a model is: in a file, or in memory.
struct Source {
  Source(std::filesystem::path path = {}) : file(std::move(path)) {}  // NOLINT(*-explicit-*)
  /// `name` stands for the model in messages, and is the default name of the profile.
  static Source from_bytes(std::string bytes, const std::string& name = "model");
  /// Reads to the end. Throws Error past the limit on a file's size.
  static Source from_stream(std::istream& in, const Limits& limits = {});

  /// The file, or nothing for a model in memory.
  std::filesystem::path path() const { return bytes ? std::filesystem::path() : file; }

  std::filesystem::path file;
  std::shared_ptr<const std::string> bytes;
};

/// One schema of an application package, as read_schema() returns it.
struct Schema {
  std::string name;
  std::shared_ptr<const expr::Application> application;
  /// The package on disk, if `application` is a draft that lacks what is being built again.
  std::shared_ptr<const expr::Application> stored = {};
};

/// How to convert a model.
struct Options {
  /// The prefix of every emitted name. By default it is the file's stem, made valid.
  std::string name;
  /// The schema that the profile is for. It gives names their meanings, and features their types.
  std::optional<Schema> schema;
  std::vector<std::string> inherits;
  /// The user's profile in which the model is to be usable. Only `phase` changes its phases.
  std::string into;
  /// Whether the profiles that inherit that one may get the phase too.
  bool with_children = false;
  /// For a `.model` file: inputs are plain names, and there is no phase.
  bool stateless = false;

  std::map<std::string, std::int64_t> dims;                 ///< By symbol.
  std::map<std::string, std::vector<std::int64_t>> shapes;  ///< By input.
  std::map<std::string, std::string> constants;  ///< By input: a JSON literal or a .pb file.
  std::optional<std::int64_t> max_length;
  Limits limits;

  std::map<std::string, std::string> bindings;  ///< By input, or by inner value.
  std::map<std::string, std::string> types;     ///< By rank feature: a Vespa type, or "string".
  /// By rank feature: what it stands for when it is not set.
  std::map<std::string, std::string> defaults;
  /// By input or categorical feature: a file with the label of each id, cell or code, one on each
  /// line.
  std::map<std::string, std::string> vocabularies;
  /// Whether rows of a mapped tensor that do not fit are dropped. Otherwise they give NaN.
  bool cut_rows = false;

  std::vector<std::string> outputs;  ///< By default the model's own.
  std::vector<std::string> exposed;  ///< Values to list in match-features.
  std::string score;                 ///< `OUTPUT`, `OUTPUT[index or label]` or an expression.
  std::optional<Phase> phase;        ///< By default the first, if there is a score.
  std::optional<int> rerank_count;

  bool optimize = true;
  /// How many bytes the optimiser may add to the constants to gain speed. By default 4,000,000.
  std::optional<std::int64_t> extra_constants;
  /// Whether work that needs only the document is read from a field; see docs/precompute.md.
  bool precompute = false;
  /// How many bytes that field may take in each document. By default 4,096.
  std::optional<std::int64_t> max_stored;

  /// Adds the caller's own operators; see docs/library.md.
  std::function<void(importer::Registry&)> add_operators;
  /// Called as each stage starts, with a word such as "optimising".
  std::function<void(std::string_view)> progress;

  // What a booster's file may not say; see docs/boosters.md.
  std::vector<std::string> codes;       ///< The categorical features whose sources hold the codes.
  std::string missing;                  ///< For XGBoost: a number, "nan" or "absent".
  std::optional<std::int64_t> classes;  ///< For a dump of XGBoost's trees.
  std::vector<std::string> class_labels;

  /// By input of ids: the id for a value that is unset, or that the vocabulary or the table lacks.
  std::map<std::string, std::int64_t> unknown_ids;

  /// Only a profile of the model's own has a phase by default.
  Phase wanted_phase() const {
    return phase.value_or(into.empty() && !stateless ? Phase::first : Phase::none);
  }
};

/// Where in an application package a model goes.
struct Destination {
  std::filesystem::path root = {};
  /// Empty for a stateless model.
  std::string schema = {};
  ConstantFormat constants = ConstantFormat::automatic;
  /// Whether to replace a profile that onnx2expr did not write.
  bool force = false;
  /// The project file that has the model. The header then names that, in the place of a command.
  std::filesystem::path project = {};
};

struct VerifyOptions {
  /// A folder of ONNX test data, JSON Lines, Vespa's responses or CSV. Without it, rows are random.
  std::filesystem::path data = {};
  /// The model that ONNX Runtime runs, if it is not the one that is converted.
  std::filesystem::path reference = {};
  int rows = 64;
  std::uint64_t seed = 1;
  /// By default 1e-4, or 1e-2 for a value with a float of 16 bits or less on the way to it.
  std::optional<double> relative_tolerance = {};
  std::optional<double> absolute_tolerance = {};
  /// Called after each row with the number of rows so far.
  std::function<void(std::int64_t)> progress = {};
};

enum class Format : std::uint8_t { profile, json, model, expr };

/// One model, and what is to become of it: a command line, or a `[[model]]` of a project.
struct Request {
  Source model = {};
  Options options = {};
  /// With no root, nothing is written. The schema may be left out if the package has only one.
  Destination destination = {};
  Format format = Format::profile;
  bool check = false;  ///< Whether only to compare the package with what would be written.
  std::optional<double> max_cost = {};        ///< In microseconds for each document.
  std::optional<std::int64_t> max_size = {};  ///< In bytes.
  VerifyOptions verification = {};
};

/// The name in the options, or else the file's stem made valid.
std::string profile_name(const Source& source, const Options& options);

}  // namespace onnx2expr
