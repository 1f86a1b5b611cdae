#include "expr/emit/package_files.h"

#include <algorithm>
#include <bit>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "expr/emit/writers.h"
#include "expr/syntax/cell_text.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t max_inline_cells = 64;
// The backend takes this much for each cell of the largest JSON constant, and keeps it.
constexpr std::int64_t memory_for_json_cell = 400;
constexpr std::int64_t memory_for_label = 150;
constexpr std::size_t max_json_cells = 32'768;
constexpr std::size_t hash_digits = 16;

static_assert(std::endian::native == std::endian::little);
std::uint32_t big_endian(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t big_endian(std::uint64_t word) { return __builtin_bswap64(word); }

void append_count(std::string& bytes, std::size_t count) {
  constexpr std::uint32_t is_long = 0x80000000U;
  if (count < 0x80) return bytes.push_back(static_cast<char>(count));
  const std::uint32_t word = big_endian(static_cast<std::uint32_t>(count) | is_long);
  bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
}

void append_text(std::string& bytes, const std::string& text) {
  append_count(bytes, text.size());
  bytes += text;
}

std::string binary_header(const Constant& constant) {
  const Type& type = constant.type;
  const bool has_floats = constant.cells.holds_floats();
  std::string bytes;
  append_count(bytes,
               (type.is_dense() ? 0 : 1) + (type.sizes().empty() ? 0 : 2) + (has_floats ? 4 : 0));
  if (has_floats) append_count(bytes, static_cast<std::size_t>(type.cell()));
  if (!type.is_dense()) {
    append_count(bytes, 1);
    append_text(bytes, type.mapped_names()[0]);
  }
  if (!type.sizes().empty()) append_count(bytes, type.sizes().size());
  for (const Dimension& dimension : type.dimensions()) {
    if (dimension.is_mapped()) continue;
    append_text(bytes, dimension.name);
    append_count(bytes, static_cast<std::size_t>(dimension.size));
  }
  if (!type.is_dense()) append_count(bytes, constant.labels.size());
  return bytes;
}

/// Vespa's typed binary format.
void write_binary(std::ostream& out, const Constant& constant) {
  const std::size_t cells_per_block = constant.type.is_dense() ? 1U << 16U : constant.type.size();
  out << binary_header(constant);
  constant.cells.visit([&]<typename Cell>(std::span<const Cell> cells) {
    if (constant.type.cell() == CellType::int8) {
      for (const Cell cell : cells) out.put(static_cast<char>(static_cast<std::int8_t>(cell)));
      return;
    }
    using Word = std::conditional_t<sizeof(Cell) == 4, std::uint32_t, std::uint64_t>;
    std::vector<Word> block;
    for (auto label = constant.labels.begin(); !cells.empty();
         cells = cells.subspan(block.size())) {
      std::string key;
      if (label != constant.labels.end()) append_text(key, *label++);
      block.resize(std::min(cells.size(), cells_per_block));
      for (std::size_t i = 0; i < block.size(); ++i)
        block[i] = big_endian(std::bit_cast<Word>(cells[i]));
      (out << key)
          .write(reinterpret_cast<const char*>(block.data()),
                 std::ssize(std::as_bytes(std::span(block))));
    }
  });
}

std::uint64_t content_hash(const Constant& constant) {
  std::string type = constant.type.to_string();
  for (const std::string& label : constant.labels) append_text(type, label);
  const std::span<const std::byte> bytes = constant.cells.bytes();
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(type.data(), type.size()));
}

bool is_written_as_json(const Constant& constant, ConstantFormat wanted) {
  return wanted == ConstantFormat::automatic ? constant.cells.size() <= max_json_cells
                                             : wanted == ConstantFormat::json;
}

