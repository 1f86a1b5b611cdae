#include "importer/bind/earlier_profile.h"

#include <algorithm>
#include <ranges>

#include "expr/application/application.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"

namespace onnx2expr::importer {

EarlierProfile::EarlierProfile(const std::optional<Schema>& schema, const std::string& name) {
  if (!schema) return;
  const expr::Application& stored = schema->stored ? *schema->stored : *schema->application;
  const auto& profiles = stored.schema(schema->name).profiles;
  const auto found = profiles.find(name);
  if (found == profiles.end() || !found->second->is_generated) return;
  profile_ = found->second;
  std::string_view rest = profile_->header;
  while (!rest.empty() && expr::trimmed(take_line(rest)) != expr::inputs_mark) {
  }
  while (!rest.empty()) {
    const std::string_view line = expr::trimmed(take_line(rest));
    const std::size_t sign = line.find(expr::source_sign);
    if (line.starts_with(expr::gone_mark))
      gone_.emplace(line.substr(expr::gone_mark.size()));
    else if (line.starts_with(expr::input_mark) && sign != std::string_view::npos)
      sources_.emplace(expr::trimmed(line.substr(1, sign - 1)),
                       line.substr(sign + expr::source_sign.size()));
    else
      break;
  }
}

std::optional<std::string> EarlierProfile::source_of(const std::string& input) const {
  if (const auto found = sources_.find(expr::printable(input)); found != sources_.end())
    return found->second;
  // A profile with no list of inputs still shows those that it took from the query.
  const bool is_declared = profile_ != nullptr && sources_.empty() &&
                           find(profile_->own, expr::Part::input, input) != nullptr;
  return is_declared ? std::optional(expr::FeatureRef::query(input).to_string()) : std::nullopt;
}

bool EarlierProfile::is_for_one_class() const {
  if (profile_ == nullptr) return false;
  const std::string_view header = profile_->header;
  return header.find(" --classes ") == header.find(" --classes 1 ");
}

bool EarlierProfile::knew(const std::string& name) const {
  const auto reads_it = [&](const std::string& source) {
    return source == name || (name.ends_with(')') && source.find(name) != std::string::npos);
  };
  return source_of(name) || gone_.contains(expr::printable(name)) ||
         std::ranges::any_of(std::views::values(sources_), reads_it);
}

}  // namespace onnx2expr::importer
