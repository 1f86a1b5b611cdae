#include "importer/onnx/booster_graph.h"

#include <onnx/defs/attr_proto_util.h>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include "importer/data/scalar.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {
namespace {

using Reals = std::vector<double>;

/// The attributes of a TreeEnsemble.
struct EnsembleLists {
  Ints roots, features, modes, if_true, if_false, true_is_leaf, false_is_leaf, missing_is_true,
      targets;
  Reals thresholds, members, weights;
};

class BoosterGraph {
 public:
  explicit BoosterGraph(const Booster& booster)
      : booster_(booster),
        type_(booster.library == Booster::Library::lightgbm ? onnx::TensorProto::DOUBLE
                                                            : onnx::TensorProto::FLOAT),
        is_used_(booster.features.size()) {
    for (const Booster::Feature& feature : booster.features) taken_.insert(feature.name);
  }

  onnx::ModelProto run() && {
    Reals bases = booster_.bases;
    for (const Booster::Tree& tree : booster_.trees) {
      if (tree.forks[0].test == Booster::Test::leaf && !tree.factor)
        bases[tree.target] += tree.forks[0].value * booster_.scale;
      else
        add_tree(tree);
    }
    const std::string row = feature_row();
    const std::string sums = lists_.roots.empty()
                                 ? constant(Reals(bases.size()), {1, std::ssize(bases)})
                                 : with_linear_terms(ensemble(row), row);
    const std::string margin = node("Add", {sums, constant(bases, {std::ssize(bases)})}, "margin");
    for (const std::string& name : {linked(margin), margin})
      model_.mutable_graph()->add_output()->set_name(name);
    describe();
    return std::move(model_);
  }

 private:
  std::string fresh(const std::string& wanted) {
    std::string name = wanted;
    for (int& count = repeats_[wanted]; !taken_.insert(name).second;)
      name = fmt::format("{}_{}", wanted, ++count + 1);
    return name;
  }

  std::string node(const char* op, const Strings& inputs, const std::string& name,
                   std::vector<onnx::AttributeProto> attributes = {}, const char* domain = "") {
    onnx::NodeProto& added = *model_.mutable_graph()->add_node();
    added.set_op_type(op);
    added.set_domain(domain);
    added.mutable_input()->Add(inputs.begin(), inputs.end());
    added.add_output(fresh(name));
    for (onnx::AttributeProto& attribute : attributes)
      *added.add_attribute() = std::move(attribute);
    return added.output(0);
  }

  static onnx::AttributeProto integer(const char* name, std::int64_t value) {
    return onnx::MakeAttribute(name, value);
  }

  template <typename Number>
  static onnx::TensorProto tensor(const std::vector<Number>& cells, int type, const Shape& shape) {
    onnx::TensorProto made;
    made.set_data_type(type);
    made.mutable_dims()->Add(shape.begin(), shape.end());
    for (const Number cell : cells) {
      if (type == onnx::TensorProto::DOUBLE)
        made.add_double_data(static_cast<double>(cell));
      else if (type == onnx::TensorProto::FLOAT)
        made.add_float_data(static_cast<float>(cell));
      else if (type == onnx::TensorProto::INT64)
        made.add_int64_data(static_cast<std::int64_t>(cell));
      else
        made.add_int32_data(static_cast<int>(cell));
    }
    return made;
  }

  template <typename Number>
  static onnx::AttributeProto list(const char* name, const std::vector<Number>& cells, int type) {
    return onnx::MakeAttribute(name, tensor(cells, type, {std::ssize(cells)}));
  }

  std::string constant(const Reals& cells, const Shape& shape = {}, std::optional<int> type = {}) {
    onnx::TensorProto& added = *model_.mutable_graph()->add_initializer() =
        tensor(cells, type.value_or(type_), shape);
    added.set_name(fresh("constant"));
    return added.name();
  }

  std::string indices(const Reals& cells) {
    return constant(cells, {std::ssize(cells)}, onnx::TensorProto::INT64);
  }
  std::string column_of(const std::string& row, std::int64_t index, const std::string& name) {
    return node("Gather", {row, indices({static_cast<double>(index)})}, name, {integer("axis", 1)});
  }

  /// The ensemble has a column for each way in which it reads a feature.
  std::int64_t column_for(const Booster::Fork& fork) {
    is_used_[fork.feature] = true;
    const Booster::Feature& feature = booster_.features[fork.feature];
    const bool is_whole =
        fork.test == Booster::Test::member && (!feature.texts.empty() || !feature.numbers.empty());
    const Booster::Reading reading = is_whole ? Booster::Reading::plain : fork.reading;
    const auto [entry, is_new] =
        columns_.try_emplace({fork.feature, reading}, std::ssize(column_names_));
    if (is_new)
      column_names_.push_back(feature.name +
                              (reading == Booster::Reading::zero_is_missing ? " unless zero" : ""));
    return entry->second;
  }

