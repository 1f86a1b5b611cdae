"""Writes models of models.py with PyTorch's two exporters. Needs torch and onnxscript."""

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from models import FURTHER, SERVED
from torch import Tensor, nn


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, compute: Callable[..., Tensor], *layers: Any) -> None:
        super().__init__()
        self.compute = compute
        self.layers = nn.ModuleList(layers)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.compute(*inputs)


def mlp(*widths: int) -> Any:
    layers = [part for sizes in pairwise(widths) for part in (nn.Linear(*sizes), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def dcn_v2() -> Network:
    users, items = nn.Embedding(10_000, 16), nn.Embedding(10_000, 16)
    crosses = [nn.Linear(208, 208) for _ in range(2)]
    deep, head = mlp(208, 256, 128), nn.Linear(336, 1)

    def compute(query_ids: Tensor, item_ids: Tensor, dense: Tensor) -> Tensor:
        x0 = x = torch.cat([users(query_ids).flatten(1), items(item_ids).flatten(1), dense], 1)
        for cross in crosses:
            x = x0 * cross(x) + x
        return head(torch.cat([x, deep(x0).relu()], 1)).sigmoid()

    return Network(compute, users, items, *crosses, deep, head)


def dlrm() -> Network:
    users, items = nn.Embedding(10_000, 32), nn.Embedding(10_000, 32)
    bottom, top = mlp(13, 512, 256, 32), mlp(383, 256, 128, 1)
    rows, columns = torch.tril_indices(27, 27, -1)

    def compute(dense: Tensor, query_ids: Tensor, item_ids: Tensor) -> Tensor:
        x = bottom(dense).relu()
        vectors = torch.cat([x.unsqueeze(1), users(query_ids), items(item_ids)], 1)
        pairs = torch.bmm(vectors, vectors.transpose(1, 2))[:, rows, columns]
        return top(torch.cat([x, pairs], 1)).sigmoid()

    return Network(compute, users, items, bottom, top)


def din() -> Network:
    table, attend, top = nn.Embedding(10_000, 32), mlp(128, 80, 40, 1), mlp(64, 200, 80, 1)

    def compute(history: Tensor, item: Tensor) -> Tensor:
        h, one = table(history), table(item)
        e = one.expand(-1, 50, -1)
        attention = attend(torch.cat([e, h, e - h, e * h], 2)).softmax(1)
        return top(torch.cat([attention.transpose(1, 2) @ h, one], 2).flatten(1)).sigmoid()

    return Network(compute, table, attend, top)


def mmoe() -> Network:
    experts = [mlp(256, 128, 64) for _ in range(4)]
    gates, towers = [nn.Linear(256, 4) for _ in range(2)], [mlp(64, 32, 1) for _ in range(2)]

    def compute(q: Tensor, d: Tensor) -> Tensor:
        x = torch.cat([q, d], 1)
        stacked = torch.stack([expert(x).relu() for expert in experts], 1)
        click, buy = (
            tower(torch.einsum("be,bed->bd", gate(x).softmax(1), stacked)).sigmoid()
            for gate, tower in zip(gates, towers, strict=True)
        )
        return click * buy

    return Network(compute, *experts, *gates, *towers)


def colbert() -> Network:
    def compute(q: Tensor, d: Tensor) -> Tensor:
        similarities = nn.functional.normalize(q, dim=-1) @ d.transpose(1, 2)
        return similarities.max(2).values.sum(1, keepdim=True)

    return Network(compute)


def text_cnn() -> Network:
    words, head = nn.Embedding(10_000, 64), nn.Linear(192, 1)
    convolutions = [nn.Conv1d(64, 64, size) for size in (3, 4, 5)]

    def compute(tokens: Tensor) -> Tensor:
        x = words(tokens).transpose(1, 2)
        return head(torch.cat([each(x).relu().max(2).values for each in convolutions], 1))

    return Network(compute, words, head, *convolutions)


def transformer() -> Network:
    words, places, head = nn.Embedding(10_000, 128), nn.Embedding(32, 128), nn.Linear(128, 1)
    layers = [nn.TransformerEncoderLayer(128, 4, 512, 0, "gelu", batch_first=True) for _ in "12"]

    def compute(tokens: Tensor) -> Tensor:
        x = words(tokens) + places(torch.arange(32))
        for layer in layers:
            x = layer(x)
        return head(x[:, 0])

    return Network(compute, words, places, head, *layers)


def lstm() -> Network:
    table, head = nn.Embedding(10_000, 64), nn.Linear(128, 1)
    layer = nn.LSTM(64, 128, batch_first=True)
    return Network(lambda items: head(layer(table(items))[0][:, -1]), table, layer, head)


NETWORKS = {
    "DCN-v2": dcn_v2,
    "DLRM": dlrm,
    "DIN": din,
    "MMoE": mmoe,
    "ColBERT MaxSim": colbert,
    "Text CNN": text_cnn,
    "Transformer, 2 layers": transformer,
    "LSTM": lstm,
}


def main(folder: Path) -> None:
    torch.manual_seed(1)
    for name, build in NETWORKS.items():
        twin, network = (SERVED | FURTHER)[name](), build().eval()
        example = tuple(torch.from_numpy(each.draw(twin.random)) for each in twin.inputs)
        for exporter in ("torchscript", "dynamo"):
            (folder / exporter).mkdir(parents=True, exist_ok=True)
            torch.onnx.export(
                network,
                example,
                folder / exporter / f"{name}.onnx",
                input_names=[each.name for each in twin.inputs],
                dynamo=exporter == "dynamo",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
