#pragma once

#include "expr/application/application.h"
#include "expr/application/edit.h"
#include "expr/syntax/program.h"

/// A model goes into a profile of the user's by standing between it and its parents: the profile
/// inherits ours, and ours inherits what it did. Vespa takes such a chain in every schema, where it
/// often rejects a second parent. Ours has a stand-in for each function that the model reads from
/// the profile, which overrides it by its name.
namespace onnx2expr::expr {

/// The profile that gets the new parent: the outermost, since a nested one must inherit the one
/// around it.
const Profile& host_of(const Profile& target);

/// Whether `ours` already stands where splice() would put it.
bool is_in_place(const Profile& ours, const Profile& target);

/// Undoes splice() for `ours`, except for the phase. If `target` is not null, it too stops
/// inheriting `ours`.
void unsplice(const Application& application, const Profile& ours, const Profile* target,
              Edits& edits);

struct Spliced {
  Program program;  ///< Of our own profile.
  /// The expressions and counts of phases that the target gets anew.
  std::vector<Key> new_settings = {};
  /// What else the target lacked, each as a clause for a message.
  Names lacks = {};
};

/// Edits the profile that `program` goes into.
Spliced splice(const Application& application, const Profile& target, Program program, Edits& edits,
               std::vector<Diagnostic>& remarks);

/// Whether the model was added by a release that records its edits.
bool has_records(const Profile& ours);

/// An empty profile that sees what the program's expressions will see.
Profile place_of(const Program& program, const SchemaModel& schema);

/// Our profile with its place in the hierarchy, its records and nothing else.
Program hollowed(const Profile& ours);

}  // namespace onnx2expr::expr
