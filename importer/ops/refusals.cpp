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

  registry.domain(ml_domain).refuse(
      {"CastMap"},
      "its input is a map; export the model from the next step on, with a row of numbers as input");
  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.refuse(
      {"BiasAdd",
       "BiasSoftmax",
       "BiasSplitGelu",
       "DecoderAttention",
       "GatedRelativePositionBias",
       "GemmFastGelu",
       "GemmFloat8",
       "GroupNorm",
       "LongformerAttention",
       "NhwcConv",
       "PackedAttention",
       "PackedMultiHeadAttention",
       "QOrderedAttention",
       "QOrderedGelu",
       "QOrderedLayerNormalization",
       "QOrderedMatMul",
       "RelativePositionBias",
       "RemovePadding",
       "RestorePadding",
       "SkipGroupNorm"},
      "ONNX Runtime runs it only on a GPU; convert the model as it was before it was optimised");
  microsoft.refuse(
      {"BeamSearch", "DecoderMaskedMultiHeadAttention", "GreedySearch", "GroupQueryAttention",
       "MoE", "NGramRepeatBlock", "PagedAttention", "QMoE", "Sampling", "SparseAttention",
       "WhisperBeamSearch"},
      "it serves language models that generate text, which are too large for ranking expressions");
  microsoft.refuse(
      {"MatMulFpQ4"},
      "the layout of its weights depends on the processor; quantise to MatMulNBits instead");
  microsoft.refuse({"Tokenizer"}, "ranking expressions cannot process text");
  registry.domain("com.microsoft.nchwc")
      .refuse({"AveragePool", "Conv", "GlobalAveragePool", "GlobalMaxPool", "MaxPool",
               "ReorderInput", "ReorderOutput", "Upsample"},
              "its layout depends on the processor; optimise the model at the level "
              "ORT_ENABLE_EXTENDED");
  registry.domain("ai.onnx.preview").refuse({"FlexAttention"}, "its definition is not final");
  registry.domain("ai.onnx.preview.training")
      .refuse({"Adagrad", "Adam", "Gradient", "Momentum"}, "training is not supported");
}

}  // namespace onnx2expr::importer
