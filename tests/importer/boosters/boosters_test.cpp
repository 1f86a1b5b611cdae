#include <regex>

#include <nlohmann/json.hpp>

#include "expr/base/files.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

const fs::path boosters = testdata / "boosters";

std::string replaced(const std::string& text, const char* pattern, const char* with,
                     bool everywhere = true) {
  return std::regex_replace(
      text, std::regex(pattern), with,
      everywhere ? std::regex_constants::format_default : std::regex_constants::format_first_only);
}

/// The library's predictions for a model, with NaN as null.
std::vector<nlohmann::json> predictions_of(fs::path model) {
  std::istringstream lines(read_file(model.replace_extension(".jsonl")));
  std::vector<nlohmann::json> rows;
  for (std::string line; std::getline(lines, line);)
    rows.push_back(nlohmann::json::parse(replaced(line, "NaN", "null")));
  return rows;
}

double number_or_nan(const nlohmann::json& cell) {
  return cell.is_null() ? nan : cell.get<double>();
}

/// The numbers go to Vespa as doubles, whatever the library rounds them to.
Row row_for(const expr::Program& program, const nlohmann::json& given) {
  Row row;
  row.features.emplace();
  for (const expr::Input& input : program.inputs) {
    const nlohmann::json& cell = given.at(input.name);
    row.inputs.emplace(input.name, cell.is_string() ? Array({}, importer::Strings{cell})
                                                    : array(*importer::dtype_named(input.dtype), {},
                                                            {number_or_nan(cell)}));
    row.features->emplace(
        "query(" + input.name + ")",
        expr::Tensor::scalar(cell.is_string() ? expr::hash_of(cell.get<std::string>())
                                              : number_or_nan(cell)));
  }
  for (const expr::Output& output : program.outputs) {
    if (given.contains(output.name))
      row.expected.emplace(output.name, array(DType::float64, {1, std::ssize(given[output.name])},
                                              given[output.name]));
  }
  return row;
}

std::string attribute(const std::string& name, const std::string& type = "double") {
  return fmt::format("field {} type {} {{ indexing: attribute }}\n", name, type);
}

std::string quoted_booster(const char* name) {
  return fmt::format("'{}'", (boosters / name).string());
}

}  // namespace

TEST_CASE("Each booster's file deploys, and serves what its library predicts") {
  std::vector<Trial> trials;
  for (const fs::directory_entry& entry : fs::directory_iterator(boosters)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".jsonl" || !fs::exists(fs::path(file).replace_extension(".jsonl")))
      continue;
    Options options;
    if (!predictions_of(file)[0].contains("margin")) options.outputs = {"prediction"};
    if (file.stem().string().ends_with("_dump")) options.classes = 1;
    if (file.stem().string().starts_with("xgboost") &&
        (options.classes || file.stem().string().ends_with("_categories")))
      options.codes = {"c"};
    options.name = replaced(file.filename().string(), R"(\.)", "_");
    Trial& trial =
        trials.emplace_back(convert(file, options).program, std::vector<Row>(), float_tolerance);
    for (const nlohmann::json& given : predictions_of(file))
      trial.rows.push_back(row_for(trial.program, given));
  }
  CHECK(trials.size() > 45);
  for (const std::string& found : faults_of_each(trials)) CHECK(found == "");
}

TEST_CASE("Features are bound by their names, and those that mean nothing are listed together",
          "[java]") {
  const std::string fields =
      attribute("a") + attribute("brand", "string") + attribute("size", "int") + attribute("bb");
  const App app(schema_with(
      "rank-profile base { function c() { expression: attribute(price) * 4 } }", fields));
  app.write_beside("m.txt", read_file(boosters / "lightgbm_pandas.txt"));
  const Finished unknown =
      app.run("onnx2expr m.txt -o app --schema doc --bind 'a=now' --bind 'unused=now'");
  CHECK(unknown.status == 2);
  CHECK_HAS(unknown.err, "'b'");
  CHECK_FALSE(has(unknown.err, "'unused'"));
  REQUIRE(app.run("onnx2expr m.txt -o app --schema doc --bind 'b=attribute(bb)'").status == 0);
  for (const nlohmann::json& row : predictions_of(boosters / "lightgbm_pandas.txt")) {
    const auto number = [](double value) { return expr::Tensor::scalar(value); };
    const expr::Values features = {
        {"attribute(a)", number(number_or_nan(row["a"]))},
        {"attribute(bb)", number(row["b"])},
        {"attribute(price)", number(row["c"].get<double>() / 4)},
        {"attribute(size)", number(row["size"])},
        {"attribute(brand)", number(expr::hash_of(row["brand"].get<std::string>()))}};
    CHECK(std::abs(served(app.path(), "m", "m_rank_score", features) -
                   row["prediction"][0].get<double>()) < 1e-12);
  }
}

