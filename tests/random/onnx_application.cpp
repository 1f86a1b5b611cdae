#include "tests/random/onnx_application.h"

#include <regex>

#include <fmt/format.h>

#include "tests/random/dice.h"

namespace onnx2expr::test {
namespace {

/// An input or an output: what ONNX calls it, and what the schema does.
struct Port {
  std::string name;
  std::string in_schema;
};

std::string default_name(const std::string& name) {
  return std::regex_replace(name, std::regex("[^A-Za-z0-9_]"), "_");
}

class OnnxApplicationGenerator : Dice {
 public:
  OnnxApplicationGenerator(unsigned seed, OnnxApplication& result) : Dice(seed), result_(result) {}

  void run() {
    const Place place = static_cast<Place>(below(4));
    name_ = pick({"ranker", "main", "my", "m2", "Model_B"});
    result_.model_path = pick({"files/net.onnx", "files/deep/net-v2.onnx"});
    has_block_ = place != Place::none;
    write_graph();
    const std::string block = write_block(place);

    std::string schema = place == Place::schema ? block : "";
    schema += profile("base", "default",
                      std::string("\tinputs { query(list) tensor<float>(x[3]) }\n"
                                  "\tconstants { fixed tensor<float>(x[3]): [2, -1, 0.5] }\n"
                                  "\tfunction quality() { expression: attribute(price) + 1 }\n") +
                          row_function() + list_function() + (place == Place::parent ? block : ""));
    schema += ranking("main", "base", (place == Place::own ? block : "") + uses("main"));
    // Vespa refuses a model with no block that two profiles have.
    if (has_block_ && chance(0.6)) schema += ranking("child", "main", overrides());
    if (has_block_ && chance(0.3))
      schema += ranking("other_use", "main", overrides() + uses("other_use"));
    if (place < Place::own && chance(0.4)) {
      schema += ranking("sibling", "base", overrides() + uses("sibling"));
      if (chance(0.5)) schema += ranking("nephew", "sibling", overrides());
    }
    result_.files["schemas/doc.sd"] =
        "schema doc {\n\tdocument doc {\n"
        "\t\tfield price type float { indexing: attribute }\n"
        "\t\tfield row type tensor<float>(d0[1],d1[2]) { indexing: attribute }\n"
        "\t\tfield list type tensor<bfloat16>(y[3]) { indexing: attribute }\n\t}\n" +
        schema + "}\n";
    const std::string indent = pick({"  ", "    ", "\t"});
    const bool is_crlf = chance(0.25);
    for (auto& [path, text] : result_.files) {
      text = std::regex_replace(text, std::regex("\t"), indent);
      if (is_crlf) text = with_crlf(text);
    }
  }

 private:
  enum class Place : std::uint8_t { schema, parent, own, none };

  void write_graph() {
    row_.name = pick({"a", "input.1", "serving/x:0"});
    list_.name = pick({"b", "doc_list", "in-2"});
    score_.name = pick({"y", "out.y:0", "rank_score"});
    vector_.name = pick({"z", "dense/Relu", "7"});
    for (Port* port : {&row_, &list_, &score_, &vector_})
      port->in_schema = default_name(port->name);
    const std::string batch = pick({"1", "batch"});
    const std::string length = pick({"3", "length"});
    const std::string score = fmt::format("float[{},1] \"{}\"", batch, score_.name);
    const std::string vector = fmt::format("float[{}] \"{}\"", length, vector_.name);
    is_score_first_ = chance(0.5);
    result_.graph = fmt::format(
        "(float[{0},2] \"{1}\", float[{2}] \"{3}\") => ({4}) <float[2,1] w = {{{7}, -{8}}}> {{ "
        "p = MatMul(\"{1}\", w) \"{6}\" = Mul(\"{3}\", \"{3}\") s = ReduceSum(\"{3}\") "
        "\"{5}\" = Add(p, s) }}",
        batch, row_.name, length, list_.name,
        is_score_first_ ? score + ", " + vector : vector + ", " + score, score_.name, vector_.name,
        digit(), digit());
  }

