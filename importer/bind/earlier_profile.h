#pragma once

#include "expr/application/profile.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// What the profile that is already written for a model says about its inputs. If there is no such
/// profile, it knows nothing.
class EarlierProfile {
 public:
  EarlierProfile(const std::optional<Schema>& schema, const std::string& name);

  /// What an input, a column or a bound inner value read, spelt as in the header.
  std::optional<std::string> source_of(const std::string& input) const;
  /// Whether it had an input of that name or read such a feature, or had been told that it is gone.
  bool knew(const std::string& name) const;

  /// Whether there is such a profile, and its command does not say that it has several classes.
  bool is_for_one_class() const;

 private:
  const expr::Profile* profile_ = nullptr;
  std::map<std::string, std::string> sources_;
  std::set<std::string> gone_;
};

}  // namespace onnx2expr::importer