TEST_CASE(
    "Names that are rank features need no application, and a row binds all features at once") {
  const std::string text = replaced(read_file(boosters / "lightgbm_rank.txt"), "feature_names=.*",
                                    "feature_names=bm25(title) nativeRank unused attribute(c)");
  const expr::Program named = convert(Source::from_bytes(text)).program;
  CHECK(named.inputs.at(0).source == "bm25(title)");
  CHECK(named.inputs.at(1).source == "nativeRank");
  Options options;
  options.bindings["features"] = "attribute(row)";
  options.outputs = {"prediction"};
  const expr::Program whole = convert(boosters / "xgboost3_categories.json", options).program;
  const nlohmann::json given = predictions_of(boosters / "xgboost3_categories.json").at(8);
  const Array row = floats({1, 4}, {number_or_nan(given["a"]), given["b"], 0, given["c"]});
  CHECK(faults(whole,
               {{"", {{"features", row}}, {{"prediction", floats({1, 1}, given["prediction"])}}}},
               float_tolerance) == "");
}

TEST_CASE(
    "The conversion says how it read early stopping and a dump, and verify what it compared") {
  CHECK_HAS(remarks(boosters / "xgboost3_stopped_estimator.json"), "takes the first 1 of 3 trees");
  CHECK_HAS(remarks(boosters / "xgboost3_stopped_booster.json"), "takes all 3 trees");
  Options of_dump;
  of_dump.codes = {"c"};
  of_dump.classes = 1;
  CHECK_HAS(remarks(boosters / "xgboost3_dump.json", of_dump), "the sum of all trees");
  const std::string command = "onnx2expr verify " + quoted_booster("catboost_one_hot.json");
  const Finished random = shell(command);
  CHECK(random.status == 0);
  CHECK_HAS(random.err, "the rows have no predictions of CatBoost");
  const Finished given = shell(command + " --data " + quoted_booster("catboost_one_hot.jsonl"));
  CHECK(given.status == 0);
  CHECK_FALSE(has(given.err, "no predictions"));
}

TEST_CASE("A booster's text gives the same model after Windows or an editor") {
  for (const char* name : {"lightgbm_pandas.txt", "lightgbm_linear.txt", "xgboost3_dump.json"}) {
    const std::string text = read_file(boosters / name);
    const auto converted = [](const std::string& bytes) {
      Options options;
      options.codes = {"c"};
      options.classes = 1;
      return expressions(Source::from_bytes(bytes), options);
    };
    const std::string clean = converted(text);
    CHECK(converted("\xEF\xBB\xBF" + replaced(text, "\n", "\r\n")) == clean);
    CHECK(converted("\n" + replaced(text, " *\n", " \n\n")) == clean);
  }
}

TEST_CASE("A damaged booster is refused with its tree, and what cannot be reproduced by name") {
  const std::string light = read_file(boosters / "lightgbm_rank.txt");
  const std::string extreme = read_file(boosters / "xgboost3_logistic.json");
  const auto changed = [](const std::string& text, const char* pattern, const char* with) {
    return refusal(Source::from_bytes(replaced(text, pattern, with, false)));
  };
  CHECK_HAS(refusal(Source::from_bytes(light.substr(0, light.find("Tree=2") - 90))),
            "4: model: the LightGBM model ends in tree 1");
  CHECK_HAS(refusal(Source::from_bytes(extreme.substr(0, extreme.find(R"("id":2)")))),
            "4: model: tree 2: ");
  CHECK_HAS(changed(light, R"(left_child=\S+)", "left_child=77"),
            "tree 0: a child is out of the range");
  CHECK_HAS(changed(light, R"(left_child=\S+)", "left_child=0"), "tree 0: it has a cycle");
  CHECK_HAS(changed(light, R"(split_feature=\S+)", "split_feature=4"),
            "tree 0: it tests feature 4 of 4");
  CHECK_HAS(changed(light, R"(threshold=\S+)", "threshold="),
            "tree 0: its 'threshold' has 4 values, where 5");
  CHECK_HAS(changed(extreme, R"("left_children":\[1)", R"("left_children":[0)"),
            "tree 0: it has a cycle");
  CHECK_HAS(changed(extreme, R"("default_left")", R"("other")"),
            "tree 0: key 'default_left' not found");
  CHECK_HAS(changed(light, "objective=lambdarank", "objective=novel"),
            "2: model: the objective is 'novel'");
  CHECK_HAS(refusal(Source::from_bytes(std::string(5000, '['))), "nests past the limit");
  const std::string statistics = read_file(boosters / "catboost_statistics.json");
  CHECK_HAS(changed(statistics, R"("hash_stride": \d)", R"("hash_stride": 97)"),
            "numbers for each key");
  CHECK_HAS(changed(statistics, R"("ctr_data")", R"("other")"), "key 'ctr_data' not found");
  CHECK_HAS(refusal(boosters / "xgboost3_not_ascii.json"),
            "only the codes of the categories of 'brand'");
}