  std::string write_block(Place place) {
    std::string text = fmt::format("\tonnx-model {} {{\n\t\tfile: {}\n", name_, result_.model_path);
    const auto spelt = [&](const Port& port) {
      return port.name == port.in_schema && port.name != "7" && chance(0.5) ? port.name
                                                                            : '"' + port.name + '"';
    };
    const auto bind = [&](Port& port, const std::string& function, const Words& features) {
      if (!has_block_ || chance(0.2)) return;
      const std::string source =
          chance(0.5) ? pick(features)
                      : pick({function, function, "rankingExpression(" + function + ")"});
      text += fmt::format("\t\tinput {}: {}\n", spelt(port), source);
      port.in_schema = function;
    };
    bind(row_, "my_row", {"attribute(row)"});
    // Vespa fails on a schema's block with a constant that some profile lacks.
    Words lists = {"attribute(list)", "query(list)"};
    if (place != Place::schema) lists.emplace_back("constant(fixed)");
    bind(list_, "my_list", lists);
    for (auto [port, alias] : {std::pair(&score_, "score"), std::pair(&vector_, "squares")}) {
      if (!has_block_ || chance(0.5)) continue;
      text += fmt::format("\t\toutput {}: {}\n", spelt(*port), alias);
      port->in_schema = alias;
    }
    return text + pick({"", "", "\t\tintraop-threads: 1\n"}) + "\t}\n";
  }

  std::string row_function() {
    return fmt::format(
        "\tfunction {}() {{\n\t\texpression: tensor<float>({}):[[quality * {}, {}]]\n\t}}\n",
        row_.in_schema, row_dimensions_, digit(), digit());
  }

  std::string list_function() {
    return fmt::format("\tfunction {}() {{ expression: query(list) * {} }}\n", list_.in_schema,
                       digit());
  }

  std::string overrides() {
    const std::string row = chance(0.5) ? row_function() : "";
    return row + (chance(0.5) ? list_function() : "");
  }

  std::string feature(const Port& output, bool is_listed = false) {
    const std::string model = has_block_ ? name_ : '"' + result_.model_path + '"';
    const std::string call = pick({"onnx(", "onnx(", "onnxModel("}) + model;
    if ((&output == &score_) == is_score_first_ && chance(0.4)) return call + ")";
    const std::string quoted = '"' + output.in_schema + '"';
    if (output.in_schema == "7" || (!is_listed && chance(0.3)))
      return fmt::format("{}, {}{})", call, pick({"", "\"default\", "}), quoted);
    return call + ")." + output.in_schema;
  }

  /// One use for each output, or for just one, in the places where users put them.
  std::string uses(const std::string& profile) {
    std::string text = fmt::format("\t# Was: onnx({}).old\n", name_);
    std::string phase = "quality";
    const int outputs = 1 + below(3);
    for (const Port* output : {&score_, &vector_}) {
      if (outputs == (output == &score_ ? 1 : 2)) continue;
      std::string value = feature(*output);
      if (chance(0.4)) {
        const std::string name = fmt::format("{}_{}", profile, output == &score_ ? "out" : "vec");
        text += fmt::format("\tfunction {}() {{ expression: {} }}\n", name, value);
        value = name;
      }
      phase += output == &score_ ? pick({" + sum(" + value + ")", " + " + value + "{d0:0,d1:0}"})
                                 : " + sum(" + value + " * tensor(d0[3]):[1, 10, 100])";
    }
    if (chance(0.3)) {
      text += fmt::format("\t{} {{\n\t\tquality\n\t\t{}\n\t}}\n",
                          pick({"match-features", "summary-features"}), feature(score_, true));
    }
    if (chance(0.25)) {
      result_.files["schemas/" + profile + ".expression"] = "# Not onnx(this).one\n" + phase + "\n";
      return text + "\tfirst-phase { expression: file:" + profile + ".expression }\n";
    }
    return text + pick({"\tfirst-phase { expression: " + phase + " }\n",
                        "\tfirst-phase {\n\t\texpression {\n\t\t\t" + phase + "\n\t\t}\n\t}\n"});
  }

  /// Empty if it goes into a file of its own.
  std::string profile(const std::string& name, const std::string& parent, const std::string& body) {
    std::string text = fmt::format("rank-profile {} inherits {} {{\n{}}}\n", name, parent, body);
    if (chance(0.7)) return text;
    result_.files["schemas/doc/" + name + ".profile"] = text;
    return "";
  }

  std::string ranking(const std::string& name, const std::string& parent, const std::string& body) {
    result_.profiles.push_back(name);
    return profile(name, parent, body);
  }

  OnnxApplication& result_;
  std::string row_dimensions_ = pick({"d0[1],d1[2]", "p[1],q[2]"});
  std::string name_;
  Port row_;
  Port list_;
  Port score_;
  Port vector_;
  bool has_block_ = false;
  bool is_score_first_ = false;
};

}  // namespace

OnnxApplication::OnnxApplication(unsigned seed) { OnnxApplicationGenerator(seed, *this).run(); }

}  // namespace onnx2expr::test
