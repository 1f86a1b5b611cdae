#pragma once

#include <functional>

#include "expr/application/onnx_models.h"
#include "expr/application/resolver.h"
#include "expr/cost/estimate.h"

namespace onnx2expr::expr {

/// What Vespa's own feature for a model's file takes, and the features that it reads by itself.
struct ImportCost {
  double nanoseconds = 0;
  Names features = {};
};

/// Given the types of an ONNX model's inputs, by their names. Nothing if it cannot be told.
using ImportEstimator =
    std::function<std::optional<ImportCost>(const OnnxModel&, const std::map<std::string, Type>&)>;

/// Adds up the time of expressions in one profile. A function or a model counts once, however many
/// of them reach it, since Vespa computes it once for each hit.
class CostWalk final : Environment {
 public:
  /// All three must outlive it.
  CostWalk(const Application& application, Resolver& resolver, const ImportEstimator& estimator);

  /// Takes a function for one that is paid for already, whatever the profile has under its name.
  void assume(const std::string& function, const Type& type);
  /// Does nothing if the profile has no such phase.
  void add_phase(const std::string& phase);
  void add_feature(const std::string& feature);

  const ReachedCost& cost() const { return cost_; }

 private:
  /// A function with its arguments, a model or a rank feature.
  struct Item {
    std::string label;
    double nanoseconds = 0;  ///< Its own.
    bool is_estimated = true;
    bool has_tensors = false;
    bool is_in_backend = false;  ///< Even if a global phase reads it.
    Side side = Side::constant;
    std::string model = {};
    std::optional<Type> type = {};
    std::vector<std::size_t> reads = {};
  };

  bool is_function(std::string_view name, std::size_t arity) override;
  MaybeId call(std::string_view function, const std::vector<Argument>& arguments) override;
  MaybeId feature(const FeatureRef& reference) override;

  /// The position of the item of that key, which `make` describes the first time.
  template <typename Make>
  std::size_t item_for(const std::string& key, Make make);
  /// A node that stands for the item in the expression that is being read.
  MaybeId read(std::size_t item);
  Item read_expression(std::string label, const Ast& expression, const Arguments& parameters);
  Item read_function(const Definition& function, const std::vector<Argument>& arguments);
  Item read_model(const OnnxModel& model);
  Meaning meaning_of(const std::string& feature);
  void count(std::size_t position, bool is_in_container);

  const Application& application_;
  Resolver& resolver_;
  const ImportEstimator& estimator_;
  std::map<std::string, Place> match_features_;
  Graph graph_;
  std::vector<Item> items_;
  std::map<std::string, std::size_t> positions_;
  /// For each expression that is being read, the items that it has named so far.
  std::vector<std::vector<std::size_t>> named_;
  std::set<std::size_t> counted_;
  ReachedCost cost_;
};

}  // namespace onnx2expr::expr
