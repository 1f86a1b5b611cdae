#include "expr/application/onnx_uses.h"

#include <algorithm>
#include <ranges>

#include "expr/application/resolver.h"
#include "expr/base/error.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {
namespace {

class Finder {
 public:
  explicit Finder(const Application& application) : application_(application) {}

  std::vector<UsedModel> run() && {
    for (const SchemaModel& schema : std::views::values(application_.schemas()))
      add_blocks(schema.shared, schema);
    for (const Profile& profile : application_.profiles()) add_blocks(profile.own, *profile.schema);
    for (const Profile& profile : application_.profiles()) {
      if (!profile.is_generated) find_uses(profile);
    }
    for (const Profile& profile : application_.profiles()) {
      if (!models_.empty()) find_readers(profile);
    }
    return std::move(models_);
  }

 private:
  bool is_model(const Ast& written) const {
    const Ast& call = written.kind == Ast::Kind::output ? written.operands[0] : written;
    const bool is_booster = call.name == "lightgbm" || call.name == "xgboost";
    return call.kind == Ast::Kind::call && !call.operands.empty() &&
           (call.name == "onnx" || call.name == "onnxModel" || is_booster);
  }

  void add_blocks(const Definitions& definitions, const SchemaModel& schema) {
    for (const auto& [key, block] : definitions) {
      if (key.first == Part::model) index_of(OnnxModel::of(block), schema);
    }
  }

  std::size_t index_of(const OnnxModel& model, const SchemaModel& schema) {
    const auto found = std::ranges::find_if(models_, [&](const UsedModel& each) {
      return each.model.block.statement == model.block.statement && each.model.name == model.name &&
             (model.block.statement != nullptr || schema.has_profiles_of(*each.schema) ||
              each.schema->has_profiles_of(schema));
    });
    if (found != models_.end()) return found - models_.begin();
    models_.push_back({model, &schema});
    return models_.size() - 1;
  }

  std::optional<std::size_t> named_by(const FeatureRef& feature, const Profile& profile) {
    const auto model = OnnxModel::named_by(feature, application_.resolver(profile).visible());
    return model ? std::optional(index_of(*model, *profile.schema)) : std::nullopt;
  }

  /// Null if it cannot be read, and so cannot be deployed, but has no use either.
  const Expression* expression_of(const Definition& definition) const {
    try {
      return &application_.expression(definition);
    } catch (const Problem&) {
      if (definition.statement->text().find("onnx") != std::string_view::npos) throw;
      return nullptr;
    }
  }

  void find_uses(const Profile& profile) {
    for (const auto& [key, definition] : profile.own) {
      if (key.first != Part::function && key.first != Part::phase) continue;
      if (const Expression* expression = expression_of(definition))
        add_uses(profile, *expression->file, expression->ast, key.second, false);
    }
    for (const std::string_view list : feature_lists) {
      for (const Statement* own : profile.own_lists(list)) {
        if (own->text().find("onnx") == std::string_view::npos) continue;
        reading_expression_at(profile.file->place(*own), [&] {
          for (const Ast& entry : parse_feature_list(own->first(Role::value)))
            add_uses(profile, *profile.file, entry, std::string(list), true);
        });
      }
    }
  }

  void add_uses(const Profile& profile, const SourceFile& file, const Ast& expression,
                const std::string& holder, bool is_listed) {
    visit_parts(expression, [&](const Ast& part) {
      if (is_model(part))
        add_use({&profile, {&file, part.source}, to_feature(part), holder, is_listed});
      return !is_model(part);
    });
  }

  /// A child may give the name to another model, and profiles may share an `.expression` file.
  void add_use(const OnnxUse& use) {
    std::set<std::size_t>& meanings = meanings_[use.place.at.data()];
    for (const Profile* below : application_.descendants(*use.profile)) {
      const std::optional<std::size_t> model = named_by(use.feature, *below);
      if (model) meanings.insert(*model);
      if (model && below == use.profile) models_[*model].uses.push_back(use);
    }
    for (const std::size_t model : meanings) {
      if (meanings.size() > 1) models_[model].shared_use = use.place;
    }
  }

  void find_readers(const Profile& profile) {
    const Resolver& resolver = application_.resolver(profile);
    for (const auto& [key, definition] : resolver.visible()) {
      const Expression* phase = key.first == Part::phase ? expression_of(definition) : nullptr;
      if (phase == nullptr) continue;
      std::set<std::string> seen;
      if (key.second == "global-phase") seen = listed_in(profile, "match-features");
      follow(profile, phase->ast, key.second, seen);
    }
    for (const std::string_view list : feature_lists) {
      std::set<std::string> seen;
      for (const auto& [name, place] : profile.features(list))
        follow(profile, parse(place.at), std::string(list), seen);
    }
  }

  /// One spelling for all that mean the same output.
  std::string key_of(const FeatureRef& feature, const Profile& profile) {
    const auto index = feature.name.starts_with("onnx") && !feature.arguments.empty()
                           ? named_by(feature, profile)
                           : std::nullopt;
    const std::string* file = index ? models_[*index].model.file(application_.sources()) : nullptr;
    if (file == nullptr) return feature.to_string();
    const auto signature = application_.sources().read_signature(*file);
    const auto* output = models_[*index].model.output_for(feature, *signature);
    return fmt::format("{} {}", *index, output == nullptr ? "" : output->name);
  }

  std::set<std::string> listed_in(const Profile& profile, std::string_view list) {
    std::set<std::string> keys;
    for (const auto& [name, place] : profile.features(list))
      keys.insert(key_of(to_feature(parse(place.at)), profile));
    return keys;
  }

  void follow(const Profile& profile, const Ast& start, const std::string& reader,
              std::set<std::string>& seen) {
    std::vector<const Ast*> pending = {&start};
    const auto enter = [&](std::string_view name) {
      const Definition* function = application_.resolver(profile).find(Part::function, name);
      if (function == nullptr || !seen.emplace(name).second) return;
      if (const Expression* body = expression_of(*function)) pending.push_back(&body->ast);
    };
    const auto visit = [&](const Ast& part) {
      if (!is_model(part)) {
        if (part.kind == Ast::Kind::name || part.kind == Ast::Kind::call) enter(part.name);
        return true;
      }
      const std::optional<std::size_t> index = named_by(to_feature(part), profile);
      if (!index || !seen.insert(key_of(to_feature(part), profile)).second) return false;
      models_[*index].readers.insert(reader);
      const OnnxModel& model = models_[*index].model;
      if (const std::string* file = model.file(application_.sources())) {
        for (const auto& input : application_.sources().read_signature(*file)->inputs)
          enter(model.source_of(input.name));
      }
      return false;
    };
    while (!pending.empty()) {
      const Ast* next = pending.back();
      pending.pop_back();
      visit_parts(*next, visit);
    }
  }

  const Application& application_;

  std::vector<UsedModel> models_;
  std::map<const char*, std::set<std::size_t>> meanings_;  ///< By the start of a use.
};

}  // namespace

std::vector<const Profile*> UsedModel::roots() const {
  std::vector<const Profile*> found;
  for (const OnnxUse& use : uses) {
    const auto is_above = [&](const OnnxUse& other) {
      return other.profile != use.profile && use.profile->is_or_inherits(*other.profile);
    };
    if (std::ranges::count(found, use.profile) == 0 && std::ranges::none_of(uses, is_above))
      found.push_back(use.profile);
  }
  return found;
}

std::vector<UsedModel> find_onnx_models(const Application& application) {
  return Finder(application).run();
}

}  // namespace onnx2expr::expr
