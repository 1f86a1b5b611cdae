#include "expr/syntax/names.h"

#include <algorithm>

#include <fmt/format.h>

namespace onnx2expr::expr {
namespace {

// Each name stands between two spaces.
constexpr std::string_view keywords =
    " if in switch case default f true false abs acos asin atan atan2 bit ceil cos cosh elu erf"
    " exp fabs floor fmod hamming isNan ldexp log log10 pow relu round sigmoid sign sin sinh sqrt"
    " square tan tanh avg count max median min prod sum argmax argmin cell_cast cell_order concat"
    " cosine_similarity diag euclidean_distance expand filter_subspaces join l1_normalize"
    " l2_normalize map map_subspaces matmul merge random range reduce rename softmax tensor top"
    " unpack_bits xw_plus_b ";
constexpr std::string_view other_reserved_names =
    " attribute bm25_for_labels constant customTokenInputIds firstphase"
    " globalphase lightgbm normalize_linear num_docs_indexed onnx onnxModel onnx_vespa query"
    " queryTermDocumentFrequency rankingExpression reciprocal_rank reciprocal_rank_fusion"
    " secondphase tokenAttentionMask tokenInputIds tokenTypeIds value xgboost inline unranked ";

bool is_listed(std::string_view name, std::string_view list) {
  for (std::size_t at = list.find(name); !name.empty() && at != std::string_view::npos;
       at = list.find(name, at + 1)) {
    if (at > 0 && list[at - 1] == ' ' && list.substr(at + name.size()).starts_with(' '))
      return true;
  }
  return false;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_identifier_character(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, is_identifier_character);
}

std::string to_identifier(std::string_view text, std::string_view fallback) {
  if (is_identifier(text)) return std::string(text);
  std::string name;
  for (const char c : text) {
    if (is_identifier_character(c) && c != '_') {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return std::string(fallback);
  return is_letter(name[0]) ? name : fmt::format("{}_{}", fallback, name);
}

bool is_plain_label(std::string_view label) {
  return !label.empty() && std::ranges::all_of(label, [](char c) {
    return c >= ' ' && c <= '~' && std::string_view("{}\"'\\#").find(c) == std::string_view::npos;
  });
}

bool is_keyword(std::string_view name) { return is_listed(name, keywords); }

bool is_reserved(std::string_view name) {
  // In a generator, a dimension would hide a feature of its name.
  const bool is_dimension = name.size() > 1 && (name[0] == 'd' || name[0] == 'e') &&
                            name.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return is_dimension || is_keyword(name) || is_listed(name, other_reserved_names);
}

bool is_reserved_in_query(std::string_view name) { return name == "unpack_bits"; }

std::string NameTable::claim(const std::string& wanted) {
  const auto [entry, is_new] = last_suffix_.try_emplace(wanted, 1);
  if (is_new && !is_taken_(wanted)) return wanted;
  int& suffix = entry->second;
  while (true) {
    std::string name = fmt::format("{}_{}", wanted, ++suffix);
    if (last_suffix_.try_emplace(name, 1).second) return name;
  }
}

}  // namespace onnx2expr::expr
