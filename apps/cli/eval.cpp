#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "expr/base/text.h"
#include "expr/eval/evaluator.h"
#include "importer/project/requests.h"

namespace onnx2expr::cli {
namespace {

expr::Tensor evaluate_text(const std::string& what, const std::string& text,
                           const expr::Values& values) {
  try {
    return expr::evaluate(text, values, expr::Engine::deployment);
  } catch (const Error& error) {
    throw Error(Fault::invalid, "", fmt::format("{}: {}", what, error.message()));
  }
}

bool names_a_model(const Request& request) {
  std::error_code ignored;
  return request.model.bytes || request.model.file.extension() == ".onnx" ||
         std::filesystem::is_regular_file(request.model.file, ignored);
}

void print_rows_as_text(const Request& request) {
  std::string_view separator;
  const auto print = [&](const EvaluatedRow& row) {
    std::cout << std::exchange(separator, "\n") << row.place << (row.id.empty() ? "" : ", ")
              << expr::on_one_line(row.id) << '\n';
    for (const EvaluatedRow::Value& value : row.values)
      std::cout << value.output.name << " = " << value.tensor.to_string() << '\n';
    if (row.score) std::cout << fmt::format("ranks by {}\n", *row.score);
  };
  evaluate_rows(request.model, request.options, request.verification.data, print);
}

/// The items of a JSON array. A tree of values would take longer to build than rows to evaluate.
class JsonItems {
 public:
  template <typename... Parts>
  void add(fmt::format_string<Parts...> format, Parts&&... parts) {
    if (!text_.empty()) text_ += ',';
    fmt::format_to(std::back_inserter(text_), format, std::forward<Parts>(parts)...);
  }
  void add_number(double value) { add("{}", to_text(json_number(value))); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void print_rows_as_json(const Request& request, Reporter& reporter) {
  std::map<std::string, JsonItems> values;
  JsonItems scores;
  JsonItems rows;
  const auto add = [&](const EvaluatedRow& row) {
    for (const auto& [output, tensor, shape, cells] : row.values) {
      JsonItems numbers;
      for (const double cell : cells) numbers.add_number(cell);
      values[output.name].add(R"({{"shape":[{}],"cells":[{}]}})", fmt::join(shape, ","),
                              numbers.text());
    }
    rows.add(R"({{"place":{},"id":{}}})", to_text(row.place), to_text(row.id));
    if (row.score) scores.add_number(*row.score);
  };
  const auto [program, remarks] =
      evaluate_rows(request.model, request.options, request.verification.data, add);
  for (const Diagnostic& remark : remarks) {
    if (remark.severity == Severity::warning) reporter.report(label_of(request), remark);
  }
  JsonItems outputs;
  for (const expr::Output& output : program.outputs) {
    Json labels = Json::array();
    for (const expr::Label& label : output.labels)
      std::visit([&](const auto& value) { labels.push_back(value); }, label);
    outputs.add(R"({}:{{"rows":[{}],"dtype":{}{}}})", to_text(output.name),
                values[output.name].text(), to_text(output.dtype),
                labels.empty() ? "" : R"(,"labels":)" + to_text(labels));
  }
  std::cout << fmt::format(R"({{"format_version":1,"outputs":{{{}}},"scores":[{}],"rows":[{}]}})",
                           outputs.text(), scores.text(), rows.text())
            << '\n';
}

}  // namespace

int run_eval(const Invocation& invocation, Reporter& reporter) {
  const Request request = importer::with_schema(invocation.request);
  const bool has_rows = !request.verification.data.empty();
  if (invocation.report == Report::json) {
    if (!has_rows) throw Error(Fault::usage, "", "--json needs a model and rows: add --data PATH");
    print_rows_as_json(request, reporter);
  } else if (has_rows) {
    print_rows_as_text(request);
  } else if (names_a_model(request)) {
    for (const auto& [output, value] : evaluate(request.model, request.options, invocation.inputs))
      std::cout << output.name << " = " << value.to_string() << '\n';
  } else {
    expr::Values values;
    for (const auto& [name, text] : invocation.inputs)
      values[name] = evaluate_text("--input " + name, text, {});
    std::cout << evaluate_text("the expression", request.model.file.string(), values).to_string()
              << '\n';
  }
  return 0;
}

}  // namespace onnx2expr::cli