TEST_CASE("A file from before LightGBM marked the end of its trees is whole") {
  const std::string text = read_file(boosters / "lightgbm_rank.txt");
  const std::string trees = text.substr(0, text.find("end of trees"));
  const std::string old = trees + "feature importances:\na=3\n";
  CHECK(expressions(Source::from_bytes(old)) == expressions(Source::from_bytes(text)));
  const std::string older = replaced(old, "(version|num_tree_per_iteration|tree_sizes)=.*\n", "");
  CHECK(expressions(Source::from_bytes(older)) == expressions(Source::from_bytes(text)));
  CHECK_HAS(refusal(Source::from_bytes(trees)), "ends in tree 2");
}

TEST_CASE("migrate takes over a booster, and shows where Vespa's import differed", "[java]") {
  const std::string functions =
      "function a() { expression: query(a) }\nfunction b() { expression: query(b) }\nfunction c() "
      "{ expression: query(c) }\n";
  const App app(schema_with("rank-profile p {\n" + functions +
                            "first-phase { expression: lightgbm(\"light.json\") }\n"
                            "second-phase { expression: sigmoid(xgboost(\"extreme.ubj\")) }\n}"));
  app.write("models/light.json", read_file(boosters / "lightgbm_zero_missing.json"));
  app.write("models/extreme.ubj", read_file(boosters / "xgboost3_rank.ubj"));
  const auto score = [&](const char* phase, const nlohmann::json& row) {
    expr::Values features;
    for (const std::string name : {"a", "b", "c"})
      features.emplace("query(" + name + ")", expr::Tensor::scalar(number_or_nan(row[name])));
    return app.score("p", features, phase);
  };
  const std::string untouched = app.listing();
  CHECK_HAS(app.run("onnx2expr migrate app --dry-run").out, "extreme");
  CHECK(app.listing() == untouched);

  // The row of the report must be one on which Vespa does serve that score.
  const Finished plan = app.run("onnx2expr migrate app --model light --dry-run");
  const std::string report = replaced(plan.err, R"(\s+)", " ");
  std::smatch found;
  REQUIRE(std::regex_search(
      report, found,
      std::regex(
          R"(on a threshold: Vespa gives (\S+) and LightGBM (\S+) for a=(\S+) b=(\S+) c=(\S+))")));
  const nlohmann::json reported = {
      {"a", std::stod(found[3])}, {"b", std::stod(found[4])}, {"c", std::stod(found[5])}};
  CHECK(std::abs(score("firstphase", reported) - std::stod(found[1])) < 1e-6);

  const Finished result = app.run("onnx2expr migrate app --model light --model extreme");
  CAPTURE(result.out, result.err);
  REQUIRE(result.status == 0);
  CHECK_FALSE(has(app.read(), "lightgbm("));
  CHECK(std::abs(score("firstphase", reported) - std::stod(found[2])) < 1e-6);
  const nlohmann::json row = predictions_of(boosters / "xgboost3_rank.ubj").at(10);
  CHECK(std::abs(score("secondphase", row) -
                 (1 / (1 + std::exp(-row["margin"][0].get<double>())))) < 1e-6);
  CHECK(app.run("onnx2expr build --check").status == 0);
}

}  // namespace onnx2expr::test
