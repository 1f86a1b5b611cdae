#include "tests/support/ranking.h"

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>

#include "expr/eval/interpreter.h"
#include "expr/syntax/environment.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/scanner.h"
#include "tests/support/judge.h"

namespace onnx2expr::test {
namespace {

using Json = nlohmann::json;

std::vector<std::string> values_of_property(const Json& profile, std::string_view key) {
  std::vector<std::string> found;
  for (const Json& property : profile) {
    if (property[0] == key) found.push_back(property[1]);
  }
  return found;
}

Json ask_real_backend(const Json& request) {
  static Conversation backend({setting("VESPA_BACKEND", "")});
  return Json::parse(backend.ask(request.dump()));
}

/// Computes the features of one hit on demand, as a content node does.
class NodeStandIn final : expr::Environment {
 public:
  NodeStandIn(const Json& config, const std::string& profile, expr::Values given)
      : config_(config), profile_(config["profiles"].at(profile)), values_(std::move(given)) {}

  /// What the real backend answers for a hit.
  Json run() {
    Json hit = {{"first", to_json(value_of("firstPhase"))["cells"][0]}, {"match", Json::object()}};
    if (!property("vespa.rank.secondphase").empty())
      hit["second"] = to_json(value_of("secondPhase"))["cells"][0];
    const std::vector<std::string> renames = values_of_property(profile_, "vespa.feature.rename");
    for (const std::string& feature : values_of_property(profile_, "vespa.match.feature")) {
      // The backend names a feature without its quotes.
      std::string name = feature;
      std::erase(name, '"');
      for (std::size_t i = 0; i < renames.size(); i += 2)
        name = renames[i] == name ? renames[i + 1] : name;
      hit["match"][name] = to_json(value_of(feature));
    }
    return hit;
  }

 private:
  std::string property(const std::string& key) const {
    const std::vector<std::string> all = values_of_property(profile_, key);
    return all.empty() ? "" : all[0];
  }

  expr::MaybeId feature(const expr::FeatureRef& reference) override {
    return graph_.reference(reference.to_string(), value_of(reference.to_string()).type);
  }

  expr::Tensor evaluated(const std::string& text) {
    INFO(text);
    const expr::Id root =
        expr::lower(graph_, expr::parse(text), *this, expr::Engine::backend).value();
    return expr::interpret(graph_, root, [&](const std::string& name) -> const expr::Tensor& {
      return values_.at(name);
    });
  }

  expr::Tensor computed(const std::string& name) {
    if (name == "firstPhase" && property("vespa.rank.firstphase").empty())
      return expr::Tensor::scalar(0);
    if (name == "firstPhase") return evaluated(property("vespa.rank.firstphase"));
    if (name == "secondPhase") return evaluated(property("vespa.rank.secondphase"));
    if (const std::string file = property(name + ".expressionName"); !file.empty())
      return evaluated(config_["expressions"].at(file));
    for (const char* key : {".rankingScript", ".value", ""}) {
      if (const std::string text = property(name + key); !text.empty()) return evaluated(text);
    }
    for (const Json& constant : config_["constants"]) {
      if (name == fmt::format("constant({})", constant["name"].get<std::string>()))
        return to_tensor(constant["value"]);
    }
    if (name.starts_with("query(")) return expr::Tensor::scalar(0);
    throw std::runtime_error("the hit has no " + name);
  }

  const expr::Tensor& value_of(const std::string& name) {
    if (!values_.contains(name)) values_.emplace(name, computed(name));
    return values_.at(name);
  }

