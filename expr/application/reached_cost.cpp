#include "expr/application/reached_cost.h"

#include <algorithm>
#include <charconv>

#include "expr/application/migration_edits.h"
#include "expr/base/text.h"
#include "expr/cost/steps.h"
#include "expr/emit/marks.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

// A test in a tree, whose outcome the processor often cannot predict.
constexpr double compiled_branch = 8;
constexpr std::size_t max_items = 200'000;

/// The time of one lowered expression, and the names that it usually reads.
class ExpressionTime {
 public:
  ExpressionTime(const Graph& graph, const std::vector<std::string>& guards, Id root)
      : graph_(graph), guards_(guards), times_(of(root)) {}

  double nanoseconds() const { return has_tensors ? times_.interpreted : times_.compiled; }

  bool has_tensors = false;
  std::set<std::string> references;

 private:
  struct Times {
    double compiled = 0;
    double interpreted = 0;
  };

  /// A model with a stored field usually finds that field current.
  bool is_guarded(const Node& node) const {
    return node.op == Op::branch && graph_[node.condition()].op == Op::reference &&
           std::ranges::count(guards_, graph_[node.condition()].names[0]) > 0;
  }

  Times of(Id id) {
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    const Node& node = graph_[id];
    has_tensors |= !node.type->is_scalar() || node.operands().size() < node.children.size();
    if (node.op == Op::reference) references.insert(node.names[0]);
    const Step step = step_of(graph_, id);
    const Node& source =
        step.absorbs_operand && node.op != Op::generate ? graph_[node.operand()] : node;
    const std::span<const Id> operands =
        is_guarded(node) ? node.operands().first(2) : usual_operands(graph_, source);
    Times sum{node.op == Op::branch ? compiled_branch : compiled_operation, step.nanoseconds};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const double share = node.op == Op::branch && operands.size() == 3 && i > 0 ? 0.5 : 1;
      const Times operand = of(operands[i]);
      sum.compiled += share * operand.compiled;
      sum.interpreted += node.op == Op::generate ? 0 : share * operand.interpreted;
    }
    if (operands.size() == node.operands().size() || &source != &node) {
      for (const Id body : std::span(node.children).subspan(node.operands().size())) of(body);
    }
    return known_[id] = sum;
  }

  const Graph& graph_;
  const std::vector<std::string>& guards_;
  std::unordered_map<Id, Times> known_;
  Times times_;
};

/// The figure in the comment before a forest of ours.
std::optional<double> stated_time(const Definition& function) {
  const std::string_view comment = trimmed(function.statement->head[0].space);
  const std::size_t mark = comment.rfind(time_mark);
  if (!function.owner->is_generated || mark == std::string_view::npos) return std::nullopt;
  double time = 0;
  std::from_chars(comment.data() + mark + time_mark.size(), comment.data() + comment.size(), time);
  return time;
}

bool is_import(const FeatureRef& feature) {
  return !feature.arguments.empty() && (feature.name == "onnx" || feature.name == "onnxModel" ||
                                        feature.name == "lightgbm" || feature.name == "xgboost");
}

