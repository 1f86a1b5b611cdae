#pragma once

#include <set>

#include "apps/cli/json_text.h"
#include "apps/cli/reporter.h"

namespace onnx2expr::cli {

/// What converting and building have done, for a person and for a program.
class Summary {
 public:
  void add(const Job& job, const Program& program, Json verification = nullptr);
  void add(const Job& job, const PackageUpdate& update);

  std::string text() const;
  Json json() const;

 private:
  std::string file_lines_;
  std::string model_lines_;
  std::vector<std::string> packages_;  ///< Those that have changed.
  Json models_ = Json::array();
  Json files_ = Json::array();
  std::set<std::string> profiles_;  ///< Those that rank with a model.
};

}  // namespace onnx2expr::cli
