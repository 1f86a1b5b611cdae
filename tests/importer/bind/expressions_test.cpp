#include <random>

#include "tests/support/fields.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

Options with_bindings(std::map<std::string, std::string> bindings,
                      std::map<std::string, std::string> defaults = {}, std::string score = "") {
  Options options;
  options.bindings = std::move(bindings);
  options.defaults = std::move(defaults);
  options.score = std::move(score);
  return options;
}

Source same_number() { return model("(double[1] x) => (y) { y = Identity(x) }"); }
Source one_and_ten() {
  return model("(float[1,2] x) => (y) <float[2,1] w = {1, 10}> { y = MatMul(x, w) }");
}

const std::vector<std::string> mixed_fields = {"n type int",
                                               "color type string",
                                               "flag type bool",
                                               "v type tensor<float>(x[3])",
                                               "m type tensor<float>(k{})",
                                               "bits type tensor<int8>(x[1])",
                                               "ids type array<int>"};

std::string refusal_in_application(const Source& source, Options options,
                                   const std::string& profiles = "") {
  try {
    const Fielded converted(source, mixed_fields, std::move(options), profiles);
    return "converted";
  } catch (const Error& error) {
    return fmt::format("{}: {}", static_cast<int>(error.fault()), error.what());
  }
}

/// Over `price`, `n` and `query(a)`, with parentheses only now and then.
std::string random_expression(std::mt19937& dice, int depth) {
  const auto pick = [&](const std::vector<std::string>& choices) {
    return choices[dice() % choices.size()];
  };
  const auto part = [&] { return random_expression(dice, depth - 1); };
  if (depth == 0)
    return pick({"attribute(price)", "attribute(n)", "query(a)", "0", "1", "2", "0.5",
                 "attribute(v){x:1}", "sum(attribute(v))"});
  std::string text =
      pick({"@ + @", "@ - @ - @", "(@) / (2 + fabs(@)) / 4", "(@) * (@)", "(@ < @)", "(@ >= @)",
            "((@) && (@))", "((@) || (@))", "if(@ > 1, @, @)", "max(@, @)", "min(1, @)", "-(@)",
            "(!(@))", "abs(@)", "((@) in [1, 2])", "(2 ^ tanh(@))", "sum(attribute(v) * (@))",
            "sum(2 - attribute(v) > (@))"});
  for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;) text.replace(at, 1, part());
  return text;
}

}  // namespace

TEST_CASE("A bound expression means what the backend makes of it, in both engines") {
  const std::string document =
      R"j({"price": 8, "n": -1, "color": "red", "v": [1, 2, 4], "m": {"a": 3, "b c": 5, "7": 1}, "bits": [-127],
    "ids": [4, 6], "query(a)": 3, "query(s)": "red"})j";
  for (const auto& [text, expected] : std::initializer_list<std::pair<const char*, double>>{
           {"attribute(price) - 1 - 2 + attribute(price) / 2 / 4 + attribute(price) * 3 % 5", 10},
           {"if(1 < attribute(price), 1, 2) - attribute(price) + (attribute(price) && query(a))",
            -6},
           {"sum(8 / attribute(v)) + sum(attribute(v) * 0) + 2 * (attribute(n) in [-1, 2])", 16},
           {"abs(attribute(n)) + round(2.5) + sign(attribute(n)) + square($a) + 2 ^ query(a) - "
            "-(-1)",
            19},
           {"if(attribute(color) == \"red\", 10, 20) + (query(s) == attribute(color)) + "
            "switch(attribute(n)) { case 1: 1, default: 100 }",
            111},
           {"attribute(m){k:a} + attribute(m){\"b c\"} + attribute(m){k:7} + attribute(m){k:none} "
            "+ attribute(v){x:(attribute(n))}",
            9},
           {"sum(attribute(m) * tensor(k{}):{a:10, z:1}) + sum(top(2, attribute(m))) + "
            "sum(merge(attribute(m), attribute(m), f(p,q)(p * q)))",
            73},
           {"sum(unpack_bits(attribute(bits), float, little) * range(x[8])) + sum(diag(x[3],y[3]) "
            "* attribute(v))",
            14},
           {"sum(tensor(y[2],x[3]):[[1,0,0],[0,0,query(a)]] * l1_normalize(attribute(v), x)) * 7",
            13},
           {"max(0, log(attribute(n))) + attribute(ids,1) * attribute(ids).count + "
            "cosine_similarity(attribute(v), attribute(v), x)",
            13}}) {
    CAPTURE(text);
    CHECK_SCORE(Fielded(same_number(), mixed_fields, with_bindings({{"x", text}})).score(document),
                expected);
  }
}

