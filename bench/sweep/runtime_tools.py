"""Exported networks, after ONNX Runtime's quantisers and optimisers have been through them."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxruntime
import torch
import transformers
from case import Cases, Exported
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization import matmul_bnb4_quantizer as bnb4
from onnxruntime.quantization import matmul_nbits_quantizer as nbits
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.fusion_options import FusionOptions
from torch import nn
from torch_models import NETS, Net, chain, exported, steps

# A tool reads the first file and writes the second.
Tool = Callable[[Path, Path, Exported], Any]


def tokens() -> dict[str, torch.Tensor]:
    return {
        "input_ids": torch.randint(0, 30, (1, 6)),
        "attention_mask": (torch.arange(6)[None] < torch.randint(1, 7, (1, 1))).long(),
        "token_type_ids": torch.randint(0, 2, (1, 6)),
    }


def cross_encoder(kind: str) -> Net:
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes |= {"vocab_size": 30, "intermediate_size": 32, "max_position_embeddings": 16}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **sizes)
    body = transformers.AutoModelForSequenceClassification.from_config(
        config, attn_implementation="eager"
    )
    used = 2 if kind == "distilbert" else 3
    return Net(tokens, lambda m, *given: m.body(*given[:used]).logits, body=body)


def dynamic(source: Path, target: Path, _: Exported, **settings: Any) -> None:
    extra = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(source, target, extra_options=extra, **settings)


def static(source: Path, target: Path, case: Exported, **settings: Any) -> None:
    names = [each.name for each in case.model.graph.input]
    rows = ({name: row[name] for name in names} for row in case.rows)
    reader: Any = SimpleNamespace(get_next=lambda: next(rows, None))
    quantization.quantize_static(source, target, reader, **settings)


def blocks(source: Path, target: Path, _: Exported, **settings: Any) -> None:
    config = nbits.DefaultWeightOnlyQuantConfig(block_size=16, **settings)
    quantizer = nbits.MatMulNBitsQuantizer(onnx.load(source), algo_config=config)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def bits_and_bytes(source: Path, target: Path, _: Exported, kind: int) -> None:
    quantizer = bnb4.MatMulBnb4Quantizer(onnx.load(source), kind, 16)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def optimized(source: Path, target: Path, _: Exported) -> None:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    settings.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, settings)


def fused(source: Path, target: Path, _: Exported, **settings: Any) -> None:
    options = FusionOptions("bert")
    vars(options).update(settings)
    model = optimizer.optimize_model(str(source), "bert", 2, 32, options, opt_level=0)
    model.save_model_to_file(str(target))


# Without AVX-512, ONNX Runtime's sums of signed bytes saturate unless the weights have 7 bits.
signed = partial(dynamic, reduce_range=True)
unsigned = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8}
FOR_ALL: dict[str, list[Tool]] = {
    "optimized": [optimized],
    "dynamic": [signed],
    "dynamic_optimized": [partial(signed, per_channel=True), optimized],
    "qlinear": [partial(static, quant_format=QuantFormat.QOperator, **unsigned)],
    "qdq": [partial(static, per_channel=True)],
    "qdq_optimized": [partial(static, **unsigned), optimized],
}
FOR_TRANSFORMERS: dict[str, list[Tool]] = {
    "fused": [fused],
    "fused_multi_head": [partial(fused, use_multi_head_attention=True)],
    "fused_mask_index": [partial(fused, attention_mask_format=0)],
    "fused_dynamic": [fused, signed],
    "4_bits": [partial(blocks, op_types_to_quantize=("MatMul", "Gather"))],
    "4_bits_symmetric": [partial(blocks, is_symmetric=True)],
    "4_bits_qdq": [partial(blocks, quant_format=QuantFormat.QDQ)],
    "8_bits": [partial(blocks, bits=8)],
    "fp4": [partial(bits_and_bytes, kind=0)],
    "nf4": [partial(bits_and_bytes, kind=1)],
}
NETWORKS = "mlp_GELU mlp_LeakyReLU wide_and_deep text_cnn pooled_cnn LSTM_6 max_sim encoder"
TRANSFORMERS: dict[str, Callable[[], Net]] = {
    "each_step": lambda: chain(steps, nn.Linear(8, 40), nn.GELU(), nn.Linear(40, 2)),
    **{kind: partial(cross_encoder, kind) for kind in ("bert", "distilbert", "roberta")},
}


def processed(make: Callable[[], Exported], tools: list[Tool]) -> Exported:
    case = make()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{i}.onnx" for i in range(len(tools) + 1)]
        onnx.save(case.model, files[0])
        for i, tool in enumerate(tools):
            tool(files[i], files[i + 1], case)
        return Exported(onnx.load(files[-1]), case.rows)


def cases() -> Cases:
    found: Cases = {}
    for name, net in ({name: NETS[name] for name in NETWORKS.split()} | TRANSFORMERS).items():
        make = cache(partial(exported, net))
        for title, tools in (FOR_ALL | (FOR_TRANSFORMERS if name in TRANSFORMERS else {})).items():
            found[f"{name}_{title}"] = partial(processed, make, tools)
    return found
