"""Seeded ranking models of production size, written the way that exporters write them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]


@dataclass
class Input:
    name: str
    shape: tuple[int, ...]
    is_query: bool
    ids: int = 0  # An input of ids is drawn below this.

    def draw(self, random: np.random.Generator) -> Array:
        if self.ids:
            return random.integers(self.ids, size=self.shape)
        return random.normal(size=self.shape).astype(np.float32)


@dataclass
class Model:
    """A graph under construction. Its last node's output is the score."""

    inputs: list[Input] = field(default_factory=list)
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: list[TensorProto] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def query(self, name: str, *shape: int, ids: int = 0) -> str:
        self.inputs.append(Input(name, (1, *shape), True, ids))
        return name

    def document(self, name: str, *shape: int, ids: int = 0) -> str:
        self.inputs.append(Input(name, (1, *shape), False, ids))
        return name

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def number(self, value: float) -> str:
        return self.constant(value, np.float32)

    def weight(self, *shape: int, fan_in: int = 1) -> str:
        return self.constant(self.random.normal(size=shape) / np.sqrt(fan_in), np.float32)

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op_type.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape))

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        product = self.op("MatMul", x, self.weight(inputs, outputs, fan_in=inputs))
        return self.op("Add", product, self.weight(outputs, fan_in=100))

    def mlp(self, x: str, *widths: int) -> str:
        for layer, (inputs, outputs) in enumerate(pairwise(widths)):
            x = self.dense(self.op("Relu", x) if layer else x, inputs, outputs)
        return x

    def embed(self, ids: str, rows: int, width: int) -> str:
        return self.op("Gather", self.weight(rows, width, fan_in=4), ids)

    def normalize(self, x: str) -> str:
        return self.op("Div", x, self.op("ReduceL2", x, axes=[-1]))

    def add_and_normalize(self, x: str, y: str, width: int) -> str:
        total = self.op("Add", x, y)
        return self.op("LayerNormalization", total, self.weight(width), self.weight(width))

    def proto(self, opset: int = 17) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                each.name, TensorProto.INT64 if each.ids else TensorProto.FLOAT, each.shape
            )
            for each in self.inputs
        ]
        score = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, [1, 1])
        graph = helper.make_graph(self.nodes, "model", inputs, [score], self.weights)
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=7)


def mlp(*widths: int) -> Model:
    m = Model()
    m.mlp(m.document("x", widths[0]), *widths)
    return m


def concat_mlp() -> Model:
    m = Model()
    m.mlp(m.op("Concat", m.query("q", 384), m.document("d", 384), axis=1), 768, 256, 128, 64, 1)
    return m


def forest(trees: int, depth: int, features: int = 50) -> Model:
    m = Model()
    splits, size = 2**depth - 1, 2 ** (depth + 1) - 1
    ids = np.tile(np.arange(size), trees)
    tree_ids = np.repeat(np.arange(trees), size)
    is_leaf = ids >= splits
    m.op(
        "TreeEnsembleRegressor",
        m.document("x", features),
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=ids.tolist(),
        nodes_featureids=m.random.integers(features, size=ids.size).tolist(),
        nodes_values=m.random.normal(size=ids.size).tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_truenodeids=np.where(is_leaf, 0, 2 * ids + 1).tolist(),
        nodes_falsenodeids=np.where(is_leaf, 0, 2 * ids + 2).tolist(),
        target_treeids=tree_ids[is_leaf].tolist(),
        target_nodeids=ids[is_leaf].tolist(),
        target_ids=[0] * int(is_leaf.sum()),
        target_weights=(m.random.normal(size=is_leaf.sum()) / 20).tolist(),
    )
    return m


def two_tower() -> Model:
    m = Model()
    user = m.reshape(m.embed(m.query("user", 1, ids=10_000), 10_000, 64), 1, 64)
    query = m.mlp(m.op("Concat", user, m.query("context", 64), axis=1), 128, 256, 128, 64)
    item = m.mlp(m.document("item", 128), 128, 256, 128, 64)
    m.op("ReduceSum", m.op("Mul", m.normalize(query), m.normalize(item)), m.constant([1]))
    return m


