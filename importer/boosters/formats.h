#pragma once

#include <nlohmann/json.hpp>
#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// The reader of each format, and what they share. They throw Error, or the JSON library's
/// errors.

using BoosterJson = nlohmann::json;

/// Takes each tree of XGBoost and LightGBM as soon as it is parsed, with the key at the top of the
/// file under which it stands. That is empty for a file that is a list of trees.
using TreeSink = std::function<void(std::string_view key, BoosterJson& tree)>;

/// The trees that go to `sink` become null, since all of them would take much memory.
/// It also takes the `NaN` and `Infinity` of Python and XGBoost, and drops the statistics of
/// training. CatBoost's `hash_map` becomes binary, with eight bytes for each hash and each double.
BoosterJson parse_booster_json(std::string_view text, const TreeSink& sink = {});
BoosterJson parse_booster_ubjson(std::string_view bytes, const TreeSink& sink);

/// A number, which XGBoost may write as text, and as NaN.
double json_number(const BoosterJson& value);
std::int64_t json_integer(const BoosterJson& value);
inline double json_float(const BoosterJson& value) {
  return static_cast<float>(json_number(value));
}
/// Empty if the object has no such member.
const BoosterJson& json_part(const BoosterJson& object, const char* key);
/// A count of training rows, or one of a list. No score depends on it, so it is 0 if it is absent.
float json_rows(const BoosterJson& counts, std::size_t position = 0);
/// A category or a class: a text as it is, a number written out, and a bool as Python writes it.
std::string json_label(const BoosterJson& value);
/// Numbers with spaces or commas between them, perhaps in brackets.
std::vector<double> numbers_in_text(std::string_view text);
/// Throws Error for a number that is no index.
std::int64_t to_index(double number);

/// Runs `read`, and names the tree in its errors.
void read_numbered_tree(std::size_t number, const std::function<void()>& read);

/// The link that a table gives an objective. Each entry lists names with spaces between them.
Booster::Link link_of(std::string_view objective,
                      std::initializer_list<std::pair<std::string_view, Booster::Link>> table);

/// Adds a note if `version` is later than `tested`. Each starts with a major and a minor number.
void note_version(Booster& booster, std::vector<double> version, const std::vector<double>& tested);

Booster read_lightgbm_text(std::string_view text);

Booster read_catboost(const BoosterJson& file);

/// Reads a file of JSON whose trees come first, one by one.
class TreeReader {
 public:
  TreeReader() = default;
  TreeReader(const TreeReader&) = delete;
  TreeReader& operator=(const TreeReader&) = delete;
  virtual ~TreeReader() = default;

  void add(const BoosterJson& tree) {
    read_numbered_tree(count_++, [&] { read(tree); });
  }
  virtual Booster finish(const BoosterJson& file) && = 0;

 private:
  virtual void read(const BoosterJson& tree) = 0;

  std::size_t count_ = 0;
};

std::unique_ptr<TreeReader> lightgbm_json_reader();
std::unique_ptr<TreeReader> xgboost_model_reader();
std::unique_ptr<TreeReader> xgboost_dump_reader();

}  // namespace onnx2expr::importer
