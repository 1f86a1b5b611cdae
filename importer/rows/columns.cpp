#include "importer/rows/columns.h"

#include <algorithm>

#include "expr/syntax/precomputation.h"
#include "importer/bind/sizes.h"
#include "importer/request/binding_syntax.h"
#include "importer/rows/by_name.h"
#include "importer/rows/features.h"

namespace onnx2expr::importer {

Columns columns_of(const model::Model& model, const Options& options, const expr::Program& program,
                   const Interface& interface) {
  const InputSizes& sizes = interface.sizes;
  Columns columns;
  Strings judged;
  for (const auto* list : {&program.outputs, &interface.exposed})
    std::ranges::transform(*list, std::back_inserter(judged), &expr::Output::name);
  if (interface.score) judged.push_back(interface.score->value.name);
  for (const Interface::Term& term : interface.terms) judged.push_back(term.value.name);
  const std::set<std::string> needed =
      model.cut_values.empty() ? std::set<std::string>() : model.graph.needed_for(judged);
  const ByName bound_inputs(program.inputs);
  for (const model::InputDef& input : model.graph.inputs) {
    if (!model.cut_values.empty() && !needed.contains(input.name)) continue;
    const expr::Input* bound = bound_inputs[input.name];
    const expr::Wiring* wiring = bound == nullptr ? nullptr : &bound->wiring;
    Column column{
        input.name, element_type(input),
        wiring != nullptr && wiring->open_axis ? interface_shape(bound->type) : sizes.shape(input)};
    column.wiring = wiring;
    if (wiring != nullptr && std::ssize(wiring->sources) == cell_count(column.shape))
      std::ranges::transform(wiring->sources, std::back_inserter(column.cell_names),
                             &expr::InputSource::text);
    column.is_mask = column.dtype == DType::boolean ||
                     (wiring != nullptr && wiring->form == expr::Wiring::Form::present) ||
                     input.name.find("mask") != std::string::npos;
    column.constant = sizes.constant(input);
    // Rows need not give a column that no tree uses.
    if (wiring == nullptr && !column.constant && !model.booster.library.empty())
      column.constant = std::make_shared<const Array>(
          column.dtype == DType::string ? Array(column.shape, Strings(cell_count(column.shape)))
                                        : Array(column.dtype, column.shape));
    columns.inputs.push_back(std::move(column));
  }
  // Files of test data are numbered by the model's own outputs.
  Strings names = model.graph.outputs;
  for (const expr::Output& output : program.outputs) {
    if (std::ranges::count(names, output.name) == 0) names.push_back(output.name);
  }
  for (const std::string& name : names) {
    Column& column = columns.outputs.emplace_back(name, DType::float64, Shape{0});
    const auto output = std::ranges::find(program.outputs, name, &expr::Output::name);
    if (output == program.outputs.end()) continue;
    column.shape = interface_shape(output->type);
    if (output->dtype == to_string(DType::string)) column.dtype = DType::string;
  }
  columns.features = program.features;
  if (const auto& stored = program.precomputation)
    columns.features.resize(program.features.size() - stored->guard_features.size());
  columns.functions = program.outputs;
  for (const expr::Output& value : interface.exposed)
    columns.functions.push_back({"", value.dtype, value.function, value.type});
  if (interface.score)
    columns.functions.push_back({"", interface.score->value.dtype, program.score_function, {}});
  columns.model = program.name;
  columns.is_name_given = !options.name.empty();
  return columns;
}

}  // namespace onnx2expr::importer
