#include "apps/cli/arguments.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "apps/cli/help.h"

namespace onnx2expr::cli {
namespace {

std::int64_t whole_number(std::string_view text, const std::string& flag) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    throw CLI::ValidationError(flag, fmt::format("'{}' is not a size", text));
  }
  return number;
}

std::vector<std::int64_t> parse_shape(const std::string& text) {
  std::vector<std::int64_t> sizes;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("x,", start), text.size());
    sizes.push_back(whole_number(std::string_view(text).substr(start, end - start), "--shape"));
    start = end + 1;
  }
  return sizes;
}

std::int64_t& limit_named(Limits& limits, const std::string& name) {
  for (const auto& [known, limit] : named_limits) {
    if (known == name) return limits.*limit;
  }
  throw CLI::ValidationError(
      "--limit", fmt::format("the limits are {}", fmt::join(std::views::keys(named_limits), ", ")));
}

/// The help lists the options that are added from here on under this title.
void start_group(CLI::App& app, const char* title) { app.option_defaults()->group(title); }

/// The help is not to show how a value is checked.
CLI::Validator unseen(CLI::Validator check) { return check.description(""); }

using PairHandler = std::function<void(const std::string& key, const std::string& value)>;

/// An option that may be repeated, with a value of the form KEY=VALUE.
void add_pairs(CLI::App& app, const std::string& flag, const std::string& form,
               const std::string& help, PairHandler handle) {
  const auto split = [flag, form,
                      handle = std::move(handle)](const std::vector<std::string>& pairs) {
    std::set<std::string> keys;
    for (const std::string& pair : pairs) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos)
        throw CLI::ValidationError(flag, fmt::format("'{}' is not of the form {}", pair, form));
      if (!keys.insert(pair.substr(0, equals)).second) {
        throw CLI::ValidationError(flag,
                                   fmt::format("'{}' is given twice", pair.substr(0, equals)));
      }
      handle(pair.substr(0, equals), pair.substr(equals + 1));
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, split, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

PairHandler into(std::map<std::string, std::string>& pairs) {
  return [&pairs](const std::string& key, const std::string& value) { pairs[key] = value; };
}

void add_list(CLI::App& app, const std::string& flag, std::vector<std::string>& list,
              const std::string& form, const std::string& help) {
  app.add_option(flag, list, help)->type_name(form)->allow_extra_args(false);
}

/// An option whose values name the members of an enumeration, in their order.
template <typename Enum, typename Target>
void add_choice(CLI::App& app, const std::string& flag, Target& target,
                const std::vector<std::string>& names, const std::string& help) {
  const auto set = [&target, names](const std::string& name) {
    target = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
  };
  app.add_option_function<std::string>(flag, set, help)
      ->check(unseen(CLI::IsMember(names)))
      ->type_name(fmt::to_string(fmt::join(names, "|")))
      ->trigger_on_parse();
}

void add_binding_options(CLI::App& app, Options& options) {
  start_group(app, "Inputs");
  add_pairs(
      app, "--bind", "INPUT=SOURCE",
      "Read an input or an inner value from a rank feature, an expression, [a, b, ...], @FILE, "
      "unpack_bits(f), present(f) or labels(f)",
      into(options.bindings));
  add_pairs(app, "--default", "FEATURE=VALUE", "What an unset attribute or query input stands for",
            into(options.defaults));
  add_pairs(app, "--vocabulary", "INPUT=FILE",
            "The label of each cell of a multi-hot input, one on each line",
            into(options.vocabularies));
  add_pairs(app, "--type", "FEATURE=TYPE", "State the Vespa type of a bound feature",
            into(options.types));
  app.add_flag("--cut-rows", options.cut_rows,
               "Ignore the rows, elements and labels that do not fit");
  start_group(app, "Sizes");
  add_pairs(app, "--dim", "SYMBOL=N", "Fix a symbolic size; an open first axis defaults to 1",
            [&](const auto& symbol, const auto& size) {
              options.dims[symbol] = whole_number(size, "--dim");
            });
  add_pairs(
      app, "--shape", "INPUT=1x12", "Fix an input's shape",
      [&](const auto& input, const auto& shape) { options.shapes[input] = parse_shape(shape); });
  add_pairs(app, "--const", "INPUT=VALUE", "Make an input a constant: a JSON literal or a .pb file",
            into(options.constants));
  app.add_option("--max-length", options.max_length,
                 "Pad results whose size depends on the input to this size")
      ->type_name("N");
  add_pairs(app, "--limit", "NAME=N", "Change a limit on the model's size",
            [&](const auto& name, const auto& size) {
              limit_named(options.limits, name) = whole_number(size, "--limit");
            });
}

void add_ranking_options(CLI::App& app, Options& options) {
  start_group(app, "Ranking");
  add_list(app, "--output", options.outputs, "VALUE", "Convert only these values of the graph");
  add_list(app, "--expose", options.exposed, "VALUE",
           "List this value of the graph in match-features");
  app.add_option("--score", options.score,
                 "What to rank by: OUTPUT, OUTPUT[INDEX|LABEL], or an expression over those and "
                 "rank features")
      ->type_name("EXPRESSION");
  add_choice<Phase>(app, "--phase", options.phase, {"none", "first", "second", "global"},
                    "Where to rank by the score; by default first, and with --into nowhere");
  app.add_option("--rerank-count", options.rerank_count,
                 "Hits that the second or global phase ranks")
      ->type_name("N");
  start_group(app, "Speed");
  app.add_flag_callback(
      "--no-optimize", [&] { options.optimize = false; }, "The plain translation");
  app.add_option("--extra-constants", options.extra_constants,
                 "How much the optimiser may add to the constants to gain speed; by default 4MB")
      ->type_name("BYTES")
      ->transform(unseen(CLI::AsSizeValue(true)));
  app.add_flag("--precompute", options.precompute,
               "Read work that needs only the document from a field, which 'feed' fills");
  app.add_option("--max-stored", options.max_stored,
                 "The size of that field in each document; by default 4096")
      ->type_name("BYTES")
      ->transform(unseen(CLI::AsSizeValue(true)));
}

void add_conversion_options(CLI::App& app, Job& job) {
  Options& options = job.options;
  start_group(app, "Application");
  app.add_option("-o,--package", job.destination.root, "The application package")
      ->type_name("FOLDER");
  app.add_option("--schema", job.destination.schema, "The schema in that package")
      ->type_name("NAME");
  app.add_option("--name", options.name, "Prefix of every emitted name; by default the file's stem")
      ->type_name("NAME");
  add_list(app, "--inherits", options.inherits, "PROFILE", "Inherit from this profile");
  app.add_option("--into", options.into,
                 "Make the model usable in this profile of yours, by a small edit of it")
      ->type_name("PROFILE");
  add_binding_options(app, options);
  add_ranking_options(app, options);
}

void add_writing_options(CLI::App& app, Job& job) {
  start_group(app, "Output");

  add_choice<Format>(app, "--format", job.format, {"profile", "json", "model", "expr"},
                     "What to write; by default a profile");
  add_choice<ConstantFormat>(app, "--constants", job.destination.constants, {"json", "binary"},
                             "The format of constant files");
  app.add_flag("--force", job.destination.force, "Replace a profile that onnx2expr did not write");
  app.add_flag("--check", job.check,
               "Write nothing; exit 1 if the files are not what would be written");
  app.add_option("--max-cost", job.max_cost, "Fail above this estimated time for each document")
      ->type_name("MICROSECONDS");
  app.add_option("--max-size", job.max_size, "Fail above this much output")->type_name("BYTES");
}

void add_verifying_options(CLI::App& app, VerifyOptions& settings) {
  start_group(app, "Verifying");

  app.add_option(
         "--data", settings.data,
         "Rows to use: Vespa query responses, CSV, JSON Lines, or a folder of ONNX test data")
      ->type_name("PATH");
  app.add_option("--reference", settings.reference, "Compare with this model instead")
      ->type_name("MODEL");
  app.add_option("--rows", settings.rows, "How many random rows; by default 64")
      ->type_name("N")
      ->check(unseen(CLI::Range(0, 1'000'000)));
  app.add_option("--seed", settings.seed, "The seed of the random rows")->type_name("N");
  app.add_option("--rtol", settings.relative_tolerance, "Relative tolerance; by default 1e-4")
      ->type_name("X")
      ->check(unseen(CLI::NonNegativeNumber));
  app.add_option("--atol", settings.absolute_tolerance, "Absolute tolerance; by default 1e-4")
      ->type_name("X")
      ->check(unseen(CLI::NonNegativeNumber));
}

void add_migrating_options(CLI::App& app, MigrateJob& job) {
  app.add_option("APP", job.application, "The application package")->required();
  app.add_flag("--dry-run", job.is_dry_run, "Write nothing; print the change as a unified diff");
  app.add_flag("--all", job.options.all, "Also those models that would be no faster");
  add_list(app, "--model", job.options.models, "NAME", "Consider only this onnx-model");
  app.add_option("--project", job.project, "Where to record the models; by default onnx2expr.toml")
      ->type_name("FILE");
}

void add_report(CLI::App& app, Invocation& invocation, const char* flag, Report report,
                const char* help) {
  app.add_flag_callback(flag, [&invocation, report] { invocation.report = report; }, help);
}

void add_reporting_options(CLI::App& app, Invocation& invocation, bool has_json) {
  start_group(app, "Reporting");
  if (has_json) add_report(app, invocation, "--json", Report::json, "Print the result as JSON");
  add_choice<DiagnosticStyle>(app, "--diagnostics", invocation.diagnostics,
                              {"text", "json", "github"}, "The form of messages");
  app.add_flag("-q,--quiet", invocation.quiet, "Report only errors");
}

void add_job_options(CLI::App& app, Job& job) {
  app.set_help_flag();
  app.add_option("--file", job.model)->required();
  add_conversion_options(app, job);
  add_writing_options(app, job);
  add_verifying_options(app, job.verification);
}

void add_subcommands(CLI::App& app, Invocation& invocation) {
  Job& job = invocation.job;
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
        ->add_option("MODEL", job.model,
                     command == &eval
                         ? "A model's file, or an expression"
                         : "An ONNX, LightGBM, XGBoost or CatBoost file, or - for standard input")
        ->required();
    add_conversion_options(*command, job);
  }
  start_group(inspect, "Reporting");
  add_report(inspect, invocation, "--dot", Report::dot, "Draw the functions for Graphviz");
  add_report(inspect, invocation, "--init", Report::starter, "Write a starter onnx2expr.toml");
  add_verifying_options(verify, job.verification);
  start_group(eval, "Values");
  add_pairs(eval, "--input", "NAME=VALUE",
            "For a model a JSON literal or a .pb file; for an expression a tensor literal",
            into(invocation.inputs));
  eval.add_option("--data", job.verification.data,
                  "Rows for a model, in any form that verify reads")
      ->type_name("PATH")
      ->excludes("--input");
  CLI::App& build = add(Command::build, "build", "Convert every model of a project");
  build.add_option("PROJECT", job.model, "By default onnx2expr.toml");
  build.add_flag("--check", job.check,
                 "Write nothing; exit 1 if the files are not what would be written");
  CLI::Option* verifies =
      build.add_flag("--verify", invocation.verify, "Verify each model before writing it");
  build.add_option("--data", job.verification.data, "The rows to verify every model on")
      ->type_name("PATH")
      ->needs(verifies);
  CLI::App& feed = add(Command::feed, "feed", "Add precomputed fields to a feed on standard input");
  feed.add_option("PROJECT", job.model, "By default onnx2expr.toml");
  feed.add_flag("--updates", invocation.feed.updates,
                "Write only an update of those fields for each put, to fill them in");
  feed.add_flag("--hex", invocation.feed.hex, "Write them in hexadecimal digits");
  feed.add_option("--threads", invocation.feed.threads, "By default one for each core")
      ->type_name("N")
      ->check(unseen(CLI::Range(1, 1024)));
  add_migrating_options(
      add(Command::migrate, "migrate", "Replace an application's onnx() features by expressions"),
      invocation.migration);
  add(Command::ops, "ops", "List the operators and their versions");
  for (CLI::App* command : app.get_subcommands({}))
    add_reporting_options(*command, invocation, command != &feed);
}