  /// The coefficients of each factor have a target of their own, after the true ones.
  std::int64_t target_for(const Booster::Tree& tree) {
    if (!tree.factor) return tree.target;
    is_used_[*tree.factor] = true;
    const std::int64_t group =
        factors_.try_emplace(*tree.factor, std::ssize(factors_) + 1).first->second;
    return (group * std::ssize(booster_.bases)) + tree.target;
  }

  void add_tree(const Booster::Tree& tree) {
    if (tree.forks[0].test == Booster::Test::leaf) {
      // The operator has no tree without a split.
      const Booster::Fork split{.test = Booster::Test::less,
                                .feature = tree.factor.value_or(0),
                                .if_true = 1,
                                .if_false = 2};
      return add_tree({{split, tree.forks[0], tree.forks[0]}, {}, tree.target, tree.factor});
    }
    const std::int64_t target = target_for(tree);
    const std::int64_t first = lists_.roots.emplace_back(std::ssize(lists_.features));
    Ints order = {0};
    const auto add_child = [&](std::int64_t index, Ints& ids, Ints& are_leaves) {
      const bool is_leaf = tree.forks[index].test == Booster::Test::leaf;
      are_leaves.push_back(is_leaf ? 1 : 0);
      ids.push_back(is_leaf ? std::ssize(lists_.weights) : first + std::ssize(order));
      if (!is_leaf) return order.push_back(index);
      lists_.weights.push_back(tree.forks[index].value * booster_.scale);
      lists_.targets.push_back(target);
    };
    // The list grows as it is walked.
    for (std::size_t done = 0; done != order.size();) {
      constexpr std::int64_t at_most = 0, less = 1, member = 6;
      const Booster::Fork& fork = tree.forks[order[done++]];
      const bool is_set = fork.test == Booster::Test::member;
      lists_.features.push_back(column_for(fork));
      lists_.modes.push_back(is_set ? member : fork.test == Booster::Test::less ? less : at_most);
      lists_.thresholds.push_back(is_set ? 0 : fork.value);
      lists_.missing_is_true.push_back(fork.missing_is_true ? 1 : 0);
      if (is_set) {
        std::ranges::copy(tree.sets[static_cast<std::size_t>(fork.value)],
                          std::back_inserter(lists_.members));
        lists_.members.push_back(not_a_number);
      }
      add_child(fork.if_true, lists_.if_true, lists_.true_is_leaf);
      add_child(fork.if_false, lists_.if_false, lists_.false_is_leaf);
    }
  }

  /// The position of a category in the feature's list, or NaN.
  std::string code_of(const Booster::Feature& feature, const std::string& value) {
    Reals codes(std::max(feature.texts.size(), feature.numbers.size()));
    std::iota(codes.begin(), codes.end(), 0);
    const std::string found = node(
        "LabelEncoder", {value}, feature.name + " position",
        {feature.texts.empty() ? list("keys_tensor", feature.numbers, onnx::TensorProto::DOUBLE)
                               : onnx::MakeAttribute("keys_strings", feature.texts),
         list("values_tensor", codes, onnx::TensorProto::DOUBLE),
         list("default_tensor", Reals{-1}, onnx::TensorProto::DOUBLE)},
        "ai.onnx.ml");
    const std::string code = node("Cast", {found}, feature.name + " code", {integer("to", type_)});
    return node("Where",
                {node("Less", {code, constant({0})}, feature.name + " is new"),
                 constant({not_a_number}), code},
                feature.name + " code");
  }

  /// A feature that no tree uses is still an input, so that it may be bound, but nothing reads it.
  std::string feature_row() {
    Strings cells;
    const std::string both_axes = indices({0, 1});
    for (const Booster::Feature& feature : booster_.features) {
      onnx::ValueInfoProto& input = *model_.mutable_graph()->add_input();
      input.set_name(feature.name);
      onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
      type.set_elem_type(!feature.texts.empty()    ? onnx::TensorProto::STRING
                         : feature.numbers.empty() ? type_
                                                   : onnx::TensorProto::DOUBLE);
      type.mutable_shape();
      if (!is_used_[cells.size()]) {
        cells.push_back(constant({0}, {1, 1}));
        continue;
      }
      const std::string cell = node("Unsqueeze", {feature.name, both_axes}, feature.name + " cell");
      cells.push_back(feature.texts.empty() && feature.numbers.empty() ? cell
                                                                       : code_of(feature, cell));
    }
    return node("Concat", cells, model::booster_row, {integer("axis", 1)});
  }

  std::string read_as(Booster::Reading reading, const std::string& x, const std::string& name) {
    if (reading == Booster::Reading::plain) return x;
    if (reading == Booster::Reading::floored) return node("Floor", {x}, name);
    const std::string size = node("Abs", {x}, name);
    if (reading == Booster::Reading::zero_is_missing)
      return node("Where",
                  {node("LessOrEqual", {size, constant({lightgbm_zero})}, name),
                   constant({not_a_number}), x},
                  name);
    // No category is negative, so truncation differs from Floor only just below zero.
    return node(
        "Where",
        {node("Less", {size, constant({1})}, name), constant({0}), node("Floor", {x}, name)}, name);
  }

