#include "importer/graph/node.h"

#include <set>

#include <fmt/ranges.h>

#include "importer/builder/builder.h"
#include "importer/builder/placement.h"
#include "importer/graph/caveats.h"
#include "importer/graph/drift.h"
#include "importer/graph/node_attributes.h"
#include "importer/graph/padding.h"
#include "importer/graph/scope.h"
#include "importer/graph/symbolic_sizes.h"

namespace onnx2expr::importer {
namespace {

const Item absent;

/// The model's inputs that a run-time value depends on.
std::set<std::string> inputs_behind(const Value& value) {
  std::set<std::string> names;
  const expr::Id root = value.node();
  for (const expr::Id id : expr::reachable(value.graph(), {&root, 1})) {
    if (value.graph()[id].op == expr::Op::reference) names.insert(value.graph().label(id));
  }
  return names;
}

bool only_moves_cells(const std::string& op) {
  static const std::set<std::string> all = {"ArrayFeatureExtractor",
                                            "Cast",
                                            "Concat",
                                            "Flatten",
                                            "Gather",
                                            "Identity",
                                            "Reshape",
                                            "Slice",
                                            "Split",
                                            "Squeeze",
                                            "Transpose",
                                            "Unsqueeze"};
  return all.contains(op);
}

/// Whether the operator would make an ordinary result of an integer that is not set. Encoders and
/// trees take it for a missing value, and arithmetic passes its NaN on.
bool hides_unset_integers(const std::string& op) {
  static const std::set<std::string> all = {
      "ArgMax", "ArgMin",    "Binarizer",      "BitwiseAnd", "BitwiseOr",   "BitwiseXor", "Clip",
      "Equal",  "Greater",   "GreaterOrEqual", "Less",       "LessOrEqual", "Max",        "Min",
      "OneHot", "ReduceMax", "ReduceMin",      "Sign",       "TopK"};
  return all.contains(op);
}

Signatures signatures_of(const std::vector<const Item*>& inputs) {
  Signatures all;
  for (const Item* input : inputs) {
    all.emplace_back();
    if (input->is_tensor()) all.back() = {input->tensor().dtype(), input->tensor().shape()};
  }
  return all;
}

template <typename T>
const T& or_empty(const T* list) {
  static const T empty;
  return list == nullptr ? empty : *list;
}

}  // namespace

Diagnostic describe(const model::NodeDef& node, int opset, std::string message, std::string hint) {
  return {.message = std::move(message),
          .hint = std::move(hint),
          .node = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name,
          .op_type = node.op_type,
          .opset = opset};
}

Node::Node(Scope& scope, const model::NodeDef& definition, int opset,
           std::vector<const Item*> inputs)
    : scope_(scope),
      definition_(definition),
      opset_(opset),
      attributes_(std::make_unique<NodeAttributes>(scope.frame(), definition, opset)),
      inputs_(std::move(inputs)) {}

Node::~Node() = default;

std::size_t Node::output_count() const { return definition_.outputs.size(); }

Builder& Node::builder() const { return scope_.context().builder; }

const model::Model& Node::model() const { return scope_.context().model; }

const Item& Node::item(std::size_t index) const {
  return index < inputs_.size() ? *inputs_[index] : absent;
}

const Value& Node::input(std::size_t index) const {
  if (!has_input(index)) throw invalid("its input {} is missing", index);
  return item(index).tensor();
}

std::optional<Value> Node::optional_input(std::size_t index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

Values Node::inputs(std::size_t first) const {
  Values values;
  values.reserve(inputs_.size());
  for (std::size_t i = first; i < inputs_.size(); ++i) values.push_back(input(i));
  return values;
}

const Value& Node::constant_input(std::size_t index) const {
  const Value& value = input(index);
  if (value.is_constant()) return value;
  if (inputs_behind(value).contains(std::string(OpenSizes::label))) {
    throw unsupported("'{}' decides a shape, and follows from the number of rows",
                      definition_.inputs[index])
        .with_hint("fix that number with --dim");
  }
  const std::set<std::string> sources = inputs_behind(value);
  throw unsupported("'{}' decides a shape, but is known only at run time",
                    definition_.inputs[index])
      .with_hint(sources.empty() ? ""
                                 : fmt::format("if it never changes, add --const {}=VALUE",
                                               fmt::join(sources, "=VALUE --const ")));
}

std::int64_t Node::integer_input(std::size_t index) const {
  return reshape(constant_input(index), {}).integers()[0];
}

Shape Node::shape_input(std::size_t index) const {
  if (item(index).symbols) return item(index).symbols->integers();
  Shape sizes = constant_input(index).integers();
  for (const std::int64_t size : sizes) builder().open_sizes().note_fixed(size);
  return sizes;
}

Value Node::index_input(std::size_t index, std::int64_t size) {
  return checked_indices(fill_padding(input(index), item(index).length, 0), size, index);
}

Value Node::checked_indices(const Value& indices, std::int64_t size, std::size_t source) {
  return checked_between(indices, static_cast<double>(-size), static_cast<double>(size - 1),
                         source);
}

Value Node::input_up_to(std::size_t index, std::int64_t most) {
  return checked_between(input(index), 0, static_cast<double>(most), index);
}

Value Node::checked_between(const Value& indices, double low, double high, std::size_t source) {
  if (indices.is_constant() || item(source).holds_labels) return indices;
  if (const std::optional<Drift>& drift = item(source).drift; drift && drift->may_be_small)
    depend_on(drift->bound.with_dtype(DType::boolean));

  const expr::Range range = builder().range_of(indices);
  if (!item(source).may_be_unset && range.low >= low && range.high <= high) return indices;
  const auto fits = [&](const Scalar& a) { return a >= low && a <= high; };
  const Value distinct = indices.with_layout(indices.layout().without_repeats());
  depend_on(any_of(map(distinct, DType::boolean,
                       [&](const Scalar& a) { return select(fits(a), 0, not_a_number); })));
  return map(indices, [&](const Scalar& a) { return select(fits(a), a, 0); });
}

bool Node::has_output(std::size_t index) const {
  return index < output_count() && !definition_.outputs[index].empty();
}

bool Node::has(std::string_view name) const { return attributes_->find(name) != nullptr; }

bool Node::has_text(std::string_view name) const { return attributes_->has<std::string>(name); }

std::int64_t Node::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  const auto* value = attributes_->get<std::int64_t>(name, !fallback);
  return value != nullptr ? *value : fallback.value_or(0);
}

bool Node::flag(std::string_view name, bool fallback) const {
  const std::int64_t value = integer(name, fallback ? 1 : 0);
  if (value != 0 && value != 1)
    throw invalid("its attribute '{}' is {}, but must be 0 or 1", name, value);
  return value == 1;
}

double Node::real(std::string_view name, std::optional<double> fallback) const {
  const auto* value = attributes_->get<float>(name, !fallback);
  return value != nullptr ? *value : fallback.value_or(0);
}

std::string Node::text(std::string_view name, std::optional<std::string> fallback) const {
  const auto* value = attributes_->get<std::string>(name, !fallback);
  return value != nullptr ? *value : std::move(fallback).value_or("");
}

std::size_t Node::choice(std::string_view name, std::span<const std::string_view> choices) const {
  const std::string value = text(name, std::string(*choices.begin()));
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    throw invalid("its attribute '{}' is '{}', but must be one of {}", name, value,
                  fmt::join(choices, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

const Ints& Node::ints(std::string_view name) const {
  return or_empty(attributes_->get<Ints>(name, false));
}

const std::vector<float>& Node::reals(std::string_view name) const {
  return or_empty(attributes_->get<std::vector<float>>(name, false));
}

const Strings& Node::texts(std::string_view name) const {
  return or_empty(attributes_->get<Strings>(name, false));
}

Value Node::tensor(std::string_view name) const {
  Builder& b = builder();
  if (attributes_->has<std::int64_t>(name))
    return b.scalar(Scalar::integer(integer(name)), DType::int64);
  if (attributes_->has<float>(name)) return b.scalar(real(name), DType::float32);
  if (attributes_->has<std::string>(name)) return {b, Array({}, Strings{text(name)})};
  if (attributes_->has<Ints>(name)) return b.vector(ints(name), DType::int64, std::string(name));
  if (attributes_->has<std::vector<float>>(name))
    return b.vector(reals(name), DType::float32, std::string(name));
  if (attributes_->has<Strings>(name)) return {b, Array({std::ssize(texts(name))}, texts(name))};
  return b.stored(attributes_->get<model::Weights>(name, true)->get());
}

const model::GraphDef& Node::graph(std::string_view name) const {
  return **attributes_->get<std::shared_ptr<const model::GraphDef>>(name, true);
}

std::optional<Ints> Node::ints_or_input(std::string_view name, std::size_t index) const {
  if (has_input(index)) return constant_input(index).integers();
  return has(name) ? std::optional(ints(name)) : std::nullopt;
}

Items Node::run(const model::GraphDef& subgraph, const Items& arguments) {
  if (arguments.size() != subgraph.inputs.size()) {
    throw invalid("its subgraph takes {} inputs, but is given {}", subgraph.inputs.size(),
                  arguments.size());
  }
  return Scope(scope_.context(), scope_.frame(), subgraph, &scope_)
      .run(arguments, subgraph.outputs);
}

Items Node::call(const model::Function& function, bool is_definition) {
  const model::GraphDef& body = function.body;
  if (inputs_.size() > body.inputs.size() || output_count() > body.outputs.size()) {
    throw invalid("it has more inputs or outputs than the function that it calls");
  }
  for (const Frame* open = &scope_.frame(); open != nullptr; open = open->caller) {
    if (open->function == &function) throw invalid("the function calls itself, which ONNX forbids");
  }
  Frame frame{function.opsets, attributes_->all(), is_definition, &function, &scope_.frame()};
  frame.arguments.insert(function.defaults.begin(), function.defaults.end());
  if (is_definition) {
    for (const model::NodeDef& node : body.nodes) {
      for (const auto& [name, attribute] : node.attributes) {
        const auto* reference = std::get_if<model::Reference>(&attribute);
        const model::Attribute* value =
            reference == nullptr ? nullptr : attributes_->find(reference->name);
        if (value != nullptr) frame.arguments.emplace(reference->name, *value);
      }
    }
  }
  Items arguments;
  for (std::size_t i = 0; i < body.inputs.size(); ++i) arguments.push_back(item(i));
  Strings wanted;
  for (std::size_t i = 0; i < output_count(); ++i) {
    wanted.push_back(has_output(i) ? body.outputs[i] : "");
  }
  return Scope(scope_.context(), frame, body, nullptr).run(arguments, wanted);
}

Items Node::expand() {
  std::optional<model::Function> function =
      attributes_->schema ? attributes_->schema->expand(definition_, attributes_->all(),
                                                        signatures_of(inputs_), opset_)
                          : std::nullopt;
  if (!function) throw unsupported("ONNX gives no definition of the operator for these operands");
  function->opsets.try_emplace(definition_.domain, opset_);
  return call(*function, true);
}

void Node::depend_on(const std::optional<Value>& overflow) {
  overflow_ = either_overflow(overflow_, overflow);
}

std::int64_t Node::max_length(std::optional<std::int64_t> most) const {
  if (const std::optional<std::int64_t> length = scope_.context().max_length) return *length;
  if (most) return std::max<std::int64_t>(*most, 1);
  throw unsupported("the size of its result depends on the input")
      .with_hint("give an upper bound with --max-length");
}

Value Node::annotate(const Value& value, std::string_view role, std::string comment) const {
  if (value.is_constant()) return value;
  expr::Graph& graph = builder().graph();
  const expr::ScopedLabel label(graph, fmt::format("{}_{}", graph.current_label(), role));
  scope_.context().comments[graph.current_label()] = std::move(comment);
  return value.with_node(graph.function(value.node()));
}

void Node::warn(std::string message, std::string hint) const {
  Diagnostic warning = describe(definition_, opset_, std::move(message), std::move(hint));
  warning.severity = Severity::warning;
  scope_.context().remark(std::move(warning));
}

void Node::note(std::string message, std::string hint) const {
  Diagnostic remark = describe(definition_, opset_, std::move(message), std::move(hint));
  remark.severity = Severity::note;
  scope_.context().remark(std::move(remark));
}

bool Node::may_be_query_text(const Value& text) const {
  const std::set<expr::Id>& sources = scope_.context().query_texts;
  if (sources.empty() || text.is_constant() || text.vocabulary()) return false;
  const expr::Id root = text.node();
  return std::ranges::any_of(expr::reachable(text.graph(), {&root, 1}),
                             [&](expr::Id id) { return sources.contains(id); });
}

Items Node::lower_over_symbols(const Operator& op) {
  const std::vector<const Item*> counted = inputs_;
  Items known;
  for (const Item* input : counted)
    known.push_back(input->symbols ? Item(*input->symbols) : *input);
  std::ranges::transform(known, inputs_.begin(), [](const Item& each) { return &each; });
  Items results = op.lower(*this).items;
  inputs_ = counted;
  for (Item& result : results) {
    // A narrow type holds a small count, but not an id.
    const DTypeInfo& type = info(result.tensor().dtype());
    if (definition_.op_type.starts_with("Cast") &&
        (type.bits < 32 || result.tensor().dtype() == DType::string ||
         (is_float(result.tensor().dtype()) &&
          builder().range_of(result.tensor()).magnitude() >= 0x1p24)))
      return op.lower(*this).items;
    result = sizes_item(result.tensor());
  }
  return results;
}

Items Node::lower(const Operator& op) {
  if (attributes_->schema) {
    attributes_->schema->check_form(definition_);
    // ONNX's own definitions do not always keep to the types of the operators that they use.
    if (!scope_.frame().is_definition && definition_.op_type != "DictVectorizer")
      attributes_->schema->check_types(signatures_of(inputs_));
  }
  for (const Item* input : inputs_) {
    if (input->length && op.padding == Padding::refused) throw cannot_take_padding();
    depend_on(input->overflow);
    if (input->may_be_unset && input->is_tensor() && is_integer(input->tensor().dtype()) &&
        model().booster.library.empty() && hides_unset_integers(definition_.op_type))
      depend_on(any_of(map(fill_padding(input->tensor(), input->length, 0), DType::boolean,
                           [](const Scalar& a) { return select(is_nan(a), not_a_number, 0); })));
  }
  const std::string& name = definition_.op_type;
  const bool may_be_unset = std::ranges::any_of(inputs_, &Item::may_be_unset);
  Items results = keeps_symbols(name, inputs_) ? lower_over_symbols(op) : op.lower(*this).items;
  for (Item& result : results) {
    // The nodes of a subgraph have seen to this, and may have taken symbols from around it.
    if (definition_.captures.empty()) result = with_open_axes(std::move(result), inputs_);
    result.overflow = either_overflow(result.overflow, overflow_);
    if (!result.is_tensor()) continue;
    if (op.padding == Padding::cellwise)
      result.length = common_length(inputs_, result.tensor().rank());
    const bool has_integers = is_integer(result.tensor().dtype());
    result.may_be_unset |= may_be_unset && (has_integers || only_moves_cells(name));
    result.holds_labels |=
        !inputs_.empty() && inputs_[0]->holds_labels && only_moves_cells(name) && name != "Concat";
    if (has_integers && !result.drift) result.drift = common_drift(inputs_);
  }
  add_caveats(definition_, inputs_, results, scope_.context().caveats);
  return results;
}

}  // namespace onnx2expr::importer
