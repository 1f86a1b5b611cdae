#include <algorithm>
#include <iostream>
#include <span>

#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/table.h"

namespace onnx2expr::cli {
namespace {

constexpr std::size_t max_names_in_cell = 6;

std::string cell_of(const std::vector<std::string>& names) {
  if (names.empty()) return "-";
  const std::size_t shown = std::min(names.size(), max_names_in_cell);
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

std::vector<const Listing::Use*> uses_of(const Listing::Model& model, const Listing& listing) {
  const auto has_own = [&](const std::string& schema) {
    return std::ranges::any_of(listing.models, [&](const Listing::Model& other) {
      return other.name == model.name && other.schema == schema;
    });
  };
  std::vector<const Listing::Use*> uses;
  for (const Listing::Use& use : listing.uses) {
    // A schema may inherit the model from another.
    const bool can_see_it =
        use.schema == model.schema || (!model.schema.empty() && !has_own(use.schema));
    if (can_see_it && std::ranges::count(use.cost.models, model.name) > 0) uses.push_back(&use);
  }
  return uses;
}

std::string listing_text(const Listing& listing) {
  Table models = {{"Model", "Served by", "Schema", "File", "Used in"}};
  for (const Listing::Model& model : listing.models) {
    std::vector<std::string> places;
    for (const Listing::Use* use : uses_of(model, listing))
      places.push_back(fmt::format("{} ({})", use->profile, use->phase));
    models.push_back({model.name, model.kind == "onnx2expr" ? model.kind : model.kind + "()",
                      model.schema.empty() ? "stateless" : model.schema, model.file,
                      cell_of(places)});
  }
  Table phases = {
      {"Schema", "Profile", "Phase", "Per document", "Per query", "Models", "Not estimated"}};
  for (const auto& [schema, profile, phase, cost] : listing.uses) {
    phases.push_back({schema, profile, phase, time_text(cost.nanoseconds_per_document / 1000),
                      time_text(cost.nanoseconds_per_query / 1000), cell_of(cost.models),
                      cell_of(cost.unestimated)});
  }
  return (listing.models.empty() ? "The application has no models.\n" : table_text(models)) +
         (listing.uses.empty() ? "" : '\n' + table_text(phases, {3, 4}));
}

Json listing_json(const Listing& listing) {
  Json json = {{"format_version", 1},
               {"text", listing_text(listing)},
               {"models", Json::array()},
               {"phases", Json::array()}};
  for (const Listing::Model& model : listing.models) {
    Json uses = Json::array();
    for (const Listing::Use* use : uses_of(model, listing))
      uses.push_back({{"profile", use->profile}, {"phase", use->phase}});
    json["models"].push_back({{"name", model.name},
                              {"kind", model.kind},
                              {"schema", model.schema},
                              {"file", model.file},
                              {"uses", uses}});
  }
  for (const auto& [schema, profile, phase, cost] : listing.uses) {
    json["phases"].push_back({{"schema", schema},
                              {"profile", profile},
                              {"phase", phase},
                              {"microseconds_per_document", cost.nanoseconds_per_document / 1000},
                              {"microseconds_per_query", cost.nanoseconds_per_query / 1000},
                              {"models", cost.models},
                              {"unestimated", cost.unestimated}});
  }
  return json;
}

}  // namespace

int run_list(const Invocation& invocation) {
  const Listing listing = list_models(invocation.request.destination.root);
  std::cout << (invocation.report == Report::json ? to_text(listing_json(listing), 2) + '\n'
                                                  : listing_text(listing));
  return 0;
}

}  // namespace onnx2expr::cli
