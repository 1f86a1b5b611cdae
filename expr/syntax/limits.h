#pragma once

#include <cstddef>

/// How deep expressions may go before Vespa fails to deploy or to evaluate them.
namespace onnx2expr::expr::limits {

/// Levels of operations in one function. Deployment takes twice as long for each further level.
constexpr int levels_per_function = 12;

/// Peeks nested in a function. The schema parser reads three levels of braces, with its own.
constexpr int braces_per_function = 2;

/// Functions that call each other in a chain. The backend allows 256 features, and the phase,
/// the leaf feature and the user's own functions take some of them.
constexpr int chained_functions = 240;

/// Levels along any path through all functions, which Vespa's Java code follows by recursion.
constexpr int levels_per_path = 1000;

/// The same in a `.model` file, where deployment expands every call. Past this it is only slow.
constexpr int levels_per_model_file = 33;

/// Levels of one decision tree, which Vespa's parsers read by recursion.
constexpr int levels_per_tree = 256;

/// ZooKeeper takes 50 MiB by default for a request, which also holds the file's path.
inline constexpr std::size_t bytes_per_profile = 52'000'000;

}  // namespace onnx2expr::expr::limits
