#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "expr/base/files.h"
#include "expr/syntax/names.h"
#include "importer/api/package.h"

namespace onnx2expr {
namespace {

namespace fs = std::filesystem;

void scan_schema(const fs::path& folder, const std::string& name, std::set<std::string>& seen,
                 expr::Schema& schema) {
  if (!expr::is_identifier(name) || !seen.insert(name).second ||
      !fs::exists(folder / (name + ".sd")))
    return;
  const std::string text = contents(folder / (name + ".sd"));
  const std::vector<std::string> parents = schema.scan(without_byte_order_mark(text));
  for (const fs::path& file : sorted_entries(folder / name)) {
    if (file.extension() == ".profile") schema.scan(without_byte_order_mark(contents(file)));
  }
  for (const std::string& parent : parents) scan_schema(folder, parent, seen, schema);
}

}  // namespace

expr::Schema read_schema(const fs::path& root, const std::string& name) {
  const fs::path folder = root / "schemas";
  std::vector<std::string> names;
  for (const fs::path& file : sorted_entries(folder)) {
    if (file.extension() == ".sd") names.push_back(file.stem().string());
  }
  if (std::ranges::count(names, name) == 0) {
    throw Error(Fault::usage, root.string(), fmt::format("the package has no schemas/{}.sd", name),
                names.empty() ? "" : fmt::format("its schemas are {}", fmt::join(names, ", ")));
  }
  expr::Schema schema{name};
  std::set<std::string> seen;
  scan_schema(folder, name, seen, schema);
  return schema;
}

}  // namespace onnx2expr