TEST_CASE("Random expressions keep their value when they are respelled", "[random]") {
  std::mt19937 dice(std::stoi(setting("RANDOM_FIRST", "0")));
  for (int round = 0; round < std::stoi(setting("RANDOM_EXPRESSIONS", "4")); ++round) {
    std::vector<std::string> cells;
    while (cells.size() < 12) cells.push_back(random_expression(dice, 3));
    const Fielded app(model("(double[12] x) => (y) <double[12] w = {1,2,3,4,5,6,7,8,9,10,11,12}> { "
                            "y = MatMul(x, w) }"),
                      mixed_fields,
                      with_bindings({{"x", fmt::format("[{}]", fmt::join(cells, ", "))}}));
    CHECK(
        std::isfinite(app.score(R"j({"price": 1.5, "n": 2, "v": [0.5, 1, -2], "query(a)": 0})j")));
    CHECK(app.verify() == "");
  }
}

TEST_CASE("The cells of a row are expressions, whose query-only parts are functions of their own",
          "[java]") {
  const App app(schema_with("rank-profile base { " + quality + "}",
                            "field color type string { indexing: attribute }"));
  app.write_beside("row.txt",
                   "log10(attribute(price)) * exp(query(a) + 1), # "
                   "scaled\r\n\r\nif(attribute(color) == \"#,\", 0, quality)\r\n");
  app.add("pair", "--bind x=@row.txt --default 'query(a)=-1'");
  CHECK_HAS(app.read("schemas/doc/m.profile"), "expression: exp(query(a) + 1)\n");
  CHECK(app.score("m", values({{"attribute(price)", "100"}, {"attribute(color)", "\"red\""}})) ==
        2002);
  app.write_beside("rows.csv", "attribute(price);query(a)\n10;0,5\n");
  const std::string options =
      " pair.onnxtxt -o app --schema doc --bind 'x=[log10(attribute(price)), query(a) * 2]' ";
  CHECK_HAS(app.run("onnx2expr verify" + options + "--data rows.csv").out, "1 of 1 rows agree");
  for (const char* inputs : {"--input price=1000 --input 'query(a)=2'", "--input 'x=[3, 4]'"})
    CHECK_HAS(app.run("onnx2expr eval" + options + inputs).out, "43");
}

TEST_CASE("An expression that does not fit the application is refused") {
  for (const auto& [text, message] :
       {std::pair("log(attribute(prise))", "did you mean 'price'"),
        {"attribute(v) * 2", "is tensor<float>(x[3]), but the input"},
        {"attribute(ids) + 1", "is a collection"},
        {"attribute(price) ~= 1", "another tolerance"},
        {"sum(map(attribute(v), f(a)(a * query(b))))", "only its own arguments"},
        {"sum(tensorFromWeightedSet(attribute(ids), k))", "is always empty"},
        {"sum(attribute(v), y)", "no dimension y"},
        {"sum(random(x[3]))", "put it in a function"},
        {"1 +", "is not a rank feature or a ranking expression"}}) {
    const std::string refused = refusal_in_application(same_number(), with_bindings({{"x", text}}));
    CHECK_HAS(refused, message);
    CHECK(refused.starts_with("2: "));
  }
}

