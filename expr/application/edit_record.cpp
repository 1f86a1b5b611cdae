#include "expr/application/edit_record.h"

#include <algorithm>
#include <charconv>

#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/emit/marks.h"

namespace onnx2expr::expr {
namespace {

constexpr std::string_view field_separator = " | ";

EditRecord parse_record(std::string_view line) {
  auto next = [rest = line]() mutable {
    const std::string_view field = rest.substr(0, rest.find(field_separator));
    rest.remove_prefix(std::min(field.size() + field_separator.size(), rest.size()));
    return field;
  };

  EditRecord record{.kind = std::string(next()), .text = line};
  for (std::string_view field = next(); !field.empty(); field = next()) {
    const std::size_t sign = field.find('=');
    record.fields.emplace(field.substr(0, sign), from_printable(field.substr(sign + 1)));
  }
  return record;
}

}  // namespace

std::string EditRecord::operator[](const std::string& field) const {
  return has(field) ? fields.at(field) : "";
}

std::size_t EditRecord::number(const std::string& field) const {
  const std::string digits = (*this)[field];
  std::size_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

std::string EditRecord::to_string() const {
  std::string line = kind;
  for (const auto& [name, value] : fields)
    line += fmt::format("{}{}={}", field_separator, name, printable(value, "|\\"));
  // Editors strip a space at the end of a line.
  return line.ends_with(' ') ? line.substr(0, line.size() - 1) + "\\x20" : line;
}

EditRecords records_of(const Profile& ours) {
  EditRecords records;
  for (std::string_view rest = ours.header; !rest.empty();) {
    const std::string_view line = trimmed(take_line(rest));
    // Later comments may hold text from the model.
    if (line.starts_with(model_mark)) break;
    if (line.starts_with(edit_mark)) records.push_back(parse_record(line.substr(edit_mark.size())));
  }
  return records;
}

EditRecords records_above(const Profile& profile, std::string_view kind) {
  EditRecords found;
  for (const Profile* above : profile.lineage()) {
    for (EditRecord& record : records_of(*above)) {
      if (record.kind == kind) found.push_back(std::move(record));
    }
  }
  return found;
}

std::vector<std::string> lines_of(const EditRecords& records) {
  std::vector<std::string> lines;
  for (const EditRecord& record : records) lines.push_back(record.to_string());
  return lines;
}

void add_record(EditRecords& records, EditRecord record) {
  if (std::ranges::count(records, record) == 0) records.push_back(std::move(record));
}

}  // namespace onnx2expr::expr
