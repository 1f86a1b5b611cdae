#include "tests/fuzz/mutate.h"

#include <limits>
#include <memory>
#include <random>

#include "importer/compile/convert.h"

namespace onnx2expr::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void run(Message& model) {
    survey(model);
    if (fields_.empty()) return;
    auto [message, field] = pick(fields_);
    if (below(16) == 0) {
      field = message->GetDescriptor()->field(below(message->GetDescriptor()->field_count()));
    }
    field->is_repeated() ? change_list(*message, field) : change(*message, field, 0);
  }

 private:
  int below(std::int64_t count) { return static_cast<int>(random_() % count); }
  template <typename Choices>
  Choices::value_type pick(const Choices& choices) {
    return choices[below(std::ssize(choices))];
  }

  void survey(Message& message) {
    const Reflection& r = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    r.ListFields(message, &present);
    for (const FieldDescriptor* field : present) {
      fields_.emplace_back(&message, field);
      const bool is_list = field->is_repeated();
      for (int i = 0; i < (is_list ? r.FieldSize(message, field) : 1); ++i) {
        if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
          survey(is_list ? *r.MutableRepeatedMessage(&message, field, i)
                         : *r.MutableMessage(&message, field));
        } else if (field->type() == FieldDescriptor::TYPE_STRING) {
          names_.push_back(is_list ? r.GetRepeatedString(message, field, i)
                                   : r.GetString(message, field));
        }
      }
    }
  }

  std::int64_t integer() {
    constexpr std::int64_t top = std::numeric_limits<std::int64_t>::max();
    if (below(3) != 0) return below(below(2) == 0 ? 8 : 32) - 3;
    const std::int64_t size = (top >> pick(std::array{0, 0, 1, 10, 31, 32, 39, 47, 55})) - below(2);
    return below(3) == 0 ? -size - 1 : size;
  }

  float real() {
    using Float = std::numeric_limits<float>;
    return below(2) == 0 ? static_cast<float>(integer()) / 2
                         : pick(std::array{Float::quiet_NaN(), Float::infinity(),
                                           -Float::infinity(), Float::max(), Float::min()});
  }

  std::string text(const FieldDescriptor* field, std::string old) {
    static const std::vector<OperatorInfo> operators = list_operators();
    if (field->name() == "op_type") return pick(operators).name;
    if (field->type() == FieldDescriptor::TYPE_STRING && below(4) != 0) return pick(names_);
    const std::size_t size = old.size();
    old.resize(size + 8);
    old.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(old.data()), size, old.size()));
    if (field->name() == "raw_data" && below(8) != 0) old.resize(size);
    return old;
  }

  /// `index` is the element of a repeated field; one past the last adds one.
  void change(Message& message, const FieldDescriptor* field, int index) {
    const Reflection& r = *message.GetReflection();
    const bool is_new = field->is_repeated() && index == r.FieldSize(message, field);
    const auto store = [&](auto set, auto set_element, auto add, auto value) {
      if (!field->is_repeated()) return (r.*set)(&message, field, value);
      is_new ? (r.*add)(&message, field, value) : (r.*set_element)(&message, field, index, value);
    };
    using R = Reflection;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return store(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, integer());
      case FieldDescriptor::CPPTYPE_INT64:
        return store(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, integer());
      case FieldDescriptor::CPPTYPE_UINT64:
        return store(&R::SetUInt64, &R::SetRepeatedUInt64, &R::AddUInt64, integer());
      case FieldDescriptor::CPPTYPE_FLOAT:
        return store(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat, real());
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return store(&R::SetDouble, &R::SetRepeatedDouble, &R::AddDouble, real());
      case FieldDescriptor::CPPTYPE_ENUM:
        return store(&R::SetEnum, &R::SetRepeatedEnum, &R::AddEnum,
                     field->enum_type()->value(below(field->enum_type()->value_count())));
      case FieldDescriptor::CPPTYPE_STRING:
        if (is_new) return r.AddString(&message, field, text(field, ""));
        if (!field->is_repeated())
          return r.SetString(&message, field, text(field, r.GetString(message, field)));
        return r.SetRepeatedString(&message, field, index,
                                   text(field, r.GetRepeatedString(message, field, index)));
      default:
        if (!is_new) return r.ClearField(&message, field);
        Message& added = *r.AddMessage(&message, field);
        if (index > 0) added.CopyFrom(r.GetRepeatedMessage(message, field, below(index)));
    }
  }

  void change_list(Message& message, const FieldDescriptor* field) {
    const Reflection& r = *message.GetReflection();
    const int size = r.FieldSize(message, field);
    const bool holds_messages = field->type() == FieldDescriptor::TYPE_MESSAGE;
    if (size == 0 || below(holds_messages ? 2 : 6) == 0) return change(message, field, size);
    if (!holds_messages && below(4) != 0) return change(message, field, below(size));
    r.SwapElements(&message, field, below(size), size - 1);
    if (below(3) != 0) r.RemoveLast(&message, field);
  }

  std::mt19937 random_;
  std::vector<std::pair<Message*, const FieldDescriptor*>> fields_;
  std::vector<std::string> names_ = {""};
};

}  // namespace

void mutate(Message& model, unsigned seed) { Mutator(seed).run(model); }

void chain(onnx::GraphProto& graph, onnx::GraphProto& next) {
  if (graph.output().empty() || next.input().empty()) return;
  const auto rename = [&, joint = next.input(0).name(),
                       suffix = std::to_string(graph.node_size())](std::string& name) {
    if (!name.empty()) name = name == joint ? graph.output(0).name() : name + suffix;
  };
  next.mutable_input()->DeleteSubrange(0, 1);
  for (auto& input : *next.mutable_input()) rename(*input.mutable_name());
  for (auto& output : *next.mutable_output()) rename(*output.mutable_name());
  for (auto& tensor : *next.mutable_initializer()) rename(*tensor.mutable_name());
  for (auto& node : *next.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    std::ranges::for_each(*node.mutable_output(), rename);
  }
  graph.clear_output();
  graph.MergeFrom(next);
}

}  // namespace onnx2expr::fuzz
