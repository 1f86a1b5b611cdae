#include "importer/migrate/migrant.h"

#include <algorithm>

#include "expr/application/resolver.h"
#include "expr/optimize/target.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"
#include "importer/bind/application_names.h"

namespace onnx2expr::importer {
namespace {

using expr::CellType;
using expr::Problem;
using expr::Profile;

bool has_narrow_cells(const expr::ModelSignature::Value& output) {
  return output.cell == CellType::int8 || output.cell == CellType::bfloat16;
}

/// A booster is read as a number, and an ONNX model as tensors.
const std::string& function_of(const Migrant::Copy& copy, const std::string& output) {
  if (!copy.options.score.empty()) return copy.compilation.conversion.program.score_function;
  return std::ranges::find(copy.compilation.conversion.program.outputs, output, &expr::Output::name)
      ->function;
}

/// A model with no block has its path for a name.
std::string plain_name(const expr::OnnxModel& model, const std::filesystem::path& file) {
  return model.block.statement != nullptr ? model.name : file.stem().string();
}

}  // namespace

Migrant::Migrant(const std::shared_ptr<const expr::Application>& application,
                 const expr::UsedModel& used, const std::filesystem::path& file,
                 MigrationNames& names)
    : application_(application),
      used_(used),
      source_(file),
      model_(load(source_, reading_options())),
      signature_(application->sources().read_signature(*used.model.file(application->sources()))),
      name_(names.claim(plain_name(used.model, file), *used.schema)) {
  if (is_booster() == model_.booster.library.empty())
    throw unsupported("the file is not of the kind that its feature reads");
  if (used.shared_use) {
    throw Problem(*used.shared_use, "this use stands for different models in different profiles",
                  "give the models names of their own");
  }
  const std::vector<const Profile*> roots = used.roots();
  forwards_ = roots.size() > 1 || std::ranges::any_of(used.uses, [&](const expr::OnnxUse& use) {
                return has_narrow_cells(output_of(use));
              });
  for (const Profile* root : roots) {
    Options options = options_for(
        *root, forwards_ ? names.claim(name_ + '_' + root->name, *root->schema) : name_);
    Compilation compilation = compile(model_, source_, options);
    copies_.push_back({root, std::move(options), std::move(compilation)});
  }
}

const expr::ModelSignature::Value& Migrant::output_of(const expr::OnnxUse& use) const {
  // Vespa's xgboost() leaves the link function to the user.
  if (is_booster()) return signature_->outputs.at(used_.model.booster_feature == "xgboost" ? 1 : 0);
  const auto* output = used_.model.output_for(use.feature, *signature_);
  if (output == nullptr)
    throw Problem(use.place, use.feature.to_string() + " is not an output of the model");
  return *output;
}

Strings Migrant::used_outputs() const {
  std::set<std::string> used;
  for (const expr::OnnxUse& use : used_.uses) used.insert(output_of(use).name);
  Strings outputs = model_.graph.outputs;
  std::erase_if(outputs, [&](const std::string& name) { return !used.contains(name); });
  return outputs;
}

Options Migrant::reading_options() const {
  Options options;
  options.schema = Schema{used_.schema->name, application_};
  // Vespa sums all trees of a dump.
  if (used_.model.booster_feature == "xgboost" && source_.file.extension() != ".ubj")
    options.classes = 1;
  return options;
}

Options Migrant::options_for(const Profile& profile, const std::string& name) const {
  Options options = reading_options();
  options.name = name;
  options.into = profile.name;
  options.schema = Schema{profile.schema->name, application_};
  options.outputs = used_outputs();
  if (is_booster()) {
    bind_booster(options);
  } else {
    for (const model::InputDef& input : model_.graph.inputs) bind(input, profile, options);
  }
  return options;
}

/// Vespa reads each name as a feature. For UBJSON, a file beside the model may give the names.
void Migrant::bind_booster(Options& options) const {
  options.score = options.outputs.at(0);
  options.phase = Phase::none;
  const bool is_ubjson = source_.file.extension() == ".ubj";
  if (!is_ubjson && !model_.booster.former_names.empty()) {
    throw unsupported(
        "a -features.txt beside it names its columns, which Vespa does not read for JSON")
        .with_hint("move that file away");
  }
  const ApplicationNames names(options.schema, options.name);
  const std::set<std::string> needed = model_.graph.needed_for(options.outputs);
  for (std::size_t i = 0; i < model_.graph.inputs.size(); ++i) {
    const std::string& name = model_.graph.inputs[i].name;
    if (!needed.contains(name)) continue;
    const bool is_number = name.find_first_not_of("0123456789") == std::string::npos;
    const bool is_unnamed =
        is_ubjson && model_.booster.former_names.empty() && name == fmt::format("f{}", i);
    const std::string source = is_number    ? "xgboost_input_" + name
                               : is_unnamed ? fmt::format("xgboost_input_{}", i)
                                            : name;
    // A column that is bound by its name needs no edit of the project after retraining.
    const Features meanings = names.meanings(name);
    if (meanings.size() != 1 || meanings[0] != expr::as_feature(source) ||
        is_feature_by_accident(meanings[0]))
      options.bindings[name] = source;
  }
}

/// Vespa takes the dimensions in the order of their names, and reshapes nothing.
void Migrant::bind(const model::InputDef& input, const Profile& profile, Options& options) const {
  const std::string source = used_.model.source_of(input.name);
  const auto problem = [&](const std::string& what) {
    return Problem(used_.place(),
                   fmt::format("the input '{}' reads {}, which in the profile '{}' {}", input.name,
                               source, profile.name, what));
  };
  const expr::Meaning meaning = application_->resolver(profile).meaning(source, used_.place());
  if (std::ranges::any_of(meaning.problems, [&](const Problem& each) {
        return each.subject && each.subject->to_string() == source;
      }))
    throw problem("is not defined");
  if (!meaning.type) throw problem("has a type that cannot be known from the package");
  const Shape shape = meaning.type->sizes();
  const Extents declared = input.shape.value_or(Extents(shape.size()));
  const auto fits = [](const Extent& extent, std::int64_t size) {
    return extent.size.value_or(size) == size;
  };
  if (!meaning.type->is_dense() || !std::ranges::equal(declared, shape, fits)) {
    throw problem(fmt::format("is {}, and does not fit the shape {}", meaning.type->to_string(),
                              to_string(input.shape)));
  }
  options.bindings[input.name] = source;

  if (std::ranges::any_of(declared, &Extent::is_open)) options.shapes[input.name] = shape;
}

std::string Migrant::replacement(const std::string& output) const {
  if (!forwards_) return function_of(copies_[0], output);
  // It must not be taken for a function of a copy.
  std::string name = expr::to_identifier(name_ + '_' + used_.model.alias_of(output), "output");
  const auto is_in = [&](const Copy& copy) { return name.starts_with(copy.options.name + '_'); };
  return std::ranges::any_of(copies_, is_in) ? name.insert(name_.size(), "_output") : name;
}

void Migrant::add_forwarders(expr::MigrationEdits& edits) const {
  std::vector<const Profile*> roots;
  std::ranges::transform(copies_, std::back_inserter(roots), &Copy::profile);
  const auto copies_in = [&](const Profile* profile) {
    std::vector<const Copy*> found;
    for (const Copy& copy : copies_) {
      if (profile->is_or_inherits(*copy.profile)) found.push_back(&copy);
    }
    return found;
  };
  const Strings outputs = used_outputs();
  for (const Profile* profile : application_->descendants(roots)) {
    // A profile whose parents have a copy each must choose.
    const std::vector<const Copy*> copies = copies_in(profile);
    const auto has_copy = [&](const Profile* parent) { return !copies_in(parent).empty(); };
    const bool must_choose =
        copies.size() > 1 && std::ranges::count_if(profile->parents, has_copy) > 1;
    if (profile->is_generated || (copies[0]->profile != profile && !must_choose)) continue;
    for (const expr::ModelSignature::Value& output : signature_->outputs) {
      if (std::ranges::count(outputs, output.name) == 0) continue;
      const std::string& function = function_of(*copies[0], output.name);
      edits.add_function(*profile, replacement(output.name),
                         has_narrow_cells(output)
                             ? fmt::format("cell_cast({}, {})", function, to_string(output.cell))
                             : function);
    }
  }
}

expr::MigrationEdits Migrant::edit(expr::Edits& edits) const {
  expr::MigrationEdits own(name_, edits);
  if (used_.model.block.statement != nullptr) own.remove_block(used_.model.block);
  for (const expr::OnnxUse& use : used_.uses)
    own.replace_use(use, replacement(output_of(use).name));
  if (forwards_) add_forwarders(own);
  return own;
}

int Migrant::nodes_per_query() const {
  const std::map<std::string, int>& nodes = application_->sources().nodes_per_query;
  const auto known = nodes.find(used_.schema->name);
  return known == nodes.end() || needs_container() ? 1 : known->second;
}

double Migrant::hits_per_query(const Copy& copy) const {
  constexpr int vespas_hits = 10;
  if (used_.readers.contains("first-phase")) return expr::Target().documents;
  for (const std::string phase : {"second", "global"}) {
    if (used_.readers.contains(phase + "-phase"))
      return std::max(application_->resolver(*copy.profile)
                          .rerank_count(phase)
                          .value_or(expr::default_rerank_count),
                      1);
  }
  return vespas_hits;
}

bool Migrant::needs_container() const {
  return std::ranges::any_of(copies_, [](const Copy& copy) {
    return std::ranges::any_of(copy.compilation.conversion.program.functions,
                               &expr::Function::is_in_container);
  });
}

Strings Migrant::renames() const {
  Strings lines;
  for (const expr::OnnxUse& use : used_.uses) {
    if (!use.is_listed) continue;
    const std::string& output = output_of(use).name;
    lines.push_back(fmt::format("{}: in {} of '{}', onnx({}).{} becomes {}", use.place.to_string(),
                                use.holder, use.profile->name, used_.model.name,
                                used_.model.alias_of(output), replacement(output)));
  }
  return lines;
}

}  // namespace onnx2expr::importer
