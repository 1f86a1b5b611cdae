#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include <reproc++/reproc.hpp>

namespace onnx2expr::test {

namespace fs = std::filesystem;

inline const fs::path source_folder = SOURCE_FOLDER;
inline const fs::path build_folder = BUILD_FOLDER;
inline const fs::path testdata = source_folder / "testdata";

/// How long a command or one answer may take. A child that hangs then fails its test.
inline constexpr std::chrono::seconds patience{300};

/// An environment variable.
std::string setting(const char* name, const char* fallback);

inline bool has_java() { return setting("WITHOUT_JAVA", "").empty(); }

/// A folder that is removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  /// Creates the folders on the way, and returns the file's path.
  fs::path write(const fs::path& name, std::string_view content) const;

 private:
  fs::path path_;
};

/// A program that answers each line that it is sent with one line.
class Conversation {
 public:
  explicit Conversation(const std::vector<std::string>& command, const fs::path& folder = ".",
                        reproc::milliseconds timeout = patience);

  /// Throws if the program has ended, or is silent for too long.
  std::string ask(const std::string& line);

 private:
  reproc::process process_;
  reproc::milliseconds timeout_;
};

}  // namespace onnx2expr::test
