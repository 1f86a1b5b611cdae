#pragma once

#include <functional>

#include "expr/application/application.h"

/// Which functions and constants the text of a profile names. The functions throw Problem.
namespace onnx2expr::expr {

struct Mention {
  /// The function, phase, list of features or model in which it stands, such as `second-phase`.
  std::string holder;
  Place place;  ///< Of the name itself, unless that is in the trees of a forest of ours.
  std::string name;
};

/// Calls `visit` for each name in an expression that may be a function's or a constant's.
void visit_names(const Ast& expression, const std::function<void(std::string_view)>& visit);

/// In the profile's own text, in the order in which each holder has them.
std::vector<Mention> mentions_in(const Application& application, const Profile& profile);

/// Whether a phase such as `second-phase` calls `function`, itself or through the user's functions.
bool phase_calls(const Application& application, const Profile& profile, const std::string& phase,
                 const std::string& function);

}  // namespace onnx2expr::expr
