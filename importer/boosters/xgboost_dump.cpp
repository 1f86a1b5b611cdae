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

class XgboostDumpReader final : public TreeReader {
 public:
  Booster finish(const BoosterJson& file) && override {
    if (file.size() != booster_.trees.size())
      throw invalid("some entries of its list are no trees");
    if (booster_.features.empty()) booster_.features.push_back({"f0"});
    booster_.facts.is_dump = true;
    booster_.facts.has_column_order = put_in_order(booster_);
    return std::move(booster_);
  }

 private:
  void read(const BoosterJson& dumped) override {
    if (dumped.is_string()) return read_root(parse_booster_json(dumped.get<std::string>()));
    read_root(dumped);
  }

  void read_root(const BoosterJson& root) {
    Booster::Tree tree;
    read_dumped_node(root, tree, booster_, positions_);
    booster_.add(std::move(tree));
  }

  Booster booster_{Booster::Library::xgboost};
  std::map<std::string, std::int64_t> positions_;
};

}  // namespace

std::unique_ptr<TreeReader> xgboost_dump_reader() { return std::make_unique<XgboostDumpReader>(); }

}  // namespace onnx2expr::importer
