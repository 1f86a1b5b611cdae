#pragma once

#include <span>

#include "importer/request/options.h"
#include "importer/request/value_types.h"

/// The one table of options. The command line, the project file, the profile's header and Python
/// all spell a request through it.
namespace onnx2expr::importer {

struct Option {
  /// The groups from `application` to `speed` decide what a model is converted to.
  enum class Group : std::uint8_t {
    model,
    application,
    sizes,
    inputs,
    ranking,
    speed,
    output,
    verifying
  };
  enum class Form : std::uint8_t {
    flag,
    value,
    list,     ///< It may be repeated.
    entries,  ///< It may be repeated, as NAME=VALUE.
  };
  /// What the NAME of an entry is.
  enum class Entry : std::uint8_t { none, input, symbol, feature, name };

  bool is_for_conversion() const { return group >= Group::application && group <= Group::speed; }

  std::string key;      ///< The long option, which is also its key in a project.
  std::string keyword;  ///< In Python.
  Group group;
  std::string help;
  Form form = Form::value;
  Entry entry = Entry::none;
  std::string value_name = {};
  std::string python_type = {};
  /// A flag such as `no-optimize`, whose member and Python keyword say the opposite.
  bool is_negated = false;
  /// Whether an entry's value is JSON, which TOML cannot always hold.
  bool holds_json = false;

  /// Sets the member, or adds to its entries. Relative paths start at `folder`. Throws Error.
  std::function<void(Request&, const nlohmann::json&, const std::filesystem::path& folder)> read =
      {};
  /// Empty if the member has its default.
  std::function<std::vector<Setting>(const Request&)> spell = {};
};

std::span<const Option> option_table();
std::string_view to_string(Option::Group group);

/// Throws Error for a member that no command line could have set, or for two that exclude each
/// other.
void check_options(const Options& options);

/// Adds the members of a JSON object, which has Python's keywords as its keys. Throws Error.
void read_keywords(std::string_view object, Request& request);

}  // namespace onnx2expr::importer
