#include "importer/request/option_table.h"

#include "importer/boosters/booster.h"
#include "importer/request/option_forms.h"

namespace onnx2expr::importer {
namespace {

// Each level takes some of the stack.
constexpr std::int64_t max_nesting = 256;

/// A profile's header lists the options in this order.
std::vector<Option> make_table() {
  using enum Option::Group;
  using Entry = Option::Entry;
  using namespace forms;
  // clang-format off
  return {
      value({"file", "file", model, "The model's file"},
            &Source::file, path_type("MODEL")),
      value({"package", "package", application, "The application package"},
            &Destination::root, path_type("FOLDER")),
      value({"schema", "schema", application, "The schema in that package, if it has several"},
            &Destination::schema, text_type("NAME")),
      value({"name", "name", application, "Prefix of every emitted name; by default the file's stem"},
            &Options::name, identifier_type()),

      entries({"dim", "dims", sizes, "Fix a symbolic size; an open first axis defaults to 1"},
              &Options::dims, Entry::symbol, integer_type(0)),
      entries({"shape", "shapes", sizes, "Fix an input's shape"},
              &Options::shapes, Entry::input, shape_type()),
      entries({"const", "constants", sizes, "Make an input a constant: a JSON literal or a .pb file"},
              &Options::constants, Entry::input, constant_type()),
      value({"max-length", "max_length", sizes, "Pad results whose size depends on the input to this size"},
            &Options::max_length, integer_type(1)),

      entries({"bind", "bind", inputs,
               "Read an input or an inner value from a rank feature, an expression, [a, b, ...], "
               "@FILE, unpack_bits(f), present(f) or labels(f)"},
              &Options::bindings, Entry::input, binding_type()),
      entries({"type", "types", inputs, "State the Vespa type of a bound feature"},
              &Options::types, Entry::feature, vespa_type()),
      entries({"default", "defaults", inputs, "What an unset attribute or query input stands for"},
              &Options::defaults, Entry::feature, default_type()),
      entries({"vocabulary", "vocabularies", inputs, "The label of each id, category code or cell of a multi-hot input, one on each line"},
              &Options::vocabularies, Entry::input, path_type("FILE")),
      entries({"unknown", "unknown", inputs, "The id for a value that is unset, or that the vocabulary or the table lacks"},
              &Options::unknown_ids, Entry::input, integer_type(0)),
      list({"codes", "codes", inputs, "This categorical feature of a booster is bound to the codes of training"},
           &Options::codes, text_type("FEATURE")),
      value({"missing", "missing", inputs, "What XGBoost took for missing: a number, nan, or absent for a sparse matrix"},
            &Options::missing, missing_type()),
      value({"classes", "classes", ranking, "How many classes the trees of an XGBoost dump take turns for"},
            &Options::classes, integer_type(1, max_booster_width)),
      list({"class-label", "class_labels", ranking, "The label of each of a booster's classes, in their order"},
           &Options::class_labels, label_type()),
      flag({"cut-rows", "cut_rows", inputs, "Ignore the rows, elements and labels that do not fit"},
           &Options::cut_rows),

      list({"output", "outputs", ranking, "Convert only these values of the graph"},
           &Options::outputs, text_type("VALUE")),
      list({"expose", "expose", ranking, "List this value of the graph in match-features"},
           &Options::exposed, text_type("VALUE")),
      value({"score", "score", ranking,
             "What to rank by: OUTPUT, OUTPUT[INDEX|LABEL], or an expression over those and rank features"},
            &Options::score, text_type("EXPRESSION")),
      list({"inherits", "inherits", application, "Inherit from this profile"},
           &Options::inherits, profile_name_type()),
      value({"into", "into", application, "Make the model usable in this profile of yours, by a small edit of it"},
            &Options::into, profile_name_type()),
            flag({"with-children", "with_children", application, "With --into and --phase: that profile's children may get the phase too"},
           &Options::with_children),
      value({"phase", "phase", ranking, "Where to rank by the score; by default first, and with --into nowhere"},
            &Options::phase, choice_type({"none", "first", "second", "global"})),
      value({"rerank-count", "rerank_count", ranking, "Hits that the second or global phase ranks"},
            &Options::rerank_count, integer_type(1, INT32_MAX)),
      value({"format", "format", output, "What to write; by default a profile"},
            &Request::format, choice_type({"profile", "json", "model", "expr"})),

      flag({"no-optimize", "optimize", speed, "The plain translation"},
           &Options::optimize),
      value({"extra-constants", "extra_constants", speed,
             "How much the optimiser may add to the constants to gain speed; by default 4MB"},
            &Options::extra_constants, bytes_type()),
      flag({"precompute", "precompute", speed, "Read work that needs only the document from a field, which 'feed' fills"},
           &Options::precompute),
      value({"max-stored", "max_stored", speed, "The size of that field in each document; by default 4096"},
            &Options::max_stored, bytes_type()),
      limits({"limit", "limits", sizes, "Change a limit on the model's size"}),

      value({"constants", "constant_format", output, "The format of constant files. By default, large ones are binary"},
            &Destination::constants, choice_type({"json", "binary", "auto"})),
      flag({"force", "force", output, "Replace a profile that onnx2expr did not write"},
           &Destination::force),
      flag({"check", "check", output, "Write nothing; exit 1 if the files are not what would be written"},
           &Request::check),
      value({"max-cost", "max_cost", output, "Fail above this estimated time for each document"},
            &Request::max_cost, amount_type("MICROSECONDS")),
      value({"max-size", "max_size", output, "Fail above this much output"},
            &Request::max_size, bytes_type()),

      value({"data", "data", verifying, "Rows to use: Vespa query responses, CSV, JSON Lines, or a folder of ONNX test data"},
            &VerifyOptions::data, path_type("PATH")),
      value({"reference", "reference", verifying, "Compare with this model instead"},
            &VerifyOptions::reference, path_type("MODEL")),
      value({"rows", "rows", verifying, "How many random rows; by default 64"},
            &VerifyOptions::rows, integer_type(0, 1'000'000)),
      value({"seed", "seed", verifying, "The seed of the random rows"},
            &VerifyOptions::seed, integer_type(0)),
      value({"rtol", "rtol", verifying, "Relative tolerance; by default 1e-4"},
            &VerifyOptions::relative_tolerance, amount_type("X")),
      value({"atol", "atol", verifying, "Absolute tolerance; by default 1e-4"},
            &VerifyOptions::absolute_tolerance, amount_type("X")),
  };
  // clang-format on
}

/// A C++ program sets members directly, so each is spelled out and read again.
void check_each_value(const Options& options) {
  const Request request{.options = options};
  Request scratch;
  for (const Option& option : option_table()) {
    try {
      for (const Setting& setting : option.spell(request)) {
        const nlohmann::json value = setting.text + setting.path.string();
        option.read(scratch, setting.entry ? nlohmann::json{{*setting.entry, value}} : value, {});
      }
    } catch (const Error& error) {
      throw error.within("--" + option.key);
    }
  }
}

}  // namespace

std::span<const Option> option_table() {
  static const std::vector<Option> table = make_table();
  return table;
}

std::string_view to_string(Option::Group group) {
  constexpr std::array titles = {"Model",   "Application", "Sizes",  "Inputs",
                                 "Ranking", "Speed",       "Output", "Verifying"};
  return titles.at(static_cast<std::size_t>(group));
}

void check_options(const Options& options) {
  check_each_value(options);
  if (options.stateless && options.precompute)
    throw wrong_usage("a .model file has no documents, so it cannot --precompute")
        .about("precompute");
  if (options.limits.nesting > max_nesting)
    throw wrong_usage("--limit nesting must be at most {}", max_nesting).about("limit", "nesting");
  if (options.rerank_count && options.phase != Phase::second && options.phase != Phase::global)
    throw wrong_usage("--rerank-count needs --phase second or global").about("rerank-count");
  if (options.stateless &&
      (options.phase.value_or(Phase::none) != Phase::none || !options.exposed.empty()))
    throw wrong_usage("a .model file has no phase and no match-features").about("format");
  if (!options.into.empty() && (options.stateless || !options.inherits.empty())) {
    throw wrong_usage("--into goes with neither --inherits nor --format model")
        .with_hint("the model gets all that the profile itself inherits")
        .about("into");
  }
}

void read_keywords(std::string_view object, Request& request) {
  const auto keywords = nlohmann::json::parse(object, nullptr, false);
  if (!keywords.is_object())
    throw wrong_usage("the options are not a JSON object; a value may be NaN");
  for (const auto& [keyword, value] : keywords.items()) {
    const auto option = std::ranges::find(option_table(), keyword, &Option::keyword);
    if (option == option_table().end()) throw wrong_usage("there is no option '{}'", keyword);
    try {
      option->read(request, option->is_negated ? nlohmann::json(!read_flag(value)) : value, {});
    } catch (const Error& error) {
      throw error.within(keyword);
    }
  }
}

}  // namespace onnx2expr::importer
