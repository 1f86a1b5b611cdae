#include "importer/onnx/loader.h"

#include <algorithm>
#include <climits>
#include <fstream>

#include <onnx/defs/parser.h>

#include "expr/base/files.h"

#include "importer/boosters/readers.h"
#include "importer/onnx/booster_graph.h"
#include "importer/onnx/id_inputs.h"
#include "importer/onnx/plain_locale.h"
#include "importer/onnx/proto.h"
#include "importer/onnx/raw_data.h"
#include "importer/onnx/sniff.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t sniffed_bytes = 512;
// A binary model starts with its IR version.
constexpr char ir_version_tag = 0x08;
// Protobuf's own limit on nested messages. The parser of the text format has none.
constexpr int max_brackets = 100;

Error not_a_model() {
  return invalid("this is not an ONNX model or a booster's file, or it is truncated")
      .with_hint(fmt::format("export or download the model again; a model also fails in this way "
                             "if its subgraphs nest past protobuf's limit of {} levels",
                             max_brackets));
}

void check_nesting(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '#') i = std::min(text.find('\n', i), text.size());
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
    }
    depth += c == '{' || c == '(' ? 1 : (c == '}' || c == ')') && depth > 0 ? -1 : 0;
    if (depth > max_brackets)
      throw invalid("the text nests past the limit of {} levels", max_brackets);
  }
}

void parse_text(const std::string& text, onnx::ModelProto& proto) {
  check_nesting(text);
  const PlainLocale locale;
  std::string problem;
  try {
    const auto status = onnx::OnnxParser::Parse(proto, text.c_str());
    if (status.IsOK()) return;
    problem = status.ErrorMessage();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  std::ranges::replace(problem, '\n', ' ');
  throw invalid("this is not valid ONNX text: {}", problem);
}

void reject_mistake(std::string_view head) {
  if (auto mistake = recognize_mistake(without_byte_order_mark(head))) throw std::move(*mistake);
}

ParsedModel with_ids(onnx::ModelProto proto, const Training& training) {
  model::IdInputs id_inputs = proto.has_graph() ? look_up_ids(proto, training) : model::IdInputs();
  return {std::move(proto), {}, std::move(id_inputs)};
}

model::Model take_checked(ParsedModel parsed, const Storage& storage) {
  onnx::ModelProto& proto = parsed.proto;
  if (!proto.has_graph()) throw not_a_model();
  if (proto.graph().output_size() == 0) throw invalid("the model has no outputs");
  model::Model model = take_model(proto, storage);
  model.booster = std::move(parsed.booster);
  model.id_inputs = std::move(parsed.id_inputs);
  return model;
}

}  // namespace

ParsedModel parse_proto(std::string_view bytes, const Training& training) {
  const std::string_view text = without_byte_order_mark(bytes);
  const std::string_view head = text.substr(0, sniffed_bytes);
  reject_mistake(head);
  if (bytes.front() != ir_version_tag && looks_like_booster(head)) {
    Booster booster = read_booster(bytes);
    complete(booster, training);
    return to_onnx(booster);
  }
  onnx::ModelProto proto;
  if (looks_like_text_model(head)) {
    parse_text(std::string(text), proto);
  } else if (bytes.size() > INT_MAX || !proto.ParseFromString(bytes)) {
    throw not_a_model();
  }
  return with_ids(std::move(proto), training);
}

model::Model load_model(const fs::path& file, const Limits& limits, const Training& training) {
  std::ifstream in = open_file(file, limits.file_size);
  const fs::path folder = fs::absolute(file).parent_path();
  // Streaming a binary model avoids holding the weights twice.
  if (in.peek() != ir_version_tag) {
    // A checkpoint of gigabytes is recognised without reading it.
    std::string head(sniffed_bytes, '\0');
    head.resize(static_cast<std::size_t>(in.read(head.data(), sniffed_bytes).gcount()));
    reject_mistake(head);
    if (fs::is_regular_file(file)) head.reserve(fs::file_size(file));
    ParsedModel parsed = parse_proto(read_rest(in, limits.file_size, std::move(head)), training);
    return take_checked(std::move(parsed), {folder, limits});
  }
  onnx::ModelProto proto;
  if (!proto.ParseFromIstream(&in)) throw not_a_model();
  return take_checked(with_ids(std::move(proto), training), {folder, limits});
}

model::Model parse_model(std::string_view bytes, const fs::path& folder, const Limits& limits,
                         const Training& training) {
  check_file_size(bytes.size(), limits.file_size);
  return take_checked(parse_proto(bytes, training), {folder, limits});
}

Array load_tensor(const fs::path& file, const Limits& limits) {
  std::ifstream in = open_file(file, limits.file_size);
  onnx::TensorProto proto;
  if (!proto.ParseFromIstream(&in) || !proto.has_data_type()) {
    throw invalid("the file does not hold an ONNX tensor");
  }
  return decode_tensor(proto, {fs::absolute(file).parent_path(), limits});
}

std::string serialize_tensor(const Array& array) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int>(array.dtype));
  proto.mutable_dims()->Add(array.shape.begin(), array.shape.end());
  if (array.dtype == DType::string) {
    for (std::int64_t i = 0; i < array.size(); ++i) proto.add_string_data(array.string_at(i));
  } else {
    proto.set_raw_data(to_raw_data(array));
  }
  return proto.SerializeAsString();
}

}  // namespace onnx2expr::importer
