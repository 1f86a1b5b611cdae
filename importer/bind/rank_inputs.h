#pragma once

#include <map>
#include <set>

#include "expr/ir/term.h"
#include "expr/syntax/names.h"
#include "importer/bind/host.h"
#include "importer/graph/context.h"

namespace onnx2expr::importer {

/// A rank feature or an expression, as a node.
struct Bound {
  expr::Term term;
  ResolvedFeature resolved;  ///< Of an expression, the feature's name is its text.
};

/// The rank features that a conversion reads, with their defaults, and the expressions over them.
/// Each function throws Error.
class RankInputs {
 public:
  RankInputs(Context& context, const Options& options, const Host& host,
             const std::set<std::string>& gone);

  /// `natural` is the source as the model would like it. `input` is given if the user has not bound
  /// it. `implied_default` counts unless `--default` gives another.
  Bound read(const expr::Feature& natural, const std::optional<std::string>& unbound_input = {},
             const std::optional<std::string>& implied_default = {});
  /// The same for a feature as Vespa delivers it, which stands for `when_unset` if it is not set.
  Bound delivered(const expr::Feature& natural, const std::vector<double>& when_unset = {},
                  const std::optional<std::string>& unbound_input = {});
  /// A normaliser of one of the model's own functions, which the application does not have yet.
  expr::Id own_normalizer(const expr::FeatureRef& normalizer);

  /// An expression in which `values` have names too.
  expr::Term expression(const std::string& text,
                        const std::map<std::string, expr::Id>& values = {});

  /// The cells that `--default` gives `feature`, under the name `key`; empty if it gives none.
  std::vector<double> default_of(const std::string& key, const expr::Feature& feature,
                                 const std::optional<std::string>& implied = {});
  void check_defaults_are_used() const;

  /// For the estimate. The feature must have been read.
  void set_time_to_read(const std::string& feature, double nanoseconds) {
    all_[positions_.at(feature)].second.feature.nanoseconds_to_read = nanoseconds;
  }

  /// The references that were asked for since the last call.
  expr::Ids take_recent() { return std::exchange(recent_, {}); }

  /// In the order in which they were first read.
  const std::vector<std::pair<expr::Id, ResolvedFeature>>& all() const { return all_; }
  /// The label of each bound expression's function, by its text.
  const std::map<std::string, std::string>& expression_labels() const { return labels_; }

 private:
  Bound with_default(const expr::Feature& natural, const std::optional<std::string>& unbound_input,
                     std::optional<std::string> implied = {});
  Bound declared(const ResolvedFeature& resolved, const std::vector<double>& when_unset);
  expr::Term or_default(const Bound& bound, const std::vector<double>& cells);

  Context& context_;
  const Options& options_;
  const Host& host_;
  std::map<std::string, std::string> defaults_;
  std::set<std::string> used_defaults_;
  std::vector<std::pair<expr::Id, ResolvedFeature>> all_;
  std::map<std::string, std::size_t> positions_;  ///< In `all_`.
  expr::Ids recent_;
  expr::NameTable expression_names_;
  std::map<std::string, std::string> labels_;
};

}  // namespace onnx2expr::importer
