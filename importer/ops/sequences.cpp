#include "importer/graph/padding.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// The position in input 1 or 2. One past the end is allowed where `room` is 1.
std::int64_t position_in(const Node& n, std::size_t input, std::int64_t room = 0) {
  const std::int64_t size = std::ssize(n.item(0).elements());
  const std::int64_t position = n.has_input(input) ? n.integer_input(input) : size - 1 + room;
  if (position < -size || position >= size + room) {
    throw invalid("position {} is outside a sequence of {}", position, size);
  }
  return position < 0 ? position + size : position;
}

/// Each change copies the list, which a long loop would otherwise do unnoticed.
Values copy_of_elements(const Node& n) {
  n.builder().budget().spend_cells(std::ssize(n.item(0).elements()),
                                   double{sizeof(Value)} / sizeof(double));
  return n.item(0).elements();
}

Value sequence_at(Node& n) {
  const Values& elements = n.item(0).elements();
  if (n.input(1).is_constant()) return elements[position_in(n, 1)];
  const auto is_alike = [&](const Value& x) { return x.shape() == elements[0].shape(); };
  if (!std::ranges::all_of(elements, is_alike)) {
    throw unsupported("it chooses between tensors of different shapes at run time");
  }
  return take(stack(elements, 0), 0,
              from_end(reshape(n.index_input(1, std::ssize(elements)), {}), std::ssize(elements)));
}

Item split_to_sequence(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t axis = n.integer("axis");
  if (n.has_input(1) && n.input(1).rank() > 0) {
    return Item::sequence(split(x, axis, n.constant_input(1).integers()));
  }
  const std::int64_t each = n.has_input(1) ? n.integer_input(1) : 1;
  if (each < 1) throw invalid("the size of its parts must be positive");
  Values parts;
  for (std::int64_t left = x.dim(axis); left > 0; left -= each) {
    n.builder().budget().spend_nodes(1);
    const Value part = slice(x, axis, x.dim(axis) - left, std::min(each, left));
    parts.push_back(n.has_input(1) || n.flag("keepdims") ? part : squeeze(part, {axis}));
  }
  return Item::sequence(std::move(parts));
}

Items sequence_map(Node& n) {
  const model::GraphDef& body = n.graph("body");
  std::vector<Values> sequences(body.outputs.size());
  for (std::size_t i = 0; i < n.item(0).elements().size(); ++i) {
    Items arguments;
    for (std::size_t k = 0; k < n.input_count(); ++k) {
      const Item& input = n.item(k);
      if (!input.is_tensor() && i >= input.elements().size()) {
        throw invalid("its sequences differ in length");
      }
      arguments.push_back(input.is_tensor() ? input : input.elements()[i]);
    }
    const Items results = n.run(body, arguments);
    for (std::size_t k = 0; k < results.size(); ++k) {
      sequences[k].push_back(unpadded(results[k]));
      n.depend_on(results[k].overflow);
    }
  }
  Items results;
  for (Values& sequence : sequences) results.push_back(Item::sequence(std::move(sequence)));
  return results;
}

}  // namespace

void add_sequences(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("SequenceEmpty", 11, [](Node&) { return Item::sequence({}); });
  ops.add("SequenceConstruct", 11, [](Node& n) { return Item::sequence(n.inputs()); });
  ops.add("SequenceInsert", 11, [](Node& n) {
    Values elements = copy_of_elements(n);
    elements.insert(elements.begin() + position_in(n, 2, 1), n.input(1));
    return Item::sequence(std::move(elements));
  });
  ops.add("SequenceErase", 11, [](Node& n) {
    Values elements = copy_of_elements(n);
    elements.erase(elements.begin() + position_in(n, 1));
    return Item::sequence(std::move(elements));
  });
  ops.add("SequenceAt", 11, sequence_at);
  ops.add("SequenceLength", 11, [](Node& n) {
    return n.builder().scalar(Scalar::integer(n.item(0).elements().size()), DType::int64);
  });
  ops.add("SplitToSequence", 11, split_to_sequence);
  ops.add("ConcatFromSequence", 11, [](Node& n) {
    return (n.flag("new_axis") ? stack : concat)(n.item(0).elements(), n.integer("axis"));
  });
  ops.add("SequenceMap", 17, sequence_map);

  // Whether an optional has an element is always known at conversion, so it is just its element.
  ops.add("Optional", 15, [](Node& n) { return n.item(0); });
  ops.add("OptionalHasElement", 15,
          [](Node& n) { return n.builder().scalar(n.has_input(0) ? 1 : 0, DType::boolean); });
  ops.add("OptionalGetElement", 15, [](Node& n) {
    if (!n.has_input(0)) throw invalid("its optional has no element");
    return n.item(0);
  });
}

}  // namespace onnx2expr::importer
