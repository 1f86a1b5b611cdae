#pragma once

#include "tests/support/models.h"
#include "tests/support/shell.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {

/// `name=value` pairs, with each value an expression.
expr::Values values(std::initializer_list<std::pair<std::string, std::string>> features);

/// The number that Vespa's container gives for a function of a profile. A query input that is not
/// given has its default. The text that the backend receives must pass its check, too.
double served(const fs::path& package, const std::string& profile, const std::string& function,
              const expr::Values& features);

/// Why the backend's check would refuse a deployed profile: an unknown function or a cycle under a
/// phase or a match feature. Empty if it would not.
std::string backend_objection(const Verdict& verdict);

/// A package with the schema `doc`, and beside it the models of testdata/applications.
class App {
 public:
  /// `schema` is a file of testdata/applications, less its extension, or else the schema's text.
  explicit App(const std::string& schema);

  const fs::path& path() const { return package_.path(); }
  const fs::path& folder() const { return folder_.path(); }
  void write(const fs::path& file, std::string_view text) const { package_.write(file, text); }
  void write_beside(const fs::path& file, std::string_view text) const {
    folder_.write(file, text);
  }
  std::string read(const fs::path& file = "schemas/doc.sd") const;
  /// Every file and folder, with a hash of its content.
  std::string listing() const;

  /// Runs a line of bash beside the package, which is `app` there.
  Finished run(const std::string& command) const { return shell(command, folder_.path()); }
  /// Adds the model, which must succeed. Returns the messages.
  std::string add(const std::string& model, const std::string& options) const;
  /// Adding the model must fail with that status, and change nothing. Returns the messages.
  std::string refuse(const std::string& model, const std::string& options, int status = 2) const;

  /// `price` is 1.
  double score(const std::string& profile = "m", expr::Values features = {},
               const std::string& function = "m_rank_score") const;
  /// What deployment hands to the backend under a key; empty if nothing.
  std::string property(const std::string& profile, const std::string& key) const;

 private:
  static std::string command(const std::string& model, const std::string& options);

  TemporaryFolder package_;
  TemporaryFolder folder_;
};

/// The messages, less the notes on unset attributes that nearly every conversion has.
std::string besides_unset(const std::string& messages);

/// A schema with the attribute `price`, and then `rest`.
std::string schema_with(std::string_view rest, std::string_view fields = {});

inline const std::string quality = "function quality() { expression: attribute(price) * 2 }\n";
inline const std::string from_query = "--bind 'x=query(x)' ";
/// Gives `pair` the score `quality + 10 * price`.
inline const std::string quality_row = "--bind 'x=[quality, attribute(price)]' ";

}  // namespace onnx2expr::test
