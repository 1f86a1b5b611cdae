#include "importer/onnx/id_inputs.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/ranges.h>

#include "expr/base/error.h"
#include "importer/boosters/booster.h"
#include "importer/data/text_lines.h"
#include "importer/onnx/graph_writer.h"

namespace onnx2expr::importer {
namespace {

constexpr const char* ml_domain = "ai.onnx.ml";
constexpr int opset_of_label_encoder = 2;

/// The shapes of the stored tensors, by their names.
std::map<std::string, Shape> stored_shapes(const onnx::GraphProto& graph) {
  std::map<std::string, Shape> shapes;
  for (const onnx::TensorProto& each : graph.initializer())
    shapes[each.name()] = {each.dims().begin(), each.dims().end()};
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.input_size() > 0 && node.output_size() > 0 && shapes.contains(node.input(0)) &&
        (node.op_type() == "Identity" || node.op_type() == "DequantizeLinear" ||
         node.op_type() == "Cast"))
      shapes[node.output(0)] = shapes.at(node.input(0));
    if (node.op_type() != "Constant" || node.attribute_size() != 1 || node.output_size() != 1)
      continue;
    const auto& sizes = node.attribute(0).t().dims();
    shapes[node.output(0)] = {sizes.begin(), sizes.end()};
  }
  return shapes;
}

/// The numbers of rows of the tables that the input's cells reach unchanged.
std::set<std::int64_t> tables_of(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input) {
  std::set<std::string_view> keeps_cells = {"Cast",    "Identity",  "Reshape",   "Flatten",
                                            "Squeeze", "Unsqueeze", "Transpose", "Expand"};
  // A row of floats may have an id in one cell and measurements in the others.
  if (is_integer(static_cast<DType>(input.type().tensor_type().elem_type())))
    keeps_cells.insert({"Slice", "Split", "Gather", "Concat"});
  const std::map<std::string, Shape> shapes = stored_shapes(graph);
  std::set<std::string> ids = {input.name()};
  std::set<std::int64_t> rows;
  for (const onnx::NodeProto& node : graph.node()) {
    const auto reads_ids = [&](int i) {
      return i < node.input_size() && ids.contains(node.input(i));
    };
    if (reads_ids(0) && keeps_cells.contains(node.op_type()))
      ids.insert(node.output().begin(), node.output().end());
    if (node.op_type() != "Gather" || !reads_ids(1) || !shapes.contains(node.input(0))) continue;
    const Shape& table = shapes.at(node.input(0));
    const auto axis = std::ranges::find(node.attribute(), "axis", &onnx::AttributeProto::name);
    rows.insert(
        table[normalize_axis(axis == node.attribute().end() ? 0 : axis->i(), std::ssize(table))]);
  }
  return rows;
}

/// An integer as a field of numbers gives it back.
std::optional<std::int64_t> number_of_label(const std::string& label) {
  const std::int64_t number = std::strtoll(label.c_str(), nullptr, 10);
  return std::to_string(number) == label ? std::optional(number) : std::nullopt;
}

/// Tools write a word such as `<unk>` or `[PAD]` for an id that no value has.
bool is_reserved(const std::string& label) {
  return (label.starts_with('<') && label.ends_with('>')) ||
         (label.starts_with('[') && label.ends_with(']'));
}

class IdLookUp {
 public:
  IdLookUp(const Training& training, const std::string& input, std::int64_t rows)
      : training_(training), input_(input), rows_(rows) {
    if (const auto id = training.unknown_ids.find(input); id != training.unknown_ids.end())
      unknown_ = id->second;
    if (unknown_ && *unknown_ >= rows) {
      throw wrong_usage("--unknown {}={}: the table has only the ids 0 to {}", input, *unknown_,
                        rows - 1)
          .about("unknown", input);
    }
    if (const auto file = training.vocabularies.find(input); file != training.vocabularies.end()) {
      try {
        read_vocabulary(file->second);
      } catch (const Error& error) {
        throw error.within(file->second).about("vocabulary", input);
      }
    }
  }

  DType source_type() const { return texts_.empty() ? DType::int64 : DType::string; }

  /// Returns the name of the ids.
  std::string write(GraphWriter& writer) const {
    if (!ids_.empty()) {
      // An id past the table has no valid score.
      return writer.node("LabelEncoder", {input_}, input_ + " ids",
                         {texts_.empty() ? onnx::MakeAttribute("keys_int64s", numbers_)
                                         : onnx::MakeAttribute("keys_strings", texts_),
                          onnx::MakeAttribute("values_int64s", ids_),
                          GraphWriter::integer("default_int64", unknown_.value_or(rows_))},
                         ml_domain);
    }
    const auto number = [&](std::int64_t value) {
      return writer.constant({static_cast<double>(value)}, {}, DType::int64);
    };
    const std::string is_in_table =
        writer.node("And",
                    {writer.node("Greater", {input_, number(-rows_ - 1)}, input_ + " is not below"),
                     writer.node("Less", {input_, number(rows_)}, input_ + " is not above")},
                    input_ + " is known");
    return writer.node("Where", {is_in_table, input_, number(unknown_.value())}, input_ + " ids");
  }

