#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <span>

#include "expr/application/sources.h"

namespace onnx2expr::importer {

struct FileChange {
  /// `before` is what was read from the file, or null if there was none.
  static FileChange of_text(std::filesystem::path path, const std::string* before,
                            std::string after);

  /// From the package's root. Only the last of a run may be absolute: that is the project.
  std::filesystem::path path;
  /// Empty to delete the file.
  std::function<void(std::ostream&)> write = {};
  /// As state_of_file() gives it, if the change was worked out from the file's content.
  std::optional<std::string> state_when_read = {};
};

/// Throws Error if a file under `schemas/` is really somewhere outside the package.
void check_is_own(const std::filesystem::path& root, const std::filesystem::path& path);

/// The sole right to change a package. Other runs wait until it ends, or its process does.
/// Its members throw Error.
class PackageWriter {
 public:
  /// Takes back what an interrupted run has left half done.
  explicit PackageWriter(std::filesystem::path root);
  PackageWriter(const PackageWriter&) = delete;
  PackageWriter& operator=(const PackageWriter&) = delete;
  ~PackageWriter() = default;

  /// Makes all of the changes, or none. They appear one by one in their order, each of them whole.
  void write(std::span<const FileChange> changes) const;

  /// A note, if there was an interrupted run.
  const std::vector<Diagnostic>& remarks() const { return remarks_; }
  /// The files that such a run had deleted, if it had made all of its changes.
  const std::vector<std::filesystem::path>& deleted_before() const { return deleted_before_; }

 private:
  class Lock {
   public:
    explicit Lock(const std::filesystem::path& folder);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    int descriptor_ = -1;
  };

  std::filesystem::path root_;
  Lock lock_;
  std::vector<Diagnostic> remarks_;
  std::vector<std::filesystem::path> deleted_before_;
};

}  // namespace onnx2expr::importer
