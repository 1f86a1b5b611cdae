#pragma once

#include <algorithm>
#include <limits>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <catch2/catch_test_macros.hpp>

#include "tests/support/check.h"

/// Small models in ONNX's text format, and their data.
namespace onnx2expr::test {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// `graph` is `(inputs) => (outputs) <initializers> { nodes }`, and any functions after it.
std::string model_text(std::string_view graph, int opset = 18, int ml_opset = 3);
/// The same as a file for Vespa, which does not read the text format.
std::string model_bytes(std::string_view graph, int opset = 17, int ml_opset = 3);
Source model(std::string_view graph, int opset = 18, int ml_opset = 3);

Array array(DType dtype, const Shape& shape, const std::vector<double>& cells);
Array floats(const Shape& shape, const std::vector<double>& cells);
Array floats(const std::vector<double>& cells);
Array integers(const Shape& shape, const std::vector<double>& cells);
Array integers(const std::vector<double>& cells);
/// Seeded multiples of 1/8 between -2 and 2.
Array some_floats(const Shape& shape, unsigned seed = 1);
/// Such numbers as an initializer.
std::string weights(std::string_view name, const Shape& shape, unsigned seed = 1);

/// Seeded integers from `low` to `high`.
Array some_integers(DType dtype, const Shape& shape, int low, int high, unsigned seed = 1);
/// Such integers as an initializer.
std::string integer_weights(std::string_view name, DType dtype, const Shape& shape, int low,
                            int high, unsigned seed = 1);
/// A model whose outputs are the results of all its nodes, one a line, but those that start with
/// `_`.
Source model_of_lines(std::string_view inputs, const std::vector<std::string>& initializers,
                      std::string_view nodes, int opset = 18);
/// The warnings and notes of a conversion.
std::string remarks(const Source& source, const Options& options = {});

/// The faults() of a model with its inputs given at run time, and then with them folded.
std::string against(const Source& source, const Arrays& inputs, const Arrays& expected,
                    const Tolerance& tolerance = float_tolerance, const Options& options = {});

/// The same, with what ONNX Runtime gives for each of `inputs`. Only the first is folded too.
std::string against_runtime(const Source& source, const std::vector<Arrays>& inputs,
                            const Tolerance& tolerance = float_tolerance,
                            const Options& options = {});

/// Rows with ONNX Runtime's outputs.
std::vector<Row> runtime_rows(const Source& source, const expr::Program& program,
                              const std::vector<Arrays>& inputs);

/// The error that converting gives, as "STATUS: message"; or "converted".
std::string refusal(const Source& source, const Options& options = {});

/// All expressions of a conversion.
std::string expressions(const Source& source, const Options& options = {});

bool has(std::string_view text, std::string_view part);
std::size_t occurrences(std::string_view text, std::string_view part);

/// Shows the text when it lacks the part.
#define CHECK_HAS(text, part)           \
  do {                                  \
    const std::string checked = (text); \
    CAPTURE(checked);                   \
    CHECK(has(checked, part));          \
  } while (false)

}  // namespace onnx2expr::test
