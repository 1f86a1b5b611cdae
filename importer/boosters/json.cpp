#include <bit>
#include <charconv>
#include <set>
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

// A tree that is nested in the file takes two levels for each of its own.
constexpr std::size_t max_json_levels = 1000;

/// With `NaN` and `Infinity` as strings, which json_number() reads.
std::string with_quoted_words(std::string_view text) {
  std::string quoted;
  quoted.reserve(text.size());
  for (std::size_t i = 0; i < text.size();) {
    std::size_t end = i + 1;
    if (text[i] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text.substr(i).starts_with(word)) {
        end = i + word.size();
        quote = "\"";
      }
    }
    quoted.append(quote).append(text.substr(i, end - i)).append(quote);
    i = end;
  }
  return quoted;
}

/// Builds a document without the members that only describe training, which are half of a file.
class LeanDocument final : public nlohmann::json_sax<BoosterJson> {
 public:
  LeanDocument(BoosterJson& root, const TreeSink& sink, std::size_t max_values = SIZE_MAX)
      : root_(root), sink_(sink), values_left_(max_values) {}

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(number_integer_t value) override { return put(value); }
  bool number_unsigned(number_unsigned_t value) override { return put(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return put(value); }
  bool string(string_t& value) override { return put(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return put(nullptr); }
  bool start_object(std::size_t /*size*/) override { return open(BoosterJson::object()); }
  bool start_array(std::size_t /*size*/) override {
    const bool is_table =
        open_.size() == 3 && open_[0].key == "ctr_data" && open_[2].key == "hash_map";
    if (is_table) return open(BoosterJson::binary({}));
    if (!open_.empty() && is_statistic()) return open(BoosterJson::value_t::discarded);
    // The arrays of one of XGBoost's trees have the same length.
    BoosterJson array = BoosterJson::array();
    if (!open_.empty()) array.get_ref<BoosterJson::array_t&>().reserve(open_.back().usual_length);
    return open(std::move(array));
  }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    open_.back().key = std::move(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const BoosterJson::exception& error) override {
    const std::string_view message = error.what();
    std::string place;
    for (std::size_t i = 0; i < open_.size() && place.empty(); ++i) {
      const bool holds_trees =
          i == 0 || open_[i - 1].key.ends_with("trees") || open_[i - 1].key == "tree_info";
      if (holds_trees && open_[i].value.is_array())
        place = fmt::format("tree {}: ", open_[i].value.size());
    }
    throw invalid("{}{}", place, message.substr(message.find(' ') + 1, 200));
  }

 private:
  struct Open {
    BoosterJson value;
    std::string key = {};
    std::size_t usual_length = 0;  ///< Of the last array in it.
  };

  /// Inside `feature_infos`, the keys are the user's.
  bool is_statistic() const {
    static const std::set<std::string_view> names = {
        "depth",      "gain",        "internal_value", "internal_weight", "leaf_count",
        "leaf_index", "leaf_weight", "loss_changes",   "parents",         "split_gain"};
    if (open_.size() < 2 || open_[0].key == "feature_infos") return false;
    const std::string& key = open_.back().key;
    return names.contains(key) || (key == "split_index" && open_[0].key == "tree_info");
  }

  /// Python's get_dump gives each tree as a string.
  bool is_tree(const BoosterJson& value) const {
    if (!sink_ || !open_.back().value.is_array()) return false;
    if (open_.size() == 1) return value.is_string() || value.contains("nodeid");
    return open_.size() == 2 ? open_[0].key == "tree_info"
                             : open_[open_.size() - 2].key == "trees" && open_[0].key == "learner";
  }

  static std::uint64_t packed(const BoosterJson& value) {
    if (!value.is_string()) return std::bit_cast<std::uint64_t>(value.get<double>());
    const auto& text = value.get_ref<const std::string&>();
    std::uint64_t hash = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), hash).ec != std::errc())
      throw invalid("'{}' is not the hash of a statistic", text.substr(0, 40));
    return hash;
  }

  bool put(BoosterJson value) {
    // UBJSON can ask for any number of values with a few bytes.
    if (values_left_-- == 0) throw invalid("it declares more values than it has bytes");
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().value.is_object()) {
      if (!is_statistic()) open_.back().value[open_.back().key] = std::move(value);
    } else if (open_.back().value.is_binary()) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(double)>>(packed(value));
      auto& table = open_.back().value.get_binary();
      table.insert(table.end(), bytes.begin(), bytes.end());
    } else if (is_tree(value)) {
      sink_(open_[0].key, value);
      open_.back().value.push_back(nullptr);
    } else if (open_.back().value.is_array()) {
      open_.back().value.push_back(std::move(value));
    }
    return true;
  }

  bool open(BoosterJson empty) {
    if (open_.size() == max_json_levels)
      throw invalid("it nests past the limit of {} levels", max_json_levels)
          .with_hint("save the model with save_model");
    open_.push_back({std::move(empty)});
    return true;
  }

  bool close() {
    BoosterJson done = std::move(open_.back().value);
    open_.pop_back();
    if (done.is_array() && !open_.empty()) {
      done.get_ref<BoosterJson::array_t&>().shrink_to_fit();
      open_.back().usual_length = done.size();
    }
    return put(std::move(done));
  }

  BoosterJson& root_;
  const TreeSink& sink_;
  std::size_t values_left_;
  std::vector<Open> open_;
};

}  // namespace

BoosterJson parse_booster_json(std::string_view text, const TreeSink& sink) {
  const bool is_strict = text.find("NaN,") == std::string_view::npos &&
                         text.find("NaN]") == std::string_view::npos &&
                         text.find("Infinity") == std::string_view::npos &&
                         text.find(" NaN") == std::string_view::npos;
  const std::string quoted = is_strict ? "" : with_quoted_words(text);
  BoosterJson file;
  LeanDocument document(file, sink);
  BoosterJson::sax_parse(is_strict ? text : quoted, &document);
  return file;
}

BoosterJson parse_booster_ubjson(std::string_view bytes, const TreeSink& sink) {
  BoosterJson file;
  LeanDocument document(file, sink, bytes.size());
  BoosterJson::sax_parse(bytes, &document, BoosterJson::input_format_t::ubjson);
  return file;
}

double json_number(const BoosterJson& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_string()) return value.get<double>();
  const std::vector<double> numbers = numbers_in_text(value.get_ref<const std::string&>());
  if (numbers.size() != 1)
    throw invalid("{} is not one number",
                  value.dump(-1, ' ', true, BoosterJson::error_handler_t::replace).substr(0, 40));
  return numbers[0];
}

const BoosterJson& json_part(const BoosterJson& object, const char* key) {
  static const BoosterJson none = BoosterJson::array();
  return object.contains(key) ? object.at(key) : none;
}

float json_rows(const BoosterJson& counts, std::size_t position) {
  const BoosterJson& count =
      counts.is_array() && position < counts.size() ? counts[position] : counts;
  return count.is_number() ? count.get<float>() : 0;
}

std::string json_label(const BoosterJson& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  return value.is_number_integer() ? value.dump() : fmt::format("{}", value.get<double>() + 0);
}

std::int64_t json_integer(const BoosterJson& value) { return to_index(json_number(value)); }

}  // namespace onnx2expr::importer
