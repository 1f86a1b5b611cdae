#pragma once

#include <nlohmann/json.hpp>
#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// The reader of each format, and what they share. They throw Error, or the JSON library's
/// errors.

using BoosterJson = nlohmann::json;

/// Also takes the `NaN` and `Infinity` of Python and XGBoost, and drops the statistics of training.
BoosterJson parse_booster_json(std::string_view text);
BoosterJson parse_booster_ubjson(std::string_view bytes);

/// A number, which XGBoost may write as text, and as NaN.
double json_number(const BoosterJson& value);
std::int64_t json_integer(const BoosterJson& value);
/// Numbers with spaces or commas between them, perhaps in brackets.
std::vector<double> numbers_in_text(std::string_view text);
/// Throws Error for a number that is no index.
std::int64_t to_index(double number);

/// Runs `read`, and names the tree in its errors.
void read_numbered_tree(std::size_t number, const std::function<void()>& read);

/// The link that a table gives an objective. Each entry lists names with spaces between them.
Booster::Link link_of(std::string_view objective,
                      std::initializer_list<std::pair<std::string_view, Booster::Link>> table);

Booster read_lightgbm_text(std::string_view text);
Booster read_lightgbm_json(const BoosterJson& file);
Booster read_xgboost_model(const BoosterJson& file);
Booster read_xgboost_dump(const BoosterJson& file);
Booster read_catboost(const BoosterJson& file);

}  // namespace onnx2expr::importer
