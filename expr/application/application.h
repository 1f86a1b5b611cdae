#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "expr/application/fields.h"
#include "expr/application/profile.h"
#include "expr/syntax/ast.h"

namespace onnx2expr::expr {

class Resolver;

/// A schema with all that it inherits and imports.
struct SchemaModel {
  /// The profile that `inherits NAME` finds here, or null.
  const Profile* find_profile(const std::string& profile) const;
  /// Its own profiles, and those of its ancestors that they do not hide.
  std::vector<const Profile*> reachable_profiles() const;
  /// Those of them that have a definition of their own.
  std::vector<const Profile*> definers_of(const Key& key) const;
  /// Whether `other` is this schema, or one that it inherits as a schema and not only as a
  /// document.
  bool has_profiles_of(const SchemaModel& other) const;
  /// Itself, and the schemas whose documents it inherits.
  std::vector<const SchemaModel*> lineage() const;

  std::string name;
  const SourceFile* file = nullptr;
  std::vector<std::string> parent_names = {};  ///< Of the schema and of its document.
  std::vector<const SchemaModel*> parents = {};
  const SchemaModel* base = nullptr;  ///< The one that it inherits as a schema.
  Fields fields = {};
  Definitions shared = {};  ///< Constants and ONNX models outside any profile.
  std::map<std::string, Profile*> profiles = {};
  std::multimap<Key, const Profile*> definers = {};
  /// The profiles that inherit one that does not exist, by its name.
  std::multimap<std::string, const Profile*> orphans = {};
  /// False if something that it inherits or imports is not in the package, or cannot be read.
  bool is_complete = true;
  std::vector<Problem> problems = {};
};

/// An expression in a schema or in an `.expression` file.
struct Expression {
  const SourceFile* file;
  Ast ast;
};

/// What Vespa makes of a package's files. It never changes, and any thread may use it.
class Application {
 public:
  explicit Application(Sources sources);
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application();

  const Sources& sources() const { return sources_; }
  const std::map<std::string, SchemaModel>& schemas() const { return schemas_; }
  /// Throws Error if there is none, or if its file cannot be read.
  const SchemaModel& schema(const std::string& name) const;
  const std::deque<Profile>& profiles() const { return profiles_; }
  /// The profile and all that inherit it, in any schema.
  std::vector<const Profile*> descendants(const Profile& profile) const {
    return descendants(std::vector{&profile});
  }
  std::vector<const Profile*> descendants(std::vector<const Profile*> profiles) const;

  /// The type that a query profile type gives `query(name)`, or null.
  const std::string* query_profile_type(const std::string& name) const;

  /// Of a function or a phase. Throws Problem.
  const Expression& expression(const Definition& definition) const;
  /// What names mean in one of `profiles()`.
  Resolver& resolver(const Profile& profile) const;

 private:
  void add_profile(SchemaModel& schema, const SourceFile& file, const Statement& block,
                   const Profile* outer);
  void add_profiles(SchemaModel& schema);
  void link_parents(Profile& profile);

  Sources sources_;
  std::map<std::string, SchemaModel> schemas_;
  std::deque<Profile> profiles_;
  std::unordered_multimap<const Profile*, const Profile*> children_;
  std::map<std::string, std::string> query_types_;
  int unknown_parents_ = 0;

  mutable std::mutex mutex_;
  mutable std::unordered_map<const Statement*, Expression> expressions_;
  mutable std::unordered_map<const Profile*, std::unique_ptr<Resolver>> resolvers_;
};

/// A declared type as Vespa prints it: `double` for any number and for none at all.
std::string type_name(std::string_view declared);

/// "did you mean 'a'?" if one of `names` is near, and otherwise nothing.
std::string suggestion(std::string_view wrong, std::vector<std::string> names);

}  // namespace onnx2expr::expr
