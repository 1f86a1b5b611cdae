#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// The list of the files that a run is about to change. It is on disk from before the first change
/// until after the last, so the next run can take back what a kill has left half done.
namespace onnx2expr::importer {

/// Beside the package's folders, where Vespa ignores it. It holds the journal, each new file under
/// its number in the journal, and a copy of each old one.
inline constexpr const char* scratch_name = ".onnx2expr.tmp";

/// A short text that stands for a file's content. It is empty if there is no such file.
std::string state_of_file(const std::filesystem::path& file);
std::string state_of_text(std::string_view text);

struct JournalEntry {
  std::filesystem::path path;  ///< From the package's root, with all links followed.
  std::string before;
  std::string after;
};

struct Journal {
  static std::filesystem::path file_in(const std::filesystem::path& root);
  /// Throws Error.
  static Journal read(const std::filesystem::path& root);

  std::string to_string() const;
  /// Where an entry's new and old content lie. A file outside the package may be on another file
  /// system, and has a folder of its own.
  std::filesystem::path draft(std::size_t entry) const;
  std::filesystem::path backup(std::size_t entry) const;

  bool is_complete() const;
  /// Restores the files of the package that have been changed. Throws Error, and restores none, if
  /// someone has edited one of them since.
  void take_back() const;
  /// Deletes the journal with its drafts and copies, and the folders that its changes left empty.
  void clear_away() const;

  std::filesystem::path root;  ///< With all links followed.
  std::vector<JournalEntry> entries = {};
};

/// Whether a path from some folder leaves that folder.
bool leads_outside(const std::filesystem::path& relative);

}  // namespace onnx2expr::importer
