#pragma once

#include "expr/application/fed_features.h"
#include "expr/forests/target.h"
#include "importer/request/binding_syntax.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// A bound feature, as the application delivers it.
struct ResolvedFeature {
  expr::Feature feature;
  expr::Content content = expr::Content::any;

  bool reads_query = false;
};

/// The place of a model in the user's application: the profile that it goes into, or a new one with
/// its parents. With no application, it has only the options to go by.
class Host {
 public:
  /// `features` are all that are bound. `options` must outlive the host. Throws Error.
  Host(const Options& options, const std::string& name, std::span<const expr::FeatureRef> features);

  /// `natural` has the type that the model would like. `unbound_input` is the input's name if it
  /// reads the query only by default. Throws Error.
  ResolvedFeature resolve(const expr::Feature& natural,
                          const std::optional<std::string>& unbound_input, Remarks& remarks) const;

  /// Nothing unless the feature is the whole of such an attribute.
  std::optional<Collection> collection(const expr::FeatureRef& feature) const;
  bool is_text(const expr::FeatureRef& attribute) const;
  bool has_application() const { return schema_ != nullptr; }
  bool has_function(std::string_view name, std::size_t arity) const;
  /// Declares a query input with a default, which is spelled as in a schema. Throws Error.
  void give_default(expr::Feature& input, const std::string& value) const;

  /// How many documents the model's phase scores for a query, as far as that is known.
  double documents_per_query() const;

  expr::FedFeatures fed_features() const { return {application_.get(), resolver_}; }

  expr::FastForest fast_forest() const;
  /// Says why the fast forest is off, unless the user has turned it off.
  void remark_on_fast_forest(Remarks& remarks) const;

  /// The program with its parents, keeping what they give it. Throws Error.
  expr::Program placed(expr::Program program, Remarks& remarks) const;

 private:
  /// A type for a feature that is not bound is harmless, unless it was meant for one that is.
  void check_stated_types(std::span<const expr::FeatureRef> features) const;
  void choose_place(std::span<const expr::FeatureRef> features);
  std::optional<expr::Feature> stated(const std::string& feature) const;
  /// Whether a global phase is to read the model: its own, or else one of the user's.
  bool is_for_global_phase() const;
  ResolvedFeature unchecked(const expr::Feature& natural, Remarks& remarks) const;
  ResolvedFeature query_input(const expr::Feature& natural,
                              const std::optional<std::string>& unbound_input,
                              Remarks& remarks) const;
  void adopt_declaration(ResolvedFeature& resolved, const std::optional<std::string>& unbound_input,
                         Remarks& remarks) const;
  ResolvedFeature other_feature(const expr::Feature& natural, Remarks& remarks) const;
  /// Whether the user has stated the type of a feature that we do not know, or ranks with it
  /// already.
  bool is_vouched_for(const expr::FeatureRef& feature) const;
  void check_attribute(const expr::FeatureRef& feature) const;
  [[noreturn]] void fail(const expr::Problem& problem) const;
  /// Of all the user's functions and phases that a profile has.
  expr::Meaning meaning_of_all(expr::Resolver& resolver) const;
  /// The same for the model's profile.

  const expr::Meaning& inherited() const;
  void check_later_phases(const expr::Program& program, Remarks& remarks) const;
  void keep_match_features(expr::Program& program) const;
  /// The user's own setting of that evaluator in a profile, if there is one.
  static std::optional<bool> stated_fast_forest(expr::Resolver& resolver);
  /// The user's profiles that have the model, or will.
  std::vector<const expr::Profile*> heirs() const;
  /// A profile that would inherit that evaluator, and that it could change; null if there is none.
  const expr::Profile* harmed_by_fast_forest() const;

  const Options& options_;
  std::string name_;

  std::map<std::string, expr::Feature> stated_;
  std::map<std::string, Collection> stated_collections_;

  // These are null with no application.
  std::shared_ptr<const expr::Application> application_;
  const expr::SchemaModel* schema_ = nullptr;
  std::unique_ptr<expr::Profile> new_profile_ = std::make_unique<expr::Profile>();
  std::unique_ptr<expr::Resolver> own_resolver_;
  expr::Resolver* resolver_ = nullptr;
  mutable std::optional<expr::Meaning> inherited_;  ///< A cache.
};

/// `type` is a Vespa type or "string". Throws Error.
expr::Feature feature_of_type(const expr::FeatureRef& ref, const std::string& type);

}  // namespace onnx2expr::importer
