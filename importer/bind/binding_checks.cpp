#include "importer/bind/binding_checks.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/base/text.h"
#include "expr/emit/header.h"
#include "expr/emit/marks.h"
#include "importer/bind/sizes.h"

namespace onnx2expr::importer {
namespace {

using By = NamedInput::By;
using expr::FeatureRef;

/// The option as a user can paste it.
std::string bind_option(const std::string& name, const std::string& source) {
  const std::string word = expr::shell_word(name + '=' + source);
  return word.ends_with('\'') ? "--bind " + word : fmt::format("--bind '{}'", word);
}

void check_former_name(const model::Model& model, const std::string& name,
                       const std::string& source) {
  if (model.booster.former_names.empty()) return;
  const std::vector<model::InputDef>& columns = model.graph.inputs;
  const auto is_column = [&](const std::string& text) {
    return std::ranges::count(columns, text, &model::InputDef::name) > 0;
  };
  const auto former = std::ranges::find(model.booster.former_names, name);
  if (is_column(name) ? source == name || !is_column(source)
                      : former == model.booster.former_names.end())
    return;
  const std::string& listed =
      is_column(name) ? name : columns[former - model.booster.former_names.begin()].name;
  throw wrong_usage(
      "'{}' is bound to {}, but the model's -features.txt says that this column is {}", name,
      source, listed)
      .with_hint("remove the bindings, so that the file names the columns at every build")
      .about("bind", name);
}

std::optional<Error> unclear_meaning(const NamedInput& named) {
  const auto accident = std::ranges::find_if(named.meanings, is_feature_by_accident);
  if (named.meanings.size() < 2 && accident == named.meanings.end()) return std::nullopt;
  Strings texts;
  Strings choices;
  for (const FeatureRef& meaning : named.meanings) {
    texts.push_back(meaning.is_bare() ? "the function or rank feature " + meaning.name
                                      : meaning.to_string());
    choices.push_back(bind_option(named.name, meaning.to_string()));
  }
  if (named.meanings.size() > 1) {
    return wrong_usage("'{}' may stand for {}", named.name, fmt::join(texts, " or for "))
        .with_hint(fmt::format("add {}", fmt::join(choices, " or ")));
  }
  return wrong_usage("'{}' has the name of Vespa's rank feature {}, which may be an accident",
                     named.name, accident->name)
      .with_hint(fmt::format("add {} if it is that feature, and otherwise {}", choices[0],
                             bind_option(named.name, "SOURCE")));
}

/// Only a booster's columns must have a meaning, since Vespa's own import gives them one too.
void check_unknown_names(const BindingRule& rule, Remarks& remarks) {
  const bool is_booster = !rule.model.booster.library.empty();
  Strings unknown;
  std::string first;
  for (const NamedInput& named : rule.inputs) {
    if (!named.is_needed || named.by != By::query || rule.options.stateless) continue;
    constexpr std::size_t max_suggestions = 50;
    const auto near =
        unknown.size() < max_suggestions ? rule.names().near_miss(named.name) : std::nullopt;
    if (unknown.empty()) first = bind_option(named.name, near ? near->to_string() : "SOURCE");
    unknown.push_back(fmt::format(
        "'{}'{}", named.name, near ? fmt::format(" (did you mean {}?)", near->to_string()) : ""));
    if (is_booster || !near || !rule.options.schema) continue;
    add_remark(remarks,
               {Severity::warning,
                fmt::format("'{}' reads {}, since the application has nothing of that name",
                            named.name, named.binding.to_string()),
                fmt::format("if you meant {}, add {}", near->to_string(),
                            bind_option(named.name, near->to_string()))});
  }
  if (unknown.empty() || !is_booster) return;
  const std::string remedy = fmt::format(
      "add {}{}", first,
      unknown.size() == 1 ? ""
                          : " and so on, or --bind features=@FILE with a source for every column");
  if (rule.options.schema)
    throw wrong_usage("the application has nothing called {}", fmt::join(unknown, ", "))
        .with_hint(remedy);
  add_remark(remarks, {Severity::warning,
                       fmt::format("these features are read from the query, since no application "
                                   "says what they are: {}",
                                   fmt::join(unknown, ", ")),
                       "name the package with -o; or " + remedy});
}

void check_sources_are_free(const BindingRule& rule) {
  std::multimap<std::string, const NamedInput*> readers;
  for (const NamedInput& named : rule.inputs) {
    const Binding::Form form = named.binding.form;
    if (!named.is_needed || (form != Binding::Form::cells && form != Binding::Form::row)) continue;
    for (const expr::InputSource& source : named.binding.sources)
      readers.emplace(source.text, &named);
  }
  for (const NamedInput& named : rule.inputs) {
    if (!named.is_needed || named.by == By::option) continue;
    const std::string source = named.binding.to_string();
    const auto [first, last] = readers.equal_range(source);
    for (const auto& [text, other] : std::ranges::subrange(first, last)) {
      // The collector gives a feature that is in two lists a column for each.
      if (without_collectors_prefix(other->name) == without_collectors_prefix(named.name) &&
          (other->by == By::name || other == &named))
        continue;
      throw wrong_usage("'{}' would read {}, which already feeds '{}'", named.name, source,
                        other->name)
          .with_hint(fmt::format("add {} if both are to read it, and otherwise {}",
                                 bind_option(named.name, source),
                                 bind_option(named.name, "SOURCE")));
    }
  }
}

/// What a cell that is right for the column would read: something of its name, one of its
/// meanings, or a query input that stands in for one.
std::set<std::string> fitting_names(const std::string& column, const Features& meanings) {
  std::set<std::string> names = {column};
  for (const FeatureRef& meaning : meanings) {
    const std::string subject = meaning.is_bare() ? meaning.name : meaning.subject();
    names.insert({meaning.to_string(), FeatureRef::query(subject).to_string()});
  }
  return names;
}

bool reads_any(const expr::InputSource& cell, const std::set<std::string>& names) {
  return std::ranges::any_of(cell.reads, [&](const FeatureRef& read) {
    return names.contains(read.to_string()) || names.contains(read.subject());
  });
}

void check_cells(const BindingRule& rule, const std::vector<expr::InputSource>& cells) {
  const Strings& columns = rule.columns();
  std::map<std::size_t, bool> misfits;  // With whether the column's name has a meaning.
  std::set<std::string> wanted_by_misfits;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Features meanings = rule.names().meanings(columns[i]);
    std::erase_if(meanings, is_feature_by_accident);
    std::set<std::string> names = fitting_names(columns[i], meanings);
    if (reads_any(cells[i], names)) continue;
    misfits[i] = !meanings.empty();
    wanted_by_misfits.merge(names);
  }
  for (const auto& [i, has_meaning] : misfits) {
    const expr::InputSource& cell = cells[i];
    // A function or an expression may well compute the feature that the column is named after.
    const bool is_another_feature = has_meaning && cell.is_feature() && !cell.ref.is_bare();
    if (!is_another_feature && !reads_any(cell, wanted_by_misfits) &&
        rule.model.booster.has_column_order)
      continue;
    throw wrong_usage("cell {} of '{}' is bound to {}, but the model's file calls that column '{}'",
                      i + 1, rule.row(), cell.text, columns[i])
        .with_hint(fmt::format("bind the columns by name and not as a row, as in {}",
                               bind_option(columns[i], "SOURCE")))
        .about("bind", rule.row());
  }
}

/// What each column read, if the row was bound as a whole.
std::map<std::string, std::string> earlier_cells(const BindingRule& rule) {
  std::map<std::string, std::string> cells;
  const std::optional<std::string> row = rule.earlier.source_of(rule.row());
  const auto has_own_line = [&](const std::string& name) {
    return rule.earlier.source_of(name).has_value();
  };
  if (!row || !row->starts_with('[') || std::ranges::any_of(rule.columns(), has_own_line))
    return cells;
  try {
    const Binding binding = parse_binding(*row);
    if (binding.sources.size() != rule.columns().size()) return cells;
    for (const std::string& column : rule.columns())
      cells.emplace(column, binding.sources[cells.size()].text);
  } catch (const Error&) {
    cells.clear();  // The header has been edited, and no longer says anything.
  }
  return cells;
}

void check_booster_options(const BindingRule& rule) {
  const Options& options = rule.options;
  const char* given = !options.codes.empty()          ? "codes"
                      : !options.missing.empty()      ? "missing"
                      : options.classes               ? "classes"
                      : !options.class_labels.empty() ? "class-label"
                                                      : nullptr;
  if (given == nullptr || !rule.model.booster.library.empty()) return;
  throw wrong_usage("--{} is for a booster's own file, and this is an ONNX model", given)
      .with_hint("leave it out, or convert the file that the library's save_model writes")
      .about(given);
}

Error changed_source(const std::string& name, const std::string& before, const std::string& now) {
  return wrong_usage("'{}' reads {} in the profile that is already written, and would now read {}",
                     name, before, now)
      .with_hint(fmt::format("add {} to keep it, or {} to change it", bind_option(name, before),
                             bind_option(name, now)));
}

}  // namespace

