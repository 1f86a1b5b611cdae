#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

namespace onnx2expr::test {

namespace fs = std::filesystem;

inline const fs::path source_folder = SOURCE_FOLDER;
inline const fs::path build_folder = BUILD_FOLDER;
inline const fs::path testdata = source_folder / "testdata";

/// An environment variable.
std::string setting(const char* name, const char* fallback);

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
  explicit Conversation(const std::vector<std::string>& command);
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  ~Conversation();

  /// Throws if the program has ended.
  std::string ask(const std::string& line);

 private:
  pid_t process_ = 0;
  std::FILE* to_ = nullptr;
  std::FILE* from_ = nullptr;
};

}  // namespace onnx2expr::test
