#include "importer/package/journal.h"

#include <algorithm>
#include <fstream>
#include <ranges>

#include <nlohmann/json.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/emit/marks.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

std::string text_of_hash(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Error needs_hand(const fs::path& root, const std::string& why) {
  return {Fault::output, root.string(), "an earlier run was interrupted, and " + why,
          fmt::format("restore the package from version control or from the .old files in {0}, and "
                      "delete {0}",
                      scratch_name)};
}

}  // namespace

std::string state_of_file(const fs::path& file) {
  if (std::error_code ignored; !fs::exists(file, ignored)) return {};
  if (!fs::is_regular_file(file)) return "no plain file";
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::ifstream in(file, std::ios::binary);
  for (std::vector<char> block(1U << 16U); in.read(block.data(), std::ssize(block)).gcount() > 0;)
    XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(in.gcount()));
  return text_of_hash(XXH3_128bits_digest(&state));
}

std::string state_of_text(std::string_view text) {
  return text_of_hash(XXH3_128bits(text.data(), text.size()));
}

bool leads_outside(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

fs::path Journal::file_in(const fs::path& root) { return root / scratch_name / "journal"; }

Journal Journal::read(const fs::path& root) {
  Journal journal{fs::canonical(root)};
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(contents(file_in(root)))) {
      // A journal may come with a checkout, and must not lead out of the package through a link.
      const fs::path path = expr::from_printable(entry.at("path").get<std::string>());
      journal.entries.push_back(
          {fs::relative(journal.root / path, journal.root), entry.at("before"), entry.at("after")});
    }
  } catch (const nlohmann::json::exception&) {
    throw needs_hand(root, "its journal cannot be read");
  }
  return journal;
}

std::string Journal::to_string() const {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [path, before, after] : entries) {
    list.push_back(
        {{"path", expr::printable(path.string(), "\\")}, {"before", before}, {"after", after}});
  }
  return list.dump(1);
}

fs::path Journal::draft(std::size_t entry) const {
  const fs::path& path = entries[entry].path;
  return (leads_outside(path) ? root / path.parent_path() : root) / scratch_name /
         std::to_string(entry);
}

fs::path Journal::backup(std::size_t entry) const { return draft(entry).replace_extension("old"); }

bool Journal::is_complete() const {
  return std::ranges::all_of(entries, [&](const JournalEntry& entry) {
    return state_of_file(root / entry.path) == entry.after;
  });
}

void Journal::take_back() const {
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto& [path, before, after] = entries[i];
    const std::string now = state_of_file(root / path);
    const bool was_reached = after.empty() ? fs::exists(backup(i)) : !fs::exists(draft(i));
    // No run changes a hidden file, such as one of Git's hooks.
    const bool is_hidden = ('/' + path.generic_string()).find("/.") != std::string::npos;
    if (leads_outside(path) || is_hidden || now == before || !was_reached) continue;
    if (now != after) throw needs_hand(root, path.string() + " has been edited since");
    changed.push_back(i);
  }
  for (const std::size_t i : std::views::reverse(changed)) {
    if (entries[i].before.empty())
      fs::remove(root / entries[i].path);
    else
      fs::rename(backup(i), root / entries[i].path);
  }
}

void Journal::clear_away() const {
  std::error_code ignored;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const fs::path& path = entries[i].path;
    if (leads_outside(path)) {
      fs::remove_all(draft(i).parent_path(), ignored);
      continue;
    }
    // This fails for a folder that is not empty.
    for (fs::path folder = path.parent_path();
         !folder.empty() && fs::remove(root / folder, ignored);)
      folder = folder.parent_path();
  }
  fs::remove(file_in(root), ignored);
  fs::remove_all(root / scratch_name, ignored);
}

}  // namespace onnx2expr::importer
