#include "importer/api/package.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

#include "expr/base/failure.h"
#include "expr/base/files.h"
#include "expr/syntax/names.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;
using expr::PackageFile;

[[noreturn]] void fail_to_write(const fs::path& path, int error = errno) {
  throw Error(Fault::output, path.string(),
              "cannot write: " + std::generic_category().message(error),
              "the package still holds the model that it had");
}

/// An open file or folder.
class Handle {
 public:
  explicit Handle(const fs::path& path)
      : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_to_write(path);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { ::close(descriptor_); }

  /// Waits for other runs. The lock ends with the handle, or with the process.
  void lock() const {
    // Some network file systems have no locks.
    if (::flock(descriptor_, LOCK_EX) != 0 && errno != ENOLCK && errno != EBADF)
      fail_to_write(path_);
  }

  void flush_to_disk() const {
    if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_);
  }

 private:
  fs::path path_;
  int descriptor_;
};

bool is_current(const fs::path& root, const PackageFile& file) {
  if (!fs::is_regular_file(root / file.path)) return false;
  std::ostringstream wanted;
  file.write(wanted);
  std::string found = contents(root / file.path);
  // Git may have changed the line endings.
  if (!file.path.ends_with(".tbf")) std::erase(found, '\r');
  return wanted.view() == found;
}

std::vector<PackageFile> files_of(const expr::Program& program, const Destination& destination) {
  if (destination.schema.empty()) return expr::model_files(program);
  if (!expr::is_identifier(destination.schema)) {
    throw Error(Fault::usage, "", "'" + destination.schema + "' is not a schema's name");
  }
  return expr::profile_files(program, destination.schema, destination.constants);
}

/// Constant files of this name that neither `files` nor another schema's profile of the name reads.
std::vector<std::string> leftovers(const expr::Program& program, const Destination& destination,
                                   const std::vector<PackageFile>& files) {
  const fs::path& root = destination.root;
  std::vector<fs::path> folders = {fs::path("models") / (program.name + "_constants")};
  std::string other_profiles;
  if (!destination.schema.empty()) {
    folders = {"constants", "weights"};
    for (const fs::path& folder : sorted_entries(root / "schemas")) {
      const fs::path profile = folder / (program.name + ".profile");
      if (folder.filename() != destination.schema && fs::exists(profile))
        other_profiles += contents(profile);
    }
  }
  std::vector<std::string> paths;
  for (const fs::path& folder : folders) {
    for (const fs::path& entry : sorted_entries(root / folder)) {
      const std::string path = (folder / entry.filename()).generic_string();
      if (expr::is_constant_file(entry.filename().string(), program.name) &&
          std::ranges::count(files, path, &PackageFile::path) == 0 &&
          other_profiles.find(path) == std::string::npos) {
        paths.push_back(path);
      }
    }
  }
  return paths;
}

/// Writes the file beside the package's folders, where Vespa ignores it, and moves it into place.
void install(const fs::path& root, const PackageFile& file) {
  const fs::path target = root / file.path;
  const fs::path draft = root / ".onnx2expr.tmp";
  std::error_code error;
  fs::remove(draft, error);
  std::ofstream out(draft, std::ios::binary);
  if (out) file.write(out);
  out.close();
  error.assign(out ? 0 : errno == 0 ? EIO : errno, std::generic_category());
  if (!error) Handle(draft).flush_to_disk();
  if (!error) fs::create_directories(target.parent_path(), error);
  if (!error) fs::rename(draft, target, error);
  if (!error) return Handle(target.parent_path()).flush_to_disk();
  const int cause = error.value();
  fs::remove(draft, error);
  fail_to_write(target, cause);
}

}  // namespace

std::vector<std::string> write_package(const expr::Program& program,
                                       const Destination& destination) {
  const fs::path& root = destination.root;
  const std::vector<PackageFile> files = files_of(program, destination);
  std::error_code error;
  if (fs::create_directories(root, error); error) fail_to_write(root, error.value());
  const Handle package(root);
  package.lock();
  const fs::path main_file = root / files.back().path;
  if (!destination.force && fs::exists(main_file, error) &&
      contents(main_file).find(expr::authorship) == std::string::npos) {
    throw Error(Fault::output, main_file.string(), "onnx2expr did not write this file",
                "choose another --name, or replace it with --force");
  }

  std::vector<std::string> paths;
  std::vector<fs::path> added;
  try {
    for (const PackageFile& file : files) {
      paths.push_back(file.path);
      if (is_current(root, file)) continue;
      if (!fs::exists(root / file.path, error)) added.push_back(root / file.path);
      install(root, file);
    }
  } catch (const Error&) {
    if (!is_current(root, files.back())) {
      for (const fs::path& file : added) fs::remove(file, error);
    }
    throw;
  }
  for (const std::string& path : leftovers(program, destination, files))
    fs::remove(root / path, error);
  fs::remove(root / ".onnx2expr.tmp", error);
  return paths;
}

std::int64_t package_size(const expr::Program& program, const Destination& destination) {
  std::ostringstream bytes;
  for (const PackageFile& file : files_of(program, destination)) file.write(bytes);
  return std::ssize(bytes.view());
}

std::vector<StaleFile> check_package(const expr::Program& program, const Destination& destination) {
  const std::vector<PackageFile> files = files_of(program, destination);
  std::vector<StaleFile> stale;
  for (const PackageFile& file : files) {
    if (is_current(destination.root, file)) continue;
    stale.push_back(
        {file.path, fs::exists(destination.root / file.path) ? "differs" : "is missing"});
  }
  for (const std::string& path : leftovers(program, destination, files))
    stale.push_back({path, "is left over"});
  return stale;
}

}  // namespace onnx2expr
