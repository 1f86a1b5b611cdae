#include "tests/support/application.h"

#include <regex>

#include "expr/base/files.h"

namespace onnx2expr::test {
namespace {

/// Follows the text as deployment printed it, and shares no code with the check that it judges.
std::string objection_in(const Verdict& verdict, const std::string& text,
                         std::vector<std::string> path) {
  static const std::regex name(
      R"((rankingExpression\([\w@.]+\))|\b(firstPhase|secondPhase)\b|\b(missing|s\d|t\d|u|normalize|rrank)\b)");
  for (std::sregex_iterator found(text.begin(), text.end(), name), end; found != end; ++found) {
    // The names that random applications may leave undefined. Deployment wraps a function's.
    if ((*found)[3].matched) return found->str() + " is unknown";
    const std::string key = (*found)[1].matched            ? found->str() + ".rankingScript"
                            : found->str() == "firstPhase" ? "vespa.rank.firstphase"
                                                           : "vespa.rank.secondphase";
    if (std::ranges::count(path, key) > 0) return key + " is in a cycle";
    const auto body = verdict.properties.find(key);
    if (body == verdict.properties.end() && key == "vespa.rank.firstphase") continue;
    if (body == verdict.properties.end()) return key + " is not defined";
    path.push_back(key);
    if (std::string objection = objection_in(verdict, body->second, path); !objection.empty())
      return objection;
    path.pop_back();
  }
  return "";
}

}  // namespace

expr::Values values(std::initializer_list<std::pair<std::string, std::string>> features) {
  expr::Values result;
  for (const auto& [name, text] : features) result[name] = expr::evaluate(text);
  return result;
}

std::string backend_objection(const Verdict& verdict) {
  for (const char* key : {"vespa.rank.firstphase", "vespa.rank.secondphase", "vespa.match.feature",
                          "vespa.summary.feature"}) {
    if (!verdict.properties.contains(key)) continue;
    if (std::string objection = objection_in(verdict, verdict.properties.at(key), {key});
        !objection.empty())
      return objection;
  }
  return "";
}

double served(const fs::path& package, const std::string& profile, const std::string& function,
              const expr::Values& features) {
  const Verdict verdict = ask_vespa({.root = package,
                                     .profile = profile,
                                     .functions = {function},
                                     .rows = {features},
                                     .unsent = true});
  REQUIRE(verdict.error == "");
  CHECK(backend_objection(verdict) == "");
  return verdict.rows[0].at(function).cells[0];
}

std::string besides_unset(const std::string& messages) {
  static const std::regex note("note: [^\n]*an unset [^\n]*\n(  [^\n]*\n)*");
  return std::regex_replace(messages, note, "");
}

std::string schema_with(std::string_view rest, std::string_view fields) {
  return fmt::format(
      "schema doc {{\n  document doc {{\n    field price type float {{ indexing: attribute "
      "}}\n{}\n  }}\n{}\n}}\n",
      fields, rest);
}

App::App(const std::string& schema) {
  const fs::path cases = testdata / "applications";
  write_application(package_, {});
  write("schemas/doc.sd", has(schema, " ") ? schema : read_file(cases / (schema + ".sd")));
  fs::create_directory_symlink(path(), folder() / "app");
  for (const fs::path& file : sorted_entries(cases)) {
    if (file.extension() == ".onnxtxt") fs::copy(file, folder());
  }
}

std::string App::read(const fs::path& file) const { return read_file(path() / file); }

std::string App::listing() const {
  return shell("find . -type d | sort; find . -type f | sort | xargs sha256sum", path()).out;
}

std::string App::command(const std::string& model, const std::string& options) {
  return fmt::format("onnx2expr {}.onnxtxt -o app --schema doc {}{}", model,
                     has(options, "--name") ? "" : "--name m ", options);
}

std::string App::add(const std::string& model, const std::string& options) const {
  const Finished result = run(command(model, options));
  CAPTURE(options, result.err);
  REQUIRE(result.status == 0);
  return result.err;
}

std::string App::refuse(const std::string& model, const std::string& options, int status) const {
  const std::string before = listing();
  const Finished result = run(command(model, options));
  CAPTURE(options, result.err);
  CHECK(result.status == status);
  CHECK(listing() == before);
  return result.err;
}

double App::score(const std::string& profile, expr::Values features,
                  const std::string& function) const {
  features.try_emplace("attribute(price)", expr::Tensor::scalar(1));
  INFO(run("tail -n +1 $(find app/ -name '*.sd' -o -name '*.profile')").out);
  return served(path(), profile, function, features);
}

std::string App::property(const std::string& profile, const std::string& key) const {
  const Verdict verdict = ask_vespa({path(), profile});
  REQUIRE(verdict.error == "");
  return verdict.properties.contains(key) ? verdict.properties.at(key) : "";
}

}  // namespace onnx2expr::test
