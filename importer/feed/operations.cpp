#include "importer/feed/operations.h"

#include <algorithm>
#include <bit>
#include <set>

#include <fmt/ranges.h>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/precomputation.h"
#include "importer/rows/field_values.h"

namespace onnx2expr::importer {
namespace {

template <typename Value>
std::optional<Value> found(simdjson::simdjson_result<Value> result) {
  return result.error() == simdjson::SUCCESS ? std::optional(result.value_unsafe()) : std::nullopt;
}

/// From text that need not be JSON.
std::string_view id_within(std::string_view text) {
  const std::size_t start = text.find("\"id:");
  constexpr std::size_t max_length = 200;
  const std::string_view rest =
      start == std::string_view::npos ? "" : text.substr(start + 1, max_length);
  return rest.substr(0, rest.find_first_of("\"\r\n"));
}

/// The third part of `id:namespace:type:group:key`.
std::string_view document_type_of(std::string_view id) {
  if (!id.starts_with("id:") || std::ranges::count(id, ':') < 4)
    throw invalid("its id is not of the form id:NAMESPACE:TYPE::KEY");
  id.remove_prefix(id.find(':', 3) + 1);
  return id.substr(0, id.find(':'));
}

std::string tensor_text(const expr::Tensor& tensor, bool in_hex) {
  std::string text(1, in_hex ? '"' : '[');
  for (const double wide : tensor.cells) {
    const auto cell = static_cast<float>(wide);
    if (in_hex)
      fmt::format_to(std::back_inserter(text), "{:08X}", std::bit_cast<std::uint32_t>(cell));
    else
      fmt::format_to(std::back_inserter(text), "{},", cell);
  }
  if (!in_hex) text.pop_back();
  return text + (in_hex ? '"' : ']');
}

void append_as_one_line(std::string& lines, std::string_view json) {
  json = expr::trimmed(json);
  while (json.find('\n') != std::string_view::npos) lines += expr::trimmed(take_line(json));
  lines += expr::trimmed(json);
  lines += '\n';
}

}  // namespace

struct OperationFilter::Parsers {
  simdjson::dom::parser values;
  simdjson::ondemand::parser spans;

  /// The text of a member of an object, in text that has simdjson's padding behind it.
  std::string_view member(std::string_view object, std::string_view key) {
    simdjson::ondemand::document document =
        spans.iterate(object.data(), object.size(), object.size() + simdjson::SIMDJSON_PADDING);
    for (simdjson::ondemand::field field : document.get_object()) {
      if (field.unescaped_key().value() == key) return expr::trimmed(field.value().raw_json());
    }
    return {};
  }
};

class OperationFilter::Operation {
 public:
  /// Throws Error.
  Operation(std::string& text, Parsers& parsers) : text_(text), parsers_(parsers) {
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    simdjson::dom::element root;
    if (const auto error = parsers.values.parse(text).get(root); error != simdjson::SUCCESS)
      throw invalid("it is not JSON: {}", simdjson::error_message(error));
    for (const char* key : {"id", "put", "update", "remove"}) {
      if (const auto id = found(root[key]); id && id->is_string()) {
        id_ = *id;
        kind_ = key;
      }
    }
    if (kind_.empty()) throw invalid(R"(it has no "put", "update" or "remove")");
    type_ = document_type_of(id_.get_string());
    if (kind_ != "remove") fields_ = found(root["fields"]);
    if (fields_ && !fields_->is_object()) throw invalid(R"(its "fields" are not an object)");
  }

  /// Python does not know the type of pyvespa's documents unless it is told.
  void assume_type(std::string_view type) {
    if (!type_.empty() || !fields_) return;
    if (type.empty()) throw invalid("its id has no document type: give the `schema`");
    type_ = type;
  }

  bool is_update() const { return kind_ == "update"; }

  /// Nothing if it is of another type, or an update that leaves some as they are. Throws Error.
  std::optional<expr::Values> attributes_for(const expr::Precomputation& precomputation) const {
    const expr::Names& types = precomputation.document_types;
    if (!fields_ || (!types.empty() && std::ranges::count(types, type_) == 0)) return std::nullopt;
    expr::Values values;
    for (const expr::FedAttribute& attribute : precomputation.attributes) {
      std::optional<simdjson::dom::element> value = found((*fields_)[attribute.field]);
      if (attribute.is_computed && !value) return std::nullopt;
      if (is_update()) {
        const bool is_plain = value && value->is_object() && value->get_object().size() == 1;
        value = is_plain ? found((*value)["assign"]) : std::nullopt;
        if (!value) return std::nullopt;
      }
      try {
        values[attribute.feature.name] =
            value_in_ranking(attribute.feature, attribute.declared, value);
      } catch (const Error& error) {
        throw error.within(fmt::format("the field '{}'", attribute.field));
      }
    }
    return values;
  }

