#include "tests/support/check.h"

#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "expr/base/error.h"
#include "expr/emit/writers.h"
#include "expr/syntax/portability.h"
#include "importer/onnx/loader.h"
#include "importer/package/package.h"
#include "importer/rows/features.h"
#include "tests/support/ranking.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

std::string differences(std::string_view engine, const expr::Program& program,
                        const std::vector<Row>& rows, const std::vector<expr::Values>& results,
                        const Tolerance& tolerance) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const expr::Output& output : program.outputs) {
      const std::string mismatch =
          importer::compare_output(output, results.at(i), rows[i].expected.at(output.name),
                                   tolerance)
              .mismatch;
      if (!mismatch.empty())
        return fmt::format("{}, row {}, output '{}': {}\n", engine, i, output.name, mismatch);
    }
  }
  return "";
}

std::vector<expr::Values> run(const expr::Program& program,
                              const std::vector<expr::Values>& features) {
  const expr::Evaluator evaluator(program);
  std::vector<expr::Values> results;
  for (const expr::Values& row : features) results.push_back(evaluator.run(row));
  return results;
}

std::vector<expr::Values> features_of(const expr::Program& program, std::vector<Row>& rows) {
  std::vector<expr::Values> features;
  for (Row& row : rows) {
    features.push_back(row.features.value_or(expr::Values()));
    features.back().merge(importer::to_features(program, row.inputs));
  }
  return features;
}

/// What deploying without a cluster always says, or says of the test's own services.xml.
bool is_about_the_setting(const std::string& warning) {
  return warning.find("vespa-verify-ranksetup") != std::string::npos ||
         warning.find("verify ranking") != std::string::npos;
}

std::string faults_in_vespa(const expr::Program& program, std::vector<Row>& rows,
                            const Tolerance& tolerance, Request request) {
  request.profile = program.name;
  request.rows = features_of(program, rows);
  for (const expr::Output& output : program.outputs) {
    request.functions.push_back(output.function);
    if (!output.length_function.empty()) request.functions.push_back(output.length_function);
  }
  Verdict verdict = ask_vespa(request);
  if (!verdict.error.empty()) return "Vespa: " + verdict.error;
  std::erase_if(verdict.warnings, is_about_the_setting);
  if (!verdict.warnings.empty())
    return fmt::format("Vespa warns: {}\n", fmt::join(verdict.warnings, "\n"));
  std::string found = differences("the container", program, rows, verdict.rows, tolerance);
  if (request.stateless) return found;
  try {
    return found + differences("the deployed text", program, rows,
                               run(as_deployed(program, verdict), request.rows), tolerance);
  } catch (const Error& error) {
    return fmt::format("{}the deployed text: {}\n", found, error.what());
  }
}

std::string with_expressions(const std::string& found, const expr::Program& program) {
  if (found.empty()) return found;
  std::ostringstream text;
  expr::write_expressions(text, program);
  return found + text.str().substr(0, 3000);
}

void write_inline(const TemporaryFolder& folder, const expr::Program& program) {
  std::ostringstream profile;
  expr::write_profile(profile, program);
  folder.write("schemas/doc/" + program.name + ".profile", profile.view());
}

}  // namespace

std::string faults_in_evaluator(const expr::Program& program, std::vector<Row> rows,
                                const Tolerance& tolerance) {
  if (rows.empty() || program.outputs.empty()) return "there is nothing to compare";
  std::string found;
  try {
    for (const std::string& hazard : expr::portability_hazards(program)) found += hazard + '\n';
    found += differences("the evaluator", program, rows, run(program, features_of(program, rows)),
                         tolerance);
  } catch (const Error& error) {
    found += fmt::format("the evaluator: {}\n", error.what());
  }
  return with_expressions(found, program);
}

std::string faults(const expr::Program& program, std::vector<Row> rows, const Tolerance& tolerance,
                   const fs::path& package, bool stateless) {
  if (std::string found = faults_in_evaluator(program, rows, tolerance);
      !found.empty() || !deploys())
    return found;
  const TemporaryFolder folder;
  if (package.empty()) {
    write_application(folder, program);
    write_inline(folder, program);
  }
  const Request request{
      .root = package.empty() ? folder.path() : package, .profile = {}, .stateless = stateless};
  return with_expressions(faults_in_vespa(program, rows, tolerance, request), program);
}

std::vector<std::string> faults_of_each(std::vector<Trial> trials) {
  std::vector<std::string> found;
  const TemporaryFolder folder;
  write_application(folder, {});
  for (const Trial& trial : trials) {
    found.push_back(faults_in_evaluator(trial.program, trial.rows, trial.tolerance));
    write_inline(folder, trial.program);
  }
  if (!deploys()) return found;
  const std::string error = ask_vespa({folder.path(), "default"}).error;
  const Request request{.root = folder.path(), .profile = {}, .is_deployed = true};
  for (std::size_t i = 0; i < trials.size(); ++i) {
    auto& [program, rows, tolerance] = trials[i];
    const bool passes = error.empty() && found[i].empty() &&
                        faults_in_vespa(program, rows, tolerance, request).empty();
    // Alone, a program is not blamed for another's error or warning.
    if (!passes) found[i] = faults(program, rows, tolerance);
  }
  if (!error.empty() && std::ranges::all_of(found, &std::string::empty))
    throw std::runtime_error("each program deploys, but not all together: " + error);
  return found;
}

std::string faults_as_model_file(const expr::Program& program, std::vector<Row> rows,
                                 const Tolerance& tolerance) {
  const TemporaryFolder package;
  write_package(program, {package.path()});
  return faults(program, std::move(rows), tolerance, package.path(), true);
}

std::string faults_in_backend(const expr::Program& program, Row row, const Tolerance& tolerance) {
  const TemporaryFolder folder;
  write_application(folder, program);
  write_inline(folder, program);
  expr::Names functions;
  for (const expr::Output& output : program.outputs) functions.push_back(output.function);
  const expr::Values results =
      Deployed(folder.path())
          .in_real_backend(program.name, functions, importer::to_features(program, row.inputs));
  return with_expressions(differences("the backend", program, {row}, {results}, tolerance),
                          program);
}

Conversion convert_with_constants(const Source& source, const Arrays& constants, Options options) {
  const TemporaryFolder folder;
  for (const auto& [name, array] : constants) {
    const std::string file = fmt::format("{}.pb", options.constants.size());
    options.constants[name] = folder.write(file, importer::serialize_tensor(array)).string();
  }
  return convert(source, options);
}

}  // namespace onnx2expr::test
