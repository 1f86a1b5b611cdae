#include "importer/package/package_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <ranges>

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

// Beside the package's folders, where Vespa ignores it.
constexpr const char* scratch_name = ".onnx2expr.tmp";

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  throw Error(Fault::output, path.string(),
              "cannot write: " + std::generic_category().message(error),
              "the package still holds the model that it had");
}

void require(const std::error_code& error, const fs::path& path) {
  if (error) fail_to_write(path, error.value());
}

void flush_to_disk(const fs::path& path, const fs::path& blamed) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor < 0 || (::fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) fail_to_write(blamed, error);
}

/// A file that is written in full, and waits to be moved into its place.
class Draft {
 public:
  Draft(const fs::path& root, const expr::PackageFile& file, fs::path scratch)
      : target_(root / file.path), draft_(std::move(scratch)), backup_(draft_.string() + ".old") {
    errno = 0;
    std::ofstream out(draft_, std::ios::binary);
    if (out) file.write(out);
    out.close();
    if (!out) fail_to_write(target_, errno == 0 ? EIO : errno);
    std::error_code error;
    replaces_ = fs::exists(target_, error);
    if (replaces_) {
      // The user's file keeps its mode, and a link to it stays a link.
      target_ = fs::canonical(target_, error);
      if (!error) fs::copy_file(target_, backup_, fs::copy_options::overwrite_existing, error);
      if (!error) fs::permissions(draft_, fs::status(target_, error).permissions(), error);
      require(error, root / file.path);
    }
    flush_to_disk(draft_, target_);
  }

  const fs::path& target() const { return target_; }

  void install() {
    std::error_code error;
    made_folder_ = fs::create_directories(target_.parent_path(), error);
    if (!error) fs::rename(draft_, target_, error);
    is_installed_ = !error;
    require(error, target_);
  }

  void take_back() const {
    std::error_code ignored;
    if (is_installed_ && replaces_) fs::rename(backup_, target_, ignored);
    if (is_installed_ && !replaces_) fs::remove(target_, ignored);
    if (made_folder_) fs::remove(target_.parent_path(), ignored);
  }

 private:
  fs::path target_;
  fs::path draft_;
  fs::path backup_;
  bool replaces_ = false;
  bool made_folder_ = false;
  bool is_installed_ = false;
};

}  // namespace

PackageWriter::PackageWriter(fs::path root) : root_(std::move(root)) {
  std::error_code error;
  fs::create_directories(root_, error);
  require(error, root_);
  lock_ = ::open(root_.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock_ < 0) fail_to_write(root_, errno);
  // Some network file systems have no locks.
  if (::flock(lock_, LOCK_EX) != 0 && errno != ENOLCK && errno != EBADF) {
    const int cause = errno;
    ::close(lock_);
    fail_to_write(root_, cause);
  }
}

PackageWriter::~PackageWriter() { ::close(lock_); }

void PackageWriter::write(std::span<const expr::PackageFile> files) const {
  const fs::path scratch = root_ / scratch_name;
  std::error_code error;
  fs::remove_all(scratch, error);
  if (files.empty()) return;
  fs::create_directory(scratch, error);
  require(error, root_ / files[0].path);
  std::vector<fs::path> folders = {scratch};
  std::vector<Draft> drafts;
  try {
    for (const expr::PackageFile& file : files) {
      // A file outside the package may be on another file system, to which nothing can be moved.
      const fs::path path = file.path;
      if (path.is_absolute()) {
        folders.push_back(path.parent_path() / scratch_name);
        fs::create_directories(folders.back(), error);
      }
      drafts.emplace_back(
          root_, file,
          (path.is_absolute() ? folders.back() : scratch) / std::to_string(drafts.size()));
    }
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      drafts[i].install();
      // A file must not outlast a power cut without those that it needs.
      const fs::path folder = drafts[i].target().parent_path();
      if (i + 1 == drafts.size() || drafts[i + 1].target().parent_path() != folder)
        flush_to_disk(folder, drafts[i].target());
    }
  } catch (...) {
    for (const Draft& draft : std::views::reverse(drafts)) draft.take_back();
    for (const fs::path& folder : folders) fs::remove_all(folder, error);
    throw;
  }
  for (const fs::path& folder : folders) fs::remove_all(folder, error);
}

}  // namespace onnx2expr::importer
