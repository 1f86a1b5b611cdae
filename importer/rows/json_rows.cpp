#include <algorithm>
#include <ranges>

#include <nlohmann/json.hpp>

#include "importer/data/json_tensor.h"
#include "importer/rows/fields.h"
#include "importer/rows/json_values.h"
#include "importer/rows/listed_names.h"
#include "importer/rows/served_tensor.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

/// The members of one or more objects, by the names that Vespa lists features under.
using Listed = std::map<std::string, const json*>;

void add_members(const json& object, Listed& listed) {
  if (!object.is_object()) return;
  for (const auto& [name, value] : object.items()) listed.try_emplace(listed_name(name), &value);
}

std::string text_of_id(const json& id) {
  return id.is_string() ? id.get<std::string>() : id.dump();
}

/// Hits that are sorted by something else, or grouped, need not have been through the last phase.
bool is_ranked_list(const json& root) {
  double above = infinity;
  return root.contains("children") && std::ranges::all_of(root["children"], [&](const json& hit) {
           if (hit.contains("children")) return false;
           if (!hit.contains("relevance") || !hit["relevance"].is_number()) return true;
           return hit["relevance"].get<double>() <=
                  std::exchange(above, hit["relevance"].get<double>());
         });
}

template <typename Read>
auto at_place(const std::string& place, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.within(place);
  }
}

class JsonRows {
 public:
  JsonRows(const Columns& columns, const RowSink& sink)
      : columns_(columns), fields_(columns), sink_(sink) {}

  void read(const json& value, const std::string& origin) const {
    if (value.is_array() && std::ranges::all_of(value, &json::is_object)) {
      for (std::size_t i = 0; i < value.size(); ++i) {
        const std::string place = fmt::format("{}, item {}", origin, i + 1);
        if (is_hit(value[i]))
          read_hit(value[i], place, origin);
        else
          read(value[i], place);
      }
    } else if (!value.is_object()) {
      throw invalid("{}: this is not one valid JSON object", origin)
          .with_hint("give each row or response a line");
    } else if (value.contains("root") && value["root"].is_object()) {
      read_response(value["root"], origin);
    } else if (is_hit(value)) {
      read_hit(value, origin, "");
    } else {
      sink_(at_place(origin, [&] { return plain_row(value, origin); }));
    }
  }

 private:
  static bool is_hit(const json& value) {
    return value.contains("relevance") && value.contains("fields") && value["fields"].is_object();
  }

  Row plain_row(const json& object, const std::string& origin) const {
    Row row{origin};
    const auto read = [&](const Column& column, Arrays& arrays) {
      Array array = at_place(fmt::format("'{}'", column.name),
                             [&] { return json_to_tensor(object[column.name], column.dtype); });
      if (array.size() == cell_count(column.shape)) array.shape = column.shape;
      arrays.emplace(column.name, std::move(array));
    };
    for (const auto& [name, value] : object.items()) {
      const Column* input = fields_.input(name);
      if (input == nullptr || is_field_of(*input, value))
        at_place(fmt::format("'{}'", name), [&] { return fields_.add(name, value, row); });
      else if (!input->constant)
        read(*input, row.inputs);
    }
    for (const Column& column : columns_.inputs) {
      if (!column.constant && !row.inputs.contains(column.name) && !has_fields_of(column, row))
        throw invalid("the input '{}' is missing", column.name)
            .with_hint(
                "log it, or each feature that it is bound to, with null for one that is not set");
    }
    for (const Column& column : columns_.outputs) {
      if (object.contains(column.name)) read(column, row.expected);
    }
    Listed others;
    add_members(object, others);
    for (const Column& column : columns_.inputs) others.erase(column.name);
    row.served = served_values(others);
    if (const auto id = others.find("query_id"); id != others.end())
      row.query = text_of_id(*id->second);
    for (const char* name : {"id", "doc_id"}) {
      if (const auto id = others.find(name); id != others.end()) row.id = text_of_id(*id->second);
    }
    if (const auto label = others.find("relevance_label");
        label != others.end() && !label->second->is_null())
      row.label = text_of_id(*label->second);
    return row;
  }

  void read_response(const json& root, const std::string& origin) const {
    int count = 0;
    const std::int64_t ranked_hits = is_ranked_list(root) ? columns_.ranked_hits : 0;
    // Grouping nests its hits in groups and lists.
    const auto visit = [&](const auto& self, const json& parent) -> void {
      if (!parent.contains("children") || !parent["children"].is_array()) return;
      for (const json& child : parent["children"]) {
        const std::string id = child.contains("id") && child["id"].is_string() ? child["id"] : "";
        if (child.contains("children") || id.starts_with("group") || id.starts_with("hitlist:")) {
          self(self, child);
          continue;
        }
        ++count;
        read_hit(child, fmt::format("{}, hit {}", origin, count), origin, count <= ranked_hits);
      }
    };
    visit(visit, root);
    if (count == 0 && root.contains("errors")) {
      throw invalid("{}: the response has no hits, but the errors {}", origin,
                    root["errors"].dump())
          .with_hint("leave it out, or run the query again");
    }
  }

  void read_hit(const json& hit, const std::string& origin, const std::string& query,
                bool is_ranked = false) const {
    Listed listed;
    for (const char* list : {"matchfeatures", "summaryfeatures", "rankfeatures"}) {
      if (hit.contains("fields") && hit["fields"].contains(list))
        add_members(hit["fields"][list], listed);
    }
    Row row = at_place(origin, [&] {
      return Row{.origin = origin,
                 .features = features_in(listed),
                 .served = served_values(listed),
                 .query = query,
                 .id = hit.contains("id") ? text_of_id(hit["id"]) : "",
                 .has_nulls = true};
    });
    if (is_ranked && hit.contains("relevance")) {
      const expr::Tensor score =
          at_place(origin, [&] { return read_served_tensor(hit["relevance"], {}); });
      row.served.push_back(
          {std::string(served_relevance), columns_.functions.back().function, score.cells});
    }
    sink_(std::move(row));
  }

  expr::Values features_in(const Listed& listed) const {
    expr::Values features;
    Strings missing;
    for (const expr::Feature& feature : columns_.features) {
      const auto found = listed.find(listed_name(feature.name));
      if (found == listed.end()) {
        missing.push_back(feature.name);
        continue;
      }
      features[feature.name] =
          at_place(feature.name, [&] { return read_served_tensor(*found->second, feature.type); });
    }
    if (!missing.empty()) throw missing_features(columns_, missing);
    return features;
  }

  std::vector<Served> served_values(const Listed& listed) const {
    const auto keys = std::views::keys(listed);
    const Strings names(keys.begin(), keys.end());
    std::vector<Served> served;
    for (const auto& [name, value] : listed) {
      const Candidates candidates(columns_, name, names);
      std::vector<Served> fitting;
      for (const expr::Output* output : candidates.functions) {
        try {
          fitting.push_back(
              {name, output->function, read_served_tensor(*value, output->type).cells});
        } catch (const Error& error) {
          if (candidates.is_certain) throw error.within(name);
        }
      }
      if (fitting.size() == 1)
        served.push_back(std::move(fitting[0]));
      else if (candidates.may_be_ours)
        served.push_back({name, ""});
    }
    return served;
  }

  const Columns& columns_;
  FieldReader fields_;
  const RowSink& sink_;
};

}  // namespace

void read_json_rows(Lines& lines, const Columns& columns, const RowSink& sink) {
  const JsonRows rows(columns, sink);
  read_json_values(lines, [&](const json& value, std::int64_t line) {
    rows.read(value, fmt::format("line {}", line));
  });
}

}  // namespace onnx2expr::importer
