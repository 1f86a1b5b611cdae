// Reading and editing an application. An input is its schema, and is also read as a profile.

#include "expr/application/change.h"
#include "expr/base/error.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;

namespace {

/// The application with a model added; null if the check refuses it.
std::shared_ptr<const expr::Application> add(
    const std::shared_ptr<const expr::Application>& application, Options options) {
  static const Source source = Source::from_bytes(
      R"(<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (y) { y = ReduceSum(x) })", "m");
  options.schema = Schema{"doc", application};
  const expr::Program program = convert(source, options).program;
  expr::Change change(application);
  change.forget("doc", "m");
  change.add(program, "doc", expr::ConstantFormat::json, false);
  const bool is_refused = !change.check().errors.empty();
  for (const auto& [path, file] : change.application()->sources().files) {
    if (file->problem && !is_refused) throw std::logic_error(file->text);
  }
  return is_refused ? nullptr : change.application();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(fuzz::as_text(data, size));
  for (const char* path : {"doc.sd", "p.profile"}) {
    const expr::SourceFile file(path, text);
    if (!file.problem && print(file.tree) != text) throw std::logic_error("it does not print back");
  }
  expr::Sources sources;
  sources.put("schemas/doc.sd", text);
  const auto application = std::make_shared<const expr::Application>(std::move(sources));
  Options options = fuzz::frugal_options();
  options.bindings["x"] = size % 3 == 0   ? "[quality, query(age)]"
                          : size % 3 == 1 ? "[attribute(price), now]"
                                          : "quality";
  options.exposed = {"y"};
  options.phase = Phase::second;
  const expr::Profile* last = nullptr;
  for (const expr::Profile& profile : application->profiles())
    last = profile.file != nullptr ? &profile : last;
  if (size % 2 == 0 && last != nullptr) options.into = last->name;
  std::shared_ptr<const expr::Application> once;
  try {
    once = add(application, options);
  } catch (const Error&) {
    return 0;
  }
  if (!once) return 0;
  const auto twice = add(once, options);
  if (!twice ||
      twice->sources().find("schemas/doc.sd")->text != once->sources().find("schemas/doc.sd")->text)
    throw std::logic_error("a second run changes the schema");
  return 0;
}
