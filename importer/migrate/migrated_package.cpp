#include "importer/migrate/migrated_package.h"

#include <algorithm>
#include <sstream>

#include "expr/application/change.h"
#include "importer/compile/provenance.h"

namespace onnx2expr::importer {
namespace {

using Copy = Migrant::Copy;

/// Even a profile with no model in it must gain no fault, such as a use that was not found.
std::vector<Diagnostic> old_faults(expr::Change& change,
                                   const std::shared_ptr<const expr::Application>& before) {
  const expr::Findings findings = change.check();
  const std::vector<expr::Problem> known = expr::check_change(*before, *before, {}).warnings;
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> warnings;
  for (const expr::Problem& problem : findings.errors) errors.push_back(problem.diagnostic());
  for (const expr::Problem& problem : findings.warnings) {
    if (problem.kind != expr::Problem::Kind::doubt &&
        std::ranges::count(known, problem.identity, &expr::Problem::identity) == 0) {
      errors.push_back(problem.diagnostic());
      continue;
    }
    warnings.push_back(problem.diagnostic(Severity::warning));
    warnings.back().message.insert(0, "the package may not deploy: ");
  }
  if (!errors.empty()) throw Error(Fault::usage, "", std::move(errors));
  return warnings;
}

}  // namespace

MigratedPackage::MigratedPackage(const std::shared_ptr<const expr::Application>& before,
                                 std::span<const Migrant* const> migrants,
                                 const expr::Surroundings& surroundings) {
  std::vector<std::pair<const Migrant*, const Copy*>> pending;
  expr::Edits edits;
  std::map<const Copy*, expr::Names> records;
  for (const Migrant* migrant : migrants) {
    const expr::MigrationEdits own = migrant->edit(edits);
    for (const Copy& copy : migrant->copies()) {
      pending.emplace_back(migrant, &copy);
      records[&copy] = own.records_for(&copy - migrant->copies().data());
    }
  }
  expr::Change emptied(before);
  emptied.edit(std::move(edits));
  for (const auto& [migrant, copy] : pending)
    emptied.forget(copy->profile->schema->name, copy->options.name, records.at(copy));

  std::vector<const Copy*> done;
  const auto with_those_done = [&] {
    expr::Change change = emptied;
    for (const Copy* copy : done) {
      change.add(conversions.at(copy).program, copy->profile->schema->name,
                 expr::ConstantFormat::automatic, false, {}, surroundings);
    }
    return change;
  };
  // A model that reads another fails until that one is there.
  while (!pending.empty()) {
    const auto application = with_those_done().application();
    std::exception_ptr failure;
    const std::size_t converted = std::erase_if(pending, [&](const auto& each) {
      const auto [migrant, copy] = each;
      Options options = copy->options;
      options.schema->application = application;
      try {
        conversions[copy] = compile(migrant->model(), migrant->source(), options).conversion;
        conversions[copy].program.provenance = provenance_of(migrant->source(), options);
        done.push_back(copy);
        return true;
      } catch (const Error&) {
        failure = std::current_exception();
        return false;
      }
    });
    if (converted == 0) std::rethrow_exception(failure);
  }

  expr::Change change = with_those_done();
  warnings = old_faults(change, before);
  for (const expr::PackageFile& file : change.files()) {
    std::ostringstream text;
    file.write(text);
    const expr::SourceFile* old = before->sources().find(file.path);
    if (std::ranges::count(files, std::filesystem::path(file.path), &Migration::File::path) == 0) {
      files.push_back({file.path, old == nullptr ? std::nullopt : std::optional(old->text),
                       std::move(text).str()});
    }
  }
}

}  // namespace onnx2expr::importer
