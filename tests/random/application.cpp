#include "tests/random/application.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/random/dice.h"

namespace onnx2expr::test {
namespace {

using Words = std::vector<std::string>;

/// A profile, with what the generator needs to write mostly valid children.
struct Drafted {
  std::string name;
  std::set<std::string> visible;
  bool is_in_base = false;
};

class ApplicationGenerator : Dice {
 public:
  ApplicationGenerator(unsigned seed, RandomApplication& result) : Dice(seed), result_(result) {}

  void run() {
    // Most applications are right, and the others have a few mistakes.
    mistakes_ = chance(0.3) ? 0.06 : 0;
    const int family = below(4);
    std::string base_profiles;
    for (int i = family < 2 ? 0 : below(3); i > 0; --i) base_profiles += profile(true, nullptr);
    std::string profiles;
    for (int i = 1 + below(5); i > 0; --i) {
      const std::string text = profile(false, nullptr);
      const std::string folder =
          pick({"schemas/doc/", "schemas/doc/deep/er/", "searchdefinitions/doc/"});
      if (chance(0.25))
        result_.files[fmt::format("{}f{}.profile", folder, i)] = text;
      else
        profiles = chance(0.5) ? profiles + text : text + profiles;
    }
    std::string fields =
        "field price type float { indexing: attribute }\n"
        "field stock type int {\n indexing { input stock | attribute; }\n}\n"
        "field v type tensor<float>(x[4]) { indexing: summary | attribute }\n"
        "field w type tensor(y[4]) { indexing: attribute }\n";
    if (chance(0.2))
      profiles += "constant shared { file: files/shared.json\n type: tensor(z[1]) }\n";
    result_.files["files/shared.json"] = R"({"values": [1]})";
    if (family >= 2)
      result_.files["schemas/base.sd"] =
          fmt::format("schema base {{\ndocument base {{\n{}}}\n{}}}\n", std::exchange(fields, ""),
                      base_profiles);
    result_.files[chance(0.1) ? "searchdefinitions/doc.sd" : "schemas/doc.sd"] = fmt::format(
        "schema doc {}{{\ndocument doc {}{{\n{}}}\n{}}}\n", family == 3 ? "inherits base " : "",
        family >= 2 ? "inherits base " : "", fields, profiles);
    if (chance(0.2)) {
      for (auto& [path, text] : result_.files) text = with_crlf(text);
    }
    request();
  }

 private:
  bool slip() { return chance(mistakes_); }

  /// One of `names` that is visible, or else `fallback`. A mistake is to take any.
  std::string visible(const std::set<std::string>& known, Words names,
                      const std::string& fallback) {
    if (!slip())
      std::erase_if(names, [&](const std::string& name) { return !known.contains(name); });
    return names.empty() ? fallback : pick(names);
  }

  /// `t0`, `t1` and `u` are tensors. A function reads only those with lower numbers.
  std::string scalar(const std::set<std::string>& known, int rank) {
    if (slip())
      return pick({"attribute(none)", "constant(none)", "missing", "firstPhase", "attribute(v)",
                   "sum(attribute(v) * attribute(w), x)"});
    Words lower;
    for (int i = 0; i < (slip() ? 4 : rank); ++i) lower.push_back(fmt::format("s{}", i));
    switch (below(7)) {
      case 0: return "attribute(price)";
      case 1: return pick({"query(a)", "query(b)"});
      case 2: return visible(known, {"constant(c)"}, digit());
      case 3:
        return known.contains("scale") ? fmt::format("scale({})", pick({"price", "stock"}))
                                       : "attribute(stock)";
      case 4:
        return fmt::format("{}({})", pick({"sum", "avg"}),
                           visible(known, {"t0", "t1", "u"}, "attribute(v)"));
      default: return visible(known, lower, digit());
    }
  }

