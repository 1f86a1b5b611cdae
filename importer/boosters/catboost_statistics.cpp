#include "importer/boosters/catboost_statistics.h"

#include <bit>
#include <cstring>
#include <ranges>

#include "importer/boosters/catboost_hashes.h"

namespace onnx2expr::importer {
namespace {

using Condition = Statistics::Condition;

// CatBoost's max_ctr_complexity is at most 8.
constexpr std::size_t max_elements = 8;
/// The file lists a bucket with this key, though it is empty.
constexpr std::uint64_t empty_bucket = UINT64_MAX;

/// The counts of training for each key, as one entry of `ctr_data` has them.
struct Counts {
  explicit Counts(const BoosterJson& data)
      : width(json_integer(data.at("hash_stride")) - 1),
        denominator(static_cast<float>(json_number(data.at("counter_denominator")))) {
    const auto& bytes = data.at("hash_map").get_binary();
    const std::size_t stride = (width + 1) * sizeof(double);
    if (width < 1 || width > max_booster_width || bytes.size() % stride != 0)
      throw invalid("a table of statistics does not have {} numbers for each key", width);
    for (std::size_t at = 0; at < bytes.size(); at += stride) {
      std::uint64_t hash = 0;
      std::memcpy(&hash, &bytes[at], sizeof hash);
      if (hash == empty_bucket) continue;
      hashes.push_back(hash);
      cells.resize(cells.size() + width);
      std::memcpy(&cells[cells.size() - width], &bytes[at + sizeof hash], width * sizeof(double));
    }
  }

  std::span<const double> of(std::size_t key) const {
    return std::span(cells).subspan(key * width, width);
  }

  std::int64_t width;
  float denominator;
  std::vector<std::uint64_t> hashes;
  std::vector<double> cells;
};

/// One entry of `ctrs`.
class Statistic {
 public:
  Statistic(const BoosterJson& entry, CatBoostFeatures& declared)
      : identifier(entry.at("identifier")),
        type_(entry.at("ctr_type")),
        target_(json_integer(entry.at("target_border_idx"))),
        borders_(entry.at("borders").get<std::vector<float>>()) {
    for (const auto& [member, key] : {std::pair(&prior_, "prior_numerator"),
                                      {&prior_weight_, "prior_denomerator"},
                                      {&shift_, "shift"},
                                      {&scale_, "scale"}})
      *member = static_cast<float>(json_number(entry.at(key)));
    for (const BoosterJson& element : entry.at("elements")) {
      if (element.at("combination_element") == "cat_feature_value")
        features.push_back(declared.categorical(element.at("cat_feature_index")));
      else
        conditions.push_back(declared.condition_of(element));
    }
    if (features.empty() || features.size() + conditions.size() > max_elements || target_ < 0 ||
        !std::ranges::is_sorted(borders_))
      throw invalid("the statistic {} is malformed", identifier.substr(0, 200));
  }

  int bits() const { return std::max<int>(std::bit_width(borders_.size()), 1); }

  /// How many borders its value is above. A key that training did not see has no counts.
  std::uint64_t bin(std::span<const double> counts, float denominator) const {
    const auto [part, whole] = share(counts, denominator);
    const float value = (((part + prior_) / (whole + prior_weight_)) + shift_) * scale_;
    return std::ranges::lower_bound(borders_, value) - borders_.begin();
  }

  std::string identifier;
  Ints features;
  std::vector<Condition> conditions;

 private:
  std::pair<float, float> share(std::span<const double> counts, float denominator) const {
    const auto sum = [&](std::int64_t first, std::int64_t count = max_booster_width) {
      double total = 0;
      for (const double each : counts | std::views::drop(first) | std::views::take(count))
        total += each;
      return static_cast<float>(total);
    };
    if (type_ == "Borders") return {sum(counts.size() > 2 ? target_ + 1 : 1), sum(0)};
    if (type_ == "Buckets") return {sum(target_, 1), sum(0)};
    if (type_ == "Counter" || type_ == "FeatureFreq") return {sum(0), denominator};
    if (type_.ends_with("TargetMeanValue")) return {sum(0, 1), sum(1)};
    throw unsupported("the kind of statistic '{}' is not known", type_)
        .with_hint("train with another simple_ctr and combinations_ctr");
  }

  std::string type_;
  std::int64_t target_;
  std::vector<float> borders_;
  float prior_ = 0;
  float prior_weight_ = 0;
  float shift_ = 0;
  float scale_ = 0;
};

class StatisticsReader {
 public:
  StatisticsReader(const BoosterJson& file, CatBoostFeatures& features)
      : file_(file), features_(features), inverter_(features.texts()) {
    for (const BoosterJson& entry : json_part(file.at("features_info"), "ctrs"))
      give_room(statistics_.emplace_back(entry, features));
  }

  Statistics run() && {
    // The inverter needs the combinations of fewer features first.
    std::map<std::tuple<std::size_t, Ints, std::string>, std::vector<std::size_t>> by_counts;
    for (std::size_t i = 0; const Statistic& each : statistics_)
      by_counts[{each.features.size(), each.features, each.identifier}].push_back(i++);
    for (std::size_t i = 0; i < statistics_.size(); ++i) {
      const Statistics::Bin& bin = result_.bins[i];
      const float denominator =
          static_cast<float>(json_number(data_of(statistics_[i]).at("counter_denominator")));
      for (std::uint32_t outcomes = 0; outcomes >> bin.conditions.size() == 0; ++outcomes)
        put(bin, 0, outcomes, statistics_[i].bin({}, denominator));
    }
    for (const std::vector<std::size_t>& group : std::views::values(by_counts)) fill(group);
    for (std::size_t i = 0; i < drafts_.size(); ++i) finish(drafts_[i], result_.tables[i]);
    return std::move(result_);
  }