def fields(m: Model, query: int, document: int, width: int) -> Sequence[str]:
    """The embeddings of the query's and the document's categorical fields."""
    return (
        m.embed(m.query("query_ids", query, ids=10_000), 10_000, width),
        m.embed(m.document("item_ids", document, ids=10_000), 10_000, width),
    )


def dcn_v2() -> Model:
    m = Model()
    flat = [m.reshape(each, 1, -1) for each in fields(m, 6, 6, 16)]
    x0 = x = m.op("Concat", *flat, m.document("dense", 16), axis=1)
    for _ in range(2):
        x = m.op("Add", m.op("Mul", x0, m.dense(x, 208, 208)), x)
    deep = m.op("Relu", m.mlp(x0, 208, 256, 128))
    m.op("Sigmoid", m.dense(m.op("Concat", x, deep, axis=1), 336, 1))
    return m


def dlrm() -> Model:
    m = Model()
    bottom = m.op("Relu", m.mlp(m.query("dense", 13), 13, 512, 256, 32))
    vectors = m.op("Concat", m.reshape(bottom, 1, 1, 32), *fields(m, 13, 13, 32), axis=1)
    products = m.op("MatMul", vectors, m.op("Transpose", vectors, perm=[0, 2, 1]))
    lower = np.ravel_multi_index(np.tril_indices(27, -1), (27, 27))
    pairs = m.op("Gather", m.reshape(products, 1, -1), m.constant(lower), axis=1)
    m.op("Sigmoid", m.mlp(m.op("Concat", bottom, pairs, axis=1), 383, 256, 128, 1))
    return m


def din() -> Model:
    m = Model()
    table = m.weight(10_000, 32, fan_in=4)
    history = m.op("Gather", table, m.query("history", 50, ids=10_000))
    item = m.op("Gather", table, m.document("item", 1, ids=10_000))
    each = m.op("Expand", item, m.constant([1, 50, 32]))
    parts = each, history, m.op("Sub", each, history), m.op("Mul", each, history)
    attention = m.op("Softmax", m.mlp(m.op("Concat", *parts, axis=2), 128, 80, 40, 1), axis=1)
    interest = m.op("MatMul", m.op("Transpose", attention, perm=[0, 2, 1]), history)
    both = m.reshape(m.op("Concat", interest, item, axis=2), 1, 64)
    m.op("Sigmoid", m.mlp(both, 64, 200, 80, 1))
    return m


def mmoe() -> Model:
    m = Model()
    x = m.op("Concat", m.query("q", 128), m.document("d", 128), axis=1)
    experts = [m.reshape(m.op("Relu", m.mlp(x, 256, 128, 64)), 1, 1, 64) for _ in range(4)]
    stacked = m.op("Concat", *experts, axis=1)
    tasks = []
    for _ in range(2):
        gate = m.op("Softmax", m.dense(x, 256, 4))
        mixed = m.op("Einsum", gate, stacked, equation="be,bed->bd")
        tasks.append(m.op("Sigmoid", m.mlp(mixed, 64, 32, 1)))
    m.op("Mul", *tasks)
    return m


def colbert() -> Model:
    m = Model()
    query = m.normalize(m.query("q", 32, 128))
    tokens = m.op("Transpose", m.document("d", 80, 128), perm=[0, 2, 1])
    best = m.op("ReduceMax", m.op("MatMul", query, tokens), axes=[2], keepdims=0)
    m.op("ReduceSum", best, m.constant([1]))
    return m


def text_cnn() -> Model:
    m = Model()
    words = m.embed(m.document("tokens", 64, ids=10_000), 10_000, 64)
    x = m.op("Transpose", words, perm=[0, 2, 1])
    pooled = []
    for size in (3, 4, 5):
        maps = m.op("Conv", x, m.weight(64, 64, size, fan_in=64 * size), m.weight(64))
        pooled.append(m.op("MaxPool", m.op("Relu", maps), kernel_shape=[65 - size]))
    m.dense(m.reshape(m.op("Concat", *pooled, axis=1), 1, 192), 192, 1)
    return m