/// These only read a value that is there.
bool is_free(const FeatureRef& feature) {
  static const std::set<std::string_view> names = {"firstPhase", "secondPhase", "relevanceScore",
                                                   "now"};
  return feature.kind() != FeatureRef::Kind::named || names.contains(feature.name);
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

CostWalk::CostWalk(const Application& application, Resolver& resolver,
                   const ImportEstimator& estimator)
    : application_(application),
      resolver_(resolver),
      estimator_(estimator),
      match_features_(resolver.profile().features("match-features")) {}

template <typename Make>
std::size_t CostWalk::item_for(const std::string& key, Make make) {
  const auto [entry, is_new] = positions_.try_emplace(key, items_.size());
  const std::size_t position = entry->second;
  if (!is_new) return position;
  // A cycle finds this one, which has no type.
  items_.push_back({key});
  Item item = make();
  items_[position] = std::move(item);
  return position;
}

void CostWalk::assume(const std::string& function, const Type& type) {
  item_for(function, [&] { return Item{.label = function, .side = Side::document, .type = type}; });
}

void CostWalk::add_phase(const std::string& phase) {
  const Definition* definition = resolver_.find(Part::phase, phase);
  if (definition == nullptr) return;
  const auto read_phase = [&] {
    try {
      return read_expression(phase, application_.expression(*definition).ast, {});
    } catch (const Problem&) {
      return Item{.label = phase, .is_estimated = false};
    }
  };
  count(item_for(phase, read_phase), phase == "global-phase");
}

void CostWalk::add_feature(const std::string& feature) {
  const auto read_feature = [&] {
    Item item = read_expression(feature, parse(feature), {});
    item.nanoseconds = 0;
    item.is_estimated = true;
    return item;
  };
  count(item_for("the feature " + feature, read_feature), false);
}

bool CostWalk::is_function(std::string_view name, std::size_t arity) {
  const Definition* function = resolver_.find(Part::function, name);
  return function != nullptr && function->statement->all(Role::parameter).size() == arity;
}

MaybeId CostWalk::call(std::string_view function, const std::vector<Argument>& arguments) {
  if (items_.size() > max_items) throw bad_expression("there are too many different calls");
  std::string key(function);

  for (const Argument& argument : arguments) {
    const auto* node = std::get_if<MaybeId>(&argument);
    key += ' ' +
           (node == nullptr ? std::get<std::string>(argument) : std::to_string(node->value_or(-1)));
  }
  return read(item_for(
      key, [&] { return read_function(*resolver_.find(Part::function, function), arguments); }));
}

MaybeId CostWalk::feature(const FeatureRef& reference) {
  if (const FeatureRef& named = reference.unwrapped();
      named.is_bare() && is_function(named.name, 0))
    return call(named.name, {});
  const std::string text = reference.unwrapped().to_string();
  return read(item_for(text, [&] {
    const Meaning meaning = meaning_of(text);
    Item item{.label = text, .side = meaning.dependencies.side(), .type = meaning.type};
    named_.emplace_back();
    if (const auto model = is_import(reference)
                               ? OnnxModel::named_by(reference, resolver_.visible())
                               : std::nullopt) {
      const std::size_t run =
          item_for("the model " + model->label(), [&] { return read_model(*model); });
      named_.back().push_back(run);
      item.side = items_[run].side;
    } else if (reference.is_normalizer()) {
      for (const FeatureRef& argument : reference.arguments) {
        if (!argument.is_text) feature(argument);
      }
    } else {
      item.is_estimated = is_free(reference) || resolver_.find(Part::constant, text) != nullptr;
    }
    item.reads = std::move(named_.back());
    named_.pop_back();
    item.is_in_backend = match_features_.contains(text);
    return item;
  }));
}

Meaning CostWalk::meaning_of(const std::string& feature) {
  try {
    return resolver_.meaning(feature);
  } catch (const Problem&) {
    return {.dependencies = Dependencies::unknown()};
  }
}

MaybeId CostWalk::read(std::size_t item) {
  named_.back().push_back(item);
  if (!items_[item].type) return std::nullopt;
  return graph_.reference(std::to_string(item), *items_[item].type);
}

CostWalk::Item CostWalk::read_expression(std::string label, const Ast& expression,
                                         const Arguments& parameters) {
  const std::size_t level = named_.size();
  named_.emplace_back();
  MaybeId root;
  try {
    root = lower(graph_, expression, *this, Engine::deployment, parameters);
  } catch (const Error&) {
    named_.resize(level + 1);  // The check is what reports it.
  }
  Item item{.label = std::move(label),
            .is_estimated = root.has_value(),
            .reads = std::move(named_.back())};
  named_.pop_back();
  std::vector<std::string> guards;
  for (const std::size_t each : item.reads) {
    item.side = std::max(item.side, items_[each].side);
    if (items_[each].label.ends_with("_is_precomputed")) guards.push_back(std::to_string(each));
  }
  if (!root) return item;
  const ExpressionTime time(graph_, guards, *root);
  item.type = graph_.type(*root);
  item.nanoseconds = time.nanoseconds() + function_call;
  item.has_tensors = time.has_tensors;
  // An argument was read by the caller, and a fallback is hardly ever read.
  std::erase_if(item.reads, [&](std::size_t each) {
    return items_[each].type && !time.references.contains(std::to_string(each));
  });
  for (const std::string& name : time.references) {
    std::size_t each = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), each).ptr !=
        name.data() + name.size())
      continue;
    item.reads.push_back(each);
    item.side = std::max(item.side, items_[each].side);
  }
  return item;
}

