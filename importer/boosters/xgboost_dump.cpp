#include <charconv>
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

/// Returns the position of the node.
std::int64_t read_dumped_node(const BoosterJson& node, Booster::Tree& tree, Booster& booster,
                              std::map<std::string, std::int64_t>& positions) {
  const std::int64_t position = std::ssize(tree.forks);
  tree.forks.push_back({.value = node.contains("leaf") ? json_float(node.at("leaf")) : 0});
  if (node.contains("leaf")) return position;
  const BoosterJson& split = node.at("split");
  const std::string name =
      split.is_string() ? split.get<std::string>() : std::to_string(json_integer(split));
  const auto [known, is_new] = positions.try_emplace(name, std::ssize(booster.features));
  if (is_new) booster.features.push_back({name});
  if (!node.contains("split_condition"))
    throw unsupported("'{}' is an indicator, whose threshold the dump leaves out", name)
        .with_hint("save the model with save_model");
  const bool missing_is_yes = json_integer(node.at("missing")) == json_integer(node.at("yes"));
  Booster::Fork fork{Booster::Test::less, Booster::Reading::plain, missing_is_yes, missing_is_yes,
                     known->second};
  if (const BoosterJson& condition = node.at("split_condition"); condition.is_array()) {
    tree.test_members(fork, condition);
    fork.reading = Booster::Reading::floored;
    booster.features[fork.feature].has_only_codes = true;
  } else {
    fork.value = json_float(condition);
  }
  fork.rows = json_rows(json_part(node, "cover"));
  const BoosterJson& children = node.at("children");
  const std::size_t yes =
      json_integer(children.at(0).at("nodeid")) == json_integer(node.at("yes")) ? 0 : 1;
  if (json_integer(children.at(yes).at("nodeid")) != json_integer(node.at("yes")) ||
      json_integer(children.at(1 - yes).at("nodeid")) != json_integer(node.at("no")))
    throw invalid("the children of a node are not those that it names");
  fork.if_true = read_dumped_node(children.at(yes), tree, booster, positions);
  fork.if_false = read_dumped_node(children.at(1 - yes), tree, booster, positions);
  tree.forks[position] = fork;
  return position;
}

/// A dump's features are met in the order of its splits. If they are called `f0`, `f1`, ... or just
/// by numbers, this gives each the position that it had in training, and returns true.
bool put_in_order(Booster& booster) {
  const std::string prefix = booster.features[0].name.starts_with('f') ? "f" : "";
  Ints positions;
  for (const Booster::Feature& feature : booster.features) {
    const std::string& name = feature.name;
    std::int64_t position = -1;
    std::from_chars(name.data() + std::min(prefix.size(), name.size()), name.data() + name.size(),
                    position);
    if (position < 0 || position >= max_booster_width || name != prefix + std::to_string(position))
      return false;
    positions.push_back(position);
  }
  std::vector<Booster::Feature> ordered(std::ranges::max(positions) + 1);
  for (std::size_t i = 0; i < ordered.size(); ++i) ordered[i].name = prefix + std::to_string(i);
  for (std::size_t i = 0; i < positions.size(); ++i) ordered[positions[i]] = booster.features[i];
  booster.features = std::move(ordered);
  for (Booster::Tree& tree : booster.trees) {
    for (Booster::Fork& fork : tree.forks) fork.feature = positions[fork.feature];
  }
  return true;
}

}  // namespace

Booster read_xgboost_dump(const BoosterJson& file) {
  Booster booster{Booster::Library::xgboost};
  std::map<std::string, std::int64_t> positions;
  for (std::size_t i = 0; i < file.size(); ++i) {
    read_numbered_tree(i, [&] {
      Booster::Tree tree;
      // Python's get_dump gives each tree as a string.
      if (file[i].is_string())
        read_dumped_node(parse_booster_json(file[i].get<std::string>()), tree, booster, positions);
      else
        read_dumped_node(file[i], tree, booster, positions);
      booster.add(std::move(tree));
    });
  }
  if (booster.features.empty()) booster.features.push_back({"f0"});
  booster.facts.is_dump = true;
  booster.facts.has_column_order = put_in_order(booster);
  return booster;
}

}  // namespace onnx2expr::importer