 private:
  struct Draft {
    std::vector<int> bits_taken;  ///< Of each word.
    std::vector<std::uint64_t> words;
    /// The row of each combination of categories and outcomes.
    std::map<std::uint32_t, std::unordered_map<const HashInverter::Tuple*, std::size_t>> rows;
  };

  const BoosterJson& data_of(const Statistic& statistic) const {
    return file_.at("ctr_data").at(statistic.identifier);
  }

  /// The conditions that do not fit in a word become a part of the key.
  void give_room(const Statistic& statistic) {
    const int bits = statistic.bits();
    const auto in_word = std::min<std::ptrdiff_t>(
        std::ssize(statistic.conditions),
        std::bit_width(static_cast<unsigned>(Statistics::bits_in_word / bits)) - 1);
    const auto rest = statistic.conditions.begin() + in_word;
    const std::vector<Condition> in_key(rest, statistic.conditions.end());
    const auto [entry, is_new] = tables_.try_emplace({statistic.features, in_key}, drafts_.size());
    if (is_new) {
      result_.tables.push_back({statistic.features, in_key});
      drafts_.emplace_back();
    }
    Draft& draft = drafts_[entry->second];
    const int size = bits << in_word;
    const auto word = static_cast<std::size_t>(
        std::ranges::find_if(draft.bits_taken,
                             [&](int taken) { return taken + size <= Statistics::bits_in_word; }) -
        draft.bits_taken.begin());
    draft.bits_taken.resize(std::max(draft.bits_taken.size(), word + 1));
    draft.words.resize(draft.bits_taken.size());
    result_.bins.push_back(
        {entry->second, word, bits, draft.bits_taken[word], {statistic.conditions.begin(), rest}});
    draft.bits_taken[word] += size;
  }

  void put(const Statistics::Bin& bin, std::size_t row, std::uint32_t outcomes,
           std::uint64_t value) {
    Draft& draft = drafts_[bin.table];
    std::uint64_t& word = draft.words[(row * draft.bits_taken.size()) + bin.word];
    const int shift = bin.offset + (bin.bits * static_cast<int>(outcomes));
    word = (word & ~(((std::uint64_t{1} << bin.bits) - 1) << shift)) | (value << shift);
  }

  /// A new row starts like that for unknown keys.
  std::size_t row_of(std::size_t position, const HashInverter::Tuple* categories,
                     std::uint32_t outcomes) {
    Draft& draft = drafts_[position];
    Statistics::Table& table = result_.tables[position];
    const std::size_t width = draft.bits_taken.size();
    const auto [entry, is_new] =
        draft.rows[outcomes].try_emplace(categories, draft.words.size() / width);
    if (!is_new) return entry->second;
    for (std::size_t i = 0; i < width; ++i) draft.words.push_back(draft.words[i]);
    for (std::size_t i = 0; i < categories->size(); ++i)
      table.keys.push_back(features_.code_of(table.features[i], (*categories)[i]));
    for (std::size_t i = 0; i < table.conditions.size(); ++i)
      table.keys.push_back(static_cast<std::int32_t>((outcomes >> i) & 1U));
    return entry->second;
  }

  /// These statistics have the same counts.
  void fill(const std::vector<std::size_t>& group) {
    const Statistic& first = statistics_[group[0]];
    const Counts counts(data_of(first));
    const std::vector<HashInverter::Key> keys =
        inverter_.invert(first.features, first.conditions.size(), counts.hashes);
    for (const std::size_t position : group) {
      const Statistic& statistic = statistics_[position];
      const Statistics::Bin& bin = result_.bins[position];
      const std::size_t in_word = bin.conditions.size();
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const auto& [categories, outcomes] = keys[i];
        if (categories == nullptr) throw features_.lacks_texts(first.features.back());
        put(bin, row_of(bin.table, categories, outcomes >> in_word),
            outcomes & ((1U << in_word) - 1), statistic.bin(counts.of(i), counts.denominator));
      }
    }
  }

  /// Equal rows are kept once.
  static void finish(const Draft& draft, Statistics::Table& table) {
    table.width = draft.bits_taken.size();
    using Row = std::span<const std::uint64_t>;
    const auto is_before = [](Row a, Row b) { return std::ranges::lexicographical_compare(a, b); };
    std::map<Row, std::int64_t, decltype(is_before)> distinct(is_before);
    for (std::size_t at = 0; at < draft.words.size(); at += table.width) {
      const Row row = std::span(draft.words).subspan(at, table.width);
      const auto [entry, is_new] = distinct.try_emplace(row, std::ssize(distinct));
      if (is_new) table.words.insert(table.words.end(), row.begin(), row.end());
      if (at > 0) table.rows.push_back(entry->second);
    }
  }

  const BoosterJson& file_;
  CatBoostFeatures& features_;
  HashInverter inverter_;
  std::vector<Statistic> statistics_;
  std::map<std::pair<Ints, std::vector<Condition>>, std::size_t> tables_;
  std::vector<Draft> drafts_;
  Statistics result_;
};

}  // namespace

Statistics read_statistics(const BoosterJson& file, CatBoostFeatures& features) {
  return StatisticsReader(file, features).run();
}

}  // namespace onnx2expr::importer
