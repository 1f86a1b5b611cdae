#include "importer/ops/operators.h"

namespace onnx2expr::importer {

void add_refusals(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.refuse(
      {"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"},
      "ranking expressions cannot process text");
  ops.refuse({"AffineGrid", "DeformConv", "GridSample", "ImageDecoder", "MaxRoiPool",
              "NonMaxSuppression", "Resize", "RoiAlign", "Upsample"},
             "decoding and resampling images, and finding objects in them, are not supported");
  ops.refuse({"BlackmanWindow", "DFT", "HammingWindow", "HannWindow", "MelWeightMatrix", "STFT"},
             "signal processing is not supported");
  ops.refuse({"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform",
              "RandomUniformLike"},
             "its result is random, so no expression can equal it");
  ops.refuse({"BitCast"}, "ranking expressions cannot read the bits of a number");
  ops.refuse({"Det"}, "a determinant needs pivoting, which ranking expressions cannot do");
  ops.refuse({"Unique"}, "the number of distinct values depends on the input");
  registry.domain(ml_domain).refuse(
      {"CastMap", "DictVectorizer"},
      "its input is a map; export the model from the next step on, with a row of numbers as input");
  registry.domain("ai.onnx.preview").refuse({"FlexAttention"}, "its definition is not final");
  registry.domain("ai.onnx.preview.training")
      .refuse({"Adagrad", "Adam", "Gradient", "Momentum"}, "training is not supported");
}

}  // namespace onnx2expr::importer