TEST_CASE("The score may blend outputs, their cells and rank features") {
  const Source heads = model(
      R"((float[1,2] x) => (y, buy, "all/heads:0") { y = ReduceSum(x) buy = ReduceMax(x) "all/heads:0" = Neg(x) })");
  const auto blended = [&](const std::string& score) {
    return with_bindings({{"x", "[attribute(price), 3]"}}, {}, score);
  };
  for (const auto& [score, expected] :
       {std::pair("query(w) * y + buy", 13),
        {"all/heads:0[1] - all/heads:0[0,0] / attribute(price)", -2},
        {"2 - sum(all/heads:0) * if(y > buy, 2, 1)", 12}}) {
    const Fielded app(heads, {}, blended(score));
    CHECK_SCORE(app.score(R"j({"price": 2, "query(w)": 2})j"), expected);
    CHECK(app.verify() == "");
  }
  CHECK(Fielded(heads, {}, blended("y * quality"), "rank-profile base { " + quality + "}")
            .program()
            .inherits == std::vector<std::string>{"base"});
  CHECK_HAS(refusal_in_application(heads, blended("y + bye")), "2: m: --score: 'bye' is neither");
  CHECK_HAS(refusal_in_application(heads, blended("all/heads:0 * 2")), "not a number");
  CHECK_HAS(refusal_in_application(heads, blended("query(w) * 2")), "reads no value of the model");
  CHECK_HAS(refusal_in_application(
                heads, blended("buy * quality"),
                "rank-profile base { " + quality + " function buy() { expression: 1 } }"),
            "both a value of the model and a function");
}

TEST_CASE("A bound inner value is an input, and what only it needed is not converted") {
  const Source towers = model(
      fmt::format("(float[batch,tokens,4] text, float[batch,3] user) => (y) <{}, {}> {{ noise = "
                  "RandomNormalLike(text) pooled = ReduceMean <axes = [1], keepdims = 0> (noise) "
                  "item = MatMul(pooled, w) query = MatMul(user, u) both = Mul(item, query) y = "
                  "ReduceMean(both) }}",
                  weights("w", {4, 3}), weights("u", {3, 3})),
      17);
  Options options = with_bindings({{"item", "attribute(v)"}, {"query", "query(q)"}});
  const Fielded app(towers, mixed_fields, options);
  CHECK_SCORE(app.score(R"j({"v": [1, 2, 3], "query(q)": [3, 0, 2]})j"), 3);
  CHECK(app.program().constants.empty());
  CHECK(app.verify() == "");
  CHECK(app.verify(R"({"item": [1, 2, 3], "query": [1, 1, 1], "y": 2})") == "");
  CHECK_HAS(refusal(towers, with_bindings({{"iten", "query(q)"}})),
            "any inner value may be bound too");
}

TEST_CASE(
    "A default stands for an attribute that is not set, and a note says what happens without") {
  const std::map<std::string, std::string> row = {{"x", "[attribute(price), attribute(ids,1)]"}};
  const Fielded plain(one_and_ten(), mixed_fields, with_bindings(row));
  CHECK_HAS(plain.remarks(), "an unset attribute(price) is NaN, so the hit has no valid score");
  CHECK_SCORE(plain.score("{}"), nan);
  const Fielded defaulted(
      one_and_ten(), mixed_fields,
      with_bindings(row, {{"attribute(price)", "0.5"}, {"attribute(ids)", "-2"}}));
  CHECK(defaulted.remarks() == "");
  CHECK_SCORE(defaulted.score("{}"), -19.5);
  CHECK_SCORE(defaulted.score(R"({"price": 3, "ids": [1, 0]})"), 3);
  CHECK(defaulted.verify() == "");
  CHECK(defaulted.verify(R"({"price": null, "ids": [7], "y": -19.5})") == "");

  const Source colors = model(
      R"((string[1] x) => (y) { y = ai.onnx.ml.LabelEncoder <keys_strings = ["red"], values_floats = [7.0]> (x) })");
  CHECK_HAS(Fielded(colors, mixed_fields, with_bindings({{"x", "attribute(color)"}})).remarks(),
            "reads as the empty text");
  const Fielded red(colors, mixed_fields,
                    with_bindings({{"x", "attribute(color)"}}, {{"attribute(color)", "red"}}));
  CHECK_SCORE(red.score("{}"), 7);
  CHECK(red.verify() == "");

  const Fielded tensor(model("(float[1,3] x) => (y) { y = ReduceSum(x) }"), mixed_fields,
                       with_bindings({{"x", "attribute(v)"}}, {{"attribute(v)", "[1, 2, 3]"}}));
  CHECK_SCORE(tensor.score("{}"), 6);
  CHECK_SCORE(tensor.score(R"({"v": [0, 0, 1]})"), 1);

  const Source imputed = model(
      "(float[1,1] x) => (y) { y = ai.onnx.ml.Imputer <imputed_value_floats = [1.0], "
      "replaced_value_float = nan> (x) }");
  CHECK_HAS(Fielded(imputed, {}, with_bindings({{"x", "attribute(price)"}})).remarks(),
            "still gives a score");
}

