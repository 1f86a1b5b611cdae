#include "importer/package/package_draft.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "importer/package/read_application.h"

namespace onnx2expr {

PackageDraft::PackageDraft(const std::filesystem::path& root)
    : root_(package_root(root)), change_(importer::read_application(root_)) {}

void PackageDraft::forget(const std::string& schema, const std::string& name) {
  change_.forget(schema, name);
  forgotten_.insert(name);
}

void PackageDraft::add(std::span<const PackagedModel> models) {
  report_for(root_, [&] {
    for (const auto& [program, destination] : models)
      change_.forget(destination.schema, program->name);
    for (const auto& [program, destination] : models) {
      if (!destination.schema.empty())
        change_.add(*program, destination.schema, destination.constants, true);
    }
  });
}

Schema PackageDraft::schema(const std::string& name) {
  const std::shared_ptr<const expr::Application> application = change_.application();
  const auto names = std::views::keys(application->schemas());
  if (name.empty() && std::ranges::distance(names) != 1) {
    throw(names.empty()
              ? wrong_usage("there is no schema here")
                    .with_hint("name the application package: the folder that has schemas/")
              : wrong_usage("the package has several schemas: {}", fmt::join(names, ", "))
                    .with_hint("add --schema NAME"))
        .in_file(root_);
  }
  Schema schema{name.empty() ? names.front() : name, application, change_.before()};
  try {
    application->schema(schema.name);
  } catch (const Error& error) {
    throw(error.fault() == Fault::usage ? error.about("schema") : error).in_file(root_);
  }
  return schema;
}

bool PackageDraft::inherits_forgotten(const expr::Program& program, const std::string& schema) {
  if (schema.empty()) return false;
  const auto is_empty = [&](const expr::Profile* profile) {
    return profile->is_generated && profile->into.empty() && profile->name != program.name &&
           forgotten_.contains(profile->name);
  };
  const expr::SchemaModel& model = change_.application()->schema(schema);
  const auto leads_to_empty = [&](const std::string& name) {
    const expr::Profile* parent = model.find_profile(name);
    return parent != nullptr && std::ranges::any_of(parent->lineage(), is_empty);
  };
  return leads_to_empty(program.into) || std::ranges::any_of(program.inherits, leads_to_empty);
}

}  // namespace onnx2expr
