#include "importer/onnx/sniff.h"

#include <algorithm>

namespace onnx2expr::importer {
namespace {

std::string_view after_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

Error mistake(std::string_view what, std::string remedy) {
  return invalid("this is {}, not an ONNX model", what).with_hint(std::move(remedy));
}

}  // namespace

std::optional<Error> recognize_mistake(std::string_view head) {
  const auto has = [&](std::string_view part) { return head.find(part) != std::string_view::npos; };
  const std::string from_torch = "export it with torch.onnx.export";

  if (head.empty()) return invalid("the file is empty");
  if (head.starts_with("version https://git-lfs")) {
    return mistake("a Git LFS pointer", "fetch the file with 'git lfs pull'");
  }
  if (head.starts_with("PK\x03\x04")) {
    if (has("data.pkl")) return mistake("a PyTorch checkpoint", from_torch);
    return mistake("a zip archive", "unpack it, and name the .onnx file inside");
  }
  if (head.starts_with("\x1f\x8b")) return mistake("a gzip file", "unpack it with gunzip");
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    return mistake("a Python pickle",
                   "load it as m in Python, and give that to onnx2expr.convert; or run "
                   "m.save_model('xgboost.json') "
                   "or m.booster_.save_model('lightgbm.txt') or m.save_model('catboost.json', "
                   "format='json', pool=POOL) "
                   "for a booster, and export any other model with skl2onnx or torch.onnx.export");
  }
  if (head.size() >= 8 && head.substr(4, 4) == "ORTM") {
    return mistake("ONNX Runtime's .ort format", "use the .onnx file that it was made from");
  }
  if (head.starts_with("\x89HDF")) return mistake("an HDF5 file", "export it with tf2onnx");
  if (head.starts_with("CBM1")) {
    return mistake(
        "CatBoost's binary format",
        "save it as JSON: catboost.CatBoost().load_model(FILE).save_model('model.json', "
        "format='json', pool=POOL), where the pool of training is needed only for categories");
  }
  // Its header is 136 bytes, and then comes the name of the objective.
  const bool names_booster = head.size() > 144 && (has("gbtree") || has("dart")) &&
                             head.substr(137, 7) == std::string(7, '\0');
  if (head.starts_with("binf") || (names_booster && !head.starts_with('{') && head[0] != '\x08')) {
    return mistake("XGBoost's old binary format",
                   "save it as JSON, with a version before 3.1: "
                   "xgboost.Booster(model_file=FILE).save_model('model.json')");
  }
  if (head.starts_with("booster[0]"))
    return mistake("a text dump of XGBoost's trees",
                   "save the model with booster.save_model('model.json')");
  return std::nullopt;
}

bool looks_like_text_model(std::string_view head) {
  const std::string_view text = after_space(head);
  const bool has_control_characters =
      std::ranges::any_of(head, [](char c) { return c >= 0 && c < '\t'; });
  return !has_control_characters && (text.starts_with('<') || text.starts_with('#'));
}

}  // namespace onnx2expr::importer
