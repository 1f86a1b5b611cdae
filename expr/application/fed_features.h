#pragma once

#include "expr/application/resolver.h"
#include "expr/precompute/fed_inputs.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

/// Finds the bound features that follow from a document as it is fed, looking through functions.
class FedFeatures final : Environment {
 public:
  /// With no application, every attribute is taken to be fed.
  FedFeatures(const Application* application, Resolver* resolver);

  /// Nothing unless some of its cells do. The caller adds what the model makes of it.
  std::optional<FedInput> find(const Feature& feature);

  /// Adds how to compute the features that `precomputation.values` reads. Throws Error.
  void explain(Precomputation& precomputation);

 private:
  bool is_function(std::string_view name, std::size_t arity) override;
  MaybeId call(std::string_view function, const std::vector<Argument>& arguments) override;
  MaybeId feature(const FeatureRef& reference) override;

  MaybeId definition_of(const Feature& feature);
  MaybeId attribute(const FeatureRef& reference, const Type& type);
  MaybeId inline_constant(const std::string& name);
  bool is_fed(Term term) const;
  /// With `number` for all that is not fed. As a mask, it has zeros for the rest.
  Term fed_part(Term term, double number, bool as_mask, std::map<Id, Id>& done) const;

  const Application* application_;
  Resolver* resolver_;
  Graph graph_;
  std::map<std::pair<const Definition*, std::vector<Argument>>, MaybeId> calls_;
  std::map<Id, FedAttribute> attributes_;
  std::map<std::string, Id> definitions_;
};

}  // namespace onnx2expr::expr
