#pragma once

#include "expr/cost/estimate.h"
#include "importer/compile/convert.h"

/// What a request needs before and after its model is converted. The functions throw Error.
namespace onnx2expr::importer {

/// Checks that the options for writing go together.
void check_usage(const Request& request);

/// Checks that the model's own file does not keep the package from deploying.
void check_place_of_file(const Request& request);

/// Whether the request names a package, and is for one of its schemas.
bool needs_schema(const Request& request);

/// The request with its schema read into its options, for the commands that write nothing.
Request with_schema(Request request);

void write_in_format(std::ostream& out, const expr::Program& program, Format format);

/// Holds a conversion to `max_cost` and `max_size`, and warns of what would be slow or large.
/// `beyond` is what it reaches in the application.
void check_budgets(const Request& request, const expr::Program& program,
                   const expr::ReachedCost& beyond, std::vector<Diagnostic>& remarks);

using RemarkSink = std::function<void(const std::filesystem::path& file, const Diagnostic&)>;

/// The programs that the feed filter needs: those of the requests that store something.
std::vector<expr::Program> precomputing_programs(const std::vector<Request>& requests,
                                                 const RemarkSink& report);

}  // namespace onnx2expr::importer
