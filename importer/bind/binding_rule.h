#pragma once

#include "importer/bind/application_names.h"
#include "importer/bind/earlier_profile.h"
#include "importer/bind/score_text.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {

/// An input of a model, or a column of its row that the file has a name for.
struct NamedInput {
  enum class By : std::uint8_t {
    option,  ///< `--bind` names it.
    name,    ///< Its name stands for something.
    query,   ///< It reads the query, for want of anything else.
  };

  std::string name;
  const model::InputDef* input = nullptr;
  bool is_needed = true;
  By by = By::query;
  Binding binding = {};
  /// All that its name stands for, if no option binds it. With several, `binding` has the first.
  Features meanings = {};
};

/// The one rule that gives each input its source; see docs/bindings.md. It only chooses, and
/// binding_checks.h refuses what would be a guess. Its arguments must outlive it.
class BindingRule {
 public:
  /// `profile` is the model's name. Throws Error for a binding that cannot be read.
  BindingRule(const model::Model& of_model, const std::string& profile, const Options& given);

  /// Listing them takes time, which a model whose inputs are all bound need not spend.
  const ApplicationNames& names() const;
  /// The features that the needed inputs and the score read.
  Features features_read() const;
  /// Whether options may name this input or column.
  bool has_input(const std::string& name) const;
  /// Whether an option for an input or a feature that the model lacks is left over from before it
  /// was retrained. Otherwise it is a mistake, and ignoring it could give a wrong score.
  bool is_gone(const std::string& name) const;
  /// The columns of the model's row in their order, if its file has names for them.
  const Strings& columns() const { return columns_; }
  /// The name under which that row can be bound as a whole.
  const std::string& row() const { return row_; }
  /// Whether `inputs` are the columns of an ONNX file's one input.
  bool binds_columns() const { return binds_columns_; }

  const model::Model& model;
  const Options& options;
  ScoreText score;
  const EarlierProfile earlier;
  std::vector<NamedInput> inputs;  ///< Those that are not made constant.

 private:
  /// Whether the input is bound to the function or the rank feature of its own name.
  bool reads_namesake(const std::string& input) const;
  void find_columns();
  void choose(NamedInput& named, const std::string& query_name) const;

  std::string profile_;
  mutable std::optional<ApplicationNames> names_;
  Strings columns_;
  std::string row_;
  bool binds_columns_ = false;
};

/// Whether one of the features is `wanted`, or is made from it.
bool is_among(const expr::FeatureRef& wanted, const Features& features);

/// Whether a stored binding says what `NAME-features.txt` does, under the column's former name.
bool repeats_feature_list(const model::Model& model, const std::string& name,
                          const std::string& source);

}  // namespace onnx2expr::importer
