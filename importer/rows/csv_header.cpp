#include "importer/rows/csv_header.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "importer/request/binding_syntax.h"
#include "importer/rows/csv.h"
#include "importer/rows/listed_names.h"

namespace onnx2expr::importer {
namespace {

using Positions = CsvLayout::Positions;

constexpr std::size_t max_title_lines = 10;

Strings names_of_cell(const Column& column, std::int64_t cell) {
  Strings names = {fmt::format("{}[{}]", column.name, cell)};
  if (cell_count(column.shape) == 1) names.push_back(column.name);
  if (cell < std::ssize(column.cell_names)) names.push_back(column.cell_names[cell]);
  return names;
}

/// What follows the prefix that pyvespa's collector gives a feature; empty if there is none.
std::string collected_name(const std::string& title) {
  for (const std::string_view prefix : {"match_", "summary_", "rank_"}) {
    if (expr::lower_case(title).starts_with(prefix))
      return listed_name(title.substr(prefix.size()));
  }
  return "";
}

/// Titles match names in any letter case, unless the case tells two names apart.
class Header {
 public:
  Header(const Strings& titles, const Columns& columns) : titles_(titles), columns_(columns) {
    for (std::size_t i = 0; i < titles.size(); ++i) {
      plain_.emplace(key_of(titles[i]), i);
      collected_.emplace(key_of(collected_name(titles[i])), i);
    }
    std::set<std::string> names;
    for (const auto* list : {&columns.inputs, &columns.outputs}) {
      for (const Column& column : *list) {
        for (std::int64_t i = 0; i < cell_count(column.shape); ++i) {
          for (const std::string& name : names_of_cell(column, i)) names.insert(listed_name(name));
        }
      }
    }
    for (const expr::Feature& feature : columns.features) names.insert(listed_name(feature.name));
    for (const expr::Output& output : columns.functions) names.insert(output.function);
    for (const std::string& name : names) spellings_.insert(key_of(name));
  }

  std::optional<CsvLayout> layout(char separator) const {
    CsvLayout layout{separator, titles_.size()};
    if (plain_.contains("query_id")) layout.query = plain_.find("query_id")->second;
    for (const char* name : {"id", "doc_id"}) {
      if (plain_.contains(name)) layout.id = plain_.find(name)->second;
    }
    if (plain_.contains("relevance_label")) layout.label = plain_.find("relevance_label")->second;
    const auto is_collected = [&](const expr::Feature& feature) {
      return !find(collected_, feature.name).empty();
    };
    const bool has_collected = std::ranges::any_of(columns_.features, is_collected);
    const bool has_all = has_collected && std::ranges::all_of(columns_.features, is_collected);
    if (has_all || !find_inputs(layout)) {
      const bool has_plain =
          !columns_.features.empty() &&
          std::ranges::all_of(columns_.features, [&](const expr::Feature& feature) {
            return feature.type.is_scalar() && !find(plain_, feature.name).empty();
          });
      if (!has_plain && !has_collected && !layout.query) return std::nullopt;
      if (!has_plain && !has_all) require_features();
      find_features(layout, has_plain && !has_all ? plain_ : collected_);
    }
    if (!layout.is_collected) find_fields(layout);
    if (columns_.whole_features != nullptr && !layout.is_collected) take_as_features(layout);
    for (const Column& column : columns_.outputs) {
      if (Positions cells = find_cells(column); !cells.empty())
        layout.outputs.emplace_back(&column, std::move(cells));
    }
    find_served(layout);
    return layout;
  }

 private:
  using Index = std::multimap<std::string, std::size_t>;

  static std::string key_of(const std::string& name) { return expr::lower_case(listed_name(name)); }

  Positions find(const Index& index, const std::string& name) const {
    Positions exact;
    Positions folded;
    for (auto [entry, end] = index.equal_range(key_of(name)); entry != end; ++entry) {
      const std::string& title = titles_[entry->second];
      const std::string spelt = &index == &plain_ ? listed_name(title) : collected_name(title);
      (spelt == listed_name(name) ? exact : folded).push_back(entry->second);
    }
    return !exact.empty() || spellings_.count(key_of(name)) > 1 ? exact : folded;
  }

