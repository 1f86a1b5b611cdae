#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "expr/application/model_signature.h"
#include "expr/application/tree.h"
#include "expr/base/error.h"
#include "expr/values/feature.h"

namespace onnx2expr::expr {

struct SourceFile;

/// Where something is written. It is nowhere for what an option names.
struct Place {
  const SourceFile* file = nullptr;
  std::string_view at = {};  ///< Within the file's text.

  /// `path:line`
  std::string to_string() const;
};

/// Why an application would not deploy, or not rank as it is meant to. Beside the error, it has
/// what the check needs to tell an old problem from a new one.
class Problem : public Error {
 public:
  enum class Kind : std::uint8_t {
    fatal,
    /// Only the backend rejects these two, and only where a phase or a feature list reaches them.
    unknown_name,
    container_only,
    doubt,  ///< The package has too little to tell.
  };

  Problem(const Place& place, const std::string& message, std::string remedy = {},
          Kind level = Kind::fatal);
  /// For a file of the package that Vespa could not read.
  static Problem unreadable(const std::string& path, const Error& error);
  /// The same problem in other words.
  Problem described_by(Error error) const;

  Kind kind;
  std::string path;  ///< Of its file, if it has one.
  /// The same before and after an edit that moves its line.
  std::string identity;
  /// The reference that is unknown, or the name that is taken twice.
  std::optional<FeatureRef> subject;
};

/// Runs `work`. If that finds a bad expression, the error becomes a Problem at `place`.
template <typename Work>
auto reading_expression_at(const Place& place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.cause() != Cause::expression) throw;
    throw Problem(place, error.message());
  }
}

/// A text file of a package, parsed if it is a schema or a profile.
struct SourceFile {
  SourceFile(std::string name, std::string content);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  Place place(const Statement& statement) const { return {this, statement.keyword()}; }

  std::string path;  ///< From the package's root, with forward slashes.
  std::string text;
  Statement tree;
  std::optional<Problem> problem;  ///< Why the tree is empty.
};

/// The files that ranking depends on, as they are or as they would be after a change. Copies share
/// the files.
struct Sources {
  /// A file that cannot be read gets a problem.
  static Sources read(const std::filesystem::path& root);

  /// Throws the problem of the first schema or profile that has one.
  void require_readable() const;
  void put(const std::string& path, std::string text);
  const SourceFile* find(const std::string& path) const;

  std::map<std::string, std::shared_ptr<const SourceFile>> files;
  /// Whether `application.xml` may bring in schemas that are not here.
  bool may_inherit = false;
  std::set<std::string> streaming = {};  ///< The schemas that `services.xml` searches in that mode.
  /// By schema, the content nodes in one group. It is the most that any deployment has.
  std::map<std::string, int> nodes_per_query = {};
  /// May be empty, and the types of `onnx()` are then unknown.
  SignatureReader read_signature = {};
};

/// The folder that `vespa deploy FOLDER` takes its sources from.
std::filesystem::path package_root(const std::filesystem::path& folder);

}  // namespace onnx2expr::expr
