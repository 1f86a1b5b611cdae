#pragma once

#include "expr/application/application.h"

namespace onnx2expr::expr {

/// Every schema that Vespa finds, with its fields, its parents and what it shares, but no profiles.
std::map<std::string, SchemaModel> read_schema_models(const Sources& sources);

/// The types of query inputs in `search/query-profiles/types`, by name.
std::map<std::string, std::string> read_query_profile_types(const Sources& sources);

}  // namespace onnx2expr::expr
