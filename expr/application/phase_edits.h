#pragma once

#include "expr/application/application.h"
#include "expr/application/edit.h"
#include "expr/application/edit_record.h"
#include "expr/syntax/program.h"

/// Making a phase of the user's rank by a model, and taking that back.
///
/// Several models may take one setting in turn, and go again in any order. So each one's record has
/// the user's own value, and the number of its turn. When a model goes, the setting returns to the
/// model that had it last, or else to the user.
namespace onnx2expr::expr {

/// Such as `second-phase`.
std::string phase_name(Phase phase);

/// Adds lines at the end of a profile, or of its block for `phase`, and records what it takes to
/// close that block as before.
void append_to(const Profile& profile, const std::string& phase,
               const std::vector<std::string>& lines, Edit& edit, EditRecords& records);

/// Sets the program's phase in `target`, unless that already uses the score. `records` are the
/// model's own. Returns what changes, as keys of the profile's definitions.
std::vector<Key> set_phase(const Application& application, const Profile& target,
                           const Program& program, Edit& edit, EditRecords& records,
                           std::vector<Diagnostic>& remarks);

/// The three steps that undo it. Each needs the application as the one before has left it.

/// A setting that the user has changed since stays.
void restore_settings(const Profile& ours, Edits& edits);
void remove_empty_phases(const Profile& ours, Edits& edits);
void close_blocks(const Profile& ours, Edits& edits);

/// For a model from a release that kept no records: removes each phase that is nothing but the
/// score, if it has the form that we write and no first phase is lost.
void remove_unrecorded_phases(const Profile& ours, Edits& edits, std::vector<Diagnostic>& remarks);

}  // namespace onnx2expr::expr
