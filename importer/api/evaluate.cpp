#include "importer/api/evaluate.h"

#include "expr/base/failure.h"
#include "importer/api/compile.h"
#include "importer/interface/sizes.h"
#include "importer/verify/columns.h"
#include "importer/verify/features.h"
#include "importer/verify/fields.h"

namespace onnx2expr {

std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options,
    const std::map<std::string, std::string>& inputs) {
  using namespace importer;
  const model::Model model = load(source, options);
  const Compilation compilation = compile(model, source, options);
  const expr::Program& program = compilation.conversion.program;
  std::vector<std::pair<expr::Output, expr::Tensor>> results;
  report_for(source.file, [&] {
    Columns columns{{}, {}, program.features};
    for (const expr::Input& input : program.inputs) {
      columns.inputs.push_back(
          {input.name, *dtype_named(input.dtype), interface_shape(input.type)});
      columns.inputs.back().wiring = &input.wiring;
    }
    Row row;
    for (const auto& [name, text] : inputs) {
      const auto value = nlohmann::json::parse(text, nullptr, false);
      const auto column = std::ranges::find(columns.inputs, name, &Column::name);
      const bool may_be_field = column == columns.inputs.end() || is_field_of(*column, value);
      try {
        if (may_be_field &&
            add_field(columns, name, value.is_discarded() ? nlohmann::json(text) : value, row))
          continue;
      } catch (const Failure& failure) {
        throw wrong_usage("--input {}: {}", name, failure.what());
      }
      row.inputs.emplace(name, read_value(find_input(model.graph.inputs, name, "--input"), text,
                                          "--input", options.limits));
    }
    expr::Values features;
    try {
      for (const Column& column : columns.inputs) {
        if (!row.inputs.contains(column.name) && !has_fields_of(column, row))
          throw invalid("the input '{}' has no value", column.name);
      }
      features = carry(program, row.inputs, {}, row.fields).features;
    } catch (const Failure& failure) {
      throw wrong_usage("{}", failure.what())
          .with_hint("give each input, or each feature that it is bound to, as --input NAME=VALUE");
    }
    const expr::Values functions = expr::Evaluator(program).run(features);
    for (const expr::Output& output : program.outputs)
      results.emplace_back(output, functions.at(output.function));
    if (!compilation.interface.terms.empty())
      results.emplace_back(
          expr::Output{program.score_function, "double", program.score_function, {}},
          functions.at(program.score_function));
  });
  return results;
}

}  // namespace onnx2expr
