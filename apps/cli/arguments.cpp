#include "apps/cli/arguments.h"

#include <algorithm>
#include <iostream>

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "apps/cli/help.h"
#include "expr/base/files.h"
#include "importer/request/option_forms.h"

namespace onnx2expr::cli {
namespace {

using importer::Option;
using Texts = std::vector<std::string>;

/// The help lists the options that are added from here on under this title.
void start_group(CLI::App& app, const char* title) { app.option_defaults()->group(title); }

/// The help is not to show how a value is checked.
CLI::Validator unseen(CLI::Validator check) { return check.description(""); }

/// Runs `read`, and puts the option's name before what it throws.
template <typename Read>
void reading(const std::string& flag, Read read) {
  try {
    read();
  } catch (const Error& error) {
    throw error.within(flag);
  }
}

CLI::Option* add_option(CLI::App& app, const Option& option, Request& request) {
  const std::string flag = "--" + option.key;
  const std::string names = option.key == "package" ? "-o," + flag : flag;
  const auto read = [&option, &request, flag](const nlohmann::json& value) {
    reading(flag, [&] { option.read(request, value, {}); });
  };
  if (option.form == Option::Form::flag)
    return app.add_flag_callback(names, [read] { read(true); }, option.help);
  CLI::Option* added =
      option.form == Option::Form::value
          ? app.add_option_function<std::string>(names, read, option.help)
          : app.add_option_function<Texts>(names, read, option.help)->allow_extra_args(false);
  return added->type_name(option.value_name);
}

/// The options that decide a conversion, and those of one more group.
void add_request_options(CLI::App& app, Invocation& invocation,
                         std::optional<Option::Group> more = {}) {
  for (const Option& option : importer::option_table()) {
    if (option.is_for_conversion() || option.group == more)
      add_option(app, option, invocation.request)->group(std::string(to_string(option.group)));
  }
}

/// Python sends all its options in one file. The help does not list this.
void add_keywords_option(CLI::App& app, Invocation& invocation) {
  const auto read = [&invocation](const std::string& file) {
    importer::read_keywords(contents(file), invocation.request);
    invocation.has_keywords = true;
  };
  app.add_option_function<std::string>("--keywords", read)->group("");
}

void add_migrating_options(CLI::App& app, MigrateJob& job) {
  app.add_option("APP", job.application, "The application package")->required();
  app.add_flag("--dry-run", job.is_dry_run, "Write nothing; print the change as a unified diff");
  app.add_flag("--all", job.options.all,
               "Also those models that would be no faster, and boosters whose scores change");
  app.add_option("--model", job.options.models, "Consider only this onnx-model or booster")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option("--data", job.options.data,
                 "Say how the scores and the order of these rows would change")
      ->type_name("ROWS");
  app.add_option("--project", job.options.project,
                 "Where to record the models; by default onnx2expr.toml")
      ->type_name("FILE");
}

void add_removing_options(CLI::App& app, Invocation& invocation) {
  Destination& destination = invocation.request.destination;
  app.add_option("NAME", invocation.removed_model, "The model's name, as 'list' shows it")
      ->required();
  app.add_option("-o,--package", destination.root, "The application package")
      ->type_name("FOLDER")
      ->required();
  app.add_option("--schema", destination.schema, "The schema, if several have such a model")
      ->type_name("NAME");
  app.add_option("--project", destination.project,
                 "The project that has the model, if its header does not lead there")
      ->type_name("FILE");
}

/// What explain and compare have in common.
void add_logged_rows_options(CLI::App& app, std::filesystem::path& data, Invocation& invocation) {
  app.add_option("--data", data,
                 "Logged hits: Vespa's responses, or CSV or JSON Lines with a query_id")
      ->type_name("ROWS")
      ->required();
  app.add_option("--report", invocation.page, "Also write a page with charts")
      ->type_name("FILE.html");
  add_request_options(app, invocation);
  add_keywords_option(app, invocation);
}

void add_explaining_options(CLI::App& app, Invocation& invocation) {
  ExplainOptions& settings = invocation.explaining;
  app.add_option("MODEL", invocation.request.model.file, "A model's file, or - for standard input")
      ->required();
  app.add_option("--query", settings.query, "By default the first")->type_name("ID");
  app.add_option("--hit", settings.hit, "The hit to explain; by default the best")->type_name("ID");
  app.add_option("--against", settings.against,
                 "The hit to compare it with; by default the middle one")
      ->type_name("ID");
  add_logged_rows_options(app, settings.data, invocation);
}

void add_comparing_options(CLI::App& app, Invocation& invocation) {
  CompareOptions& settings = invocation.comparing;
  app.add_option("OLD", invocation.request.model.file, "The model that you have")->required();
  app.add_option("NEW", invocation.new_model, "The model that is to replace it")->required();
  app.add_option("--top", settings.top,
                 "Judge only this many hits of each query; by default all, and 10 for the overlap")
      ->type_name("N");
  app.add_option("--max-ndcg-drop", settings.max_ndcg_drop, "Exit with 1 if NDCG falls by more")
      ->type_name("X");
  app.add_option("--min-overlap", settings.min_overlap,
                 "Exit with 1 if a smaller share of the top hits stays")
      ->type_name("X");
  // In Python, a trained model brings options of its own.
  const auto read_new_keywords = [&settings](const std::string& file) {
    Request request;
    importer::read_keywords(contents(file), request);
    settings.new_options = request.options;
  };
  app.add_option_function<std::string>("--new-keywords", read_new_keywords)->group("");
  add_logged_rows_options(app, settings.data, invocation);
}

void add_report(CLI::App& app, Invocation& invocation, const char* flag, Report report,
                const char* help) {
  app.add_flag_callback(flag, [&invocation, report] { invocation.report = report; }, help);
}

void add_reporting_options(CLI::App& app, Invocation& invocation, bool has_json) {
  start_group(app, "Reporting");
  if (has_json) add_report(app, invocation, "--json", Report::json, "Print the result as JSON");
  static const Texts styles = {"text", "json", "github"};
  const auto set_style = [&invocation](const std::string& name) {
    invocation.diagnostics =
        static_cast<DiagnosticStyle>(std::ranges::find(styles, name) - styles.begin());
  };
  // It takes effect at once, so that it also holds for errors in the other arguments.
  app.add_option_function<std::string>("--diagnostics", set_style, "The form of messages")
      ->check(unseen(CLI::IsMember(styles)))
      ->type_name(fmt::to_string(fmt::join(styles, "|")))
      ->trigger_on_parse();
  app.add_flag("-q,--quiet", invocation.quiet, "Report only errors");
}

void add_subcommands(CLI::App& app, Invocation& invocation) {
  Request& request = invocation.request;
  const auto add = [&](Command command, const char* name, const char* help) -> CLI::App& {
    CLI::App& subcommand = *app.add_subcommand(name, help);
    subcommand.callback([&invocation, command] { invocation.command = command; })
        ->footer(examples_of(command))
        ->group("Commands");
    start_group(subcommand, "Options");
    subcommand.get_help_ptr()->group("Options");
    return subcommand;
  };
  CLI::App& inspect =
      add(Command::inspect, "inspect", "Show inputs, outputs, obstacles, cost and advice");
  CLI::App& verify =
      add(Command::verify, "verify", "Convert, evaluate the emitted text, and compare");
  CLI::App& eval = add(Command::eval, "eval", "Evaluate an expression, or a converted model");
  for (CLI::App* command : {&inspect, &verify, &eval}) {
    command
        ->add_option("MODEL", request.model.file,
                     command == &eval
                         ? "A model's file, or an expression"
                         : "An ONNX, LightGBM, XGBoost or CatBoost file, or - for standard input")
        ->required();
    add_request_options(
        *command, invocation,
        command == &verify ? std::optional(Option::Group::verifying) : std::nullopt);
    add_keywords_option(*command, invocation);
  }
  start_group(inspect, "Reporting");
  add_report(inspect, invocation, "--dot", Report::dot, "Draw the functions for Graphviz");
  add_report(inspect, invocation, "--init", Report::starter, "Write a starter onnx2expr.toml");

  start_group(eval, "Values");
  const auto read_inputs = [&invocation](const Texts& pairs) {
    reading("--input", [&] {
      invocation.inputs = importer::forms::read_entries(pairs, importer::text_type("VALUE"), {});
    });
  };
  eval.add_option_function<Texts>(
          "--input", read_inputs,
          "For a model a JSON literal or a .pb file; for an expression a tensor literal")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  eval.add_option("--data", request.verification.data,
                  "Rows for a model, in any form that verify reads")
      ->type_name("PATH")
      ->excludes("--input");
  add_explaining_options(
      add(Command::explain, "explain", "Show why one hit scores differently from another"),
      invocation);
  add_comparing_options(
      add(Command::compare, "compare", "Show how two models rank the same logged queries"),
      invocation);
  CLI::App& build = add(Command::build, "build", "Convert every model of a project");
  build.add_option("PROJECT", invocation.project, "By default onnx2expr.toml");
  build.add_flag("--check", invocation.build.check,
                 "Write nothing; exit 1 if the files are not what would be written");
  CLI::Option* verifies =
      build.add_flag("--verify", invocation.build.verify, "Verify each model before writing it");
  build.add_option("--data", invocation.build.data, "The rows to verify every model on")
      ->type_name("PATH")
      ->needs(verifies);
  CLI::App& feed = add(Command::feed, "feed", "Add precomputed fields to a feed on standard input");
  feed.add_option("PROJECT", invocation.project, "By default onnx2expr.toml");
  feed.add_flag("--updates", invocation.feed.updates,
                "Write only an update of those fields for each put, to fill them in");
  feed.add_flag("--hex", invocation.feed.hex, "Write them in hexadecimal digits");
  feed.add_flag("--answer-all", invocation.feed.answers_all)->group("");
  feed.add_option("--threads", invocation.feed.threads, "By default one for each core")
      ->type_name("N")
      ->check(unseen(CLI::Range(1, 1024)));
  add_keywords_option(feed, invocation);

  add_migrating_options(
      add(Command::migrate, "migrate", "Replace onnx(), lightgbm() and xgboost() by expressions"),
      invocation.migration);
  add(Command::list, "list", "Show which models rank where, and what each phase costs")
      .add_option("APP", request.destination.root, "The application package")
      ->required();
  add_removing_options(
      add(Command::remove, "remove", "Take a written model out, and undo its edits"), invocation);
  add(Command::ops, "ops", "List the operators and their versions");
  add(Command::keywords, "python-keywords", "Print the Python module that declares the options")
      .group("");
  for (CLI::App* command : app.get_subcommands({}))
    add_reporting_options(*command, invocation, command != &feed);
}

}  // namespace

void parse_arguments(std::vector<std::string> arguments, Invocation& invocation) {
  CLI::App app("Converts ONNX models and boosted trees into Vespa ranking expressions.",
               "onnx2expr");
  app.footer(examples_of(Command::convert))->require_subcommand(0, 1);
  app.get_help_ptr()->group("Options");
  start_group(app, "Options");
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(36);
  app.get_formatter()->right_column_width(64);
  app.get_formatter()->long_option_alignment_ratio(1.0F / 6);
  app.get_formatter()->label("TEXT", "");
  app.get_formatter()->label("POSITIONALS", "Arguments");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", fmt::format("onnx2expr {}", version()));
  app.add_option("MODEL", invocation.request.model.file,
                 "An ONNX, LightGBM, XGBoost or CatBoost file, or - for standard input");
  add_request_options(app, invocation, Option::Group::output);
  add_keywords_option(app, invocation);
  add_reporting_options(app, invocation, true);
  add_subcommands(app, invocation);
  const std::string see_help = "see 'onnx2expr --help'";
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    invocation.answer = std::string(version.what()) + '\n';
  } catch (const CLI::Success&) {
    invocation.answer = app.help();
  } catch (const CLI::ParseError& error) {
    throw Error(Fault::usage, "", error.what(), see_help);
  }
  if (invocation.answer.empty() && invocation.command == Command::convert &&
      invocation.request.model.file.empty()) {
    throw Error(Fault::usage, "", "name a model to convert", see_help);
  }
  Request& request = invocation.request;
  if (request.model.file == "-" && invocation.answer.empty())
    request.model = Source::from_stream(std::cin, request.options.limits);
}

}  // namespace onnx2expr::cli
