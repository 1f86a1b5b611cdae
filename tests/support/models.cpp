#include "tests/support/models.h"

#include <random>

#include <onnx/defs/parser.h>
#include <sstream>

#include <regex>
#include "expr/base/files.h"
#include "expr/emit/writers.h"
#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"
#include "importer/rows/features.h"

namespace onnx2expr::test {

std::string model_text(std::string_view graph, int opset, int ml_opset) {
  return fmt::format(
      R"(<ir_version: 10, opset_import: ["": {}, "ai.onnx.ml": {}, "com.microsoft": 1, "local": 1]> g {})",
      opset, ml_opset, graph);
}

std::string model_bytes(std::string_view graph, int opset, int ml_opset) {
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, model_text(graph, opset, ml_opset).c_str());
  REQUIRE(status.ErrorMessage() == "");
  return model.SerializeAsString();
}

Source model(std::string_view graph, int opset, int ml_opset) {
  return Source::from_bytes(model_text(graph, opset, ml_opset), "m");
}

Array array(DType dtype, const Shape& shape, const std::vector<double>& cells) {
  Array result(dtype, shape);
  if (result.size() != std::ssize(cells)) throw std::logic_error("the cells do not fit the shape");
  for (std::int64_t i = 0; i < result.size(); ++i) result.set(i, cells[i]);
  return result;
}

Array floats(const Shape& shape, const std::vector<double>& cells) {
  return array(DType::float32, shape, cells);
}
Array floats(const std::vector<double>& cells) { return floats({std::ssize(cells)}, cells); }
Array integers(const Shape& shape, const std::vector<double>& cells) {
  return array(DType::int64, shape, cells);
}
Array integers(const std::vector<double>& cells) { return integers({std::ssize(cells)}, cells); }

Array some_floats(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  Array result(DType::float32, shape);
  for (std::int64_t i = 0; i < result.size(); ++i)
    result.set(i, (static_cast<double>(random() % 33) - 16) / 8);
  return result;
}

std::string weights(std::string_view name, const Shape& shape, unsigned seed) {
  return fmt::format(
      "float[{}] {} = {{{}}}", fmt::join(shape, ","), name,
      fmt::join(std::get<std::vector<float>>(some_floats(shape, seed + 100).cells), ","));
}

Array some_integers(DType dtype, const Shape& shape, int low, int high, unsigned seed) {
  std::mt19937 random(seed);
  Array result(dtype, shape);
  for (std::int64_t i = 0; i < result.size(); ++i)
    result.set(i, low + static_cast<int>(random() % (high - low + 1)));
  return result;
}

std::string integer_weights(std::string_view name, DType dtype, const Shape& shape, int low,
                            int high, unsigned seed) {
  const Array cells = some_integers(dtype, shape, low, high, seed);
  std::vector<double> numbers;
  for (std::int64_t i = 0; i < cells.size(); ++i) numbers.push_back(cells.at(i).number());
  return fmt::format("{}[{}] {} = {{{}}}", to_string(dtype), fmt::join(shape, ","), name,
                     fmt::join(numbers, ","));
}

Source model_of_lines(std::string_view inputs, const std::vector<std::string>& initializers,
                      std::string_view nodes, int opset) {
  static const std::regex results(R"((?:^|\n) *([a-z][\w, ]*?) =)");
  std::vector<std::string> outputs;
  for (std::cregex_iterator line(nodes.data(), nodes.data() + nodes.size(), results), end;
       line != end; ++line)
    outputs.push_back((*line)[1]);
  return model(fmt::format("({}) => ({}) <{}> {{{}}}", inputs, fmt::join(outputs, ", "),
                           fmt::join(initializers, ", "), nodes),
               opset);
}

std::string remarks(const Source& source, const Options& options) {
  std::string text;
  for (const Diagnostic& remark : convert(source, options).remarks)
    text += remark.to_string() + '\n';
  return text;
}

std::string against(const Source& source, const Arrays& inputs, const Arrays& expected,
                    const Tolerance& tolerance, const Options& options) {
  const std::vector<Row> rows = {{"", inputs, expected}};
  std::string found = faults(convert(source, options).program, rows, tolerance);
  return found.empty()
             ? faults(convert_with_constants(source, inputs, options).program, rows, tolerance)
             : found;
}

std::vector<Row> runtime_rows(const Source& source, const expr::Program& program,
                              const std::vector<Arrays>& inputs) {
  const importer::Runtime runtime(
      importer::serialize_with_outputs(source.bytes ? *source.bytes : read_file(source.file), {}));
  std::vector<Row> rows;
  for (Arrays row : inputs) {
    importer::to_features(program, row);
    rows.push_back({"", row, runtime.run(row, program.outputs)});
  }
  return rows;
}

std::string against_runtime(const Source& source, const std::vector<Arrays>& inputs,
                            const Tolerance& tolerance, const Options& options) {
  const expr::Program program = convert(source, options).program;
  const std::vector<Row> rows = runtime_rows(source, program, inputs);
  std::string found = faults(program, rows, tolerance);
  if (!found.empty() || !options.bindings.empty()) return found;
  return faults(convert_with_constants(source, inputs[0], options).program, {rows[0]}, tolerance);
}

std::string refusal(const Source& source, const Options& options) {
  try {
    convert(source, options);
    return "converted";
  } catch (const Error& error) {
    return fmt::format("{}: {}", static_cast<int>(error.fault()), error.what());
  }
}

std::string expressions(const Source& source, const Options& options) {
  std::ostringstream text;
  expr::write_expressions(text, convert(source, options).program);
  return text.str();
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

}  // namespace onnx2expr::test
