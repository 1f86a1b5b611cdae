#include "importer/verify/verify.h"

#include "expr/base/error.h"
#include "importer/bind/sizes.h"
#include "importer/compile/compile.h"
#include "importer/rows/columns.h"
#include "importer/rows/features.h"
#include "importer/rows/fields.h"

namespace onnx2expr {

std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options,
    const std::map<std::string, std::string>& inputs) {
  using namespace importer;
  const model::Model model = load(source, options);
  const Compilation compilation = compile(model, source, options, Purpose::comparison);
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
    const FieldReader fields(columns);
    for (const auto& [name, text] : inputs) {
      const auto value = nlohmann::json::parse(text, nullptr, false);
      const Column* column = fields.input(name);
      const bool may_be_field = column == nullptr || is_field_of(*column, value);
      try {
        if (may_be_field &&
            fields.add(name, value.is_discarded() ? nlohmann::json(text) : value, row))
          continue;
      } catch (const Error& error) {
        throw wrong_usage("--input {}: {}", name, error.message());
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
    } catch (const Error& error) {
      throw wrong_usage("{}", error.message())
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

Conversion evaluate_rows(const Source& source, const Options& options,
                         const std::filesystem::path& data,
                         const std::function<void(const EvaluatedRow&)>& receive) {
  using namespace importer;
  const model::Model model = load(source, options);
  const Compilation compilation = compile(model, source, options, Purpose::comparison);
  const expr::Program& program = compilation.conversion.program;
  Columns columns;
  report_for(source.file,
             [&] { columns = columns_of(model, options, program, compilation.interface); });
  if (!is_positional(data))
    std::erase_if(columns.inputs, [](const Column& column) { return column.wiring == nullptr; });
  if (!std::filesystem::is_directory(data)) {
    columns.outputs.clear();
    columns.whole_features = &compilation.interface.whole_features;
  }
  const expr::Evaluator evaluator(program, expr::Evaluator::Products::in_float);
  expr::Names wanted;
  std::ranges::transform(program.outputs, std::back_inserter(wanted), &expr::Output::function);
  if (!program.score_function.empty()) wanted.push_back(program.score_function);
  const auto evaluate_row = [&](Row row) {
    std::vector<expr::Tensor> functions;
    try {
      if (!row.features)
        row.features =
            carry(program, std::move(row.inputs), compilation.interface.whole_features, row.fields)
                .features;
      functions = evaluator.run(*row.features, wanted);
    } catch (const Error& error) {
      throw error.within(row.origin);
    }
    EvaluatedRow result{{}, {}, row.origin, row.id};
    for (const expr::Output& output : program.outputs) {
      const expr::Tensor& tensor = functions[result.values.size()];
      if (tensor.type.is_dense() && tensor.cells.size() == 1) {
        result.values.push_back(
            {output, tensor, Shape(tensor.type.dimensions().size(), 1), tensor.cells});
        continue;
      }
      const Array array = from_interface(tensor);
      result.values.push_back({output, tensor, array.shape, {}});
      for (std::int64_t i = 0; i < array.size(); ++i)
        result.values.back().cells.push_back(array.at(i).to_double());
    }
    if (!program.score_function.empty()) result.score = functions.back().cells[0];
    receive(result);
  };
  report_for(data, [&] { read_rows(data, columns, evaluate_row); });
  return compilation.conversion;
}

}  // namespace onnx2expr
