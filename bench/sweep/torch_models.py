"""Ranking networks in PyTorch, through its TorchScript and its dynamo exporter."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from case import ROWS, Cases, Exported
from torch import nn
from torch.nn import functional

Inputs = Callable[[], dict[str, torch.Tensor]]


class Net(nn.Module):  # type: ignore[misc]
    """Some layers, and a function that is called with them and the inputs."""

    def __init__(self, inputs: Inputs, function: Callable[..., Any], **layers: nn.Module) -> None:
        super().__init__()
        self.inputs, self.function = inputs, function
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(self, *inputs)


def row() -> dict[str, torch.Tensor]:
    return {"x": torch.randn(1, 8)}


def pair() -> dict[str, torch.Tensor]:
    return {"q": torch.randn(1, 8), "d": torch.randn(1, 8)}


def ids() -> dict[str, torch.Tensor]:
    return {"ids": torch.randint(0, 30, (1, 6))}


def large_ids() -> dict[str, torch.Tensor]:
    return {"ids": torch.randint(0, 2**40, (1, 6))}


def steps(count: int = 6) -> dict[str, torch.Tensor]:
    return {"x": torch.randn(1, count, 8)}


def history() -> dict[str, torch.Tensor]:
    """Some users have none."""
    mask = torch.arange(6)[None] < torch.randint(0, 7, (1, 1))
    return {"q": torch.randn(1, 1, 8), "h": torch.randn(1, 6, 8), "mask": mask}


def with_length() -> dict[str, torch.Tensor]:
    return steps() | {"n": torch.randint(1, 7, (1,))}


def bags() -> dict[str, torch.Tensor]:
    return {
        "ids": torch.randint(0, 30, (6,)),
        "offsets": torch.tensor([0, int(torch.randint(1, 6, ()))]),
    }


def chain(inputs: Inputs, *layers: nn.Module) -> Net:
    return Net(inputs, lambda m, x: m.all(x), all=nn.Sequential(*layers))


def mlp(*middle: nn.Module) -> Net:
    return chain(row, nn.Linear(8, 32), *middle, nn.Linear(32, 1))


def recurrent(kind: Any, count: int, **settings: Any) -> Net:
    layer = kind(8, 8, batch_first=True, **settings)
    return Net(partial(steps, count), lambda m, x: m.rnn(x)[0][:, -1].sum(-1), rnn=layer)


def attend(q: torch.Tensor, h: torch.Tensor, **settings: Any) -> torch.Tensor:
    heads = [x.unflatten(-1, (2, 4)).transpose(1, 2) for x in (q, h, h)]
    return functional.scaled_dot_product_attention(*heads, **settings).sum((1, 2, 3))


def embedded(inputs: Inputs, function: Callable[..., Any]) -> Net:
    return Net(inputs, function, table=nn.Embedding(30, 8), head=nn.Linear(8, 1))


def encoder(**settings: Any) -> Net:
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **settings)
    return Net(steps, lambda m, x: m.head(m.layer(x)[:, 0]), layer=layer, head=nn.Linear(8, 1))


def bag(inputs: Inputs, mode: str) -> Net:
    table = nn.EmbeddingBag(30, 8, mode=mode)
    return Net(inputs, lambda m, *given: m.table(*given).sum(-1), table=table)


def two_layers(inputs: Inputs, function: Callable[..., Any]) -> Net:
    return Net(inputs, function, a=nn.Linear(8, 8), b=nn.Linear(8, 8))


ACTIVATIONS = "ReLU GELU SiLU Mish ELU SELU PReLU LeakyReLU Hardswish Softplus Tanh ReLU6"
NETS: dict[str, Callable[[], Net]] = {
    **{
        f"mlp_{name}": partial(lambda name: mlp(getattr(nn, name)()), name)
        for name in ACTIVATIONS.split()
    },
    **{
        name: partial(lambda name: mlp(getattr(nn, name)(32), nn.ReLU(), nn.Dropout()), name)
        for name in ("BatchNorm1d", "LayerNorm", "RMSNorm")
    },
    **{f"bag_{mode}": partial(bag, ids, mode) for mode in ("sum", "mean", "max")},
    **{f"bag_offsets_{mode}": partial(bag, bags, mode) for mode in ("sum", "mean", "max")},
    **{
        f"{kind.__name__}_{count}": partial(recurrent, kind, count)
        for kind in (nn.GRU, nn.LSTM, nn.RNN)
        for count in (6, 100)
    },
    "LSTM_deep": partial(recurrent, nn.LSTM, 6, num_layers=2, bidirectional=True),
    "encoder": encoder,
    "encoder_norm_first": partial(encoder, norm_first=True, activation="gelu"),
    "text_cnn": lambda: chain(
        steps, nn.Conv1d(6, 4, 3), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(4, 1)
    ),
    "pooled_cnn": lambda: chain(
        steps, nn.Conv1d(6, 4, 3, padding=1), nn.LeakyReLU(), nn.AvgPool1d(2), nn.Flatten()
    ),
    "two_towers": lambda: two_layers(
        pair, lambda m, q, d: functional.cosine_similarity(m.a(q), m.b(d))
    ),
    "distance": lambda: two_layers(pair, lambda m, q, d: -torch.cdist(m.a(q), m.b(d))),
    "wide_and_deep": lambda: two_layers(
        pair, lambda m, q, d: torch.cat([m.a(q).sigmoid(), m.b(d) * q + d], 1).softmax(1)
    ),
    "cross": lambda: two_layers(row, lambda m, x: (x * m.b(x * m.a(x) + x)).sum(1)),
    "top_experts": lambda: two_layers(
        row, lambda m, x: (m.b(x).gather(1, m.a(x).topk(2).indices)).sum(1)
    ),
    "buckets": lambda: embedded(
        row, lambda m, x: m.head(m.table((x.abs().log1p() * 5).long().clamp(0, 29)).sum(1))
    ),
    "factorization": lambda: embedded(
        ids, lambda m, i: (m.table(i).sum(1) ** 2 - (m.table(i) ** 2).sum(1)).sum(1)
    ),
    "interactions": lambda: embedded(
        ids, lambda m, i: (m.table(i) @ m.table(i).transpose(1, 2)).triu(1).sum((1, 2))
    ),
    "hashed_ids": lambda: embedded(
        large_ids, lambda m, i: m.head(m.table(((i % 1000003) * 2654435761) % 30).mean(1))
    ),
    "distinct_ids": lambda: embedded(ids, lambda m, i: m.head(m.table(torch.unique(i)).sum(0))),
    "nonzero_ids": lambda: embedded(ids, lambda m, i: m.head(m.table(i[i > 9]).sum(0))),
    "first_steps": lambda: Net(with_length, lambda m, x, n: x[:, : n[0]].mean(1).sum(1)),
    "last_step": lambda: Net(with_length, lambda m, x, n: x[0, n - 1].sum(1)),
    "masked_mean": lambda: Net(
        history, lambda m, q, h, k: (q * h * k[..., None]).sum((1, 2)) / k.sum(1).clamp(min=1)
    ),
    "max_sim": lambda: Net(
        history, lambda m, q, h, k: (q * h).sum(2).masked_fill(~k, -1e4).amax(1)
    ),
    "attention_history": lambda: Net(
        history, lambda m, q, h, k: attend(q, h, attn_mask=k[:, None, None])
    ),
    "attention_causal": lambda: Net(steps, lambda m, x: attend(x, x, is_causal=True)),
}


def exported(make: Callable[[], nn.Module], dynamo: bool = False, opset: int = 17) -> Exported:
    torch.manual_seed(0)
    net: Any = make().eval()
    rows = [net.inputs() for _ in range(ROWS)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.onnx"
        torch.onnx.export(
            net,
            tuple(rows[0].values()),
            file,
            input_names=list(rows[0]),
            dynamo=dynamo,
            opset_version=opset,
            verbose=False,
        )
        model = onnx.load(file)
    case = Exported(model, [{name: x.numpy() for name, x in each.items()} for each in rows])
    # ONNX Runtime's Attention is older than the specification's zeros for a masked row.
    if any(node.op_type == "Attention" for node in model.graph.node):
        case.expected = [net(*each.values()).detach().numpy() for each in rows]
    return case


def cases() -> Cases:
    return {
        f"{name}_{'dynamo' if dynamo else 'script'}_{opset}": partial(exported, make, dynamo, opset)
        for name, make in NETS.items()
        for dynamo, opset in ((False, 14), (False, 20), (True, 23))
    }
