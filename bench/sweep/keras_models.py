"""Ranking networks in Keras, through its own export to ONNX."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from case import ROWS, Cases, Exported, rows_of
from keras import layers

Layers = Callable[[], list[Any]]


def exported(shape: tuple[int, ...], dtype: str, make: Layers) -> Exported:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    cells = random.normal(size=(ROWS, *shape))
    x = (cells if dtype == "float32" else np.abs(cells * 9) % 30).astype(dtype)
    model = keras.Sequential([keras.Input(shape, dtype=dtype), *make(), layers.Dense(1)])
    model(x)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.onnx"
        model.export(str(file), format="onnx", verbose=False)
        proto = onnx.load(file)
    return Exported(proto, rows_of({proto.graph.input[0].name: x}))


ACTIVATIONS = "relu gelu swish elu selu softplus softsign tanh mish hard_sigmoid softmax leaky_relu"
ON_ROWS: dict[str, Layers] = {
    **{name: partial(lambda name: [layers.Dense(16, name)], name) for name in ACTIVATIONS.split()},
    "batch_norm": lambda: [layers.Dense(16), layers.BatchNormalization(), layers.Dropout(0.1)],
    "layer_norm": lambda: [layers.Dense(16), layers.LayerNormalization()],
    "group_norm": lambda: [layers.Dense(16), layers.GroupNormalization(4)],
    "unit_norm": lambda: [layers.Dense(16), layers.UnitNormalization()],
    "normalization": lambda: [layers.Normalization(mean=1.0, variance=4.0)],
    "prelu": lambda: [layers.Dense(16), layers.PReLU("ones")],
}
ON_STEPS: dict[str, Layers] = {
    "gru": lambda: [layers.GRU(8)],
    "lstm": lambda: [layers.LSTM(8)],
    "rnn": lambda: [layers.SimpleRNN(8)],
    "bidirectional": lambda: [layers.Bidirectional(layers.LSTM(8))],
    "cnn": lambda: [layers.Conv1D(4, 3, activation="relu"), layers.GlobalMaxPooling1D()],
    "causal_cnn": lambda: [layers.Conv1D(4, 2, padding="causal"), layers.Flatten()],
    "separable_cnn": lambda: [layers.SeparableConv1D(4, 3), layers.MaxPool1D(), layers.Flatten()],
    "each_step": lambda: [layers.TimeDistributed(layers.Dense(4)), layers.Flatten()],
}
ON_IDS: dict[str, Layers] = {
    "embedding": lambda: [layers.Embedding(30, 8), layers.Flatten()],
    "masked_mean": lambda: [
        layers.Embedding(30, 8, mask_zero=True),
        layers.GlobalAveragePooling1D(),
    ],
    "masked_gru": lambda: [layers.Embedding(30, 8, mask_zero=True), layers.GRU(8)],
    "multi_hot": lambda: [layers.CategoryEncoding(30, "multi_hot")],
}


def cases() -> Cases:
    kinds = [((8,), "float32", ON_ROWS), ((6, 8), "float32", ON_STEPS), ((6,), "int32", ON_IDS)]
    return {
        name: partial(exported, shape, dtype, make)
        for shape, dtype, nets in kinds
        for name, make in nets.items()
    }