CostWalk::Item CostWalk::read_function(const Definition& function,
                                       const std::vector<Argument>& arguments) {
  const std::string name(function.statement->first(Role::name));
  Arguments parameters;
  auto argument = arguments.begin();
  for (const std::string_view parameter : function.statement->all(Role::parameter))
    parameters.emplace(parameter, *argument++);
  const std::optional<double> stated = stated_time(function);
  Item item{.label = name, .is_estimated = false};
  try {
    // The application keeps only an outline of our own trees.
    const Ast& outline = application_.expression(function).ast;
    const bool needs_trees = function.owner->is_generated && !stated;
    item = needs_trees ? read_expression(
                             name, parse_outline(function.statement->body.at(0).first(Role::value)),
                             parameters)
                       : read_expression(name, outline, parameters);
  } catch (const Problem&) {
    return item;
  }
  if (stated) item.nanoseconds = *stated + function_call;
  item.is_in_backend = !arguments.empty() || match_features_.contains(name);
  if (function.owner->is_generated && !function.is_stand_in()) {
    item.model = migration_of(*function.owner);
    if (item.model.empty()) item.model = function.owner->name;
  }
  return item;
}

CostWalk::Item CostWalk::read_model(const OnnxModel& model) {
  Item item{.label = model.label(),
            .is_estimated = false,
            .side = Side::document,
            .model = model.label()};
  const std::string* file = model.file(application_.sources());
  if (file == nullptr) return item;
  Names sources;
  std::map<std::string, Type> types;
  if (model.booster_feature.empty()) {
    for (const ModelSignature::Value& input :
         application_.sources().read_signature(*file)->inputs) {
      sources.push_back(model.source_of(input.name));
      if (const std::optional<Type> type = meaning_of(sources.back()).type)
        types.emplace(input.name, *type);
    }
  }
  if (const std::optional<ImportCost> cost = estimator_(model, types)) {
    item.is_estimated = true;
    item.nanoseconds = cost->nanoseconds;
    std::ranges::copy(cost->features, std::back_inserter(sources));
  }
  named_.emplace_back();
  for (const std::string& source : sources) {
    if (const std::optional<FeatureRef> input = as_feature(source)) feature(*input);
  }
  item.reads = std::move(named_.back());
  named_.pop_back();
  if (!item.reads.empty()) item.side = Side::constant;
  for (const std::size_t each : item.reads) item.side = std::max(item.side, items_[each].side);
  return item;
}

void CostWalk::count(std::size_t position, bool is_in_container) {
  if (!counted_.insert(position).second) return;
  const Item& item = items_[position];
  is_in_container &= !item.is_in_backend;
  if (!item.model.empty()) add_once(cost_.models, item.model);
  const std::size_t known = cost_.unestimated.size();
  for (const std::size_t each : item.reads) count(each, is_in_container);
  // An expression that has no type for want of a model's is not the one to blame.
  if (!item.is_estimated && (cost_.unestimated.size() == known || item.label == item.model))
    add_once(cost_.unestimated, item.label);
  // The container does the query's share again for each hit.
  if (is_in_container)
    cost_.nanoseconds_per_document +=
        item.nanoseconds * (item.has_tensors ? container_slowdown : 1);
  else
    (item.side == Side::document ? cost_.nanoseconds_per_document : cost_.nanoseconds_per_query) +=
        item.nanoseconds;
}

}  // namespace onnx2expr::expr
