#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "expr/application/sources.h"

namespace onnx2expr::expr {

struct Profile;
struct SchemaModel;

/// The parts of a profile, which each inherit by a rule of their own.
enum class Part : std::uint8_t {
  function,
  input,
  constant,
  model,
  phase,         ///< Its expression, under a name such as `first-phase`.
  setting,       ///< Such as `strict`, or `second-phase rerank-count`.
  rank_setting,  ///< Of a field, such as `weight title`.
  property,
};

using Key = std::pair<Part, std::string>;

struct Definition {
  const SourceFile* file = nullptr;  ///< Null for what Vespa supplies.
  const Statement* statement = nullptr;
  const Profile* owner = nullptr;  ///< Null at the level of the schema.

  Place place() const { return file == nullptr ? Place() : file->place(*statement); }
  /// Its type, values and path, spelt the same way wherever they are equal.
  std::string value() const;
  /// Whether it is a function that we wrote for the profile below to override.
  bool is_stand_in() const;
};

using Definitions = std::map<Key, Definition>;

/// Null if there is none.
const Definition* find(const Definitions& definitions, Part part, std::string_view name);
/// The names under one part.
std::vector<std::string> names_of(const Definitions& definitions, Part part);

struct Profile {
  /// Fills `own` and `lists` from `statement`.
  void read();

  Place place() const { return file == nullptr ? Place() : file->place(*statement); }
  /// Itself and its ancestors, each once, and each before its own parents where there is one way
  /// up.
  std::vector<const Profile*> lineage() const;
  bool is_or_inherits(const Profile& other) const;
  /// Its own definitions, and those that it inherits.
  Definitions visible() const;
  /// The entries of a list such as `match-features`, its own or inherited, with where each is.
  std::map<std::string, Place> features(std::string_view list) const;
  std::vector<const Statement*> own_lists(std::string_view list) const;

  std::string name;  ///< `outer.inner` for a nested one.
  const SchemaModel* schema = nullptr;
  const SourceFile* file =
      nullptr;  ///< Null for `default` and `unranked`, unless they are declared.
  const Statement* statement = nullptr;
  const Profile* outer = nullptr;
  std::vector<const Profile*> parents = {};
  Definitions own = {};
  /// Whether we wrote it, and if so the user's profile that it adds its model to, if any.
  bool is_generated = false;
  std::string into = {};
  /// The model's file, if we named the profile after it.
  std::string origin = {};
  std::string_view header = {};  ///< The comments at the top of one that we wrote.
  /// Those of its own text and its list of parents.
  std::vector<Problem> problems = {};
};

/// The default of an input, on one line; empty if it has none.
std::string default_of(const Definition& input);

/// The names of the three lists of features.
inline constexpr std::string_view feature_lists[] = {"match-features", "summary-features",
                                                     "rank-features"};

/// Something that two parents both give, which Vespa rejects.
struct Conflict {
  Key key;  ///< A list of features counts as a setting.
  Problem problem;
};

/// Those that the profile does not settle by a definition of its own.
std::vector<Conflict> conflicts_of(const Profile& profile);

/// Without comments and white space, and with each number in one spelling.
std::string canonical(std::string_view text);

}  // namespace onnx2expr::expr
