#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <set>
#include "importer/boosters/facts.h"
#include "importer/data/array.h"

/// An ONNX model as plain data, so that nothing outside this folder needs protobuf.
namespace onnx2expr::importer::model {

/// A stored tensor, which is decoded when it is first needed. Copies share it.
class Weights {
 public:
  explicit Weights(std::function<Array()> decode)
      : state_(std::make_shared<State>(State{std::move(decode), nullptr})) {}

  /// Throws Error.
  const std::shared_ptr<const Array>& get() const {
    if (!state_->array) {
      state_->array = std::make_shared<const Array>(state_->decode());
      state_->decode = nullptr;  // Frees the encoded bytes.
    }
    return state_->array;
  }

 private:
  struct State {
    std::function<Array()> decode;
    std::shared_ptr<const Array> array;
  };
  std::shared_ptr<State> state_;
};

struct GraphDef;

/// In a function's body, stands for the calling node's attribute of this name.
struct Reference {
  std::string name;
};

/// `std::monostate` is a kind of attribute that no operator here reads.
using Attribute =
    std::variant<std::monostate, std::int64_t, float, std::string, Ints, std::vector<float>,
                 Strings, Weights, std::shared_ptr<const GraphDef>, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct NodeDef {
  std::string name;
  std::string domain;  ///< "" for ONNX's default domain.
  std::string op_type;
  std::string overload;
  Strings inputs;  ///< An omitted one is "".
  Strings outputs;
  Attributes attributes;
  Strings captures;  ///< The values that its subgraphs read from around it.

  std::vector<const GraphDef*> subgraphs() const;
  /// Null if it has no such attribute of that type.
  template <typename T>
  const T* find(std::string_view attribute_name) const {
    const auto found = attributes.find(attribute_name);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }
  /// Empty or zero if it has none, whatever ONNX's default is.
  template <typename T>
  const T& attribute(std::string_view attribute_name) const {
    static const T none{};
    const T* value = find<T>(attribute_name);
    return value == nullptr ? none : *value;
  }
};

struct InputDef {
  std::string name;
  std::string form;  ///< Empty for a tensor, and otherwise "a sequence", "a map" and so on.
  std::int64_t element_type = 0;
  PartialShape shape;
  /// For a map that is read as a row of numbers: the key of each cell.
  std::shared_ptr<const Array> keys = {};
};

struct GraphDef {
  std::vector<InputDef> inputs;  ///< In the main graph, without those that are also initializers.
  std::vector<std::pair<std::string, Weights>> initializers;
  std::vector<NodeDef> nodes;
  Strings outputs;
  /// What the file says of them, which conversion never relies on.
  std::vector<InputDef> declared_outputs = {};

  /// The length of all its lists of names and of attribute values. Subgraphs are left out.
  std::int64_t listed_items() const;
  /// Its size in nodes, where one with long lists counts as several.
  double bulk() const;
  /// These values, and all that they are computed from.
  std::set<std::string> needed_for(const Strings& values) const;
};

/// The version of each domain.
using Opsets = std::map<std::string, int>;

struct Function {
  GraphDef body;
  Opsets opsets;
  Attributes defaults;
};

/// An input whose ids are looked up; see id_inputs.h.
struct IdInput {
  bool has_unknown_id = false;
  /// What the source must stand for when it is not set.
  std::string when_unset = {};
};
using IdInputs = std::map<std::string, IdInput>;

/// The inner value of a booster that has all its columns.
inline constexpr const char* booster_row = "features";

struct Model {
  GraphDef graph;
  Opsets opsets;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions;
  /// The last inputs of the graph, which are inner values in the file.
  std::vector<InputDef> cut_values = {};

  /// What the metadata calls the cells of the row that the model, or a booster's trees, read.
  Strings feature_names = {};
  BoosterFacts booster = {};
  IdInputs id_inputs = {};

  /// The main graph, the functions' bodies, and all subgraphs.
  std::vector<const GraphDef*> graphs() const;
};

}  // namespace onnx2expr::importer::model
