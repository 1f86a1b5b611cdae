#include "importer/compile/provenance.h"

#include <fstream>

#include <boost/hash2/sha2.hpp>

#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

std::string digest_of(const Source& source) {
  if (source.bytes) return sha256_of(*source.bytes);
  // A pipe can be read only once.
  if (std::error_code ignored; !fs::is_regular_file(source.file, ignored)) return {};
  boost::hash2::sha2_256 hash;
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

std::vector<expr::Provenance::Word> arguments_for(const Source& source, const Options& options) {
  Request request{.options = options,
                  .format = options.stateless ? Format::model : Format::profile};
  // Standard input has no name of its own, so one that the bytes were given must be spelled out.
  if (source.bytes && source.file != "model") request.options.name = profile_name(source, options);
  std::vector<expr::Provenance::Word> words = {{source.bytes ? "-" : "", located(source.path())}};
  for (const Option& option : option_table()) {
    for (const Setting& setting : option.spell(request)) {
      words.push_back({"--" + option.key});
      if (option.form != Option::Form::flag)
        words.push_back(
            {(setting.entry ? *setting.entry + '=' : "") + setting.text, located(setting.path)});
    }
  }
  return words;
}

}  // namespace

std::string sha256_of(std::string_view bytes) {
  boost::hash2::sha2_256 hash;
  hash.update(bytes.data(), bytes.size());
  return to_string(hash.result());
}

expr::Provenance provenance_of(const Source& source, const Options& options) {
  return {source.file.filename().string(), digest_of(source), arguments_for(source, options)};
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