std::set<std::string> check_option_names(const BindingRule& rule, Remarks& remarks) {
  const Options& options = rule.options;
  std::set<std::string> gone;
  const auto note_as_gone = [&](const std::string& name, std::string_view flag) {
    gone.insert(name);
    add_remark(remarks, {Severity::note,
                         fmt::format("{} is not used for '{}', which the model no longer reads",
                                     flag, name)});
  };
  const auto check = [&](const std::string& name, std::string_view flag) {
    const bool is_column = flag == "--bind" && rule.has_input(name);
    if (is_column || std::ranges::count(rule.model.graph.inputs, name, &model::InputDef::name) > 0)
      return;
    if (rule.has_input(name) || !rule.is_gone(name))
      throw no_such_input(rule.model.graph.inputs, name, flag,
                          rule.model.booster.library.empty() ? rule.columns() : Strings());
    note_as_gone(name, flag);
  };
  for (const auto& [name, source] : options.bindings) {
    if (options.constants.contains(name))
      throw wrong_usage("the input '{}' is both bound and constant", name);
    if (repeats_feature_list(rule.model, name, source)) continue;
    check_former_name(rule.model, name, source);
    check(name, "--bind");
  }
  for (const std::string& name : std::views::keys(options.vocabularies))
    check(name, "--vocabulary");
  for (const std::string& name : std::views::keys(options.unknown_ids)) {
    check(name, "--unknown");
    if (rule.model.id_inputs.contains(name) || gone.contains(name)) continue;
    throw wrong_usage("--unknown: '{}' does not choose rows of a table with a Gather", name)
        .with_hint("--default says what an unset value stands for")
        .about("unknown", name);
  }
  check_booster_options(rule);
  for (const std::string& name : options.codes) check(name, "--codes");
  for (const std::string& name : std::views::keys(options.shapes)) check(name, "--shape");
  for (const std::string& name : std::views::keys(options.constants)) check(name, "--const");
  const Features read = options.defaults.empty() ? Features() : rule.features_read();
  for (const std::string& text : std::views::keys(options.defaults)) {
    const FeatureRef feature = parse_feature(text);
    if (!is_among(feature, read) && rule.is_gone(feature.to_string()))
      note_as_gone(feature.to_string(), "--default");
  }
  return gone;
}