  /// Changes no other byte.
  void set(const std::string& field, const std::string& value) {
    text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
    const std::string_view fields = parsers_.member(text_, "fields");
    const std::string_view old = found((*fields_)[field]) ? parsers_.member(fields, field) : "";
    const std::string_view before = expr::trimmed(fields.substr(0, fields.size() - 1));
    if (!old.empty())
      text_.replace(old.data() - text_.data(), old.size(), value);
    else
      text_.insert(before.data() + before.size() - text_.data(),
                   fmt::format(R"({}"{}":{})", before == "{" ? "" : ",", field, value));
  }

  std::string as_update_of(const std::map<std::string, std::string>& values) const {
    std::vector<std::string> members;
    for (const auto& [field, value] : values)
      members.push_back(fmt::format(R"("{}":{})", field, value));
    return fmt::format(R"({{"update":{},"fields":{{{}}}}})", simdjson::minify(id_),
                       fmt::join(members, ","));
  }

 private:
  std::string& text_;
  Parsers& parsers_;
  std::string_view kind_;
  simdjson::dom::element id_;
  std::string_view type_;
  std::optional<simdjson::dom::element> fields_;
};

OperationFilter::OperationFilter(std::span<const expr::Program> programs,
                                 const FeedOptions& options)
    : options_(options) {
  for (const expr::Program& program : programs) {
    if (program.precomputation) models_.emplace_back(*program.precomputation);
  }
  std::set<std::string> types;
  for (const Model& model : models_)
    types.insert(model.precomputation.document_types.begin(),
                 model.precomputation.document_types.end());
  if (types.size() == 1) only_type_ = *types.begin();
}

std::map<std::string, std::string> OperationFilter::fields_for(const Operation& operation,
                                                               bool& is_reliable) const {
  std::map<std::string, std::string> fields;
  if (options_.updates && operation.is_update()) return fields;
  for (const auto& [precomputation, filler] : models_) {
    const std::optional<expr::Values> attributes = operation.attributes_for(precomputation);
    const std::optional<expr::Tensor> tensor = attributes ? filler.fill(*attributes) : std::nullopt;
    is_reliable &= !attributes || tensor;
    if (!tensor) continue;
    const std::string text = tensor_text(*tensor, options_.hex);
    fields[precomputation.field] =
        options_.updates || operation.is_update() ? R"({"assign":)" + text + '}' : text;
  }
  return fields;
}

Filtered OperationFilter::filter(std::vector<Record> records) const {
  Parsers parsers;
  Filtered result;
  for (auto& [text, line, fault] : records) {
    const auto report = [&](Severity severity, std::string_view message, std::string hint) {
      const std::string_view id = id_within(text);
      result.diagnostics.push_back(
          {severity, fmt::format("line {}{}{}: {}", line, id.empty() ? "" : ", ", id, message),
           std::move(hint)});
    };
    if (!fault.empty()) {
      result.summary.is_cut_short = true;
      report(Severity::error, fault, "");
      break;
    }
    ++result.summary.operations;
    const std::size_t written = result.lines.size();
    try {
      Operation operation(text, parsers);
      if (options_.answers_all && !models_.empty()) operation.assume_type(only_type_);
      bool is_reliable = true;
      const std::map<std::string, std::string> fields = fields_for(operation, is_reliable);
      result.summary.stored += fields.empty() ? 0 : 1;
      result.summary.unreliable += is_reliable ? 0 : 1;
      if (!is_reliable) {
        report(Severity::note, "nothing is stored, so it will be ranked in full",
               "its values are not finite, or too unlike in size for a checksum");
      }
      if (!options_.updates) {
        for (const auto& [field, value] : fields) operation.set(field, value);
        append_as_one_line(result.lines, text);
      } else if (!fields.empty()) {
        result.lines += operation.as_update_of(fields) + '\n';
      }
    } catch (const std::exception& error) {
      ++result.summary.bad;
      report(Severity::error, error.what(), "");
      if (!options_.updates) append_as_one_line(result.lines, text);
    }
    if (options_.answers_all && result.lines.size() == written) result.lines += '\n';
  }
  return result;
}

}  // namespace onnx2expr::importer
