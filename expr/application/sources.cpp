#include "expr/application/sources.h"

#include <pugixml.hpp>

#include <algorithm>
#include <charconv>

#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t max_schema_bytes = std::uintmax_t{32} << 20U;
// A profile or an expression may hold a forest.
constexpr std::uintmax_t max_other_bytes = std::uintmax_t{1} << 30U;

void check_encoding(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw invalid("the file is not UTF-8 text; it may be UTF-16").with_hint("save it as UTF-8");
  if (without_byte_order_mark(text) != text) {
    throw invalid("the file starts with a byte order mark, which Vespa rejects")
        .with_hint("save it as UTF-8 without one");
  }
  if (text.find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos) {
    throw invalid("lines end with a carriage return alone, which Vespa reads as a space")
        .with_hint("save the file with LF or CRLF line ends");
  }
}

std::shared_ptr<const SourceFile> load(const fs::path& root, const fs::path& file) {
  const std::string path = file.lexically_relative(root).generic_string();
  const std::uintmax_t limit = file.extension() == ".sd" ? max_schema_bytes : max_other_bytes;
  try {
    std::error_code error;
    if (fs::file_size(file, error) > limit && !error)
      throw invalid("the file is past the limit of {} bytes", limit);
    return std::make_shared<SourceFile>(path, read_file(file));
  } catch (const Error& error) {
    auto empty = std::make_shared<SourceFile>(path, "");
    empty->problem = Problem::unreadable(path, error);
    return empty;
  }
}

/// A query goes to one group of a content cluster. Its nodes are listed, or given as a count or a
/// range of counts, of which this takes the lower end.
int nodes_in_group(const pugi::xml_node& cluster) {
  int most = 1;
  for (const pugi::xpath_node& found : cluster.select_nodes(".//nodes | .//group")) {
    const auto number = [&](const char* name) {
      std::string_view text = found.node().attribute(name).value();
      if (text.starts_with('[')) text = trimmed(text.substr(1));
      int value = 0;
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
      return value;
    };
    const auto listed = static_cast<int>(std::ranges::distance(found.node().children("node")));
    const int counted = number("group-size") > 0 ? number("group-size")
                                                 : number("count") / std::max(number("groups"), 1);
    most = std::max({most, listed, counted});
  }
  return most;
}

}  // namespace

std::string Place::to_string() const {
  return fmt::format(
      "{}:{}", file->path,
      1 + std::ranges::count(std::string_view(file->text).substr(0, at.data() - file->text.data()),
                             '\n'));
}

Problem::Problem(const Place& place, const std::string& message, std::string remedy, Kind level)
    : Error(wrong_usage("{}{}", place.file == nullptr ? "" : place.to_string() + ": ", message)
                .with_hint(std::move(remedy))),
      kind(level),
      path(place.file == nullptr ? "" : place.file->path),
      identity(path + message) {}

Problem Problem::unreadable(const std::string& path, const Error& error) {
  const Diagnostic cause = error.diagnostic();
  Problem problem({}, path + cause.message);
  problem.path = path;
  return problem.described_by(
      invalid("{}:{}: {}", path, std::max<std::int64_t>(cause.line, 1), cause.message)
          .with_hint(cause.hint));
}

Problem Problem::described_by(Error error) const {
  Problem copy = *this;
  static_cast<Error&>(copy) = std::move(error);
  return copy;
}

SourceFile::SourceFile(std::string name, std::string content)
    : path(std::move(name)), text(std::move(content)) {
  try {
    if (!path.ends_with(".xml")) check_encoding(text);
    if (path.ends_with(".sd")) tree = parse_schema_file(text);
    if (path.ends_with(".profile")) tree = parse_profile_file(text);
  } catch (const Error& error) {
    problem = Problem::unreadable(path, error);
  }
}

Sources Sources::read(const fs::path& root) {
  Sources sources;
  std::error_code error;
  sources.may_inherit = fs::exists(root / "application.xml", error);
  if (pugi::xml_document services; services.load_file((root / "services.xml").c_str())) {
    for (const pugi::xpath_node& type :
         services.select_nodes("//document[@mode='streaming']/@type"))
      sources.streaming.insert(type.attribute().value());
    for (const pugi::xpath_node& cluster : services.select_nodes("//content")) {
      for (const pugi::xpath_node& type : cluster.node().select_nodes("documents/document/@type"))
        sources.nodes_per_query[type.attribute().value()] = nodes_in_group(cluster.node());
    }
  }
  for (const std::string_view folder :
       {"schemas", "searchdefinitions", "search/query-profiles/types"}) {
    constexpr auto options = fs::directory_options::follow_directory_symlink |
                             fs::directory_options::skip_permission_denied;
    for (fs::recursive_directory_iterator entry(root / folder, options, error), end;
         !error && entry != end; entry.increment(error)) {
      const fs::path extension = entry->path().extension();
      const bool is_wanted =
          folder.ends_with("types")
              ? extension == ".xml"
              : extension == ".profile" ||
                    (entry.depth() == 0 && (extension == ".sd" || extension == ".expression"));
      std::error_code ignored;
      if (!is_wanted || !entry->is_regular_file(ignored)) continue;
      const std::shared_ptr<const SourceFile> file = load(root, entry->path());
      sources.files.emplace(file->path, file);
    }
  }
  return sources;
}

void Sources::require_readable() const {
  for (const auto& [path, file] : files) {
    if (file->problem && (path.ends_with(".sd") || path.ends_with(".profile")))
      throw Problem(*file->problem);
  }
}

void Sources::put(const std::string& path, std::string text) {
  files.insert_or_assign(path, std::make_shared<const SourceFile>(path, std::move(text)));
}

const SourceFile* Sources::find(const std::string& path) const {
  const auto found = files.find(path);
  return found == files.end() ? nullptr : found->second.get();
}

fs::path package_root(const fs::path& folder) {
  std::error_code error;
  const fs::path maven = folder / "src" / "main" / "application";
  return fs::is_directory(maven, error) ? maven : folder;
}

}  // namespace onnx2expr::expr
