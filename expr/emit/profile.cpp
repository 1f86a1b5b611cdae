#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "expr/emit/header.h"
#include "expr/emit/marks.h"
#include "expr/emit/model_calls.h"
#include "expr/emit/package_files.h"
#include "expr/emit/wrap.h"
#include "expr/emit/writers.h"
#include "expr/syntax/cell_text.h"

namespace onnx2expr::expr {
namespace {

void write_inputs(std::ostream& out, const Program& program) {
  std::string lines;
  for (const Feature& feature : program.features) {
    if (!feature.is_query_input() || feature.is_inherited) continue;
    lines += fmt::format("        {} {}{}{}\n", feature.name, feature.type_text(),
                         feature.default_value.empty() ? "" : ": ", feature.default_value);
  }
  if (!lines.empty()) out << "    inputs {\n" << lines << "    }\n";
}

void write_function(std::ostream& out, const Function& function, const Names& parameters = {}) {
  constexpr std::size_t max_short_expression = 88;
  out << wrap_comment(function.comment, 4);
  for (const std::string& reason : function.reasons) out << "    # " << reason << '\n';
  if (function.is_forest)
    out << fmt::format("    {}{:.0f}\n", time_mark, function.forest_nanoseconds);
  out << fmt::format("    function {}({}) {{\n", function.name, fmt::join(parameters, ", "));
  if (function.expression.size() <= max_short_expression) {
    out << "        expression: " << function.expression << '\n';
  } else {
    out << "        expression {\n";
    if (function.is_forest)
      write_forest(out, function.expression, 12);
    else
      out << wrap_expression(function.expression, 12);
    out << "        }\n";
  }
  out << "    }\n";
}

/// A global phase gets the value of a call with an argument from the backend, whichever profile
/// has that phase, and without a change to any list of features.
void write_functions(std::ostream& out, const Program& program) {
  Names reasons = {"A global phase leaves a call with an argument to the content nodes."};
  for (const Function& function : program.functions) {
    if (function.relays.empty()) write_function(out, function);
    for (const Relay& relay : function.relays) {
      Function written = relay.expression.empty()
                             ? function
                             : Function{.name = {}, .type = {}, .expression = relay.expression};
      written.name = relay.name;
      if (relay.name == function.name) written.reasons = std::exchange(reasons, {});
      write_function(out, written, relay.parameters);
    }
  }
}

void write_phase(std::ostream& out, const Program& program) {
  if (program.phase == Phase::none) return;
  out << "    " << to_string(program.phase) << "-phase {\n"
      << "        expression: " << program.score_function << '\n';
  if (program.rerank_count) out << fmt::format("        rerank-count: {}\n", *program.rerank_count);
  out << "    }\n";
}

void write_match_features(std::ostream& out, const Program& program) {
  if (program.match_features.empty()) return;
  out << "    match-features ";
  if (!program.inherited_match_features.empty())
    out << fmt::format("inherits {} ", fmt::join(program.inherited_match_features, ", "));
  out << "{\n";
  for (const std::string& name : program.match_features) out << "        " << name << '\n';
  out << "    }\n";
}

void write_properties(std::ostream& out, const Program& program) {
  if (!program.use_fast_forest && program.rank_properties.empty()) return;
  out << "    rank-properties {\n";
  for (const auto& [name, value] : program.rank_properties)
    out << "        " << name << ": \"" << value << "\"\n";
  if (program.use_fast_forest) out << "        " << fast_forest_property << ": true\n";
  out << "    }\n";
}

void write_constants(std::ostream& out, const Program& program, const ConstantFiles& files,
                     fmt::format_string<const std::string&> declaration) {
  if (program.constants.empty()) return;
  out << "    constants {\n";
  for (const Constant& constant : program.constants) {
    out << "        " << fmt::format(declaration, constant.name) << ' ' << constant.type.to_string()
        << ": ";
    if (const auto file = files.find(constant.name); file != files.end()) {
      out << "file:" << file->second;
    } else {
      write_cells(out, constant, NumberSyntax::schema, "\n            ");
    }
    out << '\n';
  }
  out << "    }\n";
}

}  // namespace

void write_profile(std::ostream& out, const Program& program, const Placement& placement) {
  // Vespa rejects a profile file that starts with a comment.
  out << "rank-profile " << program.name;
  if (!program.inherits.empty())
    out << fmt::format(" inherits {}", fmt::join(program.inherits, ", "));
  out << " {\n    " << authorship;
  if (program.into.empty())
    out << " Inherit from this profile instead of editing it.\n";
  else
    out << " Rank with the profile that it is for, and do not edit this one.\n    " << into_mark
        << program.into << '\n';
  for (const std::string& record : program.edit_records)
    out << "    " << edit_mark << record << '\n';
  for (const std::string& line : profile_header(program, placement)) out << "    " << line << '\n';
  write_inputs(out, program);
  write_functions(out, program);
  write_phase(out, program);
  write_match_features(out, program);
  write_properties(out, program);
  for (const std::string& statement : program.statements) out << "    " << statement << '\n';
  write_constants(out, program, placement.files, "constant({})");
  out << "}\n";
}

void write_model(std::ostream& out, const Program& program, const Placement& placement) {
  out << "model " << program.name << " {\n    " << authorship << '\n';
  for (const std::string& line : header_of(program, placement)) out << "    " << line << '\n';
  for (const Feature& feature : program.features) {
    // A scalar input goes undeclared.
    if (!feature.type.is_scalar())
      out << "    " << feature.name << ": " << feature.type.to_string() << '\n';
  }
  write_constants(out, program, placement.files, "{}");
  for (const Function& function : functions_for_model_file(program)) write_function(out, function);
  out << "}\n";
}

void write_expressions(std::ostream& out, const Program& program) {
  for (const Function& function : program.functions) {
    out << function.name << " = " << function.expression << '\n';
  }
}

}  // namespace onnx2expr::expr
