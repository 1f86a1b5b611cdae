#include "importer/request/options.h"

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/syntax/names.h"

namespace onnx2expr {

Source Source::from_bytes(std::string bytes, const std::string& name) {
  Source source(name);
  source.bytes = std::make_shared<const std::string>(std::move(bytes));
  return source;
}

Source Source::from_stream(std::istream& in, const Limits& limits) {
  std::string bytes;
  report_for("model", [&] { bytes = read_rest(in, limits.file_size); });
  return from_bytes(std::move(bytes));
}

std::string profile_name(const Source& source, const Options& options) {
  if (!options.name.empty()) return options.name;
  const std::string name = expr::to_identifier(source.file.stem().string(), "model");
  return expr::is_reserved(name) ? name + "_model" : name;
}

}  // namespace onnx2expr
