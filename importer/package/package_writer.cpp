#include "importer/package/package_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/emit/package_files.h"
#include "importer/package/journal.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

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

void write_whole(const fs::path& file, const std::function<void(std::ostream&)>& write,
                 const fs::path& blamed) {
  errno = 0;
  std::ofstream out(file, std::ios::binary);
  if (out) write(out);
  out.close();
  if (!out) fail_to_write(blamed, errno == 0 ? EIO : errno);
}

/// A file that onnx2expr wrote may pass to whoever writes it again.
void copy_owner_and_mode(const fs::path& from, const fs::path& to) {
  struct stat old{};
  struct stat fresh{};
  if (::stat(from.c_str(), &old) != 0 || ::stat(to.c_str(), &fresh) != 0)
    fail_to_write(from, errno);
  const bool keeps_owner = (old.st_uid == fresh.st_uid && old.st_gid == fresh.st_gid) ||
                           ::chown(to.c_str(), old.st_uid, old.st_gid) == 0;
  const auto is_ours = [&] {
    return from.extension() == ".json" || from.extension() == ".tbf" ||
           contents(from).find(expr::authorship) != std::string::npos;
  };
  if (!keeps_owner && !is_ours()) {
    throw Error(Fault::output, from.string(),
                "the file would lose its owner or its group, which you may not give to a new file",
                "nothing was written; run the command as the file's owner");
  }
  if (::chmod(to.c_str(), old.st_mode & ALLPERMS) != 0) fail_to_write(from, errno);
}

/// Writes each file in full beside the package, and then moves them into their places.
class Transaction {
 public:
  explicit Transaction(const fs::path& root) : root_(root), journal_{fs::canonical(root)} {}

  void run(std::span<const FileChange> changes) && {
    try {
      for (const FileChange& change : changes) prepare(change);
      record(root_ / changes[0].path);
      for (std::size_t i = 0; i < changes.size(); ++i) install(i, root_ / changes[i].path);
    } catch (...) {
      if (is_recorded_) journal_.take_back();
      journal_.clear_away();
      throw;
    }
    journal_.clear_away();
  }

 private:
  fs::path target(std::size_t entry) const { return journal_.root / journal_.entries[entry].path; }

  void require_unchanged(std::size_t entry, const fs::path& file, const fs::path& shown) const {
    if (state_of_file(file) == journal_.entries[entry].before) return;
    throw Error(Fault::output, shown.string(), "the file has changed meanwhile",
                "nothing was written; run the command again");
  }

  void prepare(const FileChange& change) {
    const fs::path shown = root_ / change.path;
    check_is_own(root_, change.path);
    std::error_code error;
    // A link to a file stays a link.
    const fs::path path = fs::weakly_canonical(shown, error).lexically_relative(journal_.root);
    require(error, shown);
    const std::size_t entry = journal_.entries.size();
    journal_.entries.push_back({path, change.state_when_read.value_or(""), {}});
    if (change.state_when_read)
      require_unchanged(entry, shown, shown);
    else
      journal_.entries[entry].before = state_of_file(shown);
    fs::create_directories(journal_.draft(entry).parent_path(), error);
    require(error, shown);
    if (!change.write) return;

    write_whole(journal_.draft(entry), change.write, shown);
    journal_.entries[entry].after = state_of_file(journal_.draft(entry));
    if (!journal_.entries[entry].before.empty()) {
      fs::copy_file(shown, journal_.backup(entry), fs::copy_options::overwrite_existing, error);
      require(error, shown);
      for (const fs::path& copy : {journal_.draft(entry), journal_.backup(entry)})
        copy_owner_and_mode(shown, copy);
      flush_to_disk(journal_.backup(entry), shown);
    }
    flush_to_disk(journal_.draft(entry), shown);
  }

  void record(const fs::path& blamed) {
    const fs::path file = Journal::file_in(root_);
    const fs::path unfinished = fs::path(file).replace_extension("new");
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    write_whole(unfinished, [&](std::ostream& out) { out << journal_.to_string(); }, blamed);
    flush_to_disk(unfinished, blamed);
    fs::rename(unfinished, file, error);
    require(error, blamed);
    flush_to_disk(file.parent_path(), blamed);
    is_recorded_ = true;
  }

  void install(std::size_t entry, const fs::path& shown) const {
    const fs::path folder = target(entry).parent_path();
    std::error_code error;
    fs::create_directories(folder, error);
    require(error, shown);
    require_unchanged(entry, target(entry), shown);
    if (journal_.entries[entry].after.empty())
      fs::rename(target(entry), journal_.backup(entry), error);
    else
      fs::rename(journal_.draft(entry), target(entry), error);
    require(error, shown);
    // A file must not outlast a power cut without those that it needs.
    if (entry + 1 == journal_.entries.size() || target(entry + 1).parent_path() != folder)
      flush_to_disk(folder, shown);
  }

  const fs::path& root_;
  Journal journal_;
  bool is_recorded_ = false;
};

}  // namespace

FileChange FileChange::of_text(fs::path path, const std::string* before, std::string after) {
  return {std::move(path), [text = std::move(after)](std::ostream& out) { out << text; },
          before == nullptr ? "" : state_of_text(*before)};
}

void check_is_own(const fs::path& root, const fs::path& path) {
  if (*path.begin() != "schemas" && *path.begin() != "searchdefinitions") return;
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(root / path), ignored);
  if (!leads_outside(real.lexically_relative(fs::weakly_canonical(fs::absolute(root), ignored))))
    return;
  throw wrong_usage(
      "a link makes this {}, which is outside the package and may be shared with other "
      "applications",
      real.string())
      .with_hint("replace the link by a copy, or run the command on the package that has the file")
      .in_file(root / path);
}

PackageWriter::Lock::Lock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  require(error, folder);
  descriptor_ = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_to_write(folder, errno);
  // Some network file systems have no locks.
  if (::flock(descriptor_, LOCK_EX) != 0 && errno != ENOLCK && errno != EBADF) {
    const int cause = errno;
    ::close(descriptor_);
    fail_to_write(folder, cause);
  }
}

PackageWriter::Lock::~Lock() { ::close(descriptor_); }

PackageWriter::PackageWriter(fs::path root) : root_(std::move(root)), lock_(root_) {
  if (std::error_code ignored; !fs::exists(Journal::file_in(root_), ignored)) {
    fs::remove_all(root_ / scratch_name, ignored);
    return;
  }
  const Journal journal = Journal::read(root_);
  if (journal.is_complete()) {
    for (const JournalEntry& entry : journal.entries) {
      if (entry.after.empty()) deleted_before_.push_back(entry.path);
    }
  } else {
    journal.take_back();
    remarks_.push_back(
        {Severity::note, "an earlier run was interrupted, so its changes are taken back"});
  }
  journal.clear_away();
}

void PackageWriter::write(std::span<const FileChange> changes) const {
  if (!changes.empty()) Transaction(root_).run(changes);
}

}  // namespace onnx2expr::importer