  const Json& config_;
  const Json& profile_;
  expr::Values values_;
  expr::Graph graph_;
};

/// The real backend holds attributes as such, and takes any other feature's value in its place.
Json as_document(const expr::Values& hit) {
  Json document = {{"$query", Json::object()}};
  for (const auto& [name, tensor] : hit) {
    const expr::FeatureRef feature = expr::as_feature(name).value();
    const Json value = tensor.type.is_scalar() ? to_json(tensor)["cells"][0] : to_json(tensor);
    if (feature.is_whole(expr::FeatureRef::Kind::query))
      document["$query"][feature.subject()] = value;
    else if (!feature.is_whole(expr::FeatureRef::Kind::attribute))
      document["$features"][name] = value;
    else if (value != "NaN")
      document[feature.subject()] = value;
  }
  return document;
}

std::string as_request(const std::string& profile, const expr::Values& hit) {
  std::string request = "?ranking=" + profile;
  for (const auto& [name, tensor] : hit) {
    if (!name.starts_with("query(")) continue;
    request += fmt::format("&input.{}=", name);
    for (const char c : tensor.to_string()) request += fmt::format("%{:02x}", c);
  }
  return request;
}

}  // namespace

struct Deployed::Config {
  Json json;
};

bool has_real_backend() { return !setting("VESPA_BACKEND", "").empty(); }

Deployed::Deployed(fs::path root, std::string schema)
    : root_(std::move(root)), schema_(std::move(schema)) {
  const Json answer = ask_judge({{"root", root_.string()},
                                 {"schema", schema_},
                                 {"profile", "default"},
                                 {"functions", Json::array()},
                                 {"backend", true}});
  error_ = answer.value("error", "");
  config_ = std::make_unique<Config>(answer.value("backend", Json()));
}

Deployed::~Deployed() = default;

std::string Deployed::objection_of_backend() const {
  const Json answer = ask_real_backend({{"application", config_->json}});
  return answer.empty() ? "" : answer.dump();
}

std::vector<double> Deployed::rank(const std::string& profile,
                                   const std::vector<expr::Values>& hits) const {
  REQUIRE(error_ == "");
  Json from_node = Json::array();
  if (has_real_backend()) {
    Json documents = Json::array();
    for (const expr::Values& hit : hits) documents.push_back(as_document(hit));
    const Json answer = ask_real_backend({{"application", config_->json},
                                          {"profile", profile},
                                          {"documents", documents},
                                          {"verify", false}});
    INFO(answer);
    from_node = answer.at("hits");
  } else {
    for (const expr::Values& hit : hits)
      from_node.push_back(NodeStandIn(config_->json, profile, hit).run());
  }
  Json request = {{"root", root_.string()},
                  {"schema", schema_},
                  {"profile", profile},
                  {"functions", Json::array()},
                  {"query", as_request(profile, hits.at(0))}};
  Json relevances = Json::array();
  for (const Json& hit : from_node) {
    relevances.push_back(hit.value("second", hit["first"]));
    request["hits"].push_back({{"relevance", relevances.back()}, {"features", hit["match"]}});
  }
  if (!values_of_property(config_->json["profiles"][profile], "vespa.rank.globalphase").empty()) {
    const Json answer = ask_judge(request);
    REQUIRE(answer.value("error", "") == "");
    relevances = answer["relevances"];
  }
  std::vector<double> scores;
  std::ranges::transform(relevances, std::back_inserter(scores), to_number);
  return scores;
}

expr::Values Deployed::in_real_backend(const std::string& profile, const expr::Names& functions,
                                       const expr::Values& hit) const {
  REQUIRE(error_ == "");
  Json request = {{"application", config_->json},
                  {"profile", profile},
                  {"documents", Json::array({as_document(hit)})}};
  for (const std::string& function : functions)
    request["features"].push_back("rankingExpression(" + function + ")");
  const Json answer = ask_real_backend(request);
  INFO(answer);
  expr::Values results;
  for (const std::string& function : functions)
    results[function] =
        to_tensor(answer.at("hits")[0]["summary"].at("rankingExpression(" + function + ")"));
  return results;
}

std::vector<std::string> Deployed::shown_features(const std::string& profile) const {
  const Json& properties = config_->json["profiles"].at(profile);
  const std::vector<std::string> hidden =
      values_of_property(properties, "vespa.hidden.matchfeature");
  const std::vector<std::string> renames = values_of_property(properties, "vespa.feature.rename");
  std::vector<std::string> shown;
  for (std::string name : values_of_property(properties, "vespa.match.feature")) {
    for (std::size_t i = 0; i < renames.size(); i += 2)
      name = renames[i] == name ? renames[i + 1] : name;
    if (std::ranges::count(hidden, name) == 0) shown.push_back(name);
  }
  return shown;
}

}  // namespace onnx2expr::test