TEST_CASE("An id that is unset or out of range gives NaN, and not another row") {
  const Source table = model("(int64[1] x) => (y) <float[3] t = {5, 7, 9}> { y = Gather(t, x) }");
  const Fielded plain(table, mixed_fields, with_bindings({{"x", "attribute(n)"}}));
  CHECK_HAS(plain.remarks(), "no valid score");
  for (const auto& [document, expected] :
       {std::pair("{}", nan), {R"({"n": 3})", nan}, {R"({"n": -4})", nan}, {R"({"n": -3})", 5.0}})
    CHECK_SCORE(plain.score(document), expected);
  CHECK_SCORE(
      Fielded(table, mixed_fields, with_bindings({{"x", "attribute(n)"}}, {{"attribute(n)", "2"}}))
          .score("{}"),
      9);
}

TEST_CASE("A default that cannot take effect is refused") {
  const auto refused = [](const char* source, const char* feature, const char* value,
                          const char* into = "") {
    Options options = with_bindings({{"x", source}}, {{feature, value}});
    options.into = into;
    return refusal_in_application(same_number(), options,
                                  "rank-profile base { inputs { query(a): 30 } " + quality + "}");
  };
  CHECK_HAS(refused("attribute(price)", "attribute(prise)", "1"),
            "2: m: --default: no binding reads attribute(prise)");
  CHECK_HAS(refused("quality", "attribute(price)", "1"), "does not reach into your own functions");
  CHECK_HAS(refused("attribute(price)", "attribute(price)", "cheap"), "'cheap' is not a number");
  CHECK_HAS(refused("attribute(flag)", "attribute(flag)", "true"), "cannot tell from a value");
  CHECK_HAS(refused("sum(attribute(m))", "attribute(m)", "1"), "takes no default");
  CHECK_HAS(refused("query(a)", "query(a)", "1", "base"), "the profile 'base' decides");
  CHECK(refused("query(a)", "query(a)", "30", "base") == "converted");
}

TEST_CASE("A project's default goes to the models that read it", "[java]") {
  const App app(schema_with(""));
  const std::string models =
      "[[model]]\nfile = 'pair.onnxtxt'\nname = 'm'\nbind.x = ['attribute(price)', "
      "'1']\n[[model]]\nfile = 'quad.onnxtxt'\n";
  app.write_beside("onnx2expr.toml",
                   "package = 'app'\nschema = 'doc'\ndefault.'attribute(price)' = 4\n" + models);
  REQUIRE(app.run("onnx2expr build").status == 0);
  CHECK(app.score("m", values({{"attribute(price)", "sqrt(-1)"}})) == 14);
  app.write_beside("onnx2expr.toml",
                   "package = 'app'\nschema = 'doc'\ndefault.'attribute(prise)' = 4\n" + models);
  CHECK_HAS(app.run("onnx2expr build").err, "default: no model has 'attribute(prise)'");
}

}  // namespace onnx2expr::test
