#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

/// The kinds of value that options have. A value is read from JSON, because each way in can say
/// what it has in those terms: the command line has strings, and TOML and Python have trees.
namespace onnx2expr::importer {

/// One value of an option, spelled out.
struct Setting {
  /// As on the command line: `text`, followed by `path` if the value ends in a file's path.
  std::string text;
  std::filesystem::path path = {};
  std::string toml = {};                  ///< Empty if it is that same text as a string.
  std::optional<std::string> entry = {};  ///< The NAME of an option of the form NAME=VALUE.
};

template <typename Value>
struct ValueType {
  std::string name;    ///< As `--help` shows it.
  std::string python;  ///< Its annotation.
  /// Relative paths start at `folder`. Throws Error.
  std::function<Value(const nlohmann::json&, const std::filesystem::path& folder)> read;
  std::function<Setting(const Value&)> spell;
  /// Whether the text after NAME= is JSON, and not a string.
  bool is_json = false;
};

using TextType = ValueType<std::string>;

/// A string as it is, and anything else as JSON.
std::string text_of(const nlohmann::json& value);
/// The error for a value that is not what `wanted` describes.
[[noreturn]] void reject_value(const nlohmann::json& value, std::string_view wanted);

bool read_flag(const nlohmann::json& value);
TextType text_type(std::string name);
TextType path_type(std::string name);
TextType identifier_type();
TextType profile_name_type();
TextType binding_type();
TextType vespa_type();
/// A number, `nan` or `absent`.
TextType missing_type();
/// A text, a number or a bool.
TextType label_type();
/// A text, a number or a list of numbers.
TextType default_type();
/// A JSON literal or a `.pb` file.
TextType constant_type();
ValueType<std::int64_t> integer_type(std::int64_t least, std::int64_t most = INT64_MAX);
/// A count with an optional unit, such as `64MB`.
ValueType<std::int64_t> bytes_type();
ValueType<double> amount_type(std::string name);
ValueType<std::vector<std::int64_t>> shape_type();
/// The position among `names`.
ValueType<std::int64_t> choice_type(std::vector<std::string> names);

}  // namespace onnx2expr::importer
