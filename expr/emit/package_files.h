#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "expr/emit/writers.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A file of an application package, which is produced when it is asked for.
struct PackageFile {
  std::string path;  ///< From the package's root, with forward slashes.
  std::function<void(std::ostream&)> write;
};

/// The files of a rank profile: its large constants first, and the profile last.
///
/// The name of a constant's file has a hash of its content. So no file that the old profile reads
/// ever changes, and replacing the profile switches to the new model in one step.
/// `program` must outlive the result.
std::vector<PackageFile> profile_files(const Program& program, const std::string& schema,
                                       ConstantFormat format,
                                       const Surroundings& surroundings = {});
/// Which of those holds which constant.
ConstantFiles constant_files(const Program& program, ConstantFormat format);

/// About how many bytes a content node takes to load and hold the constants.
std::int64_t memory_of_constants(const Program& program, ConstantFormat format);

/// The files of a stateless model.
std::vector<PackageFile> model_files(const Program& program, const Surroundings& surroundings = {});

/// Whether a file of this name holds a constant of the profile, or of the stateless model, `name`.
bool is_constant_file(std::string_view file_name, std::string_view name);

/// The comment by which a profile or a model is known to be ours to replace.
inline constexpr std::string_view authorship = "# Written by onnx2expr.";

void write_constant(std::ostream& out, const Constant& constant, ConstantFormat format);

}  // namespace onnx2expr::expr
