#include "apps/cli/arguments.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

namespace onnx2expr::cli {
namespace {

constexpr const char* examples = R"(Examples:
  onnx2expr ranker.onnx
      Print a self-contained rank profile.
  onnx2expr ranker.onnx -o app --schema doc --bind X='[bm25(title), attribute(price)]'
      Add it to an application package, reading the schema's own features.
  onnx2expr ranker.onnx -o app --schema doc --bind X=features --into hybrid --phase second
      Rank the second phase of your own profile with it.
  onnx2expr migrate app --dry-run
      Show which onnx-model blocks would be faster as expressions, and the change.
  onnx2expr feed < docs.jsonl | vespa feed -
      Add what the project's models precompute to each document.
  onnx2expr inspect ranker.onnx
      Show its inputs, what cannot be converted, and what it costs to serve.
  onnx2expr verify ranker.onnx --dim sequence=32
      Compare the emitted text with ONNX Runtime.
  onnx2expr eval 'reduce(x * x, sum)' --input 'x=tensor(d0[2]):[3, 4]'

Exit status: 0 success, 1 a difference, 2 wrong usage, 3 the model cannot be converted,
4 invalid input or past a limit, 5 the output could not be written.)";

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
  const std::map<std::string, std::int64_t*> all = {
      {"file-size", &limits.file_size},       {"tensor-cells", &limits.tensor_cells},
      {"folded-cells", &limits.folded_cells}, {"nodes", &limits.nodes},
      {"nesting", &limits.nesting},           {"output-size", &limits.output_size}};
  if (!all.contains(name)) {
    throw CLI::ValidationError(
        "--limit",
        "the limits are file-size, tensor-cells, folded-cells, nodes, nesting and output-size");
  }
  return *all.at(name);
}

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
      ->check(CLI::IsMember(names))
      ->type_name("")
      ->trigger_on_parse();
}

void add_conversion_options(CLI::App& app, Job& job) {
  Options& options = job.options;
  app.add_option("--name", options.name, "Prefix of every emitted name; by default the file's stem")
      ->type_name("NAME");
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
  add_list(app, "--inherits", options.inherits, "PROFILE", "Inherit from this profile");
  app.add_option("--into", options.into,
                 "Make the model usable in this profile of yours, by a small edit of it")
      ->type_name("PROFILE");
  app.add_flag_callback(
      "--no-optimize", [&] { options.optimize = false; }, "The plain translation");
  app.add_option("--extra-constants", options.extra_constants,
                 "How much the optimiser may add to the constants to gain speed; by default 4MB")
      ->type_name("BYTES")
      ->transform(CLI::AsSizeValue(true).description(""));
  app.add_flag("--precompute", options.precompute,
               "Read work that needs only the document from a field, which 'feed' fills");
  app.add_option("--max-stored", options.max_stored,
                 "The size of that field in each document; by default 4096")
      ->type_name("BYTES")
      ->transform(CLI::AsSizeValue(true).description(""));
  add_pairs(app, "--limit", "NAME=N", "Change a limit on the model's size",
            [&](const auto& name, const auto& size) {
              limit_named(options.limits, name) = whole_number(size, "--limit");
            });
  app.add_option("-o,--package", job.destination.root, "The application package")
      ->type_name("FOLDER");
  app.add_option("--schema", job.destination.schema, "The schema in that package")
      ->type_name("NAME");
}

void add_writing_options(CLI::App& app, Job& job) {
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
  app.add_option(
         "--data", settings.data,
         "Rows to use: Vespa query responses, CSV, JSON Lines, or a folder of ONNX test data")
      ->type_name("PATH");
  app.add_option("--reference", settings.reference, "Compare with this model instead")
      ->type_name("MODEL");
  app.add_option("--rows", settings.rows, "How many random rows; by default 64")
      ->check(CLI::Range(0, 1'000'000));
  app.add_option("--seed", settings.seed, "The seed of the random rows")->type_name("N");
  app.add_option("--rtol", settings.relative_tolerance, "Relative tolerance; by default 1e-4")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--atol", settings.absolute_tolerance, "Absolute tolerance; by default 1e-4")
      ->check(CLI::NonNegativeNumber);
}

void add_migrating_options(CLI::App& app, MigrateJob& job) {
  app.add_option("APP", job.application, "The application package")->required();
  app.add_flag("--dry-run", job.is_dry_run, "Write nothing; print the change as a unified diff");
  app.add_flag("--all", job.options.all, "Also those models that would be no faster");
  add_list(app, "--model", job.options.models, "NAME", "Consider only this onnx-model");
  app.add_option("--project", job.project, "Where to record the models; by default onnx2expr.toml")
      ->type_name("FILE");
}

void add_reporting_options(CLI::App& app, Invocation& invocation) {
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
    subcommand.callback([&invocation, command] { invocation.command = command; })->footer("");
    add_reporting_options(subcommand, invocation);
    return subcommand;
  };
  const auto add_report = [&](CLI::App& command, const char* flag, Report report,
                              const char* help) {
    command.add_flag_callback(flag, [&invocation, report] { invocation.report = report; }, help);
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
  add_report(inspect, "--json", Report::json, "Print JSON");
  add_report(inspect, "--dot", Report::dot, "Draw the functions for Graphviz");
  add_report(inspect, "--init", Report::starter, "Write a starter onnx2expr.toml");
  add_verifying_options(verify, job.verification);
  add_pairs(eval, "--input", "NAME=VALUE",
            "For a model a JSON literal or a .pb file; for an expression a tensor literal",
            into(invocation.inputs));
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
      ->check(CLI::Range(1, 1024));
  add_migrating_options(
      add(Command::migrate, "migrate", "Replace an application's onnx() features by expressions"),
      invocation.migration);
  add(Command::ops, "ops", "List the operators and their versions");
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
  CLI::App app("Converts ONNX models into Vespa ranking expressions.", "onnx2expr");
  app.footer(examples)->require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", fmt::format("onnx2expr {}", version()));
  app.add_option("MODEL", invocation.job.model,
                 "An ONNX, LightGBM, XGBoost or CatBoost file, or - for standard input");
  add_conversion_options(app, invocation.job);
  add_writing_options(app, invocation.job);
  add_reporting_options(app, invocation);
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