  std::string ensemble(const std::string& row) {
    Strings columns(columns_.size());
    for (const auto& [key, column] : columns_) {
      const std::string& name = column_names_[column];
      columns[column] = read_as(key.second, column_of(row, key.first, name), name);
    }
    using onnx::MakeAttribute;
    EnsembleLists all = std::move(lists_);
    std::vector<onnx::AttributeProto> attributes;
    attributes.push_back(
        integer("n_targets", std::ssize(booster_.bases) * (std::ssize(factors_) + 1)));
    for (const auto& [name, values] : {std::pair("tree_roots", &all.roots),
                                       {"nodes_featureids", &all.features},
                                       {"nodes_truenodeids", &all.if_true},
                                       {"nodes_falsenodeids", &all.if_false},
                                       {"nodes_trueleafs", &all.true_is_leaf},
                                       {"nodes_falseleafs", &all.false_is_leaf},
                                       {"nodes_missing_value_tracks_true", &all.missing_is_true},
                                       {"leaf_targetids", &all.targets}})
      attributes.push_back(MakeAttribute(name, std::exchange(*values, {})));
    attributes.push_back(list("nodes_modes", all.modes, onnx::TensorProto::UINT8));
    attributes.push_back(list("nodes_splits", all.thresholds, type_));
    attributes.push_back(list("leaf_weights", all.weights, type_));
    if (!all.members.empty()) attributes.push_back(list("membership_values", all.members, type_));
    return node("TreeEnsemble", {node("Concat", columns, "columns", {integer("axis", 1)})}, "sums",
                std::move(attributes), "ai.onnx.ml");
  }

  std::string with_linear_terms(const std::string& sums, const std::string& row) {
    if (factors_.empty()) return sums;
    const auto targets = static_cast<double>(booster_.bases.size());
    const auto group = [&](double number) {
      return node(
          "Slice",
          {sums, indices({number * targets}), indices({(number + 1) * targets}), indices({1})},
          "coefficients");
    };
    Strings terms = {group(0)};
    for (const auto& [feature, number] : factors_) {
      // Where the feature is missing, all its coefficients are zero.
      const std::string coefficient = group(static_cast<double>(number));
      const std::string product =
          node("Mul", {coefficient, column_of(row, feature, "factor")}, "term");
      terms.push_back(node(
          "Where", {node("Equal", {coefficient, constant({0})}, "is_unused"), coefficient, product},
          "term"));
    }
    return node("Sum", terms, "linear_sums");
  }

  std::string linked(const std::string& margin) {
    const std::string x = booster_.steepness == 1
                              ? margin
                              : node("Mul", {margin, constant({booster_.steepness})}, "logit");
    const std::string name = "prediction";
    const auto as_number = [&](const std::string& value) {
      return node("Cast", {value}, name, {integer("to", type_)});
    };
    switch (booster_.link) {
      case Booster::Link::sigmoid: return node("Sigmoid", {x}, name);
      case Booster::Link::exp: return node("Exp", {x}, name);
      case Booster::Link::softmax: return node("Softmax", {x}, name);
      case Booster::Link::softplus:
        return node("Log", {node("Add", {node("Exp", {x}, "power"), constant({1})}, "power")},
                    name);
      case Booster::Link::signed_square: return node("Mul", {x, node("Abs", {x}, "size")}, name);
      case Booster::Link::step:
        return as_number(node("Greater", {x, constant({0})}, "is_positive"));
      case Booster::Link::best_class:
        return as_number(node("ArgMax", {x}, "best_class", {integer("axis", 1)}));
      default: return node("Identity", {x}, name);
    }
  }

  void describe() {
    model_.set_ir_version(10);
    model_.mutable_graph()->set_name("booster");
    for (const auto& [domain, version] : {std::pair("", 21), std::pair("ai.onnx.ml", 5)}) {
      onnx::OperatorSetIdProto& opset = *model_.add_opset_import();
      opset.set_domain(domain);
      opset.set_version(version);
    }
    const auto add = [&](const std::string& key, std::string_view value) {
      onnx::StringStringEntryProto& entry = *model_.add_metadata_props();
      entry.set_key(key);
      entry.set_value(std::string(value));
    };
    add(library_key, to_string(booster_.library));
    add(feature_names_key, nlohmann::json(column_names_)
                               .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    for (const std::string& note : booster_.notes) add(note_key, note);
    for (const std::string& name : booster_.former_names) add(former_name_key, name);
    if (!booster_.has_column_order) add(unordered_key, "");
  }

  const Booster& booster_;
  int type_;
  onnx::ModelProto model_;
  EnsembleLists lists_;
  std::vector<bool> is_used_;
  Strings column_names_;
  std::map<std::pair<std::int64_t, Booster::Reading>, std::int64_t> columns_;
  std::map<std::int64_t, std::int64_t> factors_;
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

}  // namespace

onnx::ModelProto to_onnx(const Booster& booster) { return BoosterGraph(booster).run(); }

}  // namespace onnx2expr::importer
