"""Some of the benchmark's models, as ONNX Runtime's quantisers write them."""

import logging
from pathlib import Path

from models import Array, Model
from onnxruntime import quantization

BASES = ["MLP 64-128-64-1", "MLP 256-512-256-1", "DCN-v2", "DLRM"]
KINDS = ["dynamic int8", "static int8"]
CALIBRATION_ROWS = 200


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        self.rows = (
            {each.name: each.draw(model.random) for each in model.inputs}
            for _ in range(CALIBRATION_ROWS)
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(self.rows, None)


def quantize(file: Path, model: Model, kind: str) -> None:
    """With the default settings, and in place."""
    logging.disable(logging.WARNING)
    if kind.startswith("dynamic"):
        quantization.quantize_dynamic(file, file)
    else:
        quantization.quantize_static(file, file, Calibration(model))
