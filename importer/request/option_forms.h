#pragma once

#include <set>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "importer/request/option_table.h"

/// Makes an entry of the option table from a member of a request. The member's type decides whether
/// the option is a flag, takes one value, or may be repeated.
namespace onnx2expr::importer::forms {

using Folder = std::filesystem::path;
using nlohmann::json;
using Settings = std::vector<Setting>;

/// The member of `request`, or of one of its parts, that `member` points to.
template <typename AnyRequest, typename Member, typename Part>
auto& in(AnyRequest& request, Member Part::* member) {
  if constexpr (std::is_same_v<Part, Source>)
    return request.model.*member;
  else if constexpr (std::is_same_v<Part, Options>)
    return request.options.*member;
  else if constexpr (std::is_same_v<Part, Destination>)
    return request.destination.*member;
  else if constexpr (std::is_same_v<Part, VerifyOptions>)
    return request.verification.*member;
  else
    return request.*member;
}

inline const Request unset_request = {};

template <typename Part>
Option flag(Option option, bool Part::* member) {
  option.form = Option::Form::flag;
  option.python_type = "bool";
  option.is_negated = in(unset_request, member);
  option.read = [member](Request& request, const json& value, const Folder& /*folder*/) {
    in(request, member) = read_flag(value) != in(unset_request, member);
  };
  option.spell = [member](const Request& request) {
    return Settings(in(request, member) == in(unset_request, member) ? 0 : 1,
                    Setting{.text = "true", .toml = "true"});
  };
  return option;
}

template <typename T>
T held(const T& value) {
  return value;
}
template <typename T>
const T& held(const std::optional<T>& value) {
  return *value;
}

template <typename Member, typename Part, typename Value>
Option value(Option option, Member Part::* member, const ValueType<Value>& type) {
  using Held = std::remove_cvref_t<decltype(held(std::declval<Member>()))>;
  option.value_name = type.name;
  option.python_type = type.python + " | None";
  option.read = [=](Request& request, const json& given, const Folder& folder) {
    in(request, member) = static_cast<Held>(type.read(given, folder));
  };
  option.spell = [=](const Request& request) {
    if (in(request, member) == in(unset_request, member)) return Settings();
    return Settings{type.spell(static_cast<Value>(held(in(request, member))))};
  };
  return option;
}

inline Option list(Option option, std::vector<std::string> Options::* member,
                   const TextType& type) {
  option.form = Option::Form::list;
  option.value_name = type.name;
  option.python_type = "str | Sequence[str]";
  option.read = [=](Request& request, const json& given, const Folder& folder) {
    for (const json& item : given.is_array() ? given : json::array({given})) {
      if (std::string text = type.read(item, folder); !text.empty())
        in(request, member).push_back(std::move(text));
    }
  };
  option.spell = [=](const Request& request) {
    Settings settings;
    std::ranges::transform(in(request, member), std::back_inserter(settings), type.spell);
    return settings;
  };
  return option;
}

/// Reads NAME=VALUE. A name may have an equals sign itself, as one-hot columns do, so it ends at
/// the first one that a valid value follows.
template <typename Value>
std::pair<std::string, Value> split_entry(const std::string& text, const ValueType<Value>& type,
                                          const Folder& folder) {
  std::optional<std::pair<std::string, Value>> first_with_missing_file;
  std::exception_ptr first_error;
  for (std::size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    const std::string rest = text.substr(at + 1);
    try {
      const json given =
          type.is_json && !rest.ends_with(".pb") ? json::parse(rest, nullptr, false) : json(rest);
      if (given.is_discarded()) reject_value(rest, "JSON or a .pb file");
      std::pair entry(text.substr(0, at), type.read(given, folder));
      const std::filesystem::path file = type.spell(entry.second).path;
      if (std::error_code ignored; file.empty() || std::filesystem::exists(file, ignored))
        return entry;
      if (!first_with_missing_file) first_with_missing_file = entry;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_with_missing_file) return *first_with_missing_file;
  if (first_error) std::rethrow_exception(first_error);
  reject_value(text, "of the form NAME=" + type.name);
}

/// From an object, or from one or more texts of the form NAME=VALUE.
template <typename Value>
std::map<std::string, Value> read_entries(const json& given, const ValueType<Value>& type,
                                          const Folder& folder) {
  std::map<std::string, Value> entries;
  if (given.is_object()) {
    for (const auto& [name, item] : given.items()) entries[name] = type.read(item, folder);
    return entries;
  }
  for (const json& item : given.is_array() ? given : json::array({given})) {
    const auto [entry, is_new] = entries.insert(split_entry(text_of(item), type, folder));
    if (!is_new) throw wrong_usage("'{}' is given twice", entry->first);
  }
  return entries;
}

template <typename Value>
Option describe_entries(Option option, Option::Entry entry, const ValueType<Value>& type) {
  constexpr std::array names = {"", "INPUT", "SYMBOL", "FEATURE", "NAME"};
  option.form = Option::Form::entries;
  option.entry = entry;
  option.holds_json = type.is_json;
  option.value_name = fmt::format("{}={}", names.at(static_cast<std::size_t>(entry)), type.name);
  option.python_type = fmt::format("Mapping[str, {}] | None", type.python);
  return option;
}

template <typename Value>
Option entries(Option option, std::map<std::string, Value> Options::* member, Option::Entry entry,
               const ValueType<Value>& type) {
  option.read = [=](Request& request, const json& given, const Folder& folder) {
    for (auto& [name, item] : read_entries(given, type, folder))
      in(request, member)[name] = std::move(item);
  };
  option.spell = [=](const Request& request) {
    Settings settings;
    for (const auto& [name, item] : in(request, member))
      settings.emplace_back(type.spell(item)).entry = name;
    return settings;
  };
  return describe_entries(std::move(option), entry, type);
}

/// The limits are entries too, though their names are fixed.
inline Option limits(Option option) {
  const ValueType<std::int64_t> type = integer_type(0);
  option.read = [=](Request& request, const json& given, const Folder& folder) {
    const auto names = std::views::keys(named_limits);
    for (const auto& [name, number] : read_entries(given, type, folder)) {
      const auto known = std::ranges::find(names, name);
      if (known == names.end()) throw wrong_usage("the limits are {}", fmt::join(names, ", "));
      request.options.limits.*known.base()->second = number;
    }
  };
  option.spell = [=](const Request& request) {
    Settings settings;
    for (const auto& [name, limit] : named_limits) {
      if (request.options.limits.*limit != Limits().*limit)
        settings.emplace_back(type.spell(request.options.limits.*limit)).entry = name;
    }
    return settings;
  };
  return describe_entries(std::move(option), Option::Entry::name, type);
}

}  // namespace onnx2expr::importer::forms
