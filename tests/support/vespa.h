#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/eval/evaluator.h"
#include "tests/support/process.h"

/// Vespa's own deployment code and container evaluator, in one JVM for all tests.
namespace onnx2expr::test {

struct Request {
  fs::path root;  ///< An application package.
  std::string profile;
  std::vector<std::string> functions = {};
  std::vector<expr::Values> rows = {};
  bool stateless = false;
  std::string query = {};    ///< A request for Vespa's Query class to parse.
  bool unsent = false;       ///< Whether a scalar query input that a row lacks has its default.
  std::string schema = {};   ///< By default the first.
  bool is_deployed = false;  ///< Whether the last request deployed this very package.
};

struct Verdict {
  std::string error;  ///< Empty if the package deployed and every function was evaluated.
  std::vector<std::string> warnings;
  /// What deployment hands to the backend.
  std::map<std::string, std::string> properties;
  std::map<std::string, std::string> query_properties;
  std::vector<expr::Values> rows;
};

Verdict ask_vespa(const Request& request);

/// An application with one schema `doc`, which has an attribute for each that `program` reads.
void write_application(const TemporaryFolder& folder, const expr::Program& program);

/// `program` with the expressions that deployment made of its own.
expr::Program as_deployed(expr::Program program, const Verdict& verdict);

}  // namespace onnx2expr::test
