#include "importer/convert.h"

#include "expr/emit/names.h"
#include "expr/optimize/optimize.h"
#include "importer/files.h"
#include "importer/interface/inputs.h"
#include "importer/interface/outputs.h"
#include "importer/interface/source.h"
#include "importer/ops/operators.h"

namespace onnx2expr {
namespace {

using namespace importer;

void check_options(const Options& options) {
  if (!options.name.empty() && !expr::is_identifier(options.name)) {
    throw wrong_usage("--name: '{}' must be a letter followed by letters, digits and underscores",
                      options.name);
  }
  if (options.max_length && *options.max_length < 1)
    throw wrong_usage("--max-length must be at least 1");
  const bool reranks = options.phase == Phase::second || options.phase == Phase::global;
  if (options.rerank_count && (!reranks || *options.rerank_count < 1)) {
    throw wrong_usage("--rerank-count must be at least 1, and needs --phase second or global");
  }
  if (options.stateless &&
      (options.phase.value_or(Phase::none) != Phase::none || !options.exposed.empty())) {
    throw wrong_usage("a .model file has no phase and no match-features");
  }
  for (const std::string& parent : options.inherits) {
    std::string plain = parent;
    std::ranges::replace(plain, '-', '_');
    if (!expr::is_identifier(plain))
      throw wrong_usage("--inherits: '{}' is not a profile's name", parent);
  }
}

void check_output_size(const expr::Program& program, const Limits& limits) {
  std::int64_t size = 0;
  for (const expr::Function& function : program.functions) size += std::ssize(function.expression);
  if (size <= limits.output_size) return;
  throw invalid("the expressions are past the limit of {} characters", limits.output_size)
      .with_hint("raise it with --limit output-size=N");
}

Conversion run(const Source& source, const Options& options) {
  check_options(options);
  expr::Program program;
  program.name = profile_name(source, options);
  program.inherits = options.inherits;
  const model::Model model = load(source, options.limits);
  Registry registry = standard_operators();
  if (options.add_operators) options.add_operators(registry);

  Builder builder(options.limits);
  Context context{program.name, model, registry, builder, options.max_length};
  const Frame frame{model.opsets};
  Scope scope(context, frame, model.graph, nullptr);
  Inputs inputs(context, options);
  for (const model::Input& input : model.graph.inputs) {
    scope.define(input.name, [&] { return inputs.make(input); });
  }
  Outputs outputs(scope, options);

  using enum expr::Optimization;
  program.is_backend_only = expr::optimize(builder.graph(), outputs.roots(),
                                           !options.optimize          ? none
                                           : outputs.run_in_backend() ? backend
                                                                      : portable);
  inputs.declare(outputs.roots(), program);
  outputs.emit(program);
  check_output_size(program, options.limits);
  return {std::move(program), std::move(context.remarks)};
}

}  // namespace

Source Source::from_bytes(std::string bytes, const std::string& name) {
  Source source(name);
  source.bytes = std::make_shared<const std::string>(std::move(bytes));
  return source;
}

Source Source::from_stream(std::istream& in, const Limits& limits) {
  std::string bytes;
  report_for("model", [&] { bytes = read_rest(in, limits.file_size); });
  return from_bytes(std::move(bytes));
}

std::string profile_name(const Source& source, const Options& options) {
  if (!options.name.empty()) return options.name;
  const std::string name = expr::to_identifier(source.file.stem().string(), "model");
  return expr::is_reserved(name) ? name + "_model" : name;
}

Conversion convert(const Source& source, const Options& options) {
  Conversion conversion;
  report_for(source.file, [&] { conversion = run(source, options); });
  return conversion;
}

std::vector<OperatorInfo> list_operators() {
  const Registry registry = standard_operators();
  std::map<std::pair<std::string, std::string>, OperatorInfo> operators;
  for (const auto& [key, entry] : registry.entries()) {
    const auto& [domain, name, first_opset] = key;
    operators[{domain, name}] = {domain, name, {}, entry.refusal};
  }
  for (const Schema& schema : Schema::all()) {
    if (registry.find(schema.domain(), schema.name(), schema.since_version()) != nullptr) {
      operators[{schema.domain(), schema.name()}].versions.push_back(schema.since_version());
    }
  }
  std::vector<OperatorInfo> list;
  for (auto& [key, entry] : operators) list.push_back(std::move(entry));
  return list;
}

std::string_view version() { return ONNX2EXPR_VERSION; }

}  // namespace onnx2expr
