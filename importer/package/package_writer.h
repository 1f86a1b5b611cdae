#pragma once

#include <filesystem>
#include <span>

#include "expr/emit/package_files.h"

namespace onnx2expr::importer {

/// The sole right to change a package. Other runs wait until it ends, or its process does.
/// Its members throw Error.
class PackageWriter {
 public:
  explicit PackageWriter(std::filesystem::path root);
  PackageWriter(const PackageWriter&) = delete;
  PackageWriter& operator=(const PackageWriter&) = delete;
  ~PackageWriter();

  /// Writes all of the files, or none. They appear one by one in their order, each of them whole.
  void write(std::span<const expr::PackageFile> files) const;

 private:
  std::filesystem::path root_;
  int lock_ = -1;
};

}  // namespace onnx2expr::importer
