"""Saves each model of the benchmark, also with other weights, for the tests: saved.py FOLDER."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import onnx
from models import SERVED
from onnx import numpy_helper


def retrained(model: onnx.ModelProto) -> onnx.ModelProto:
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            cells = numpy_helper.to_array(weights)
            weights.CopyFrom(numpy_helper.from_array(cells + cells / 64, weights.name))
    for attribute in model.graph.node[0].attribute:
        if attribute.name == "target_weights":
            attribute.floats[0] += 1
    return model


def main(folder: Path) -> None:
    entries = []
    for number, (name, build) in enumerate(SERVED.items()):
        model = build()
        files = {"file": f"{number}.onnx", "retrained": f"{number}_retrained.onnx"}
        onnx.save(model.proto(), folder / files["file"])
        onnx.save(retrained(model.proto()), folder / files["retrained"])
        inputs = [asdict(each) for each in model.inputs]
        has_query = any(each.is_query for each in model.inputs)
        entries.append({"name": name, "inputs": inputs, "has_query": has_query} | files)
    (folder / "models.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