/// Adds a file in `folder` for each large constant, and says how the main file refers to it.
/// A stateless model has its own folder, which it names from under models/.
ConstantFiles add_constants(const Program& program, ConstantFormat wanted,
                            std::vector<PackageFile>& files, const std::string& model_folder = {}) {
  ConstantFiles references;
  for (const Constant& constant : program.constants) {
    if (constant.cells.size() <= max_inline_cells && constant.type.is_dense()) continue;
    const bool is_json = is_written_as_json(constant, wanted);
    const ConstantFormat format = is_json ? ConstantFormat::json : ConstantFormat::binary;
    // Vespa allows only JSON under constants/.
    const std::string folder = !model_folder.empty() ? model_folder
                               : is_json             ? "constants/"
                                                     : "weights/";
    const std::string_view own_name = std::string_view(constant.name).substr(program.name.size());
    const std::string name =
        fmt::format("{}-{}-{:016x}.{}",
                    program.constants_owner.empty() ? program.name : program.constants_owner,
                    own_name.substr(own_name.starts_with('_') ? 1 : 0), content_hash(constant),
                    is_json ? "json" : "tbf");
    references[constant.name] = folder + name;
    files.push_back(
        {fmt::format("{}{}{}", model_folder.empty() ? "" : "models/", folder, name),
         [&constant, format](std::ostream& out) { write_constant(out, constant, format); }});
  }
  return references;
}

}  // namespace

void write_constant(std::ostream& out, const Constant& constant, ConstantFormat format) {
  if (format == ConstantFormat::binary) return write_binary(out, constant);
  const Type& type = constant.type;
  const char* member = type.is_dense() ? "values" : type.sizes().empty() ? "cells" : "blocks";
  // The backend reads any other nesting as zeros.
  out << R"({"type": ")" << constant.type.to_string() << R"(", ")" << member << R"(": )";
  write_cells(out, constant, NumberSyntax::json, "\n");
  out << "}\n";
}

std::vector<PackageFile> profile_files(const Program& program, const std::string& schema,
                                       ConstantFormat format, const Surroundings& surroundings) {
  std::vector<PackageFile> files;
  const Placement placement{surroundings, schema, format, add_constants(program, format, files)};
  files.push_back(
      {fmt::format("schemas/{}/{}.profile", schema, program.name),
       [&program, placement](std::ostream& out) { write_profile(out, program, placement); }});
  return files;
}

std::int64_t memory_of_constants(const Program& program, ConstantFormat format) {
  std::int64_t kept = 0;
  std::int64_t to_load = 0;
  for (const Constant& constant : program.constants) {
    const std::int64_t bytes = constant.bytes();
    kept += bytes + (std::ssize(constant.labels) * memory_for_label);
    to_load = std::max(to_load,
                       is_written_as_json(constant, format)
                           ? static_cast<std::int64_t>(constant.cells.size()) * memory_for_json_cell
                           : bytes);
  }
  return kept + to_load;
}

ConstantFiles constant_files(const Program& program, ConstantFormat format) {
  std::vector<PackageFile> files;
  return add_constants(program, format, files);
}

std::vector<PackageFile> model_files(const Program& program, const Surroundings& surroundings) {
  // Vespa takes a JSON file directly under models/ for a tree model.
  const std::string folder = program.name + "_constants/";
  std::vector<PackageFile> files;
  const ConstantFiles references = add_constants(program, ConstantFormat::json, files, folder);
  files.push_back({fmt::format("models/{}.model", program.name),
                   [&program, references, surroundings](std::ostream& out) {
                     write_model(out, program, {.surroundings = surroundings, .files = references});
                   }});
  return files;
}

bool is_constant_file(std::string_view file_name, std::string_view name) {
  const std::size_t dash = file_name.rfind('-');
  if (!file_name.starts_with(std::string(name) + '-') || dash == name.size()) return false;
  const std::string_view tail = file_name.substr(dash + 1);
  return tail.find_first_not_of("0123456789abcdef") == hash_digits &&
         (tail.substr(hash_digits) == ".json" || tail.substr(hash_digits) == ".tbf");
}

}  // namespace onnx2expr::expr