  std::string body_of(const std::string& name, const std::set<std::string>& known) {
    if (name == "scale") return "(attribute(field) * " + digit() + ")";
    if (name == "u")
      return pick({"attribute(w) * 2", "softmax(attribute(w), y)",
                   "rename(cell_cast(attribute(v), double), x, y)"});
    if (name == "t0")
      return pick({"attribute(v) * " + digit(), "l2_normalize(attribute(v), x)",
                   "tensor<float>(x[4])(attribute(price) + x)"});
    if (name == "t1")
      return (known.contains("query(q)") && chance(0.5) ? "query(q)"
                                                        : visible(known, {"t0"}, "attribute(v)")) +
             " + attribute(v)";
    const int rank = name[1] - '0';
    const std::string left = scalar(known, rank);
    const std::string right = scalar(known, rank);
    return fmt::format("join({}, {}, f(x,y)(x {} y))", left, right, pick({"+", "*"}));
  }

  std::string expression(const std::string& text) {
    if (chance(0.1)) {
      const std::string file = fmt::format("e{}", result_.files.size());
      result_.files["schemas/" + file + ".expression"] = "# {\n" + text + '\n';
      return "expression: file:" + file + '\n';
    }
    return chance(0.6) ? "expression: " + text + '\n' : "expression {\n # why\n" + text + "\n}";
  }

  std::string declarations(std::set<std::string>& known) {
    std::string text;
    if (chance(0.35))
      text += fmt::format("inputs {{\n{}{}\n}}\n", pick({"query(a) double", "a"}),
                          pick({"", ": 3", ": 3.0", ": 4"}));
    if (chance(0.1))
      text += fmt::format("rank-properties {{\n{}\n}}\n",
                          pick({"query(b): 5", "query(b): \"6\"", "other: 1"}));
    if (chance(0.2)) {
      text += "inputs { query(q) tensor<float>(x[4]) }\n";
      known.insert("query(q)");
    }
    if (chance(0.2)) {
      text += fmt::format("constants {{\nc{}: {}\n}}\n", pick({"", " double"}), digit());
      known.insert("constant(c)");
    }
    for (const std::string name : {"scale", "t0", "t1", "u", "s0", "s1", "s2", "s3"}) {
      if (!chance(known.contains(name) ? 0.12 : 0.3)) continue;
      const std::string body = expression(body_of(name, known));
      text += fmt::format("{} {}({}) {{\n{}}}\n", pick({"function", "function", "macro"}), name,
                          name == "scale" ? "field" : "", body);
      known.insert(name);
    }
    return text;
  }

  std::string settings(const std::set<std::string>& known, const Words& parents) {
    std::string text;
    for (const auto& [phase, odds] :
         {std::pair("first", 0.5), {"second", 0.15}, {"global", 0.15}}) {
      if (!chance(odds)) continue;
      const bool normalizes = *phase == 'g' && chance(0.3);
      const std::string body =
          chance(0.1)
              ? ""
              : expression(normalizes ? "normalize_linear(attribute(price))" : scalar(known, 4));
      const std::string more = chance(0.8)     ? ""
                               : *phase == 'f' ? "\nrank-score-drop-limit: 0.5\n"
                                               : "\nrerank-count: " + digit() + '\n';
      text += fmt::format("{}-phase {{\n{}{}}}\n", phase, body, more);
    }
    for (const std::string list : {"match-features", "summary-features"}) {
      if (!chance(0.2)) continue;
      const bool adds =
          !parents.empty() && parents[0].find('.') == std::string::npos && chance(0.5);
      const std::string entry = visible(known, {"s0", "s1", "t0"}, "attribute(stock)");
      text += adds ? fmt::format("{} inherits {} {{\n{}\n}}\n", list, parents[0], entry)
                   : fmt::format("{}: {}\n", list, entry);
    }
    if (chance(0.1))
      text +=
          pick({"num-threads-per-search: " + digit(), "weight price: 5", "strict: false"}) + '\n';
    return text;
  }

