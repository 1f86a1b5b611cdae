#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/values/feature.h"
#include "expr/values/tensor.h"
#include "expr/values/type.h"

namespace onnx2expr::expr {

/// What an input, or one of its cells, is bound to: one rank feature, or an expression.
struct InputSource {
  bool is_feature() const { return !ref.is_text; }
  bool operator==(const InputSource& other) const { return text == other.text; }

  FeatureRef ref;
  /// The features and functions that it names. An expression may also list some of its dimensions.
  std::vector<FeatureRef> reads = {ref};
  std::string text = ref.to_string();
};

/// How the cells of an input are read from rank features.
struct Wiring {
  enum class Form : std::uint8_t {
    cells,     ///< Those of one source.
    row,       ///< One source for each cell.
    unpacked,  ///< The bits of a source's bytes.
    present,   ///< 1 for each row or element that there is.
    labels,    ///< The labels of a mapped tensor, as ids.
  };

  Form form = Form::cells;
  std::vector<InputSource> sources = {};
  Type type = {};  ///< Of each.
  /// For an array: the feature that gives its length.
  std::string count = {};
  /// For a multi-hot input: the label of each cell.
  std::shared_ptr<const Names> keys = {};
  double for_zero = 0;  ///< What an entry of 0 in such an input becomes.
  /// The axis that has any number of rows. Inputs with equal `row_set` have the same rows.
  std::optional<std::int64_t> open_axis = {};
  std::size_t row_set = 0;
  std::int64_t id_count = 0;     ///< Labels are ids below this.
  bool ignores_misfits = false;  ///< Otherwise a label or a length that does not fit gives NaN.
};

/// An input of the model, and where its value comes from.
struct Input {
  std::string name;
  std::string dtype;   ///< The element type in the model, such as "float" or "string".
  std::string source;  ///< The binding, such as "query(dense)".
  Type type;           ///< With the model's axes as d0, d1, ...
  Wiring wiring = {};
  Names columns = {};  ///< The name of each source, if a row was bound column by column.
};

/// A rank feature that the expressions read.
struct Feature {
  FeatureRef ref;
  Type type;
  bool is_string = false;
  /// The application may tell more than the kind of feature does.
  Dependencies dependencies = ref.dependencies();
  /// For a query input: whether a parent declares it, and otherwise its default, as in a schema.
  bool is_inherited = false;
  std::string default_value = {};
  /// A default in the old form, which is a rank property.
  std::optional<std::string> default_property = {};
  bool is_stated = false;  ///< Whether the user gave its type.
  /// The rank features that it is or reads, which we do not know but the user vouches for.
  Names vouched = {};
  /// The cells that it stands for when it is not set; empty if it has no such default.
  std::vector<double> when_unset = {};
  std::string name = ref.to_string();  ///< The key of its value.
  double nanoseconds_to_read = 0;      ///< Only where that is known to be slow.

  bool is_query_input() const { return ref.kind() == FeatureRef::Kind::query; }

  std::string type_text() const { return is_string ? "string" : type.to_string(); }
};

struct Constant {
  /// What its cells take in Vespa.
  std::int64_t bytes() const {
    return static_cast<std::int64_t>(cells.size()) * bytes_in(type.cell());
  }

  std::string name;
  Type type;
  Cells cells;
  Names labels = {};  ///< Of the blocks of cells, if a dimension is mapped.
};

/// A function of a profile, which may take arguments. Deployment leaves such a call to the backend.
struct Relay {
  std::string name;
  Names parameters = {};
  std::string expression =
      {};  ///< Empty for the one that has the expression of the function itself.
};

struct Function {
  std::string name;
  Type type;
  std::string expression;  ///< One line.
  std::string comment = {};
  bool is_forest = false;
  bool is_for_fast_forest = false;
  /// That forest's estimated time, which depends on the training data as well as on its text.
  double forest_nanoseconds = 0;

  /// Why it has a form that looks odd, for each form that no earlier function has.
  Names reasons = {};
  /// What a profile has in its place, so that a global phase gets it from the backend. The last has
  /// its name.
  std::vector<Relay> relays = {};
  bool is_in_container = false;  ///< Whether only the container can compute it.
  bool is_input = false;         ///< Whether it is an input of the model, or a bound expression.
};

/// A class of a classifier.
using Label = std::variant<std::int64_t, std::string>;

struct Output {
  std::string name;
  std::string dtype;  ///< The element type in the model.
  std::string function;
  Type type;
  std::vector<Label> labels = {};
  /// For an output padded to a maximum length, the function that gives its true length.
  std::string length_function = {};
};

enum class Phase : std::uint8_t { none, first, second, global };

inline std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, 4> names = {"none", "first", "second", "global"};
  return names.at(static_cast<std::size_t>(phase));
}

/// The score of a hit for which the model has none. It is below the range of a float, so that
/// `normalize_linear` leaves it out, and small enough for Vespa to rescale the other hits by it.
inline constexpr double invalid_score = -1e50;

inline constexpr const char* fast_forest_property = "vespa.eval.use_fast_forest";

/// What a program was made from, for those who review it.
struct Provenance {
  /// A word of a command, which may end in the path of a file.
  struct Word {
    std::string text;
    std::filesystem::path path = {};
  };

  std::string file_name;
  std::string digest;           ///< SHA-256; empty if the model came through a named pipe.
  std::vector<Word> arguments;  ///< The model and its options.
};

struct Precomputation;

/// A converted model: everything that the writers need, and nothing of how it was made.
struct Program {
  std::string name;
  std::vector<std::string> inherits;
  std::vector<Input> inputs;
  std::vector<Feature> features;
  std::vector<Constant> constants;
  std::vector<Function> functions;  ///< Each comes after those that it calls.
  std::vector<Output> outputs;

  Phase phase = Phase::none;
  std::string score_function;  ///< The scalar to rank by, if there is one.
  std::optional<int> rerank_count;
  std::vector<std::string> match_features;
  bool use_fast_forest = false;
  /// Whether the container would get some functions wrong, if they were taken without their relays.
  bool is_backend_only = false;

  /// The user's profile that is to have the model and its phase, if it does not stand alone.
  std::string into;
  bool with_children = false;  ///< Whether that profile's children may change their ranking too.
  /// The lines of the header that record its edits of the user's files.
  Names edit_records;
  /// What the files of its constants are named after, if it shares them with other profiles.
  std::string constants_owner;
  /// The parents whose match-features it adds to.
  std::vector<std::string> inherited_match_features;
  std::map<std::string, std::string> rank_properties;
  /// More of a profile's text, which its place in the application calls for.
  std::vector<std::string> statements;
  /// The model's file, if the program is named after it. Another of that name must not replace it.
  std::filesystem::path origin;
  /// Null unless it reads some of its work from a field of the document.
  std::shared_ptr<const Precomputation> precomputation;
  /// The function of each bound expression, by its text.
  std::map<std::string, std::string> bound_expressions;
  std::optional<Provenance> provenance;
  /// The inputs and features that options name, but that retraining has removed.
  Names gone;

  bool takes_any_rows() const {
    return std::ranges::any_of(
        inputs, [](const Input& input) { return input.wiring.open_axis.has_value(); });
  }
};

}  // namespace onnx2expr::expr
