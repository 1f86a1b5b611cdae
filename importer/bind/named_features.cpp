#include "importer/bind/named_features.h"

#include <fmt/ranges.h>
#include <ranges>
#include "expr/application/application.h"
#include "expr/application/rank_features.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using OpenInputs = std::vector<const model::InputDef*>;

/// What a name in a model's file may stand for.
class KnownNames {
 public:
  KnownNames(const Options& options, const std::string& profile) : schema_(options.schema) {
    if (!schema_) return;
    const expr::SchemaModel& model = schema_->application->schema(schema_->name);
    for (const auto& each : model.fields.attributes)
      declared_.insert("attribute(" + each.first + ")");
    for (const expr::Profile* each : model.reachable_profiles()) {
      if (each->name == profile) continue;
      for (const auto& [key, definition] : each->own) {
        if (key.first == expr::Part::function && !definition.is_stand_in())
          declared_.insert(key.second);
        if (key.first == expr::Part::input) declared_.insert("query(" + key.second + ")");
      }
    }
  }

  bool has_application() const { return schema_.has_value(); }

  /// Such as `bm25(title)`, which no one would call anything else.
  static bool is_spelled_out(const std::string& name) {
    const std::string head = name.substr(0, name.find('('));
    const bool is_known = head == "attribute" || head == "query" || head == "constant" ||
                          expr::find_rank_feature(head) != nullptr;
    return head != name && is_known && is_one_feature(name);
  }

  /// Everything that the name may mean.
  Strings meanings(const std::string& name) const {
    if (is_spelled_out(name)) return {name};
    if (!is_one_feature(name)) return {};
    Strings all;
    const std::string head = name.substr(0, name.find_first_of("(."));
    if (declares(head)) all.push_back(name);
    if (expr::is_identifier(name) && declares("attribute(" + name + ")"))
      all.push_back("attribute(" + name + ")");
    const expr::RankFeature* built_in = expr::find_rank_feature(head);
    // A built-in feature comes last, and only if it needs no arguments.
    if (all.empty() && built_in != nullptr && built_in->takes == expr::RankFeature::Takes::anything)
      all.push_back(name);
    return all;
  }

  bool declares(const std::string& feature) const { return declared_.contains(feature); }

  std::string suggestion_for(const std::string& name) const {
    if (declares("query(" + name + ")")) return fmt::format("did you mean 'query({})'?", name);
    std::map<std::string, std::string> by_plain_name;
    for (const std::string& feature : declared_) {
      const std::size_t open = feature.find('(');
      by_plain_name.emplace(
          open == std::string::npos ? feature : feature.substr(open + 1, feature.size() - open - 2),
          feature);
    }
    const auto names = std::views::keys(by_plain_name);
    const Strings nearest = expr::nearest_names(name, {names.begin(), names.end()}, 1);
    if (!nearest.empty() && expr::is_misspelling(name, nearest[0]))
      return fmt::format("did you mean '{}'?", by_plain_name.at(nearest[0]));
    return expr::suggestion(name.substr(0, name.find('(')), expr::rank_feature_names());
  }

 private:
  static bool is_one_feature(const std::string& name) {
    try {
      const Binding binding = parse_binding(name);
      return binding.form == Binding::Form::cells && binding.sources[0].is_feature();
    } catch (const Error&) {
      return false;
    }
  }

  const std::optional<Schema>& schema_;
  std::set<std::string> declared_;
};

std::map<std::string, std::string> of_booster_features(Remarks& remarks, const OpenInputs& open,
                                                       const KnownNames& known) {
  std::map<std::string, std::string> found;
  Strings unknown;
  Strings reasons;
  for (const model::InputDef* input : open) {
    const Strings meanings = known.meanings(input->name);
    if (meanings.size() == 1) {
      found[input->name] = meanings[0];
      continue;
    }
    unknown.push_back(input->name);
    const std::string remark =
        meanings.empty() ? known.suggestion_for(input->name) : "both a function and an attribute";
    reasons.push_back(
        fmt::format("'{}'{}", input->name, remark.empty() ? "" : " (" + remark + ")"));
  }
  if (unknown.empty()) return found;
  const std::string remedy = fmt::format(
      "add --bind '{}=SOURCE' for each, or --bind features=@FILE with a source for every column",
      unknown[0]);
  if (known.has_application()) {
    throw wrong_usage(
        "these features name no one rank feature, attribute or function of the application: {}",
        fmt::join(reasons, ", "))
        .with_hint(remedy);
  }
  add_remark(
      remarks,
      {Severity::warning,
       fmt::format(
           "these features are read from the query, since no application says what they are: {}",
           fmt::join(reasons, ", ")),
       "name the package with -o and --schema; or " + remedy});
  return found;
}

/// A built-in feature is one number, so a tensor with such a name is something else.
bool could_be_as_named(const model::InputDef& input) {
  const auto is_single = [](const Extent& extent) { return extent.size.value_or(1) == 1; };
  return expr::find_rank_feature(input.name.substr(0, input.name.find('('))) == nullptr ||
         (input.shape && std::ranges::all_of(*input.shape, is_single));
}

/// An input of an ONNX file that is left open is read from the query, and applications rely on
/// that. So a plain name counts only where nothing is bound and every name means something, since
/// every document would otherwise tie.
std::map<std::string, std::string> of_onnx_inputs(const model::Model& model, Remarks& remarks,
                                                  const OpenInputs& open, const KnownNames& known,
                                                  const Options& options) {
  const Strings& cells = model.feature_names;
  const bool is_row = model.graph.inputs.size() == 1 && open.size() == 1 && open[0]->shape &&
                      !open[0]->shape->empty() &&
                      open[0]->shape->back().size == std::ssize(cells) && !cells.empty();
  Strings names = is_row ? cells : Strings();
  for (const model::InputDef* input : is_row ? OpenInputs() : open) {
    if (!could_be_as_named(*input)) return {};
    names.push_back(input->name);
  }
  const auto is_clear = [&](const std::string& name) {
    return known.meanings(name).size() == 1 &&
           (KnownNames::is_spelled_out(name) ||
            (known.has_application() && !known.declares("query(" + name + ")")));
  };
  const bool are_all_clear = options.bindings.empty() && std::ranges::all_of(names, is_clear);
  std::map<std::string, std::string> found;
  Strings sources;
  for (const std::string& name : names) {
    if (are_all_clear || (!is_row && KnownNames::is_spelled_out(name)))
      sources.push_back(found[name] = known.meanings(name)[0]);
  }
  if (sources.empty()) return found;
  add_remark(remarks, {Severity::note, fmt::format("bound by the names in the file: {}",
                                                   fmt::join(sources, ", "))});
  if (is_row) return {{open[0]->name, fmt::format("[{}]", fmt::join(sources, ", "))}};
  return found;
}

}  // namespace

Options with_bindings_by_name(const model::Model& model, const std::string& name, Options options,
                              Remarks& remarks) {
  if (options.stateless) return options;
  const model::GraphDef& graph = model.graph;
  const std::set<std::string> needed = graph.needed_for(graph.outputs);
  std::vector<const model::InputDef*> open;
  for (const model::InputDef& input : graph.inputs) {
    if (needed.contains(input.name) && !options.bindings.contains(input.name) &&
        !options.constants.contains(input.name))
      open.push_back(&input);
  }
  const KnownNames known(options, name);
  const std::map<std::string, std::string> found =
      model.library.empty() ? of_onnx_inputs(model, remarks, open, known, options)
                            : of_booster_features(remarks, open, known);
  options.bindings.insert(found.begin(), found.end());
  return options;
}

}  // namespace onnx2expr::importer
