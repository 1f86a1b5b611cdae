#pragma once

#include "expr/emit/writers.h"
#include "importer/compile/convert.h"

namespace onnx2expr::importer {

/// Reads the whole model. Equal options give equal arguments, however they were given.
expr::Provenance provenance_of(const Source& source, const Options& options);

/// Home is the root of the package's Git repository, or else the folder that holds the package.
expr::Surroundings surroundings_of(const std::filesystem::path& package,
                                   const std::filesystem::path& project);

/// In hexadecimal.
std::string sha256_of(std::string_view bytes);

}  // namespace onnx2expr::importer
