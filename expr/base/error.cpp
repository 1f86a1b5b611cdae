#include "expr/base/error.h"

#include <algorithm>

#include "expr/base/text.h"

namespace onnx2expr {
namespace {

std::string describe(const std::string& file, const std::vector<Diagnostic>& diagnostics) {
  std::string text = file.empty() ? "" : expr::on_one_line(file) + ": ";
  if (diagnostics.size() == 1) return text + diagnostics[0].to_string();
  const auto is_about_node = [](const Diagnostic& entry) { return !entry.op_type.empty(); };
  text += fmt::format(
      "{} {}", diagnostics.size(),
      std::ranges::all_of(diagnostics, is_about_node) ? "nodes cannot be converted" : "problems");
  for (const Diagnostic& diagnostic : diagnostics) text += "\n  " + diagnostic.to_string("    ");
  return text;
}

}  // namespace

std::string_view to_string(Severity severity) {
  return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "note";
}

std::string Diagnostic::message_with_line() const {
  return line == 0 ? message : fmt::format("line {}: {}", line, message);
}

std::string Diagnostic::to_string(const std::string& indent) const {
  std::string text;
  if (!node.empty()) text = fmt::format("'{}'{}", node, op_type.empty() ? ": " : " ");
  if (!op_type.empty()) text += fmt::format("({}, opset {}): ", op_type, opset);
  text = expr::on_one_line(text + message_with_line());
  for (const std::string& detail : details)
    text += fmt::format("\n{}{}", indent, expr::on_one_line(detail));
  return hint.empty() ? text : fmt::format("{}\n{}hint: {}", text, indent, expr::on_one_line(hint));
}

void add_remark(Remarks& remarks, Diagnostic remark) {
  if (std::ranges::count(remarks, remark) == 0) remarks.push_back(std::move(remark));
}

Error::Error(Fault fault, std::string file, std::vector<Diagnostic> diagnostics)
    : std::runtime_error(describe(file, diagnostics)),
      fault_(fault),
      file_(std::move(file)),
      diagnostics_(std::move(diagnostics)) {}

Error::Error(Fault fault, std::string file, std::string message, std::string hint)
    : Error(fault, std::move(file), {{.message = std::move(message), .hint = std::move(hint)}}) {}

Error Error::all_of(const std::vector<Error>& errors) {
  Fault worst = Fault::usage;
  std::vector<Diagnostic> all;
  for (const Error& error : errors) {
    worst = std::max(worst, error.fault_);
    all.insert(all.end(), error.diagnostics_.begin(), error.diagnostics_.end());
  }
  return {worst, "", std::move(all)};
}

Diagnostic Error::diagnostic(Severity severity) const {
  Diagnostic first = diagnostics_[0];
  first.severity = severity;
  return first;
}

template <typename Member>
Error Error::with(Member Diagnostic::* member, Member value) const {
  std::vector<Diagnostic> changed = diagnostics_;
  changed[0].*member = std::move(value);
  return {fault_, file_, std::move(changed)};
}

Error Error::with_hint(std::string remedy) const {
  return with(&Diagnostic::hint, std::move(remedy));
}

Error Error::with_details(std::vector<std::string> lines) const {
  return with(&Diagnostic::details, std::move(lines));
}

Error Error::with_cause(Cause cause) const { return with(&Diagnostic::cause, cause); }

Error Error::at_line(std::int64_t line) const { return with(&Diagnostic::line, line); }

Error Error::about(std::string_view option, std::string_view entry) const {
  if (option.starts_with("--")) option.remove_prefix(2);
  return with(&Diagnostic::option, fmt::format("{}{}{}", option, entry.empty() ? "" : ".", entry));
}

Error Error::in_file(const std::filesystem::path& file) const {
  return {fault_, file_.empty() ? file.string() : file_, diagnostics_};
}

Error Error::within(std::string_view context) const {
  std::vector<Diagnostic> changed = diagnostics_;
  changed[0].message =
      fmt::format("{}: {}{}", context, file_.empty() ? "" : file_ + ": ", message());
  changed[0].line = 0;
  return {fault_, "", std::move(changed)};
}

Error out_of_memory() {
  return invalid("this needs more memory than there is")
      .with_hint("allow the process more, or give it a smaller model or fewer rows at a time");
}

Error internal_error(const std::string& file, const std::exception& cause) {
  // A thread that cannot start has most often been refused the memory for its stack.
  const auto* refusal = dynamic_cast<const std::system_error*>(&cause);
  if (dynamic_cast<const std::bad_alloc*>(&cause) != nullptr ||
      (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again))
    return out_of_memory().in_file(file);
  return {Fault::unsupported, file, std::string("internal error: ") + cause.what(),
          "please report it"};
}

void report_for(const std::filesystem::path& file, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw error.in_file(file);
  } catch (const std::filesystem::filesystem_error& error) {
    throw invalid("cannot read '{}': {}", error.path1().string(), error.code().message())
        .in_file(file);
  } catch (const std::bad_alloc&) {
    throw out_of_memory().in_file(file);
  }
}

}  // namespace onnx2expr
