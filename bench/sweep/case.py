"""One model of the sweep, with rows on which ONNX Runtime scores it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

ROWS = 20
Row = dict[str, Any]


@dataclass
class Exported:
    model: onnx.ModelProto
    rows: list[Row]
    # The training library's results for the one output, where ONNX Runtime's are known to be wrong.
    expected: list[Any] | None = None

    def save(self, stem: Path) -> None:
        """Raises if ONNX Runtime cannot run what the exporter wrote."""
        settings = onnxruntime.SessionOptions()
        # Its own rewrites change the arithmetic of quantised models.
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.log_severity_level = 4
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), settings)
        inputs = [each.name for each in session.get_inputs()]
        outputs = [each.name for each in session.get_outputs()]
        lines = []
        for i, row in enumerate(self.rows):
            given = {name: row[name] for name in inputs}
            values = [self.expected[i]] if self.expected else session.run(None, given)
            results = dict(zip(outputs, values, strict=True))
            lines.append(json.dumps({k: plain(v) for k, v in (given | results).items()}))
        stem.with_suffix(".jsonl").write_text("\n".join(lines) + "\n")
        onnx.save(self.model, stem.with_suffix(".onnx"))


# Each family of models maps names to functions that train and export one.
Cases = dict[str, Callable[[], Exported]]


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return list(value[0].values())
    return value.ravel().tolist()


def rows_of(columns: Row) -> list[Row]:
    """Batches of one, from the first rows of a large batch."""
    return [{name: cells[i : i + 1] for name, cells in columns.items()} for i in range(ROWS)]


def table(rows: int = 400, classes: int = 0) -> tuple[Any, Any]:
    """Six features of different sizes, and a target: a number, or one of some classes."""
    random = np.random.default_rng(0)
    x = (random.normal(size=(rows, 6)) * [1, 2, 0.5, 3, 1, 1] + [0, 1, 0, 5, 0, 2]).astype("f")
    y = x[:, 0] - 0.4 * x[:, 1] * x[:, 2] + np.sin(x[:, 3]) + 0.2 * random.normal(size=rows)
    if not classes:
        return x, y
    return x, np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]))