void check_meanings(const BindingRule& rule, Remarks& remarks) {
  std::vector<Error> errors;
  for (const NamedInput& named : rule.inputs) {
    if (std::optional<Error> error = unclear_meaning(named)) errors.push_back(std::move(*error));
  }
  if (!errors.empty()) throw Error::all_of(errors);
  check_unknown_names(rule, remarks);
  check_sources_are_free(rule);
}

void check_row(const BindingRule& rule) {
  const auto row = std::ranges::find(rule.inputs, rule.row(), &NamedInput::name);
  if (rule.row().empty() || row == rule.inputs.end() || row->by != By::option ||
      rule.binds_columns())
    return;
  const Strings& columns = rule.columns();
  const std::vector<expr::InputSource>& cells = row->binding.sources;
  const bool has_cells = row->binding.form == Binding::Form::row;
  if (has_cells && cells.size() != columns.size()) return;  // Lowering says that it does not fit.
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto own = rule.options.bindings.find(columns[i]);
    if (own == rule.options.bindings.end() || own->first == rule.row() ||
        (has_cells && parse_binding(own->second).to_string() == cells[i].text))
      continue;
    throw wrong_usage("'{}' is bound both by its name and as a part of '{}'", columns[i],
                      rule.row())
        .with_hint("leave out one of the two")
        .about("bind", columns[i]);
  }
  if (has_cells) return check_cells(rule, cells);
  if (!rule.model.booster.has_column_order) {
    throw wrong_usage("a dump does not say in which order its columns are")
        .with_hint("bind them by name, or save the model with save_model")
        .about("bind", rule.row());
  }
}

void check_against_earlier(const BindingRule& rule) {
  std::vector<Error> errors;
  const std::map<std::string, std::string> cells = earlier_cells(rule);
  const std::optional<std::string> tensor = rule.earlier.source_of(rule.row());
  const bool was_tensor = tensor && !tensor->starts_with('[') &&
                          std::ranges::count(rule.inputs, rule.row(), &NamedInput::name) == 0;
  for (const NamedInput& named : rule.inputs) {
    if (!named.is_needed || named.by == By::option) continue;
    const std::string now = named.binding.to_string();
    if (was_tensor) {
      throw wrong_usage(
          "'{}' reads {} in the profile that is already written, and would now be "
          "bound by the names of its columns",
          rule.row(), *tensor)
          .with_hint(fmt::format("add {} to keep it, or bind it to a row, as in {}",
                                 bind_option(rule.row(), *tensor),
                                 bind_option(rule.row(), fmt::format("[{}, ...]", now))));
    }
    const std::optional<std::string> before =
        cells.contains(named.name) ? cells.at(named.name) : rule.earlier.source_of(named.name);
    if (before && before != expr::printable(now))
      errors.push_back(changed_source(named.name, *before, now));
  }
  if (!errors.empty()) throw Error::all_of(errors);
}

}  // namespace onnx2expr::importer
