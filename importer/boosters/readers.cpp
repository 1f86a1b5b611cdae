#include "importer/boosters/readers.h"

#include <fmt/ranges.h>
#include <charconv>
#include <cmath>
#include <set>
#include "expr/base/files.h"
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

std::string_view without_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool is_lightgbm_text(std::string_view text) {
  const std::string_view rest = text.starts_with("tree") ? without_blanks(text.substr(4)) : "";
  return rest.starts_with("version=") || rest.starts_with("num_class=");
}

Error with_remedy(const Error& error) {
  if (!error.hint().empty()) return error;
  return error.with_hint("the file may be cut off or damaged: save or copy it again");
}

void with_json_errors(const std::function<void()>& read) {
  try {
    read();
  } catch (const BoosterJson::exception& error) {
    const std::string_view message = error.what();
    throw invalid("{}", message.substr(message.find(' ') + 1, 200));
  }
}

Booster read_json_booster(std::string_view text) {
  // UBJSON follows the brace with the type of the length of a key.
  const bool is_binary = text.starts_with("{L") || text.starts_with("{i") || text.starts_with("{U");
  std::map<std::string_view, std::unique_ptr<TreeReader>> readers;
  readers["tree_info"] = lightgbm_json_reader();
  readers["learner"] = xgboost_model_reader();
  readers[""] = xgboost_dump_reader();
  const TreeSink sink = [&](std::string_view key, BoosterJson& tree) {
    readers.at(key)->add(tree);
  };
  const BoosterJson file =
      is_binary ? parse_booster_ubjson(text, sink) : parse_booster_json(text, sink);
  for (const char* key : {"tree_info", "learner"}) {
    if (file.contains(key)) return std::move(*readers.at(key)).finish(file);
  }
  if (file.contains("features_info")) return read_catboost(file);
  if (file.is_array() && !file.empty() && file[0].is_null())
    return std::move(*readers.at("")).finish(file);
  throw invalid("this is JSON, but not a model of LightGBM, XGBoost or CatBoost")
      .with_hint("name the file that save_model wrote, or an ONNX model");
}

Booster read_any_booster(std::string_view bytes) {
  const std::string_view text = without_blanks(without_byte_order_mark(bytes));
  std::optional<Booster> booster;
  try {
    with_json_errors([&] {
      booster = is_lightgbm_text(text) ? read_lightgbm_text(text) : read_json_booster(text);
    });
  } catch (const Error& error) {
    throw with_remedy(error);
  }
  return std::move(booster).value();
}

}  // namespace

bool looks_like_booster(std::string_view head) {
  const std::string_view text = without_blanks(head);
  return text.starts_with('{') || text.starts_with('[') || is_lightgbm_text(text);
}

Booster read_booster(std::string_view bytes) {
  Booster booster = read_any_booster(bytes);
  std::set<std::string_view> names;
  for (const Booster::Feature& feature : booster.features) {
    if (feature.name.empty() || !names.insert(feature.name).second)
      throw invalid("two features are called '{}', or one has no name", feature.name)
          .with_hint("train with distinct names");
  }
  return booster;
}

std::vector<double> numbers_in_text(std::string_view text) {
  const auto is_between = [](char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == ',' || c == '[' || c == ']';
  };
  std::vector<double> numbers;
  for (auto at = text.begin(); (at = std::find_if_not(at, text.end(), is_between)) != text.end();) {
    const std::string_view word(at, std::find_if(at, text.end(), is_between));
    const auto [end, error] =
        std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    if (error != std::errc() || end != word.data() + word.size())
      throw invalid("'{}' is not a number", word.substr(0, 40));
    at = word.end();
  }
  return numbers;
}

std::int64_t to_index(double number) {
  if (!(std::abs(number) <= UINT32_MAX) || number != std::floor(number))
    throw invalid("{} is not an index", number);
  return static_cast<std::int64_t>(number);
}

void read_numbered_tree(std::size_t number, const std::function<void()>& read) {
  try {
    with_json_errors(read);
  } catch (const Error& error) {
    throw with_remedy(error.within(fmt::format("tree {}", number)));
  }
}

Booster::Link link_of(std::string_view objective,
                      std::initializer_list<std::pair<std::string_view, Booster::Link>> table) {
  for (const auto& [names, link] : table) {
    if (fmt::format(" {} ", names).find(fmt::format(" {} ", objective)) != std::string::npos)
      return link;
  }
  return Booster::Link::unknown;
}

void note_version(Booster& booster, std::vector<double> version,
                  const std::vector<double>& tested) {
  version.resize(std::min(version.size(), tested.size()));
  if (version <= tested) return;
  booster.facts.notes.push_back(fmt::format(
      "the file is from {} {}, and the newest that is tested is {}; compare with its predictions "
      "by 'onnx2expr verify --data'",
      booster.facts.library, fmt::join(version, "."), fmt::join(tested, ".")));
}

}  // namespace onnx2expr::importer