  model::IdInput facts() const {
    if (ids_.empty()) return {true, std::to_string(unknown_.value())};
    // Any value that is no label will do. 0 is best, since a query that sends nothing reads as 0.
    const auto is_zero = [](const std::string& text) { return number_in(text) == 0; };
    if (!texts_.empty()) {
      std::string text = std::ranges::any_of(texts_, is_zero) ? "unsent" : "0";
      while (std::ranges::count(texts_, text) > 0) text += '_';
      return {unknown_.has_value(), text};
    }
    const std::int64_t lowest = std::ranges::min(numbers_);
    return {unknown_.has_value(), std::to_string(lowest > 0 ? 0 : lowest - 1)};
  }

 private:
  void read_vocabulary(const std::string& file) {
    const std::vector<TextLine> lines = read_lines(file);
    if (std::ssize(lines) != rows_) {
      const Error error =
          wrong_usage("it lists {} labels, but the table that '{}' reads has {} rows", lines.size(),
                      input_, rows_)
              .with_hint(
                  "give each id a line, from id 0 on; one that no value has needs a label "
                  "too, such as <unk>");
      throw lines.empty()
          ? error
          : error.at_line(lines[std::min<std::size_t>(lines.size() - 1, rows_)].number);
    }
    std::unordered_map<std::string_view, std::int64_t> seen(lines.size());
    for (const auto& [number, text] : lines) {
      if (const auto [first, is_new] = seen.emplace(text, number); !is_new) {
        throw wrong_usage("'{}' is on line {} too", text, first->second)
            .with_hint("give each id a label of its own")
            .at_line(number);
      }
    }
    const auto is_number = [](const TextLine& line) {
      return is_reserved(line.text) || number_of_label(line.text);
    };
    const bool are_texts = (training_.reads_text ? training_.reads_text(input_) : std::nullopt)
                               .value_or(!std::ranges::all_of(lines, is_number));
    for (std::int64_t id = 0; id < rows_; ++id) add_label(lines[id], id, are_texts);
    if (ids_.empty()) throw wrong_usage("it has no number, but the source of '{}' is one", input_);
  }

  void add_label(const TextLine& line, std::int64_t id, bool is_text) {
    if (is_text) {
      texts_.push_back(line.text);
    } else if (is_reserved(line.text) || (id == unknown_ && !number_of_label(line.text))) {
      return;
    } else {
      const std::optional<std::int64_t> number = number_of_label(line.text);
      if (!number || std::abs(static_cast<double>(*number)) >= largest_exact) {
        throw wrong_usage("the source of '{}' is a number, and ranking cannot read '{}' from one",
                          input_, line.text)
            .with_hint("bind the input to a field of type string")
            .at_line(line.number);
      }
      numbers_.push_back(*number);
    }
    ids_.push_back(id);
  }

  const Training& training_;
  std::string input_;
  std::int64_t rows_;
  std::optional<std::int64_t> unknown_;
  // One of the first two has a label for each of the ids.
  Strings texts_;
  Ints numbers_;
  Ints ids_;
};

void rename_uses(onnx::GraphProto& graph, const std::string& from, const std::string& to) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    std::ranges::replace(*node.mutable_input(), from, to);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename_uses(*attribute.mutable_g(), from, to);
    }
  }
}

void put_in_front(onnx::ModelProto& model, onnx::ValueInfoProto& input, const IdLookUp& look_up) {
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
  const std::string as_trained = input.name() + " as ids";
  rename_uses(graph, input.name(), as_trained);
  const int old_nodes = graph.node_size();
  GraphWriter writer(graph, DType::int64);
  writer.cast(look_up.write(writer), static_cast<DType>(type.elem_type()), as_trained);
  std::rotate(graph.mutable_node()->pointer_begin(),
              graph.mutable_node()->pointer_begin() + old_nodes,
              graph.mutable_node()->pointer_end());
  type.set_elem_type(static_cast<int>(look_up.source_type()));

  auto& opsets = *model.mutable_opset_import();
  const auto own = std::ranges::find(opsets, ml_domain, &onnx::OperatorSetIdProto::domain);
  onnx::OperatorSetIdProto& opset = own == opsets.end() ? *opsets.Add() : *own;
  opset.set_domain(ml_domain);
  opset.set_version(std::max<std::int64_t>(opset.version(), opset_of_label_encoder));
}

}  // namespace

model::IdInputs look_up_ids(onnx::ModelProto& model, const Training& training) {
  model::IdInputs found;
  for (onnx::ValueInfoProto& input : *model.mutable_graph()->mutable_input()) {
    const std::string& name = input.name();
    if (!training.vocabularies.contains(name) && !training.unknown_ids.contains(name)) continue;
    // Any other vocabulary names the cells of a multi-hot input.
    const std::set<std::int64_t> rows = tables_of(model.graph(), input);
    if (rows.empty()) continue;
    if (rows.size() > 1) {
      throw wrong_usage("the ids in '{}' are for tables of {} rows", name, fmt::join(rows, " and "))
          .with_hint("export the model with an input for each table")
          .about(training.vocabularies.contains(name) ? "vocabulary" : "unknown", name);
    }
    const IdLookUp look_up(training, name, *rows.begin());
    put_in_front(model, input, look_up);
    found[name] = look_up.facts();
  }
  return found;
}

}  // namespace onnx2expr::importer