std::vector<GivenOption> given_options(const CLI::App& command) {
  using Form = GivenOption::Form;
  const std::vector<std::string> keys = job_keys();
  std::vector<GivenOption> given;
  for (const CLI::Option* option : command.get_options()) {
    const std::string& key = option->get_single_name();
    if (option->count() == 0 || std::ranges::count(keys, key) == 0) continue;
    const bool has_pairs = option->get_type_name().find('=') != std::string::npos;
    given.push_back({key,
                     option->get_expected_max() == 0  ? Form::flag
                     : has_pairs                      ? Form::pairs
                     : option->get_expected_max() > 1 ? Form::list
                                                      : Form::value,
                     option->results()});
  }
  return given;
}

void parse(CLI::App& app, std::vector<std::string> arguments) {
  std::ranges::reverse(arguments);
  app.parse(arguments);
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
  app.add_option("MODEL", invocation.job.model,
                 "An ONNX, LightGBM, XGBoost or CatBoost file, or - for standard input");
  add_conversion_options(app, invocation.job);
  add_writing_options(app, invocation.job);
  add_reporting_options(app, invocation, true);
  add_subcommands(app, invocation);
  const std::string see_help = "see 'onnx2expr --help'";
  try {
    parse(app, std::move(arguments));
    if (invocation.report == Report::starter)
      invocation.given = given_options(*app.get_subcommand("inspect"));
  } catch (const CLI::CallForVersion& version) {
    invocation.answer = std::string(version.what()) + '\n';
  } catch (const CLI::Success&) {
    invocation.answer = app.help();
  } catch (const CLI::ParseError& error) {
    throw Error(Fault::usage, "", error.what(), see_help);
  }
  if (invocation.answer.empty() && invocation.command == Command::convert &&
      invocation.job.model.empty()) {
    throw Error(Fault::usage, "", "name a model to convert", see_help);
  }
}

Job parse_job(std::vector<std::string> arguments) {
  Job job;
  CLI::App app;
  add_job_options(app, job);
  try {
    parse(app, std::move(arguments));
  } catch (const CLI::ParseError& error) {
    throw Error(Fault::usage, "", error.what());
  }
  return job;
}

std::vector<std::string> job_keys() {
  Job job;
  CLI::App app;
  add_job_options(app, job);
  std::vector<std::string> keys;
  for (const CLI::Option* option : app.get_options()) keys.push_back(option->get_lnames().front());
  return keys;
}

}  // namespace onnx2expr::cli