  /// For an input of one number. With no application, one that is named after a function reads the
  /// query, and yet the collector has logged it under that name.
  Positions find_collected(const Column& column) const {
    if (column.wiring == nullptr || cell_count(column.shape) != 1 || column.dtype == DType::string)
      return {};
    const expr::InputSource& source = column.wiring->sources[0];
    const Positions found = find(collected_, source.text);
    const bool is_unbound = source.ref == expr::FeatureRef::query(column.name);
    return found.empty() && is_unbound ? find(collected_, column.name) : found;
  }

  /// Empty if the header has none of them.
  Positions find_cells(const Column& column) const {
    Positions positions;
    std::string missing;
    for (std::int64_t i = 0; i < cell_count(column.shape); ++i) {
      const Strings names = names_of_cell(column, i);
      std::set<std::size_t> found;
      for (const std::string& name : names) {
        for (const std::size_t position : find(plain_, name)) found.insert(position);
      }
      if (const Positions own = found.empty() ? find_collected(column) : Positions(); !own.empty())
        found.insert(own[0]);
      if (found.size() > 1) throw invalid("the header has '{}' twice", names[0]);
      if (!found.empty())
        positions.push_back(*found.begin());
      else if (missing.empty())
        missing = names[0];
    }
    // A row that has expressions among its cells may be given by its features instead.
    const bool is_computed =
        column.wiring != nullptr &&
        !std::ranges::all_of(column.wiring->sources, &expr::InputSource::is_feature);
    if (!positions.empty() && !missing.empty() && !is_computed)
      throw invalid("the header has no column '{}'", missing);
    return missing.empty() ? positions : Positions();
  }

  bool find_inputs(CsvLayout& layout) const {
    for (const Column& column : columns_.inputs) {
      if (column.constant) continue;
      layout.inputs.emplace_back(&column, find_cells(column));
      if (layout.inputs.back().second.empty()) return false;
    }
    return true;
  }

  /// The features of the inputs that have their columns.
  std::set<std::string> features_in_inputs() const {
    std::set<std::string> features;
    for (const Column& column : columns_.inputs) {
      if (column.wiring == nullptr || find_cells(column).empty()) continue;
      features.insert(column.wiring->count);
      for (const expr::InputSource& source : column.wiring->sources) {
        for (const expr::FeatureRef& read : source.reads) features.insert(read.to_string());
        features.insert(source.text);
      }
    }
    return features;
  }

  /// Under any name that a single number may have.
  Positions find_number(const expr::Feature& feature) const {
    const Positions found = concatenate(find(plain_, feature.name), find(collected_, feature.name));
    const bool has_field =
        feature.ref.is_whole(expr::FeatureRef::Kind::attribute) && !feature.is_string;
    return found.empty() && has_field ? find(plain_, feature.ref.subject()) : found;
  }

  void find_fields(CsvLayout& layout) const {
    const std::set<std::string> given = features_in_inputs();
    for (const expr::Feature& feature : columns_.features) {
      if (given.contains(feature.name) || !feature.type.is_scalar() || feature.is_string) continue;
      if (const Positions found = find_number(feature); !found.empty())
        layout.fields[feature.name] = found[0];
    }
  }

  /// Names just the numbers that the header has under no name at all.
  void require_features() const {
    const std::set<std::string> given = features_in_inputs();
    Strings missing;
    for (const expr::Feature& feature : columns_.features) {
      if (!given.contains(feature.name) && feature.type.is_scalar() && find_number(feature).empty())
        missing.push_back(feature.name);
    }
    if (!missing.empty()) throw missing_features(columns_, missing);
  }