def encode(m: Model, x: str, tokens: int, width: int, heads: int, mask: str = "") -> str:
    """Two layers of a transformer, and then the first token."""

    def split_heads(x: str, order: list[int]) -> str:
        projected = m.reshape(m.dense(x, width, width), 1, tokens, heads, -1)
        return m.op("Transpose", projected, perm=order)

    for _ in range(2):
        logits = m.op("MatMul", split_heads(x, [0, 2, 1, 3]), split_heads(x, [0, 2, 3, 1]))
        logits = m.op("Div", logits, m.number((width / heads) ** 0.5))
        attention = m.op("Softmax", m.op("Add", logits, mask) if mask else logits)
        mixed = m.op("MatMul", attention, split_heads(x, [0, 2, 1, 3]))
        merged = m.reshape(m.op("Transpose", mixed, perm=[0, 2, 1, 3]), 1, tokens, width)
        x = m.add_and_normalize(x, m.dense(merged, width, width), width)
        hidden = m.dense(x, width, 4 * width)
        gate = m.op("Add", m.op("Erf", m.op("Div", hidden, m.number(2**0.5))), m.number(1))
        gelu = m.op("Mul", m.op("Mul", hidden, gate), m.number(0.5))
        x = m.add_and_normalize(x, m.dense(gelu, 4 * width, width), width)
    return m.op("Gather", x, m.constant(0), axis=1)


def transformer(width: int = 128, tokens: int = 32) -> Model:
    m = Model()
    words = m.embed(m.document("tokens", tokens, ids=10_000), 10_000, width)
    x = m.op("Add", words, m.weight(tokens, width))
    m.dense(encode(m, x, tokens, width, heads=4), width, 1)
    return m


def cross_encoder(width: int = 128, tokens: int = 128) -> Model:
    """The shape of TinyBERT. Its tokens join the query's and the document's."""
    m = Model()
    words = m.embed(m.document("input_ids", tokens, ids=30_522), 30_522, width)
    types = m.embed(m.document("token_type_ids", tokens, ids=2), 2, width)
    x = m.add_and_normalize(m.op("Add", words, types), m.weight(tokens, width), width)
    shown = m.op("Cast", m.document("attention_mask", tokens, ids=2), to=TensorProto.FLOAT)
    hidden = m.op("Sub", m.number(1), m.reshape(shown, 1, 1, 1, tokens))
    mask = m.op("Mul", hidden, m.number(float(np.finfo(np.float32).min)))
    pooled = m.op("Tanh", m.dense(encode(m, x, tokens, width, 2, mask), width, width))
    m.dense(pooled, width, 1)
    return m


def lstm(steps: int = 20, inputs: int = 64, width: int = 128) -> Model:
    m = Model()
    items = m.embed(m.document("items", steps, ids=10_000), 10_000, inputs)
    weights = [m.weight(1, 4 * width, size, fan_in=size) for size in (inputs, width)]
    bias = m.weight(1, 8 * width, fan_in=100)
    states = m.op(
        "LSTM", m.op("Transpose", items, perm=[1, 0, 2]), *weights, bias, hidden_size=width
    )
    m.dense(m.reshape(m.op("Gather", states, m.constant(-1)), 1, width), width, 1)
    return m


def wide(nodes: int) -> Model:
    m = Model()
    x = m.document("x", 4)
    branches = [m.op("Tanh", m.op("Add", x, m.weight(4))) for _ in range(nodes // 2)]
    m.dense(m.op("Sum", *branches), 4, 1)
    return m


SERVED: dict[str, Callable[[], Model]] = {
    "MLP 16-32-1": lambda: mlp(16, 32, 1),
    "MLP 64-128-64-1": lambda: mlp(64, 128, 64, 1),
    "MLP 256-512-256-1": lambda: mlp(256, 512, 256, 1),
    "Concat(384, 384), 256-128-64-1": concat_mlp,
    "500 trees of depth 6": lambda: forest(500, 6),
    "Two-tower": two_tower,
    "DCN-v2": dcn_v2,
    "DLRM": dlrm,
    "DIN": din,
    "MMoE": mmoe,
    "ColBERT MaxSim": colbert,
    "Text CNN": text_cnn,
    "Transformer, 2 layers": transformer,
}

# They are timed too, but are not in the mean.
FURTHER: dict[str, Callable[[], Model]] = {"BERT, 128 tokens": cross_encoder, "LSTM": lstm}
