#include "importer/onnx/booster_graph.h"

#include <numeric>

#include <nlohmann/json.hpp>

#include "importer/data/scalar.h"
#include "importer/onnx/ensemble_graph.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {
namespace {

class BoosterGraph {
 public:
  explicit BoosterGraph(const Booster& booster)
      : booster_(booster),
        result_{{}, booster.facts},
        graph_(*result_.proto.mutable_graph(),
               booster.library == Booster::Library::lightgbm ? DType::float64 : DType::float32) {}

  ParsedModel run() && {
    const std::string row = feature_row();
    Reals bases = booster_.bases;
    std::optional<std::string> sums = booster_.weights.empty()
                                          ? write_trees(graph_, booster_, row, bases, column_names_,
                                                        result_.booster.training_rows)
                                          : weighted_sums(row);
    if (!sums) sums = graph_.constant(Reals(bases.size()), {1, targets()});
    const std::string margin =
        graph_.node("Add", {*sums, graph_.constant(bases, {targets()})}, "margin");
    if (booster_.link != Booster::Link::unknown) add_prediction(margin);
    result_.proto.mutable_graph()->add_output()->set_name(margin);
    describe();
    return std::move(result_);
  }

 private:
  using Reals = GraphWriter::Reals;

  std::int64_t targets() const { return std::ssize(booster_.bases); }

  /// The position of a category in the feature's list, or NaN.
  std::string code_of(const Booster::Feature& feature, const std::string& value) {
    const auto& [labels, are_texts] = feature.categories;
    Reals codes(labels.size());
    std::iota(codes.begin(), codes.end(), 0);
    Reals numbers;
    for (std::size_t i = 0; !are_texts && i < labels.size(); ++i)
      numbers.push_back(number_in(labels[i]).value_or(infinity));
    const std::string found =
        graph_.look_up(value,
                       are_texts ? onnx::MakeAttribute("keys_strings", labels)
                                 : GraphWriter::list("keys_tensor", numbers, DType::float64),
                       codes, -1, feature.name + " position");
    // A table that held NaN could not be a constant.
    const std::string name = feature.name + " code";
    const std::string code = graph_.cast(found, graph_.type(), name);
    const std::string is_new = graph_.node("Less", {code, graph_.constant({0})}, name);
    return graph_.node("Where", {is_new, graph_.constant({not_a_number}), code}, name);
  }

  /// A feature that no tree uses is still an input, so that it may be bound, but nothing reads it.
  std::string feature_row() {
    for (const Booster::Feature& feature : booster_.features) {
      const auto& [labels, are_texts] = feature.categories;
      graph_.input(feature.name, labels.empty() ? graph_.type()
                                 : are_texts    ? DType::string
                                                : DType::float64);
    }
    const std::vector<bool> is_used = booster_.used_features();
    const std::string both_axes = graph_.indices({0, 1});
    Strings cells;
    for (const Booster::Feature& feature : booster_.features) {
      if (!is_used[cells.size()]) {
        cells.push_back(graph_.constant({0}, {1, 1}));
        continue;
      }
      const std::string cell =
          graph_.node("Unsqueeze", {feature.name, both_axes}, feature.name + " cell");
      cells.push_back(feature.categories.labels.empty() ? cell : code_of(feature, cell));
    }
    return graph_.side_by_side(cells, model::booster_row);
  }

  std::string weighted_sums(const std::string& row) {
    const std::string name = "present";
    const std::string x = with_missing_as_nan(graph_, booster_, row, name);
    const std::string present =
        graph_.node("Where", {graph_.node("IsNaN", {x}, name), graph_.constant({0}), x}, name);
    const Shape shape = {std::ssize(booster_.features), targets()};
    return graph_.node("MatMul", {present, graph_.constant(booster_.weights, shape)}, "sums");
  }

  void add_prediction(const std::string& margin) {
    const std::string x =
        booster_.steepness == 1
            ? margin
            : graph_.node("Mul", {margin, graph_.constant({booster_.steepness})}, "logit");
    const std::string prediction = linked(x);
    result_.proto.mutable_graph()->add_output()->set_name(prediction);
    if (booster_.facts.classes.empty() || targets() > 1) return;
    // The sigmoid keeps the digits of a small probability.
    const std::string name = "first_class";
    const std::string first = booster_.link == Booster::Link::sigmoid
                                  ? graph_.node("Sigmoid", {graph_.node("Neg", {x}, name)}, name)
                                  : graph_.node("Sub", {graph_.constant({1}), prediction}, name);
    result_.booster.both_classes = graph_.side_by_side({first, prediction}, "probabilities");
  }

  /// The first target as it is, beside what `change` makes of the others.
  std::string with_later_targets(const std::string& x, const std::string& name,
                                 const std::function<std::string(const std::string&)>& change) {
    Ints later(targets() - 1);
    std::iota(later.begin(), later.end(), 1);
    return graph_.side_by_side(
        {graph_.columns(x, {0}, "first"), change(graph_.columns(x, later, "later"))}, name);
  }

  std::string linked(const std::string& x) {
    using enum Booster::Link;
    const std::string name = "prediction";
    switch (booster_.link) {
      case sigmoid: return graph_.node("Sigmoid", {x}, name);
      case exp: return graph_.node("Exp", {x}, name);
      case softmax: return graph_.node("Softmax", {x}, name);
      case softplus: {
        const std::string power = graph_.node("Exp", {x}, "power");
        return graph_.node("Log", {graph_.node("Add", {power, graph_.constant({1})}, "power")},
                           name);
      }
      case signed_square: return graph_.node("Mul", {x, graph_.node("Abs", {x}, "size")}, name);
      case step:
        return graph_.cast(graph_.node("Greater", {x, graph_.constant({0})}, "is_positive"),
                           graph_.type(), name);
      default:
        return targets() == 1 ? graph_.node("Identity", {x}, name) : linked_together(x, name);
    }
  }

  /// For the links that do nothing to a single target.
  std::string linked_together(const std::string& x, const std::string& name) {
    switch (booster_.link) {
      case Booster::Link::sorted:
        return graph_.node("TopK", {x, graph_.indices({targets()})}, name,
                           {GraphWriter::integer("largest", 0)});
      case Booster::Link::growing: {
        const std::string gaps = with_later_targets(x, "gaps", [&](const std::string& later) {
          const std::string gap = graph_.node("Softplus", {later}, "gap");
          return graph_.node("Add", {gap, graph_.constant({least_gap})}, "gap");
        });
        return graph_.node("CumSum", {gaps, graph_.constant({1}, {}, DType::int64)}, name);
      }
      case Booster::Link::mean_and_variance:
        return with_later_targets(x, name, [&](const std::string& later) {
          return graph_.node("Exp", {graph_.node("Add", {later, later}, "variance")}, "variance");
        });
      default: return graph_.node("Identity", {x}, name);
    }
  }

  void describe() {
    onnx::ModelProto& model = result_.proto;
    model.set_ir_version(10);
    model.mutable_graph()->set_name("booster");
    for (const auto& [domain, version] : {std::pair("", 21), std::pair("ai.onnx.ml", 5)}) {
      onnx::OperatorSetIdProto& opset = *model.add_opset_import();
      opset.set_domain(domain);
      opset.set_version(version);
    }
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(feature_names_key);
    entry.set_value(nlohmann::json(column_names_)
                        .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  const Booster& booster_;
  ParsedModel result_;
  GraphWriter graph_;
  Strings column_names_;
};

}  // namespace

ParsedModel to_onnx(const Booster& booster) { return BoosterGraph(booster).run(); }

}  // namespace onnx2expr::importer
