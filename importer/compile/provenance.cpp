#include "importer/compile/provenance.h"

#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/hash2/sha2.hpp>

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

std::string digest_of(const Source& source) {
  boost::hash2::sha2_256 hash;
  if (source.bytes) {
    hash.update(source.bytes->data(), source.bytes->size());
    return to_string(hash.result());
  }
  // A pipe can be read only once.
  if (std::error_code ignored; !fs::is_regular_file(source.file, ignored)) return {};
  std::ifstream in(source.file, std::ios::binary);
  for (std::vector<char> block(1U << 16U); in.read(block.data(), std::ssize(block)).gcount() > 0;)
    hash.update(block.data(), static_cast<std::size_t>(in.gcount()));
  return to_string(hash.result());
}

/// Links are followed in its folders, but a file keeps the name that the user knows it by.
fs::path located(const fs::path& file) {
  if (file.empty()) return {};
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(file).parent_path(), ignored) / file.filename();
}

class Arguments {
 public:
  Arguments(const Source& source, const Options& options) {
    words.push_back({source.bytes ? "-" : "", source.bytes ? "" : located(source.file)});
    const bool is_unnamed = options.name.empty() && !(source.bytes && source.file != "model");
    add("--name", is_unnamed ? "" : profile_name(source, options));
    add_inputs(options);
    for (const std::string& name : options.outputs) add("--output", name);
    for (const std::string& name : options.exposed) add("--expose", name);
    add("--score", options.score);
    for (const std::string& name : options.inherits) add("--inherits", name);
    add("--into", options.into);
    add("--phase", options.phase ? std::string(to_string(*options.phase)) : "");
    add("--rerank-count", options.rerank_count);
    add("--format", options.stateless ? "model" : "");
    if (!options.optimize) words.push_back({"--no-optimize"});
    add("--extra-constants", options.extra_constants);
    if (options.precompute) words.push_back({"--precompute"});
    add("--max-stored", options.max_stored);
    for (const auto& [name, limit] : named_limits) {
      if (options.limits.*limit != Limits().*limit)
        add("--limit", fmt::format("{}={}", name, options.limits.*limit));
    }
  }

  std::vector<expr::Provenance::Word> words;

 private:
  void add(const char* flag, const std::string& value, const fs::path& file = {}) {
    if (!value.empty()) words.insert(words.end(), {{flag}, {value, located(file)}});
  }

  template <typename Number>
  void add(const char* flag, const std::optional<Number>& value) {
    if (value) add(flag, std::to_string(*value));
  }

  void add_inputs(const Options& options) {
    for (const auto& [symbol, size] : options.dims)
      add("--dim", fmt::format("{}={}", symbol, size));
    for (const auto& [input, shape] : options.shapes)
      add("--shape", fmt::format("{}={}", input, fmt::join(shape, "x")));
    for (const auto& [input, value] : options.constants) {
      const bool is_file = value.ends_with(".pb");
      add("--const", fmt::format("{}={}", input, is_file ? "" : value), is_file ? value : "");
    }
    add("--max-length", options.max_length);
    for (const auto& [input, source] : options.bindings) {
      const bool is_file = source.starts_with('@');
      add("--bind", fmt::format("{}={}", input, is_file ? "@" : source),
          is_file ? source.substr(1) : "");
    }
    for (const auto& [feature, type] : options.types)
      add("--type", fmt::format("{}={}", feature, type));
    for (const auto& [feature, value] : options.defaults)
      add("--default", fmt::format("{}={}", feature, value));
    for (const auto& [input, file] : options.vocabularies) add("--vocabulary", input + '=', file);
    if (options.cut_rows) words.push_back({"--cut-rows"});
  }
};

}  // namespace

expr::Provenance provenance_of(const Source& source, const Options& options) {
  return {source.file.filename().string(), digest_of(source), Arguments(source, options).words};
}

expr::Surroundings surroundings_of(const fs::path& package, const fs::path& project) {
  std::error_code ignored;
  fs::path root = fs::weakly_canonical(fs::absolute(package), ignored);
  if (!root.has_filename()) root = root.parent_path();
  if (root.generic_string().ends_with("/src/main/application"))
    root = root.parent_path().parent_path().parent_path();
  fs::path home = root;
  while (home.has_relative_path() && !fs::exists(home / ".git", ignored)) home = home.parent_path();
  return {home.has_relative_path() ? home : root.parent_path(), root, located(project)};
}

}  // namespace onnx2expr::importer