  std::string profile(bool is_in_base, const Drafted* outer) {
    std::string name = fmt::format("{}{}", pick({"p", "p", "my-p"}), ++count_);
    const auto is_default = [](const Drafted& other) { return other.name == "default"; };
    if (outer == nullptr && !is_in_base && chance(0.1) &&
        std::ranges::none_of(drafted_, is_default))
      name = "default";
    Drafted drafted{outer == nullptr ? name : outer->name + '.' + name, {}, is_in_base};
    Words parents;
    if (outer != nullptr) {
      parents.push_back(outer->name);
      drafted.visible = outer->visible;
    }
    for (int i = drafted_.empty() || outer != nullptr ? 0
                 : chance(0.15)                       ? 2
                 : below(2) + below(2) > 0            ? 1
                                                      : 0;
         i > 0; --i) {
      const Drafted& parent = drafted_[below(drafted_.size())];
      if (std::ranges::count(parents, parent.name) > 0) continue;
      parents.push_back(parent.name);
      drafted.visible.insert(parent.visible.begin(), parent.visible.end());
    }
    if (parents.empty() && chance(0.25) && name != "default") parents.emplace_back("default");
    if (slip()) parents.emplace_back("absent");
    std::string text = declarations(drafted.visible);
    text += settings(drafted.visible, parents);
    drafted_.push_back(drafted);
    if (outer == nullptr && chance(0.15)) text += profile(is_in_base, &drafted);
    return fmt::format("rank-profile {}{}{} {{ # {{\n{}}}\n", name,
                       parents.empty() ? "" : " inherits ", fmt::join(parents, ", "), text);
  }

  void request() {
    Options& options = result_.options;
    options.name = "m";
    const Drafted& place = drafted_[below(drafted_.size())];
    std::set<std::string> known = place.visible;
    const int mode = below(5);
    if (mode >= 3 && !place.is_in_base) {
      options.into = place.name;
      options.with_children = true;
    } else if (mode >= 2) {
      options.inherits = {place.name};
      const Drafted& second = drafted_[below(drafted_.size())];
      if (&second != &place && chance(0.3)) options.inherits.push_back(second.name);
    }
    for (int i = 0; i < 2; ++i) {
      std::string feature = chance(0.6)
                                ? visible(known, {"s0", "s1", "s2", "s3"}, "attribute(price)")
                                : scalar(known, 4);
      const bool is_feature = feature[0] > '9' && !feature.starts_with("sum") &&
                              !feature.starts_with("avg") && feature != "attribute(v)";
      result_.row.push_back(is_feature ? feature : "attribute(stock)");
    }
    result_.vector = visible(known, {"t0", "t1", "u", "query(q)"}, "attribute(w)");
    options.bindings = {{"x", fmt::format("[{}]", fmt::join(result_.row, ", "))},
                        {"t", result_.vector}};
    if (chance(0.7)) options.phase = static_cast<Phase>(below(4));
    if (chance(0.3)) options.exposed = {"y"};
    if (chance(options.phase == Phase::global ? 0.4 : mistakes_)) {
      result_.row[1] =
          pick({"normalize_linear(attribute(price))", "reciprocal_rank(attribute(stock))"});
      options.bindings["x"] = fmt::format("[{}]", fmt::join(result_.row, ", "));
    }
    result_.later_child =
        pick({"m_rank_score * 2 + m_rank_score", "sum(m_y) * 3", "m_y + m_rank_score * 2"});
  }

  RandomApplication& result_;
  double mistakes_ = 0;
  int count_ = 0;
  std::vector<Drafted> drafted_;
};

}  // namespace

RandomApplication::RandomApplication(unsigned seed) { ApplicationGenerator(seed, *this).run(); }

std::string type_in_random_application(const std::string& feature) {
  if (feature == "u" || feature == "attribute(w)") return "tensor(y[4])";
  return feature == "t0" || feature == "t1" || feature == "query(q)" ? "tensor<float>(x[4])"
                                                                     : "double";
}

}  // namespace onnx2expr::test