  /// This is possible if each cell is a number that is all of one feature.
  void take_as_features(CsvLayout& layout) const {
    std::map<std::string, std::size_t> features;
    for (const auto& [column, positions] : layout.inputs) {
      const expr::Wiring& wiring = *column->wiring;
      if (!is_float(column->dtype) || !wiring.type.is_scalar() || !wiring.count.empty() ||
          wiring.sources.size() != positions.size())
        return;
      for (std::size_t i = 0; i < positions.size(); ++i)
        features.emplace(wiring.sources[i].text, positions[i]);
    }
    features.insert(layout.fields.begin(), layout.fields.end());
    const auto is_there = [&](const expr::Feature& feature) {
      return features.contains(feature.name);
    };
    if (features.size() != columns_.features.size() ||
        !std::ranges::all_of(columns_.features, is_there))
      return;
    layout.is_collected = true;
    layout.inputs.clear();
    layout.fields.clear();
    layout.features = std::move(features);
    layout.whole_features = *columns_.whole_features;
  }

  void find_features(CsvLayout& layout, const Index& index) const {
    layout.is_collected = true;
    layout.inputs.clear();
    Strings missing;
    for (const expr::Feature& feature : columns_.features) {
      if (!feature.type.is_scalar()) {
        throw invalid("{} is a tensor, and pyvespa's collector drops tensors", feature.name)
            .with_hint("give a saved query response, or bind the input to scalar features");
      }
      const Positions found = concatenate(find(index, feature.name), find_number(feature));
      if (found.empty())
        missing.push_back(feature.name);
      else
        layout.features[feature.name] = found[0];
    }
    if (!missing.empty()) throw missing_features(columns_, missing);
  }

  void find_served(CsvLayout& layout) const {
    for (const expr::Output& output : columns_.functions) {
      const Positions found =
          concatenate(find(collected_, output.function), find(plain_, output.function));
      if (output.type.size() == 1 && !found.empty())
        layout.served.emplace_back(Served{output.function, output.function}, found[0]);
    }
    Strings listed;
    for (const std::string& title : titles_)
      listed.push_back(layout.is_collected ? collected_name(title) : listed_name(title));
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (expr::is_identifier(listed[i])) continue;
      Candidates candidates(columns_, listed[i], listed);
      std::erase_if(candidates.functions, [](const auto* each) { return each->type.size() != 1; });
      if (candidates.functions.size() == 1)
        layout.served.emplace_back(Served{listed[i], candidates.functions[0]->function}, i);
      else if (candidates.may_be_ours)
        layout.served.emplace_back(Served{listed[i], ""}, i);
    }
  }

  static Positions concatenate(Positions first, const Positions& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  const Strings& titles_;
  const Columns& columns_;
  Index plain_;
  Index collected_;
  std::multiset<std::string> spellings_;
};

}  // namespace

CsvLayout read_csv_header(Lines& lines, const Columns& columns) {
  // The separator, and the header's line, are those under which every input has its columns.
  for (std::size_t line = 0; line < max_title_lines && lines.peek(line) != nullptr; ++line) {
    // One that leaves a single column may only be part of a title.
    std::vector<std::pair<CsvRecord, char>> readings;
    for (const char separator : {',', ';', '\t', '|'})
      readings.emplace_back(peek_record(lines, line, separator), separator);
    std::ranges::stable_partition(readings,
                                  [](const auto& each) { return each.first.cells.size() > 1; });
    for (const auto& [record, separator] : readings) {
      if (const auto layout = Header(record.cells, columns).layout(separator)) {
        lines.advance(line + record.lines);
        return *layout;
      }
    }
  }
  Strings names;
  for (const Column& column : columns.inputs) {
    const std::int64_t last = cell_count(column.shape) - 1;
    names.push_back(last == 0 ? column.name : fmt::format("{0}[0] to {0}[{1}]", column.name, last));
  }
  throw invalid("no header names every input")
      .with_hint(fmt::format("name the columns {}", fmt::join(names, ", ")));
}

}  // namespace onnx2expr::importer
