#include <algorithm>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ostream.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "apps/cli/commands.h"
#include "apps/cli/json_text.h"
#include "apps/cli/progress.h"
#include "expr/base/text.h"
#include "expr/syntax/limits.h"
#include "importer/project/requests.h"
#include "importer/report/starter_project.h"

namespace onnx2expr::cli {
namespace {

std::vector<std::string_view> kernel_names(const expr::FunctionCost& function) {
  std::vector<std::string_view> names;
  for (const expr::Kernel kernel : function.kernels) names.push_back(expr::to_string(kernel));
  return names;
}

/// Each kernel once, with how often it runs.
std::string kernel_summary(const expr::FunctionCost& function) {
  const std::vector<std::string_view> names = kernel_names(function);
  std::vector<std::string> parts;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::ranges::find(names, *name) != name) continue;
    const auto count = std::ranges::count(names, *name);
    parts.push_back(count == 1 ? std::string(*name) : fmt::format("{} x{}", *name, count));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_conversion(std::ostream& out, const Program& program, const expr::Estimate& estimate) {
  out << "\nFunctions, with their estimated time in the backend:\n";
  for (const expr::FunctionCost& function : estimate.functions) {
    fmt::print(out, "  {:<40} {:<8} {:>9.2f} us  {}{}\n", function.name,
               magic_enum::enum_name(function.side), function.nanoseconds / 1000,
               kernel_summary(function), function.is_needed ? "" : " (not needed for the score)");
  }
  if (!program.constants.empty()) out << "\nConstants:\n";
  for (const expr::Constant& constant : program.constants) {
    fmt::print(out, "  {:<40} {:>11} bytes  {}\n", constant.name, constant.bytes(),
               constant.type.to_string());
  }
  fmt::print(out, "\nDepth: {} of {} chained functions, {} of {} nested operations\n",
             estimate.chained_functions, expr::limits::chained_functions, estimate.levels,
             expr::limits::levels_per_path);
  fmt::print(out, "Estimated cost: {}\n", cost_text(program, estimate));
}

void print_savings(std::ostream& out, const std::vector<expr::RuleSaving>& savings) {
  if (!savings.empty()) out << "\nRewrites, with the time that they save:\n";
  for (const expr::RuleSaving& saving : savings) {
    fmt::print(out, "  {:<40} {:>7} x {:>9.2f} us per document, {:.2f} us per query\n", saving.rule,
               saving.times, saving.nanoseconds_per_document / 1000,
               saving.nanoseconds_per_query / 1000);
  }
}

void print_storage(std::ostream& out, const std::vector<expr::StorageChoice>& choices) {
  if (choices.empty()) return;
  out << "\nWhat a document could store, with its time and the memory for a million:\n";
  for (const expr::StorageChoice& choice : choices) {
    constexpr std::size_t max_shown = 4;
    const auto shown = std::span(choice.values).first(std::min(max_shown, choice.values.size()));
    fmt::print(out, "  {} {:>8} bytes {:>9.2f} us {:>8} MB  {}{}\n", choice.is_chosen ? '*' : ' ',
               choice.bytes, choice.nanoseconds / 1000, choice.bytes,
               shown.empty() ? "nothing" : fmt::to_string(fmt::join(shown, ", ")),
               shown.size() < choice.values.size() ? ", ..." : "");
  }
}

void print_text(std::ostream& out, const Inspection& inspection) {
  out << "Inputs:\n";
  const auto print_entry = [&](const std::string& text) {
    out << "  " << expr::on_one_line(text) << '\n';
  };
  for (const Inspection::Input& input : inspection.inputs) {
    print_entry(fmt::format("{}: {}{}{}{}", input.name, input.dtype, input.shape,
                            input.open_sizes.empty() ? "" : ", with open sizes",
                            input.source.empty() ? "" : ", from " + input.source));
  }
  out << "Outputs:\n";
  if (inspection.conversion) {
    for (const expr::Output& output : inspection.conversion->program.outputs)
      print_entry(fmt::format("{}: {} as {}", output.name, output.dtype, output.type.to_string()));
  } else {
    std::ranges::for_each(inspection.outputs, print_entry);
  }
  const auto print_counts = [&](std::string_view title, const std::map<std::string, int>& counts) {
    std::vector<std::string> parts;
    for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", name, count));
    out << expr::on_one_line(fmt::format("{}: {}", title, fmt::join(parts, ", "))) << '\n';
  };
  print_counts("Opsets", inspection.opsets);
  print_counts("Operators", inspection.operators);
  print_savings(out, inspection.savings);
  if (inspection.conversion)
    print_conversion(out, inspection.conversion->program, inspection.estimate);
  else
    out << "\nIt cannot be converted:\n";
  print_storage(out, inspection.storage);
  for (const Diagnostic& obstacle : inspection.obstacles)
    out << "  " << obstacle.to_string("    ") << '\n';
  for (const std::string& caveat : inspection.caveats) out << "Caveat: " << caveat << '\n';
  for (const std::string& advice : inspection.advice) out << "Advice: " << advice << '\n';
}

void print_dot(std::ostream& out, const expr::Estimate& estimate) {
  constexpr std::array colours = {"lightgrey", "lightblue", "orange"};
  out << "digraph {\n  label=\"blue: once per query, orange: for each document\"\n  node "
         "[shape=box, style=filled]\n";
  for (const expr::FunctionCost& function : estimate.functions) {
    fmt::print(out, "  {0} [fillcolor={1}, label=\"{0}\\n{2:.2f} us\"]\n", function.name,
               colours.at(static_cast<std::size_t>(function.side)), function.nanoseconds / 1000);
    for (const std::string& callee : function.calls)
      fmt::print(out, "  {} -> {}\n", callee, function.name);
  }
  out << "}\n";
}

void print_json(const Inspection& inspection) {
  Json json = {{"format_version", 1},         {"convertible", inspection.conversion.has_value()},
               {"inputs", Json::array()},     {"outputs", inspection.outputs},
               {"opsets", inspection.opsets}, {"operators", inspection.operators},
               {"obstacles", Json::array()},  {"caveats", inspection.caveats},
               {"advice", inspection.advice}};
  std::ostringstream text;
  print_text(text, inspection);
  json["text"] = text.str();
  for (const Inspection::Input& input : inspection.inputs) {
    json["inputs"].push_back({{"name", input.name},
                              {"dtype", input.dtype},
                              {"shape", input.shape},
                              {"open_sizes", input.open_sizes},
                              {"source", input.source}});
  }
  for (const Diagnostic& obstacle : inspection.obstacles)
    json["obstacles"].push_back(to_json(obstacle));
  if (inspection.conversion) {
    const expr::Estimate& estimate = inspection.estimate;
    json["microseconds_per_document"] = estimate.nanoseconds_per_document / 1000;
    json["microseconds_per_query"] = estimate.nanoseconds_per_query / 1000;
    json["microseconds_in_runtime"] = inspection.runtime_nanoseconds / 1000;
    json["chained_functions"] = estimate.chained_functions;
    json["nested_operations"] = estimate.levels;
    std::ostringstream dot;
    print_dot(dot, estimate);
    json["dot"] = dot.str();
    json["features"] = Json::array();
    for (const expr::Feature& feature : inspection.conversion->program.features)
      json["features"].push_back(feature.name);
    json["rewrites"] = Json::array();
    for (const expr::RuleSaving& saving : inspection.savings) {
      json["rewrites"].push_back(
          {{"rule", saving.rule},
           {"times", saving.times},
           {"microseconds_per_document", saving.nanoseconds_per_document / 1000},
           {"microseconds_per_query", saving.nanoseconds_per_query / 1000}});
    }
    if (const auto& missed = inspection.missed_saving) {
      json["larger_budget"] = {
          {"extra_constants", missed->extra_bytes},
          {"microseconds_per_document", missed->nanoseconds_per_document / 1000}};
    }
    for (const expr::StorageChoice& choice : inspection.storage) {
      json["storage"].push_back({{"bytes", choice.bytes},
                                 {"microseconds_per_document", choice.nanoseconds / 1000},
                                 {"values", choice.values},
                                 {"chosen", choice.is_chosen}});
    }
    json["constants"] = Json::array();
    for (const expr::Constant& constant : inspection.conversion->program.constants) {
      json["constants"].push_back({{"name", constant.name},
                                   {"type", constant.type.to_string()},
                                   {"bytes", constant.bytes()}});
    }
    for (const expr::FunctionCost& function : estimate.functions) {
      json["functions"].push_back({{"name", function.name},
                                   {"side", magic_enum::enum_name(function.side)},
                                   {"needed", function.is_needed},
                                   {"microseconds", function.nanoseconds / 1000},
                                   {"kernels", kernel_names(function)},
                                   {"calls", function.calls}});
    }
  }
  std::cout << to_text(json, 2) << '\n';
}

}  // namespace

int run_inspect(const Invocation& invocation, Reporter& reporter) {
  const bool starts_project = invocation.report == Report::starter;
  Request request = importer::with_schema(
      starts_project ? importer::starter_request(invocation.request) : invocation.request);
  const Inspection inspection = [&] {
    const Progress progress(request, reporter);
    return inspect(request.model, request.options);
  }();
  switch (invocation.report) {
    case Report::text: print_text(std::cout, inspection); break;
    case Report::json: print_json(inspection); break;
    case Report::dot:
      if (!inspection.conversion)
        throw Error(Fault::unsupported, label_of(request), inspection.obstacles);
      print_dot(std::cout, inspection.estimate);
      break;
    case Report::starter:
      importer::write_starter_project(default_project, invocation.request, inspection);
      for (Diagnostic obstacle : inspection.obstacles) {
        obstacle.severity = Severity::warning;
        reporter.report(label_of(request), obstacle);
      }
      reporter.report(
          default_project.string(),
          {.severity = Severity::note, .message = "written; edit it, and run 'onnx2expr build'"});
      break;
  }
  return 0;
}

}  // namespace onnx2expr::cli
