#include "apps/cli/help.h"

namespace onnx2expr::cli {

std::string examples_of(Command command) {
  switch (command) {
    case Command::inspect:
      return R"(Examples:
  onnx2expr inspect ranker.onnx
      Show its inputs, what cannot be converted, and what it costs to serve.
  onnx2expr inspect ranker.onnx -o app --schema doc --bind X=features --into hybrid --init
      Start a project with these options.)";
    case Command::verify:
      return R"(Examples:
  onnx2expr verify ranker.onnx
      Compare the emitted text with ONNX Runtime, on random rows.
  onnx2expr verify ranker.onnx --data rows.jsonl
      The same on rows of your own.)";
    case Command::eval:
      return R"(Examples:
  onnx2expr eval ranker.onnx --input 'X=[1.5, 20]'
  onnx2expr eval ranker.onnx --data rows.jsonl --json
  onnx2expr eval 'reduce(x * x, sum)' --input 'x=tensor(d0[2]):[3, 4]')";
    case Command::explain:
      return R"(Examples:
  onnx2expr explain ranker.txt -o app --data logged.csv
      Why the first query's best hit is above its middle one.
  onnx2expr explain ranker.txt -o app --data logged.csv --query q7 --hit 12 --against 31)";
    case Command::compare:
      return R"(Examples:
  onnx2expr compare old.txt new.txt -o app --data logged.csv --report report.html
      What retraining has changed, with a page to look at.
  onnx2expr compare old.txt new.txt -o app --data logged.csv --max-ndcg-drop 0.01
      In CI: fail if the new model ranks clearly worse.)";
    case Command::build:
      return R"(Examples:
  onnx2expr build
      Write every model of onnx2expr.toml, as after retraining.
  onnx2expr build --check --verify
      In CI: fail if a written file is stale, or a score differs.)";
    case Command::feed:
      return R"(Example:
  onnx2expr feed < docs.jsonl | vespa feed -
      Add what the project's models precompute to each document.)";
    case Command::migrate:
      return R"(Examples:
  onnx2expr migrate app --dry-run
      Show which onnx-model blocks would be faster as expressions, and the change.
  onnx2expr migrate app
      Make that change, and record the models in onnx2expr.toml.)";
    case Command::list:
      return R"(Example:
  onnx2expr list app)";
    case Command::remove:
      return R"(Example:
  onnx2expr remove ctr -o app
      Delete the model's profile and constants, and put back the phase that it replaced.)";
    case Command::ops:
      return R"(Example:
  onnx2expr ops | grep Conv)";
    default:
      return R"(Examples:
  onnx2expr ranker.onnx
      Print a self-contained rank profile.
  onnx2expr ranker.onnx -o app --schema doc --bind X='[bm25(title), attribute(price)]'
      Add it to an application package, reading the schema's own features.
  onnx2expr ranker.onnx -o app --schema doc --bind X=features --into hybrid --phase second
      Rank the second phase of your own profile with it.
  onnx2expr inspect --help
      Each command has its own options and examples.

Exit status: 0 success, 1 a difference, 2 wrong usage, 3 the model cannot be converted,
4 invalid input or past a limit, 5 the output could not be written.)";
  }
}

}  // namespace onnx2expr::cli
