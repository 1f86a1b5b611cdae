#pragma once

#include "expr/application/application.h"
#include "expr/syntax/environment.h"
#include "expr/values/feature.h"

namespace onnx2expr::expr {

/// How many hits a second or a global phase ranks, unless the profile says otherwise.
inline constexpr int default_rerank_count = 100;

/// What a scalar is known to hold.
enum class Content : std::uint8_t {
  any,
  number,
  float32,
  text,
  flag,
  flag_or_unset,
  int8,
  int32,
  int64
};

/// What is known of a feature or an expression in one profile.
struct Meaning {
  /// Takes in what a part of it reads.
  void absorb(const Meaning& part);
  /// Whether the backend cannot compute it.
  bool needs_container() const;

  std::optional<Type> type = {};  ///< Nothing if it cannot be known.
  Content content = Content::any;
  Dependencies dependencies = {};
  /// Equal in two profiles if it reads the same definitions in both.
  std::size_t fingerprint = 0;
  /// Those that matter only where the backend computes it.
  std::vector<Problem> problems = {};
  /// What the container would get wrong, if it were to compute it.
  std::string container_fault = {};
  /// Whether the container would run an `onnx()` model to compute it.
  bool runs_model = false;
  bool has_normalizer = false;
  std::set<std::string> undeclared_inputs = {};
  std::set<std::string> later_features = {};  ///< Those that `checked_release` lacks.
  bool has_trees = false;  ///< Whether the backend may take some of it for a forest.
};

/// Infers what names mean in one profile, as deployment does. Any thread may use it.
class Resolver final : Environment {
 public:
  Resolver(const Application& application, const Profile& profile);

  const Profile& profile() const { return profile_; }
  const Definitions& visible() const { return visible_; }
  const Definition* find(Part part, std::string_view name) const {
    return expr::find(visible_, part, name);
  }

  /// The count that the profile sets or inherits for a phase such as "second".
  std::optional<int> rerank_count(std::string_view phase) const;

  /// These throw Problem.

  /// Of a feature or a call of a function, which is written at `place`.
  Meaning meaning(const Ast& feature, const Place& place = {});
  Meaning meaning(const std::string& feature, const Place& place = {});
  /// Of a phase's expression.
  Meaning meaning(const Definition& phase);

 private:
  struct Result {
    MaybeId node;
    Meaning meaning;
  };

  bool is_function(std::string_view name, std::size_t arity) override;
  MaybeId call(std::string_view function, const std::vector<Argument>& arguments) override;
  MaybeId feature(const FeatureRef& reference) override;
  void rejected_by(Engine engine, const std::string& reason) override;

  Result evaluate(const Ast& written, const Place& place, const Arguments& parameters);
  Result evaluate_function(const Definition& function, const std::vector<Argument>& arguments);
  void leave_to_backend(const Definition& function, Meaning& meaning) const;
  Meaning& current() { return *frames_.back().meaning; }
  const Place& place() const { return frames_.back().place; }
  MaybeId leaf(const FeatureRef& reference, const std::optional<Type>& type, Content content);

  // In resolver_features.cpp.
  MaybeId attribute(const FeatureRef& reference);
  MaybeId query(const FeatureRef& reference);
  MaybeId constant(const FeatureRef& reference, const std::string& name);
  MaybeId built_in(const FeatureRef& reference);
  MaybeId onnx(const FeatureRef& reference);
  MaybeId unknown(const FeatureRef& reference);
  void check_field(const FeatureRef& reference, std::string field);
  void check_use(const FeatureRef& reference);
  MaybeId normalizer(const FeatureRef& reference);
  MaybeId read_argument(const FeatureRef& argument);

  struct Frame {
    Place place;
    Meaning* meaning;
  };

  const Application& application_;
  const Profile& profile_;
  const Definitions visible_;
  const std::map<std::string, Place> match_features_;

  std::mutex mutex_;
  Graph graph_;
  std::unordered_map<Id, Content> contents_;
  std::map<std::pair<const Definition*, std::vector<Argument>>, Result> calls_;
  std::vector<Frame> frames_;
  std::vector<std::string_view> callers_;
};

}  // namespace onnx2expr::expr
