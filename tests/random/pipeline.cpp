#include "tests/random/pipeline.h"

#include <cmath>

#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"
#include "importer/verify/runtime.h"
#include "tests/random/draft.h"

namespace onnx2expr::test {
namespace {

constexpr double float_rounding = 0x1p-24;

/// Writes the nodes, and follows the values so that it can choose constants that fit them.
class PipelineWriter {
 public:
  explicit PipelineWriter(std::uint64_t seed) : dice_(seed), suffix_(std::to_string(seed)) {}

  RandomPipeline write() && {
    RandomModel model;
    model.options.name = "p" + suffix_;
    const std::string query = "q" + suffix_;
    const std::string document = "d" + suffix_;
    const double centre = dice_.chance(0.3) ? 0 : magnitude();
    const double spread = centre == 0 ? magnitude() : centre * std::pow(10, -6 * dice_.fraction());
    std::vector<std::string> inputs;
    for (const std::string& name : {query, document}) {
      std::vector<double> cells(dice_.between(1, 6));
      for (double& cell : cells) cell = rounded(centre + (spread * noise()));
      model.row.inputs.emplace(name, floats(cells));
      inputs.push_back(fmt::format("float[{}] {}", cells.size(), name));
      values_.insert(values_.end(), cells.begin(), cells.end());
    }
    errors_.resize(values_.size());
    model.options.bindings[document] = "attribute(" + document + ")";
    nodes_ = fmt::format("{} = Concat <axis = 0> ({}, {})\n", newest(), query, document);
    for (std::int64_t steps = dice_.between(2, 8); steps > 0 && largest() < 1e20; --steps) step();
    model.text = model_text(fmt::format("({}) => ({}) <{}> {{\n{}}}", fmt::join(inputs, ", "),
                                        newest(), fmt::join(constants_, ", "), nodes_));
    model.row.expected =
        importer::Runtime(importer::serialize_with_outputs(model.text, {})).run(model.row.inputs);
    return {std::move(model), std::move(errors_)};
  }

 private:
  static double rounded(double value) { return static_cast<float>(value); }
  double noise() { return (2 * dice_.fraction()) - 1; }
  double magnitude() { return std::pow(10, (15 * dice_.fraction()) - 6); }
  std::string newest() const { return fmt::format("v{}_{}", count_, suffix_); }
  double largest() const {
    return std::abs(std::ranges::max(values_, {}, [](double x) { return std::abs(x); }));
  }

  void add(const char* op, const Shape& shape = {}, const std::vector<double>& constant = {}) {
    std::string operands = newest();
    if (!constant.empty()) {
      constants_.push_back(fmt::format("float{} c{} = {{{:.9e}}}", random::to_string(shape), count_,
                                       fmt::join(constant, ",")));
      operands += fmt::format(", c{}", count_);
    }
    ++count_;
    nodes_ += fmt::format("{} = {}({})\n", newest(), op, operands);
  }

  void step() {
    const double size = dice_.chance(0.5) ? 1 : magnitude();
    const double rest = std::pow(10, -6 * dice_.fraction());
    const double unit = std::clamp(largest(), 1e-9, 1e9);
    switch (dice_.below(9)) {
      case 0:
        return cellwise(expr::Builtin::subtract,
                        [&](double x) { return x * (1 + (rest * noise())); });
      case 1: return cellwise(expr::Builtin::add, [&](double) { return size * noise(); });
      case 2:
        return cellwise(expr::Builtin::multiply, [&](double) { return size * (1.5 + noise()); });
      case 3:
      case 4:
        return cellwise(expr::Builtin::divide, [&](double) { return unit * (1.5 + noise()); });
      case 5: return activation();
      default: return layer();
    }
  }

  void cellwise(expr::Builtin builtin, const std::function<double(double)>& draw) {
    using enum expr::Builtin;
    std::vector<double> constant;
    const bool is_uniform = dice_.chance(0.3);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (i == 0 || !is_uniform) constant.push_back(rounded(draw(values_[i])));
      const double exact = info(builtin).apply(values_[i], constant.back());
      const bool is_exact = errors_[i] == 0 && rounded(exact) == exact;
      if (builtin == multiply || builtin == divide)
        errors_[i] = info(builtin).apply(errors_[i], std::abs(constant.back()));
      if (!is_exact) errors_[i] += float_rounding * std::abs(exact);
      values_[i] = rounded(exact);
    }
    this->add(builtin == expr::Builtin::add ? "Add"
              : builtin == subtract         ? "Sub"
              : builtin == multiply         ? "Mul"
                                            : "Div",
              {std::ssize(constant)}, constant);
  }

  void activation() {
    const bool is_tanh = dice_.chance(0.4);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = rounded(is_tanh ? std::tanh(values_[i]) : std::max(values_[i], 0.0));
      // ONNX Runtime's tanh is an approximation.
      if (is_tanh) errors_[i] += 8 * float_rounding * std::abs(values_[i]);
    }
    add(is_tanh ? "Tanh" : "Relu");
  }

  /// Some layers only pick features, and so are exact.
  void layer() {
    const std::int64_t inputs = std::ssize(values_);
    const std::int64_t outputs = dice_.between(1, 8);
    const bool picks = dice_.chance(0.3);
    std::vector<double> matrix(inputs * outputs);
    std::vector<double> sums(outputs);
    std::vector<double> errors(outputs);
    for (std::int64_t j = 0; j < outputs; ++j) {
      const std::int64_t picked = dice_.below(inputs);
      for (std::int64_t i = 0; i < inputs; ++i) {
        const double weight = matrix[(i * outputs) + j] = !picks        ? rounded(noise())
                                                          : i == picked ? 1
                                                                        : 0;
        sums[j] = rounded(sums[j] + (weight * values_[i]));
        errors[j] +=
            std::abs(weight) * (errors_[i] + (picks ? 0 : float_rounding * std::abs(values_[i])));
      }
    }
    values_ = sums;
    errors_ = errors;
    add("MatMul", {inputs, outputs}, matrix);
  }

  random::Draft dice_;
  std::string suffix_;
  std::vector<double> values_;
  std::vector<double> errors_;
  std::vector<std::string> constants_;
  std::string nodes_;
  int count_ = 0;
};

}  // namespace

RandomPipeline random_pipeline(std::uint64_t seed) { return PipelineWriter(seed).write(); }

}  // namespace onnx2expr::test
